"""Bring an annotation file into a case, as one undoable step. Nothing is written until all of it has been read."""

import json
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import shapely

from napari_lymphcad.case import imports
from napari_lymphcad.case.blocks import BLOCK_PX, blocks_of, square_of
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.decisions import Edit
from napari_lymphcad.case.objects import REVIEW_CLASSES, SECOND_READ, CellClass, Region, RegionKind
from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.formats import read_objects
from napari_lymphcad.exchange.objects import (
    ANNOTATION,
    CELL,
    DETECTION,
    IGNORED,
    About,
    Context,
    Item,
    Objects,
    batched,
)
from napari_lymphcad.exchange.selection import imported_as
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.exchange.spool import Spool, by_tile
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import APPEARANCE_FIELDS, RESIDUAL_FIELDS
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.runs import Yardstick

MOST_REGIONS, MOST_MARKS, MOST_CLASSES = 20_000, 500_000, 1000
_NUCLEUS_UM, _DETECTION_UM, _POINT_RADIUS_UM, _USUAL_MPP = 40.0, 100.0, 2.5, 0.3
"""An outline up to the first is taken for a nucleus, and up to the second if its file calls it a detection."""
_KINDS = {kind.casefold(): kind for kind in RegionKind if kind not in (RegionKind.REVIEWED, RegionKind.TISSUE)} | {
    IGNORED.casefold(): RegionKind.EXCLUDED
}


def import_file(case: Case, slide: Slide | None, path: Path, context: Context) -> Job:
    """`context.objects` then counts what was new. Without the slide, nuclei get no measurements of stain."""
    if case.read == SECOND_READ:
        raise InputError("A second read is the reader's own, so nothing can be imported into it.")
    with Spool() as spool:
        job = _Import(case, slide, spool, context)
        for objects in read_objects(path, context):
            job.sort(objects)
            yield Progress(f"Reading {job.seen:,} objects")
        if 2 * job.outside > job.seen:
            raise InputError(
                f"{job.outside:,} of the {job.seen:,} objects in {path.name} lie outside this slide, so it is another "
                "slide's. Nothing was imported."
            )
        tiles = sorted(spool.spans, key=lambda tile: (tile.y, tile.x))
        for done, (added, rest) in enumerate(in_order(job.measure, tiles), 1):
            context.objects += added
            job.keep_as_marks(rest)
            yield Progress("Importing", done, len(tiles))
        with case.edit("") as edit:
            job.store(edit)
            edit.summary = f"Imported {context.objects:,} objects"
    if known := job.seen - context.objects:
        context.remarks.append(f"Already in the case: {known:,}.")


class _Import:
    def __init__(self, case: Case, slide: Slide | None, spool: Spool, context: Context) -> None:
        self._case, self._slide, self._spool, self._context = case, slide, spool, context
        self._mpp, self.seen, self.outside = case.mpp or _USUAL_MPP, 0, 0
        self._yardstick = Yardstick.of(case, self._mpp) if case.lymphocyte and slide else None
        self._cell_classes = {
            name.casefold() for name in (*REVIEW_CLASSES, *(known.name for known in case.classes().values()))
        }
        self._classes: dict[str, CellClass] = {}
        self._regions: list[Item] = []
        self._marks: list[Item] = []

    def sort(self, objects: Objects) -> None:
        """Into nuclei, which wait on the disk by tile, and regions and marks."""
        is_cell_class = objects.each(
            (about.class_name.casefold() in self._cell_classes for about in objects.abouts), bool
        )
        groups = [
            row
            for row, shape in objects.shapes.others.items()
            if shape.geom_type == "MultiPoint" and is_cell_class[row]
        ]
        if groups:
            items = objects.take(np.array(groups)).items()
            for points in batched(
                (item._replace(geometry=p) for item in items for p in shapely.get_parts(item.geometry)), self._context
            ):
                self.sort(points)
            objects = objects.take(np.delete(np.arange(len(objects)), groups))
        shapes, dimensions = objects.shapes, np.full(len(objects), 2)
        for row, shape in shapes.others.items():
            dimensions[row] = 0 if shape.geom_type == "Point" else 2 if shape.area else 1
        inside = self._case.box.holds(*shapes.middles.T)
        self.seen, self.outside = self.seen + len(objects), self.outside + int((~inside).sum())
        longest = objects.each(map(self._longest_nucleus_px, objects.abouts), float)
        is_nucleus = (
            inside & (dimensions != 1) & ((shapes.bounds[:, 2:] - shapes.bounds[:, :2]).max(1, initial=0) <= longest)
        )
        is_nucleus &= (dimensions > 0) | objects.each(
            (bool(a.class_name) or a.role != ANNOTATION for a in objects.abouts), bool
        )
        nuclei = objects if is_nucleus.all() else objects.take(is_nucleus)
        for about in (about for about in nuclei.abouts if about.class_name):
            self._classes.setdefault(about.class_name.casefold(), CellClass(about.class_name, about.color or "#ffffff"))
        for tile, part in by_tile(nuclei):
            self._spool.put(tile, part.to_bytes())
        is_region = ~is_nucleus & inside & (dimensions == 2)
        self._regions += objects.take(is_region).items()
        self.keep_as_marks(objects.take(~is_nucleus & ~is_region))
        if len(self._regions) > MOST_REGIONS or len(self._classes) > MOST_CLASSES:
            raise InputError(
                f"A case takes {MOST_REGIONS:,} regions and {MOST_CLASSES:,} classes of cell from a file. Export fewer."
            )

    def keep_as_marks(self, objects: Objects) -> None:
        self._marks += objects.items()
        if len(self._marks) > MOST_MARKS:
            raise InputError(
                f"A case takes {MOST_MARKS:,} lines and points with no class from a file. Give the points a class."
            )

    def _longest_nucleus_px(self, about: About) -> float:
        if about.role not in (ANNOTATION, DETECTION, CELL) or (
            about.role == ANNOTATION and about.class_name.casefold() in _KINDS
        ):
            return -1
        return min((_NUCLEUS_UM if about.role == ANNOTATION else _DETECTION_UM) / self._mpp, BLOCK_PX // 2)

    def measure(self, tile: Box) -> tuple[int, Objects]:
        """Turn a tile's objects into nuclei, and give how many, with those that left no pixel of their own."""
        objects = Objects.joined(list(self._spool.objects(tile)))
        objects = objects.take(~self._known(tile, objects))
        if not len(objects):
            return 0, objects
        shapes = Shapes.joined([objects.shapes, objects.nuclei]).take(
            np.arange(len(objects)) + len(objects) * objects.nuclei.present
        )
        box = Box.around(*objects.shapes.bounds[:, :2].min(0), *objects.shapes.bounds[:, 2:].max(0))
        box = box.padded(round(_NUCLEUS_UM / 2 / self._mpp) if shapes.others else 8).clipped(self._case.box)
        shapes.paint(labels := np.zeros((box.height, box.width), np.int32), box, np.arange(1, len(objects) + 1))
        self._paint_points(shapes, labels, box)
        rgb = self._slide.read(*box) if self._slide else np.zeros((box.height, box.width, 3), np.uint8)
        stains = (self._yardstick or Yardstick.of(self._case, self._mpp)).stains
        nuclei = extract_nuclei(rgb, labels, mpp=self._mpp, stains=stains, at=box)
        rows = nuclei["id"] - 1
        for name in () if self._slide else (*APPEARANCE_FIELDS, *RESIDUAL_FIELDS):
            nuclei[name][:] = np.nan
        nuclei["id"][:], nuclei["imported"][:] = 0, True
        if self._yardstick:
            self._yardstick.judge(nuclei)
        # Until they are stored, classes are counted down from -1 in the order of `_classes`.
        places = {name: -place for place, name in enumerate(self._classes, 1)}
        nuclei["suggested_class"][:] = objects.each(
            (places.get(about.class_name.casefold(), 0) for about in objects.abouts), int
        )[rows]
        blocks = blocks_of(nuclei)
        for block in np.unique(blocks).tolist():
            own = blocks == block  # a neighboring tile may add to this block too
            self._spool.put(block, imports.packed(nuclei.take(own)), objects.take(rows[own]).to_bytes())
        return len(nuclei), objects.take(np.delete(np.arange(len(objects)), rows))

    def _known(self, tile: Box, objects: Objects) -> Mask:
        """Which an earlier import brought, with the same bounds and class."""

        def keys(batch: Objects) -> Iterator[tuple[object, ...]]:
            return zip(
                *batch.shapes.bounds.T.tolist(), batch.each(about.class_name for about in batch.abouts), strict=True
            )

        earlier = {
            key for *_, source in self._case.imports.blocks(tile.padded(1)) for key in keys(Objects.from_bytes(source))
        }
        return np.array([key in earlier for key in keys(objects)]) if earlier else np.zeros(len(objects), bool)

    def _paint_points(self, shapes: Shapes, labels: np.ndarray, box: Box) -> None:
        """A point takes the nucleus that it lies on, or else a small disc."""
        points = {
            row: (int(shape.x) - box.x, int(shape.y) - box.y)
            for row, shape in shapes.others.items()
            if shape.geom_type == "Point"
        }
        if points:
            present = self._case.nuclei(box)
            under, heirs, discs = present.raster(box), np.zeros(len(present) + 1, np.int32), np.zeros_like(labels)
            for row, (x, y) in points.items():
                if under[y, x] and not heirs[under[y, x]]:
                    heirs[under[y, x]] = row + 1
                elif not under[y, x]:
                    cv2.circle(discs, (x, y), round(_POINT_RADIUS_UM / self._mpp), (row + 1,), -1)
            np.copyto(labels, np.where(under > 0, heirs[under], discs), where=labels == 0)

    def store(self, edit: Edit) -> None:
        case, numbers = self._case, [0]
        blocks = sorted(key for key in self._spool.spans if isinstance(key, int))
        for definition in self._classes.values() if blocks else ():
            if (number := case.class_named(definition.name)) is None:
                edit.set_class(number := case.unused_class_number(), definition)
            numbers.append(number)
        for block in blocks:
            edit.keep_imported(block, *self._merged(block, np.array(numbers)))
        self._store_regions(edit)
        earlier = {_key(item) for content in case.imports.marks() for item in Objects.from_bytes(content).items()}
        for marks in batched((item for item in self._marks if _key(item) not in earlier), self._context):
            self._context.objects += len(marks)
            edit.keep_marks(marks.to_bytes())

    def _merged(self, block: int, numbers: np.ndarray) -> tuple[Nuclei, bytes]:
        """A block's new nuclei, after the earlier imported ones that they do not replace."""
        contents = list(self._spool.get(block))
        new, sources = Nuclei.joined(filter(None, map(imports.unpacked, contents[::2]))), contents[1::2]
        new["suggested_class"][:] = numbers[-new["suggested_class"]]
        for _, old, source in self._case.imports.blocks(square_of(block)):
            stay = ~old.duplicates_of(new)
            new, sources = (
                Nuclei.joined([old.take(stay), new]),
                [Objects.from_bytes(source).take(stay).to_bytes(), *sources],
            )
        return new, sources[0] if len(sources) == 1 else Objects.joined([*map(Objects.from_bytes, sources)]).to_bytes()

    def _store_regions(self, edit: Edit) -> None:
        present = [region for region in self._case.regions() if region.imported or region.corrected]
        tree = shapely.STRtree([region.outline for region in present])

        def is_present(part: shapely.Polygon, kind: RegionKind, about: About) -> bool:
            alike = (r for r in (present[at] for at in tree.query(part)) if r.kind == kind)
            return any(
                (kind != RegionKind.REGION or not r.imported or imported_as(r).about.class_name == about.class_name)
                and (r.outline ^ part).area <= 0.02 * part.length
                for r in alike
            )

        for geometry, about, measurements in self._regions:
            kind, whole = _KINDS.get(about.class_name.casefold(), RegionKind.REGION), edit.new_id()
            facts = json.dumps({"about": about, "measurements": measurements, "whole": whole})
            parts = [part for part in polygon_parts(geometry) if not is_present(part, kind, about)]
            self._context.objects += bool(parts)
            for part in parts:
                edit.keep_region(Region(0, kind, part, about.name, left_out=about.left_out, imported=facts))


def _key(item: Item) -> tuple[bytes, str, str]:
    return shapely.to_wkb(item.geometry), item.about.class_name, item.about.name
