"""Sort all of a case's cells into groups, and count those on the slide, by region, and in and out of follicles."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.arrays import Doubles, Ints, Mask
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.measure.nuclei import Nuclei

WHOLE = "Whole slide"


class Place(NamedTuple):
    title: str
    cells: Mask
    area_mm2: float | None


@dataclass(frozen=True, eq=False)
class Tally:
    """Cells in excluded regions are in none of it."""

    points: Doubles
    values: np.ndarray
    """A row per cell."""
    places: list[Place]

    @classmethod
    def of(cls, case: Case, value_of: Callable[[Nuclei], np.ndarray]) -> "Tally":
        batches = (batch.take(~batch["excluded"]) for batch in case.batches())
        parts = [(np.c_[batch["x"], batch["y"]], value_of(batch)) for batch in batches if len(batch)]
        if not parts:
            raise InputError("There are no nuclei to count. Analyze the slide first.")
        points, values = map(np.concatenate, zip(*parts, strict=True))
        return cls(points, values, list(_places(case, points)))


def _places(case: Case, points: Doubles) -> Iterator[Place]:
    mm2, excluded, regions = checked_mpp(case.mpp) ** 2 / 1e6, case.excluded_area(), case.regions()
    order = np.argsort(points[:, 0])
    across = points[order, 0]

    def inside(outlines: list[shapely.Polygon]) -> Mask:
        found = np.zeros(len(points), bool)
        for outline in outlines:
            near = order[slice(*np.searchsorted(across, outline.bounds[::2]))]
            near = near[box_of(outline).holds(*points[near].T)]
            found[near] |= shapely.contains_xy(outline, *points[near].T)
        return found

    # Stained area leaves out the pale stroma of an immunostain, so tissue is what lies within some 25 µm of a cell.
    side = 40 / checked_mpp(case.mpp)
    squares = np.unique((points // side).astype(np.int64) @ (1, 1 << 32))
    corners = np.c_[squares & 0xFFFFFFFF, squares >> 32] * side
    tissue = float((np.minimum(corners + side, case.box[2:]) - corners).prod(1).sum() * mm2)
    yield Place(WHOLE, np.ones(len(points), bool), tissue)
    if follicles := [one.outline for one in regions if one.kind == RegionKind.FOLLICLE and not one.excluded]:
        within, area = inside(follicles), (shapely.union_all(follicles) - excluded).area * mm2
        yield Place("Inside follicles", within, area)
        yield Place("Outside follicles", ~within, tissue - area if tissue > area else None)
    drawn = [one for one in regions if one.kind in (RegionKind.REGION, RegionKind.COMPONENT, RegionKind.NODE)]
    for name in dict.fromkeys(one.name or f"Region {one.id}" for one in drawn):
        outlines = [one.outline for one in drawn if name == (one.name or f"Region {one.id}")]
        yield Place(name, inside(outlines), (shapely.union_all(outlines) - excluded).area * mm2)


def density_map(points: Doubles, case: Case, side_um: float = 50.0) -> tuple[np.ndarray, float]:
    """Cells per mm², smoothed over two squares; and the side of a square in pixels."""
    side = side_um / checked_mpp(case.mpp)
    counts: Ints = np.zeros(case.box.reduced(side)[:1:-1], np.int64)
    np.add.at(counts, tuple((points / side).astype(int).T[::-1]), 1)
    return cv2.GaussianBlur(counts.astype(np.float32), (0, 0), 1) * (1e6 / side_um**2), side
