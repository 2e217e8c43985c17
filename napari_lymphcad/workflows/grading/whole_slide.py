"""What no microscope can count: every follicle, the hot spots, and what a mean would hide."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import shapely
from scipy import special

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.census import SQUARE_UM, Census
from napari_lymphcad.core.arrays import Doubles, Floats
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.units import HPF_MM2
from napari_lymphcad.preprocess.picture import disk
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.rates import CUT_OFFS

HEAT_UM = 25.0
_HOT_SPOTS = 3
_SHEET_SHARE, _SHEET_MM2, _SHEET_NUCLEI = 0.15, 0.05, 25


@dataclass(frozen=True)
class WholeSlide:
    """Counts are the reader's where a cell was decided, and the machine's elsewhere."""

    figures: dict[str, Any]
    centroblasts: Doubles
    """(N, 2) in the follicles that are graded."""

    @classmethod
    def of(cls, case: Case, plan: Plan) -> "WholeSlide":
        census = Census.of(case, plan.follicles)
        rows: list[dict[str, Any]] = [
            {**row, "left_out": follicle.left_out} for row, follicle in zip(census.rows, plan.follicles, strict=True)
        ]
        graded = [row for row in rows if not row["left_out"]]
        is_graded = np.array([not follicle.left_out for follicle in plan.follicles], bool)
        points = census.centroblasts[is_graded[census.centroblasts[:, 2].astype(int)], :2]
        area, all_area = (sum(row["area_mm2"] for row in group) for group in (graded, rows))
        tissue = (case.tissue_px or 0) * plan.mpp**2 / 1e6
        figures = {
            "follicles": len(rows),
            "follicles_graded": len(graded),
            "follicle_area_mm2": area,
            "tissue_area_mm2": tissue or None,
            "follicle_share_of_tissue": min(all_area / tissue, 1.0) if tissue else None,
            "centroblasts": len(points),
            "centroblasts_confirmed": sum(row["centroblasts_confirmed"] for row in graded),
            "centroblasts_per_hpf": HPF_MM2 * len(points) / area if area else None,
            "hot_spots": _hot_spots(case.box, plan, points),
            "follicles_far_above": far_above(graded),
            "large_cell_sheets": _sheets(census, plan.mpp),
            "per_follicle": rows,
        }
        return cls(figures, points)


def heat_map(box: Box, mpp: float, follicles: list[shapely.Geometry], points: Doubles) -> tuple[Floats, Floats]:
    """For a field centered on each square of `HEAT_UM`: its CB/HPF (NaN outside follicles), and its share in them."""
    side = HEAT_UM / mpp
    grid, field = box.reduced(side), disk((HPF_MM2 * 1e6 / np.pi) ** 0.5 / HEAT_UM).astype(np.float32)
    inside = rasterize(shapely.transform(follicles, lambda xy: xy / side), grid) > 0
    counts = np.zeros(inside.shape, np.float32)
    np.add.at(counts, tuple((points / side).astype(int).T[::-1]), 1)
    found, cover = (
        cv2.filter2D(image, -1, field, borderType=cv2.BORDER_CONSTANT) for image in (counts, inside.astype("f4"))
    )
    rate = found.clip(0) / cover.clip(1) * (HPF_MM2 * 1e6 / HEAT_UM**2)
    return np.where(inside, rate, np.nan).astype(np.float32), cover / field.sum()


def _hot_spots(box: Box, plan: Plan, points: Doubles) -> list[dict[str, float]]:
    """The fullest fields that do not overlap and lie mostly in follicles. They are picked, so they run high."""
    pieces = [piece for part in plan.parts if not part.is_diffuse for piece in part.pieces]
    heat, cover = heat_map(box, plan.mpp, pieces, points)
    heat, side, spots = (
        np.nan_to_num(heat) * (cover >= max(0.5, 0.8 * cover.max())),
        HEAT_UM / plan.mpp,
        list[dict[str, float]](),
    )
    while len(spots) < _HOT_SPOTS and heat.max() > 0.1:
        row, column = divmod(int(heat.argmax()), heat.shape[1])
        cv2.circle(heat, (column, row), int(2 * plan.radius / side) + 1, (0,), -1)
        x, y = (column + 0.5) * side, (row + 0.5) * side
        area = shapely.union_all([part.within(plan.circle(x, y)) for part in plan.parts if not part.is_diffuse])
        count, mm2 = int(shapely.contains_xy(area, *points.T).sum()), plan.mm2(area)
        spots.append(
            {"x": x, "y": y, "centroblasts": count, "area_mm2": mm2, "centroblasts_per_hpf": HPF_MM2 * count / mm2}
        )
    return sorted(spots, key=lambda spot: -spot["centroblasts_per_hpf"])


def far_above(follicles: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Those at over twice the usual rate, by more than chance, and above grade 1. The worst come first."""
    if len(follicles) < 3:
        return []
    counts, sizes = np.array([(row["centroblasts"], row["area_mm2"] / HPF_MM2) for row in follicles]).T
    rates = counts / sizes.clip(1e-9)
    lower = rates <= np.quantile(rates, 0.75)  # so that several bad follicles do not hide each other
    usual = max(np.median(rates), (counts[lower].sum() + 1) / sizes[lower].sum())
    by_chance = special.gammainc(counts.clip(1), 1.5 * usual * sizes)
    high = (rates > 2 * usual) & (rates > CUT_OFFS[0]) & (by_chance < 0.02 / len(follicles))
    return [follicles[index] for index in np.argsort(-rates) if high[index]]


def _sheets(census: Census, mpp: float) -> list[dict[str, float]]:
    nuclei, large = (cv2.GaussianBlur(plane.astype(np.float32), (0, 0), 0.7) for plane in census.outside)
    crowded = (nuclei >= _SHEET_NUCLEI) & (large >= _SHEET_SHARE * nuclei)
    _, labels, stats, middles = cv2.connectedComponentsWithStats(crowded.view(np.uint8))
    sheets = []
    for label in 1 + np.argsort(-stats[1:, 4]):
        if (area := float(stats[label, 4]) * SQUARE_UM**2 / 1e6) >= _SHEET_MM2:
            x, y = ((middles[label] + 0.5) * SQUARE_UM / mpp).tolist()
            total, found = census.outside[:, labels == label].sum(1).tolist()
            sheets.append({"x": x, "y": y, "area_mm2": area, "large_cell_share": found / max(total, 1)})
    return sheets
