"""Many geometries at once, in hundredths of a pixel, which is QuPath's precision. All are valid at that precision.

Most are polygons of one ring, and those take no Python object each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Ints, Labels, Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.measure.outlines import Outlines

PER_PIXEL = 100
FARTHEST_PX = 10_000_000
MOST_VERTICES = 2_000_000
"""Of one object."""
_MOST_VERTICES_REPAIRED = 200_000


@dataclass(frozen=True, eq=False)
class Shapes:
    points: Labels
    """(N, 2) x and y. Rings are not closed."""
    starts: Ints
    """Into `points`, with the end added."""
    others: dict[int, shapely.Geometry]
    """By row, what is no single ring; its span of `points` is empty. A row in neither has no geometry."""

    @classmethod
    def of(cls, geometries: Sequence[shapely.Geometry | None]) -> tuple["Shapes", int]:
        """Also how many had to be repaired. One with nothing left of it has no geometry."""
        array = np.fromiter(geometries, object, len(geometries))
        plain = (shapely.get_type_id(array) == shapely.GeometryType.POLYGON) & (
            shapely.get_num_interior_rings(array) == 0
        )
        starts = np.r_[0, np.cumsum(shapely.get_num_coordinates(array) * plain)]
        return cls.from_rings(
            shapely.get_coordinates(array[plain]),
            starts,
            {row: array[row] for row in np.flatnonzero(~plain).tolist() if array[row]},
        )

    @classmethod
    def from_rings(cls, xy: Doubles, starts: Ints, others: dict[int, shapely.Geometry]) -> tuple["Shapes", int]:
        """As `of`, from rings in pixels, closed or not."""
        _check(xy, np.diff(starts).max(initial=0))
        points, kept, certain = np.empty(xy.shape, np.int32), np.zeros_like(starts), np.ones(len(starts) - 1, bool)
        _tidy(np.ascontiguousarray(xy), starts, points, kept, certain)
        shapes, repaired = cls(points[: kept[-1]], kept, {}), 0
        doubtful = np.flatnonzero(~certain)
        polygons = shapes.take(doubtful).geometries()
        invalid = ~shapely.is_valid(polygons)
        rest = {**others, **dict(zip(doubtful[invalid].tolist(), polygons[invalid], strict=True))}
        for row, geometry in list(rest.items()):
            rest[row], was_invalid = _valid(geometry)
            repaired += was_invalid
        if invalid.any():
            lengths = np.diff(kept)
            in_rings = np.ones(len(lengths), bool)
            in_rings[doubtful[invalid]] = False
            shapes = cls(shapes.points[np.repeat(in_rings, lengths)], np.r_[0, np.cumsum(lengths * in_rings)], {})
        return cls(
            shapes.points, shapes.starts, {row: geometry for row, geometry in rest.items() if geometry}
        ), repaired

    @classmethod
    def from_outlines(cls, outlines: Outlines) -> "Shapes":
        starts, several = outlines.ring_starts[outlines.first_rings], np.diff(outlines.first_rings) != 1
        points, lengths = (outlines.half_pixels * (PER_PIXEL // 2)).astype(np.int32), np.diff(starts)
        others = {row: outlines.geometry(row) for row in np.flatnonzero(several).tolist()}
        if others:
            points, starts = points[np.repeat(~several, lengths)], np.r_[0, np.cumsum(lengths * ~several)]
        return cls(points, starts, others)

    @classmethod
    def none(cls, count: int) -> "Shapes":
        return cls(np.empty((0, 2), np.int32), np.zeros(count + 1, np.int64), {})

    @classmethod
    def joined(cls, batches: Sequence["Shapes"]) -> "Shapes":
        firsts = np.cumsum([0, *map(len, batches)]).tolist()
        return cls(
            np.concatenate([batch.points for batch in batches]),
            np.r_[0, np.cumsum(np.concatenate([np.diff(batch.starts) for batch in batches]))],
            {
                first + row: geometry
                for first, batch in zip(firsts, batches, strict=False)
                for row, geometry in batch.others.items()
            },
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def present(self) -> Mask:
        found = np.diff(self.starts) > 0
        found[list(self.others)] = True
        return found

    def take(self, rows: Ints) -> "Shapes":
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.r_[0, np.cumsum(lengths)]
        which = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        others = (
            {at: self.others[row] for at, row in enumerate(rows.tolist()) if row in self.others} if self.others else {}
        )
        return Shapes(self.points.view(np.int64)[:, 0][which].view(np.int32).reshape(-1, 2), starts, others)

    def shifted(self, dx: int, dy: int) -> "Shapes":
        """By whole pixels."""
        if not (dx or dy):
            return self
        others = {
            row: shapely.transform(geometry, lambda xy: (xy + (dx, dy)).round(2))
            for row, geometry in self.others.items()
        }
        return Shapes(self.points + np.array([dx, dy], np.int32) * PER_PIXEL, self.starts, others)

    def geometries(self) -> np.ndarray:
        """Shapely's, or None."""
        lengths, found = np.diff(self.starts), np.full(len(self), None, object)
        rows = np.flatnonzero(lengths >= 3)
        if len(rows):
            owners = np.repeat(np.arange(len(rows)), lengths[rows])
            found[rows] = shapely.polygons(
                shapely.linearrings(self.points[np.repeat(lengths >= 3, lengths)] / PER_PIXEL, indices=owners)
            )
        for row, geometry in self.others.items():
            found[row] = geometry
        return found

    @cached_property
    def bounds(self) -> Doubles:
        """(rows, 4) left, top, right and bottom in pixels; NaN for no geometry."""
        bounds, rows = np.full((len(self), 4), np.nan), np.flatnonzero(np.diff(self.starts))
        if len(rows):
            ends = [
                extreme.reduceat(axis, self.starts[rows])
                for extreme in (np.minimum, np.maximum)
                for axis in self.points.T
            ]
            bounds[rows] = np.transpose(ends) / PER_PIXEL
        bounds[list(self.others)] = shapely.bounds(list(self.others.values())).reshape(-1, 4)
        return bounds

    @property
    def middles(self) -> Doubles:
        return (self.bounds[:, :2] + self.bounds[:, 2:]) / 2

    def paint(self, canvas: Labels, box: Box, values: Ints) -> None:
        """Fill the pixels whose centers lie inside, the largest first, so that a shape within another shows."""
        sizes = np.nan_to_num(np.prod(self.bounds[:, 2:] - self.bounds[:, :2], axis=1))
        order, corner = np.argsort(-sizes, kind="stable"), np.array(box[:2])
        breaks = np.flatnonzero(np.isin(order, list(self.others))).tolist()
        for first, end in zip([-1, *breaks], [*breaks, len(order)], strict=True):
            if first >= 0 and (
                parts := polygon_parts(shapely.clip_by_rect(self.others[order[first]], *box.padded(1).bounds))
            ):
                rings = shapely.get_rings(parts)
                points = np.rint(shapely.get_coordinates(rings) * PER_PIXEL).astype(np.int32)
                starts = np.r_[0, np.cumsum(shapely.get_num_coordinates(rings))]
                _fill(
                    points,
                    starts,
                    np.array([[0, len(rings), values[order[first]]]]),
                    corner,
                    np.empty(len(points)),
                    canvas,
                )
            rows = order[first + 1 : end]
            _fill(
                self.points,
                self.starts,
                np.c_[rows, rows + 1, values[rows]].astype(np.int64),
                corner,
                np.empty(np.diff(self.starts).max(initial=0)),
                canvas,
            )


def _check(xy: Doubles, most_vertices: int) -> None:
    if most_vertices > MOST_VERTICES:
        raise InputError(f"It has an outline of over {MOST_VERTICES:,} vertices. Simplify that outline.")
    if len(xy) and not -FARTHEST_PX < xy.min() <= xy.max() < FARTHEST_PX:
        raise InputError(
            f"It has a coordinate that is no number, or is beyond {FARTHEST_PX:,} pixels. Export it again, in pixels."
        )


def _valid(geometry: shapely.Geometry | None) -> tuple[shapely.Geometry | None, bool]:
    if geometry is None:
        return None, True
    _check(xy := shapely.get_coordinates(geometry), len(xy))
    rounded = shapely.transform(shapely.force_2d(geometry), lambda points: points.round(2))
    if rounded.geom_type != "GeometryCollection" and rounded.is_valid:
        return rounded, False
    if shapely.get_dimensions(rounded) < 2:
        return shapely.union_all(shapely.get_parts(shapely.make_valid(rounded))), not rounded.is_valid
    if len(xy) > _MOST_VERTICES_REPAIRED or _is_tangled(rounded):
        raise InputError("It has an outline that crosses itself too often to repair. Redraw or delete that outline.")
    parts = polygon_parts(shapely.set_precision(shapely.union_all(polygon_parts(rounded)), 1 / PER_PIXEL))
    mended = parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    return shapely.set_precision(mended, 0) if parts else None, not rounded.is_valid


def _is_tangled(geometry: shapely.Geometry) -> bool:
    """Repairing takes time and memory with the number of crossings, which a scribble of random points makes vast."""
    xy = shapely.get_coordinates(geometry)
    steps, extent = np.abs(np.diff(xy, axis=0)).sum(0), np.ptp(xy, axis=0) + 1e-9
    return bool(np.prod(steps / extent) > 4e5)


@kernel
def _tidy(xy: Doubles, starts: Ints, points: Labels, kept: Ints, certain: Mask) -> None:
    """Round each ring and drop repeated points. One that winds once around its middle, never turning back, is valid."""
    count = 0
    for row in range(len(starts) - 1):
        first, sum_x, sum_y = count, 0.0, 0.0
        for at in range(starts[row], starts[row + 1]):
            x, y = round(xy[at, 0] * PER_PIXEL), round(xy[at, 1] * PER_PIXEL)
            if count == first or x != points[count - 1, 0] or y != points[count - 1, 1]:
                points[count, 0], points[count, 1], sum_x, sum_y, count = x, y, sum_x + x, sum_y + y, count + 1
        middle_x, middle_y = round(sum_x / max(count - first, 1)), round(sum_y / max(count - first, 1))
        if count - first > 1 and points[count - 1, 0] == points[first, 0] and points[count - 1, 1] == points[first, 1]:
            count -= 1
        kept[row + 1], left, right, passes = count, 0, 0, 0
        for at in range(first, count):
            to = at + 1 if at + 1 < count else first
            ay, by = points[at, 1] - middle_y, points[to, 1] - middle_y
            turn = (points[at, 0] - middle_x) * by - (points[to, 0] - middle_x) * ay
            left, right, passes = left + (turn > 0), right + (turn < 0), passes + ((ay > 0) != (by > 0))
        certain[row] = count == first or (passes == 2 and max(left, right) == count - first)


@kernel
def _fill(points: Labels, starts: Ints, objects: Ints, corner: Ints, crossings: Doubles, canvas: Labels) -> None:
    """Even-odd filling. A row of `objects` is its first ring, the ring after its last, and its value."""
    for index in range(len(objects)):
        top, bottom = 1 << 40, -(1 << 40)
        for at in range(starts[objects[index, 0]], starts[objects[index, 1]]):
            top, bottom = min(top, points[at, 1]), max(bottom, points[at, 1])
        for row in range(
            max(top // PER_PIXEL - corner[1], 0), min(bottom // PER_PIXEL + 1 - corner[1], canvas.shape[0])
        ):
            y, count = (row + corner[1]) * PER_PIXEL + PER_PIXEL // 2, 0
            for ring in range(objects[index, 0], objects[index, 1]):
                before = starts[ring + 1] - 1
                for at in range(starts[ring], starts[ring + 1]):
                    y0, y1 = points[before, 1], points[at, 1]
                    if (y0 > y) != (y1 > y):
                        x = points[before, 0] + (y - y0) / (y1 - y0) * (points[at, 0] - points[before, 0])
                        place, count = count, count + 1
                        while place and crossings[place - 1] > x:
                            crossings[place], place = crossings[place - 1], place - 1
                        crossings[place] = x
                    before = at
            for pair in range(0, count - 1, 2):
                first, end = np.ceil(crossings[pair] / PER_PIXEL - 0.5), np.ceil(crossings[pair + 1] / PER_PIXEL - 0.5)
                for column in range(max(int(first) - corner[0], 0), min(int(end) - corner[0], canvas.shape[1])):
                    canvas[row, column] = objects[index, 2]
