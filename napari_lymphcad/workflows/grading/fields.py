"""The fields in which centroblasts are counted, and how they are proposed.

Until a reader acts on them the fields are not stored: they follow from the follicles and the seed.
"""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Region, RegionKind
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.core.units import HPF_MM2, checked_mpp
from napari_lymphcad.workflows.grading.entries import Entries

FIELDS = 10
WANTED_MM2 = FIELDS * HPF_MM2
_CORNERS, _MOST_FIELDS, _TRIES = 96, 80, 24
_LEAST_MM2 = 0.004
"""A proposed field holds at least this much follicle: about a hundred cells."""
_ATTEMPTS = 6


@dataclass(frozen=True)
class Field:
    number: int
    x: float
    y: float
    seed: int | None = None
    """That it was drawn from; None once a reader has placed it."""
    excluded: bool = False
    rejected: tuple[tuple[float, float], ...] = ()
    """Where it lay before it was replaced."""


@dataclass(frozen=True, eq=False)
class Part:
    """What gets one grade: a component, or all the follicles outside the components."""

    region: Region | None
    pieces: list[shapely.Geometry]
    """Its follicles less what is excluded, or for a diffuse component its own outline."""
    is_diffuse: bool = False

    @cached_property
    def _tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.pieces)

    def under(self, shape: shapely.Geometry) -> list[int]:
        return sorted(self._tree.query(shape, "intersects").tolist())

    def within(self, circle: shapely.Polygon) -> shapely.Geometry:
        return shapely.union_all([self.pieces[index] & circle for index in self.under(circle)])


class Plan:
    """A case's countable tissue and its fields, as they stand when this is made."""

    def __init__(self, case: Case) -> None:
        with case.db.reading():
            self.mpp, self.regions, excluded = checked_mpp(case.mpp), case.regions(), case.excluded_area()
            stored, seed = case.values(decisions.FIELD), Entries.of(case).seed
        self.seed = int(hashlib.sha256(case.fingerprint.encode()).hexdigest()[:6], 16) if seed is None else seed
        self.radius = math.sqrt(2e6 * HPF_MM2 / (_CORNERS * math.sin(2 * math.pi / _CORNERS))) / self.mpp
        """Of a polygon whose area is exactly that of a field."""
        self.follicles = [
            region for region in self.regions if region.kind == RegionKind.FOLLICLE and not region.excluded
        ]
        self.parts = self._parts(excluded)
        self.is_stored = bool(stored)
        self.fields = [
            Field(number, **{**values, "rejected": tuple(map(tuple, values["rejected"]))})
            for number, values in stored.items()
        ] or self.topped_up([])

    def _parts(self, excluded: shapely.Geometry) -> list[Part]:
        def pieces(follicles: list[Region]) -> list[shapely.Geometry]:
            graded = (follicle.outline for follicle in follicles if not follicle.left_out)
            return [outline - excluded if outline.intersects(excluded) else outline for outline in graded]

        parts, rest = [], self.follicles
        for region in (region for region in self.regions if region.kind == RegionKind.COMPONENT):
            own = [follicle for follicle in rest if region.outline.contains(follicle.outline.centroid)]
            rest = [follicle for follicle in rest if not any(follicle is taken for taken in own)]
            sheet = region.outline - shapely.union_all([excluded, *(follicle.outline for follicle in self.follicles)])
            parts.append(Part(region, pieces(own)) if own else Part(region, [sheet], is_diffuse=True))
        return [Part(None, pieces(rest)), *parts]

    def mm2(self, area: shapely.Geometry) -> float:
        return float(area.area * self.mpp**2 / 1e6)

    def circle(self, x: float, y: float) -> shapely.Polygon:
        turns = np.arange(_CORNERS) * 2 * np.pi / _CORNERS
        return shapely.Polygon(np.c_[x + self.radius * np.cos(turns), y + self.radius * np.sin(turns)])

    def counted(self, field: Field) -> tuple[Part, shapely.Geometry]:
        """The part that it has most of, and what it has of that."""
        circle = self.circle(field.x, field.y)
        return max(((part, part.within(circle)) for part in self.parts), key=lambda found: found[1].area)

    def overlapped(self, x: float, y: float, fields: Sequence[Field]) -> Field | None:
        return next((f for f in fields if not f.excluded and math.dist((x, y), (f.x, f.y)) < 2 * self.radius), None)

    def topped_up(self, fields: Sequence[Field]) -> list[Field]:
        """With fields added until each part has ten and 1.59 mm², or has no more room."""
        fields = list(fields)
        for part in self.parts:
            best, most = fields, -1.0
            for attempt in range(_ATTEMPTS):  # among crowded follicles, an unlucky order leaves gaps too small to use
                drawn, area = self._filled(part, fields, attempt)
                best, most = (drawn, area) if area > most else (best, most)
                if area >= min(WANTED_MM2, 0.9 * sum(map(self.mm2, part.pieces))):
                    break
            fields = best
        return fields

    def _filled(self, part: Part, fields: Sequence[Field], attempt: int) -> tuple[list[Field], float]:
        counted = (self.counted(field) for field in fields if not field.excluded)
        areas, fields = [self.mm2(area) for owner, area in counted if owner is part and area.area], list(fields)
        more = self.draws(part, fields, attempt)
        while (len(areas) < FIELDS or round(sum(areas), 6) < WANTED_MM2) and (field := next(more, None)):
            fields.append(field)
            areas.append(self.mm2(self.counted(field)[1]))
        return fields, round(sum(areas), 6)

    def draws(self, part: Part, fields: Sequence[Field], attempt: int = 0) -> Iterator[Field]:
        """New fields, blind to the cells. Follicles are drawn by area, and each gets one before any gets two."""
        fields, room = list(fields), _MOST_FIELDS
        rng = np.random.default_rng([self.seed, len(fields), sum(len(field.rejected) for field in fields), attempt])
        sizes = np.array([piece.area for piece in part.pieces], float)
        order = np.argsort(rng.exponential(size=len(sizes)) / sizes.clip(1e-9)).tolist()
        refused = [place for field in fields for place in (*field.rejected, *[(field.x, field.y)] * field.excluded)]
        places = [*refused, *((field.x, field.y) for field in fields)]
        used = {index for place in places for index in part.under(shapely.Point(place).buffer(0.2 * self.radius))}
        queue = [(index, index in used) for index in sorted(order, key=used.__contains__)]
        for index, again in queue:
            others = [*fields, *(Field(0, *place) for place in refused)]
            if room and (
                place := self._place_in(part.pieces[index], others, rng, HPF_MM2 / 4 if again else _LEAST_MM2)
            ):
                fields.append(Field(max((field.number for field in fields), default=0) + 1, *place, self.seed))
                queue.append((index, True))
                room -= 1
                yield fields[-1]

    def _place_in(
        self, piece: shapely.Geometry, others: Sequence[Field], rng: np.random.Generator, least_mm2: float
    ) -> tuple[float, float] | None:
        """At random among the places where a field holds as much of the follicle as it can."""
        taken = [shapely.Point(f.x, f.y).buffer(2.01 * self.radius) for f in others if not f.excluded]
        free, whole = piece - shapely.union_all(taken), piece.buffer(-self.radius * 1.002)
        for area in polygon_parts(free & whole)[:1] or polygon_parts(free)[:1]:
            tries = rng.uniform(area.bounds[:2], area.bounds[2:], (_TRIES, 2))
            points = [*tries[shapely.contains_xy(area, *tries.T)], area.point_on_surface().coords[0]]
            points += [area.centroid.coords[0]] * area.contains(area.centroid)
            held = [round(self.mm2(self.circle(x, y) & piece), 6) for x, y in points]
            if max(held) >= least_mm2:
                x, y = points[int(np.argmax(held))]
                return round(float(x), 1), round(float(y), 1)
        return None
