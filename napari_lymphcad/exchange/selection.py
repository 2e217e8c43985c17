"""The part of a case that an export holds, as objects."""

import dataclasses
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.census import Census
from napari_lymphcad.case.objects import REGION_COLORS, REJECTED, Region, RegionKind, classes_of
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import known
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.exchange.objects import DETECTION, About, Context, Item, Objects
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.exchange.spool import TILE_PX
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.outlines import Outlines
from napari_lymphcad.measure.table import SCORE_TITLE, TITLES, measurements

_AUTHORS = ("machine", "import", "reader")
_FOLLICLE_TITLES = {
    "circularity": TITLES["circularity"],
    "solidity": TITLES["solidity"],
    "nuclei": "Nuclei",
    "centroblasts": "Centroblasts",
    "centroblasts_confirmed": "Centroblasts confirmed",
    "centroblasts_per_hpf": "Centroblasts per HPF",
}


def context_of(case: Case) -> Context:
    origin, center = (json.loads(case.db.meta(key) or "null") for key in ("origin", "center_offset_nm"))
    return Context(
        (case.box.width, case.box.height),
        case.mpp,
        (origin[0], origin[1]) if origin else (0, 0),
        center,
        case.slide_name,
    )


def area_of(case: Case | None, place: shapely.Geometry | str | int | None) -> shapely.Geometry | None:
    """From a geometry, its WKT, "x,y,width,height", or the name or id of a region."""
    if not isinstance(place, str | int):
        return place
    name, regions = str(place).strip(), case.regions() if case else []
    if found := [r.outline for r in regions if name.casefold() in (r.name.casefold() or None, str(r.id))]:
        return shapely.union_all(found)
    if re.fullmatch(r"\d+(\s*,\s*\d+){3}", name):
        return shapely.box(*Box(*map(int, name.split(","))).bounds)
    if (geometry := shapely.from_wkt(name, on_invalid="ignore")) is not None and geometry.area:
        return geometry
    names = ", ".join(region.name for region in regions if region.name) or "none has a name"
    raise InputError(f"No region has the name or id {name!r} ({names}). Name one in the viewer, with Note.")


def imported_as(region: Region) -> Item:
    """What the file said of an imported region."""
    facts = json.loads(region.imported or "{}")
    return Item(region.outline, About(*facts.get("about", ())), facts.get("measurements", {}))


class Selection:
    """`only` names classes or kinds of region, singular or plural and in any case, or "nuclei". Empty means all.

    Whatever lies in an excluded region is in no class, so it is left out when classes are named. `within` is a
    geometry, or a region's name or id. `confirmed` keeps what a reader classified, drew or corrected.
    """

    def __init__(
        self,
        case: Case,
        only: Iterable[str] = (),
        within: shapely.Geometry | str | int | None = None,
        confirmed: bool = False,
    ) -> None:
        self.case, self._classes, self._notes, self._confirmed = case, case.classes(), case.notes(), confirmed
        self._regions = [region for region in case.regions() if region.kind != RegionKind.REVIEWED]
        self._marks = [Objects.from_bytes(content) for content in case.imports.marks()]
        cells = {known.name.casefold() for known in self._classes.values()}
        others = [*RegionKind, *(self._about(region).class_name for region in self._regions)]
        others += [about.class_name for marks in self._marks for about in marks.abouts]
        choices = [
            "nuclei",
            *sorted(cells | {name.casefold() for name in others if name and name != RegionKind.REVIEWED}),
        ]
        names = [name.strip().casefold() for name in ([only] if isinstance(only, str) else only) if name.strip()]
        self._names = {
            known(
                name
                if name in choices
                else name.replace("ses", "sis")
                if name.endswith("ses")
                else name.removesuffix("s"),
                choices,
                "class",
            )
            for name in names
        }
        self._area = area_of(case, within)
        box = case.box if self._area is None else box_of(self._area).clipped(case.box)
        self.parts = list(box.grid(TILE_PX)) if not names or self._names & {"nuclei", *cells} else []
        """Boxes that share out the nuclei, to write a bounded number at a time."""

    def _kept(self, objects: Objects, is_nucleus: bool) -> Objects:
        def wanted(about: About) -> bool:
            named = (is_nucleus and "nuclei" in self._names) or about.class_name.casefold() in self._names
            return (not self._names or (named and not about.excluded)) and (
                not self._confirmed or about.class_by == "reader"
            )

        keep = objects.each(map(wanted, objects.abouts), bool)
        if self._area is not None:  # a copy, because a prepared geometry is not safe to share between threads
            keep &= shapely.contains_xy(shapely.from_wkb(self._area.wkb), *objects.shapes.middles.T)
        return objects if keep.all() else objects.take(keep)

    def _about(self, region: Region) -> About:
        by, own = _AUTHORS[2 if region.corrected else bool(region.imported)], imported_as(region).about
        if not (
            region.imported
            and (region.kind == RegionKind.REGION or own.class_name.casefold() == region.kind.casefold())
        ):
            own = own._replace(
                class_name=region.name if region.kind == RegionKind.TISSUE else str(region.kind),
                color=REGION_COLORS[region.kind],
            )
        note, ignored = self._notes.get(region.id, own.note), region.excluded or region.kind == RegionKind.EXCLUDED
        return own._replace(
            name=region.name,
            note=note,
            outline_by=by,
            class_by="reader" if region.verdict else by,
            excluded=ignored or region.verdict == REJECTED,
            left_out=region.left_out,
        )

    def regions(self) -> Iterator[Objects]:
        """And the points and lines that were imported."""
        mpp, follicles = self.case.mpp, [r for r in self._regions if r.kind == RegionKind.FOLLICLE]
        counted = mpp and follicles and (not self._names or "follicle" in self._names) and self.case.counts().nuclei
        rows = (
            dict(zip((r.id for r in follicles), Census.of(self.case, follicles).rows, strict=True)) if counted else {}
        )
        groups = defaultdict(list)
        for region in self._regions:  # the parts of one imported object go back together
            whole = json.loads(region.imported)["whole"] if region.imported and not region.corrected else region.id
            groups[whole, self._about(region)].append(region)
        items = []
        for (_, about), (first, *rest) in groups.items():
            geometry = shapely.MultiPolygon([region.outline for region in (first, *rest)]) if rest else first.outline
            sizes = (
                {TITLES["area_um2"]: geometry.area * mpp**2, TITLES["perimeter_um"]: geometry.length * mpp}
                if mpp
                else {}
            )
            counts = {
                title: rows[first.id][key] for key, title in _FOLLICLE_TITLES.items() if first.id in rows and not rest
            }
            own = {} if first.corrected else imported_as(first).measurements
            counts |= {} if first.score is None else {"Score": first.score}
            items.append(
                Item(
                    geometry,
                    about,
                    {
                        **{name: round(value, 3) for name, value in sizes.items()},
                        **own,
                        **{name: round(value, 3) for name, value in counts.items()},
                    },
                )
            )
        if items:
            geometries, abouts, values = zip(*items, strict=True)
            ids = np.array([group[0].id for group in groups.values()])
            objects = Objects.of(Shapes.of(geometries)[0], abouts, values, ids=ids)
            yield self._kept(objects.take(objects.shapes.present), False)
        for marks in self._marks:
            yield self._kept(
                dataclasses.replace(
                    marks, abouts=[a._replace(outline_by="import", class_by="import") for a in marks.abouts]
                ),
                False,
            )

    def nuclei(self, part: Box) -> Objects:
        nuclei = self.case.nuclei(part).centered_in(part)
        if self._names and "nuclei" not in self._names:
            nuclei = nuclei.take(
                np.isin(
                    classes_of(nuclei), [key for key, c in self._classes.items() if c.name.casefold() in self._names]
                )
            )
        nuclei = nuclei.take(nuclei["chosen_class"] > 0) if self._confirmed else nuclei
        batches, rest = [], np.ones(len(nuclei), bool)
        for _, stored, content in self.case.imports.blocks(part) if nuclei["imported"].any() else ():
            _, rows, places = np.intersect1d(nuclei["id"], stored["id"], True, return_indices=True)
            unchanged = nuclei["imported"][rows]
            batches.append(
                self._described(nuclei.take(rows[unchanged]), Objects.from_bytes(content).take(places[unchanged]))
            )
            rest[rows[unchanged]] = False
        own = nuclei.take(rest)
        columns = {TITLES[key]: values for key, values in measurements(own, self.case.mpp or np.nan).items()}
        values = np.array([*columns.values(), own["score"]], float).T.round(4)
        plain = Objects(
            Shapes.from_outlines(Outlines.of(own)),
            [About(role=DETECTION)],
            np.zeros(len(own), np.int64),
            [*columns, SCORE_TITLE],
            values,
            Shapes.none(len(own)),
            own["id"],
        )
        return self._kept(Objects.joined([self._described(own, plain), *batches]), True)

    def _described(self, nuclei: Nuclei, objects: Objects) -> Objects:
        """With each nucleus's class, and who gave it."""
        from_file = nuclei["imported"] & ((nuclei["suggested_class"] > 0) | np.isnan(nuclei["score"]))
        columns = [
            objects.which,
            classes_of(nuclei),
            np.where(nuclei["corrected"], 2, nuclei["imported"]),
            np.where(nuclei["chosen_class"] > 0, 2, from_file),
            nuclei["excluded"],
            nuclei["id"] * np.isin(nuclei["id"], list(self._notes)),
        ]
        sizes = [int(column.max(initial=0)) + 1 for column in columns]
        kinds, which = np.unique(
            np.ravel_multi_index([column.astype(np.int64) for column in columns], sizes), return_inverse=True
        )
        abouts = []
        for place, number, outline_by, class_by, excluded, key in np.transpose(np.unravel_index(kinds, sizes)).tolist():
            about = objects.abouts[place]
            if class_by != 1:
                about = about._replace(class_name=self._classes[number].name, color=self._classes[number].color)
            abouts.append(
                about._replace(
                    outline_by=_AUTHORS[outline_by],
                    class_by=_AUTHORS[class_by],
                    excluded=bool(excluded),
                    note=self._notes.get(key, about.note),
                )
            )
        return dataclasses.replace(objects, abouts=abouts, which=which, ids=nuclei["id"].copy())
