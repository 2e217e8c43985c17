"""What each follicle holds, from one pass over a case's nuclei."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CENTROBLAST, Region, classes_of
from napari_lymphcad.core.arrays import Doubles, Ints
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.core.units import HPF_MM2, checked_mpp
from napari_lymphcad.measure.nuclei import Nuclei

SQUARE_UM = 80.0
_LARGE_CELL_SCORE = 0.2


@dataclass(frozen=True)
class Census:
    """Nuclei in excluded regions are in none of it."""

    rows: list[dict[str, float]]
    """A row per follicle. Its area leaves out what is excluded."""
    centroblasts: Doubles
    """(N, 3) x, y and the row of the follicle."""
    outside: Ints
    """(2, rows, columns) nuclei outside follicles per square of `SQUARE_UM`, and the large lymphoid ones among them."""

    @classmethod
    def of(cls, case: Case, follicles: Sequence[Region], box: Box | None = None) -> "Census":
        mpp, outlines = checked_mpp(case.mpp), shapely.from_wkb([follicle.outline.wkb for follicle in follicles])
        tree, counts, points = shapely.STRtree(outlines), np.zeros((3, len(outlines) + 1), np.int64), [np.empty((0, 3))]
        grid = case.box.reduced(side := SQUARE_UM / mpp)
        outside = np.zeros((2, grid.height, grid.width), np.int64)
        for batch in filter(len, case.batches(box)):
            counted, blast = ~batch["excluded"], classes_of(batch) == CENTROBLAST
            owner = _owners(batch, outlines, tree)
            for row, group in zip(counts, (True, blast, blast & (batch["chosen_class"] > 0)), strict=True):
                row += np.bincount(owner[counted & group], minlength=len(row))
            inside = owner < len(outlines)
            points.append(np.c_[batch["x"], batch["y"], owner][counted & blast & inside])
            large = np.where(batch["chosen_class"] > 0, blast, batch["score"] >= _LARGE_CELL_SCORE)
            for plane, group in zip(outside, (counted & ~inside, counted & ~inside & large), strict=True):
                np.add.at(plane, ((batch["y"][group] / side).astype(int), (batch["x"][group] / side).astype(int)), 1)
        excluded = case.excluded_area()
        rows = [_row(one, excluded, mpp, *found) for one, found in zip(follicles, counts.T.tolist(), strict=False)]
        return cls(rows, np.concatenate(points), outside)


def follicle_row(case: Case, follicle: Region) -> dict[str, float]:
    return Census.of(case, [follicle], box_of(follicle.outline)).rows[0]


def _owners(nuclei: Nuclei, outlines: np.ndarray, tree: shapely.STRtree) -> Ints:
    """The outline that holds each center, or their number for none."""
    owner, x, y = np.full(len(nuclei), len(outlines)), nuclei["x"].copy(), nuclei["y"].copy()
    for index in np.sort(tree.query(shapely.box(*nuclei.box.bounds))):
        near = np.flatnonzero(box_of(outlines[index]).holds(x, y))
        owner[near[shapely.contains_xy(outlines[index], x[near], y[near])]] = index
    return owner


def _row(
    follicle: Region, excluded: shapely.Geometry, mpp: float, nuclei: int, blasts: int, confirmed: int
) -> dict[str, float]:
    outline = follicle.outline
    area = (outline - excluded).area * mpp**2 / 1e6
    return {
        "id": follicle.id,
        "x": outline.centroid.x,
        "y": outline.centroid.y,
        "area_mm2": area,
        "circularity": min(4 * np.pi * outline.area / outline.length**2, 1.0),
        "solidity": outline.area / outline.convex_hull.area,
        "nuclei": nuclei,
        "centroblasts": blasts,
        "centroblasts_confirmed": confirmed,
        "centroblasts_per_hpf": HPF_MM2 * blasts / area if area else 0.0,
    }
