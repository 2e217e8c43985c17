"""The mitotic count: candidates, the hot spot, and the Nottingham score of the confirmed figures."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.findings import ScoreMap, map_of, store_findings
from napari_lymphcad.case.objects import CONFIRMED, REJECTED, Change, Region, RegionKind
from napari_lymphcad.cells import mitoses
from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import Work
from napari_lymphcad.core.units import HPF_MM2, checked_mpp
from napari_lymphcad.preprocess.picture import disk
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.tasks import findings
from napari_lymphcad.workflows.tasks.scan import scan, tissue_share

KIND = RegionKind.MITOSIS
COUNTED_MM2 = 10 * HPF_MM2
COARSEST_MPP = 0.75
_RADIUS_UM, _SQUARE_PX, _MOST_CANDIDATES, _LEAST_STAINED = 7.0, 32, 4000, 0.5


def figures_on(analyzer: Analyzer) -> Work[tuple[Doubles, ScoreMap]]:
    """(N, 3) x, y and score of the candidates, the likeliest first; and a map of how much is stained."""
    if analyzer.mpp > COARSEST_MPP:
        raise InputError(f"At {analyzer.mpp:g} µm per pixel mitoses cannot be made out. Scan at 20× or more.")
    step = mitoses.MPP / analyzer.mpp
    grid = analyzer.slide.box.reduced(step).reduced(_SQUARE_PX)
    tissue = np.zeros((grid.height, grid.width), np.float32)

    def look(rgb: Rgb, outer: Box, own: Box) -> Doubles:
        tissue[own.reduced(_SQUARE_PX).within(grid)] = tissue_share(
            rgb[own.within(outer)], _SQUARE_PX, analyzer.survey.white[1]
        )
        found = mitoses.figures_in(rgb) + (outer.x, outer.y, 0)
        return found[own.holds(found[:, 0], found[:, 1])] * (step, step, 1)

    found = np.vstack([np.empty((0, 3)), *(yield from scan(analyzer, mitoses.MPP, mitoses.CONTEXT_PX, look))])
    box = Box(0, 0, *(round(side * _SQUARE_PX * step) for side in grid[2:]))
    facts = {"model": "mitoses", "mpp": analyzer.mpp}
    return found[np.argsort(-found[:, 2], kind="stable")], ScoreMap(tissue[None], box, facts)


def search_for_mitoses(analyzer: Analyzer, case: Case) -> Work[None]:
    """Fat is left out: it is no part of a field, and its dark, squeezed nuclei pass for figures."""
    found, stained = yield from figures_on(analyzer)
    solid = cv2.blur(stained.values[0], (5, 5)) > _LEAST_STAINED
    squares = (found[:, 1::-1] * solid.shape[1] / stained.box.width).astype(int).clip(0, np.subtract(solid.shape, 1))
    found = found[solid[tuple(squares.T)]]
    kept = found[: max(_MOST_CANDIDATES, np.count_nonzero(found[:, 2] >= mitoses.CALL))]
    # A square that is half stained is tissue: the gaps between cells are part of a field.
    tissue = stained._replace(values=(2 * stained.values).clip(max=1) * solid)
    store_findings(case, KIND, [_figure(x, y, analyzer.mpp, round(score, 3)) for x, y, score in kept.tolist()], tissue)


def _figure(x: float, y: float, mpp: float, score: float | None = None) -> Region:
    return Region(0, KIND, shapely.Point(x, y).buffer(_RADIUS_UM / mpp, quad_segs=3), score=score)


def toggle(case: Case, x: float, y: float) -> Change | None:
    """Count the figure at a point, or take out the one that is counted there."""
    if not case.box.holds(x, y):
        raise InputError("That is outside the slide. Click on a mitotic figure.")
    for region in findings.ranked(case, KIND):
        if shapely.contains_xy(region.outline, x, y):
            return findings.decide(case, [region], REJECTED if region.verdict == CONFIRMED else CONFIRMED)
    with case.edit("Added a mitosis") as edit:
        edit.keep_region(
            Region(0, KIND, _figure(x, y, checked_mpp(case.mpp)).outline, corrected=True, verdict=CONFIRMED)
        )
    return edit.change


@dataclass(frozen=True, eq=False)
class HotSpot:
    """The circle with 1.59 mm² of tissue that holds the most mitoses.

    An undecided candidate weighs its score. So the circle may move as they are decided, and is final once it has none.
    """

    figures: list[Region]
    """On the whole slide."""
    inside: list[Region]
    center: tuple[float, float]
    radius: float
    area_mm2: float
    tissue_mm2: float
    is_stale: bool

    @classmethod
    def of(cls, case: Case) -> "HotSpot | None":
        if (found := map_of(case, KIND)) is None:
            return None
        figures, tissue, mpp = findings.ranked(case, KIND), found.values[0].copy(), checked_mpp(case.mpp)
        side = found.box.width / tissue.shape[1]
        if (excluded := case.excluded_area()).area:
            tissue[rasterize([shapely.transform(excluded, lambda xy: xy / side)], Box.of(tissue)) > 0] = 0
        points = shapely.get_coordinates(shapely.centroid([figure.outline for figure in figures]))
        weights = [{CONFIRMED: 1, REJECTED: 0}.get(figure.verdict, figure.score or 1) for figure in figures]
        center, square_mm2 = (
            _fullest(points / side, np.array(weights, float), tissue, side * mpp),
            (side * mpp / 1000) ** 2,
        )
        y, x = np.nonzero(tissue)
        order = np.argsort(away := np.hypot(x + 0.5 - center[0], y + 0.5 - center[1]))
        areas = np.r_[0, tissue[y, x][order].cumsum(dtype=float) * square_mm2]
        radius = side * float(np.interp(COUNTED_MM2, areas, np.r_[0, away[order]], right=away.max(initial=0) + 1))
        inside = [
            one for one, point in zip(figures, points, strict=True) if np.hypot(*(point - center * side)) <= radius
        ]
        middle = float(center[0] * side), float(center[1] * side)
        return cls(
            figures,
            inside,
            middle,
            radius,
            min(float(areas[-1]), COUNTED_MM2),
            float(areas[-1]),
            found.facts["mpp"] != mpp,
        )

    def result(self, case: Case) -> dict[str, Any]:
        """Unreviewed is not score 1."""
        confirmed, reviewed = (
            sum(one.verdict == CONFIRMED for one in self.inside),
            findings.completed(case, KIND, self.inside),
        )
        reasons = ["The candidates were found at another pixel size."] * self.is_stale
        reasons += ["The review of the hot spot is not complete."] * (not reviewed)
        if self.area_mm2 < COUNTED_MM2:
            reasons.append(f"There is only {self.area_mm2:.2f} mm² of tissue, and ten fields cover {COUNTED_MM2:.2f}.")
        return {
            "candidates": len(self.figures),
            "machine_calls": sum((one.score or 0) >= mitoses.CALL for one in self.figures),
            "tissue_mm2": self.tissue_mm2,
            "hot_spot": {"x": self.center[0], "y": self.center[1], "radius_px": self.radius, "area_mm2": self.area_mm2},
            "undecided": sum(not one.verdict for one in self.inside),
            "confirmed": confirmed,
            "figures": [list(one.outline.centroid.coords[0]) for one in self.inside if one.verdict == CONFIRMED],
            "per_mm2": confirmed / self.area_mm2 if reviewed and self.area_mm2 and not self.is_stale else None,
            "score": None if reasons else mitoses.nottingham_score(confirmed),
            "no_score_because": " ".join(reasons) or None,
            "reviewed": reviewed,
        }


def _fullest(points: Doubles, weights: Doubles, tissue: np.ndarray, side_um: float) -> Doubles:
    """In squares of the map. A circle that is partly off the tissue is judged by its density, down to half."""
    shrink = max(round(64 / side_um), 1)
    cover = cv2.resize(tissue, [-(-length // shrink) for length in tissue.shape[::-1]], interpolation=cv2.INTER_AREA)
    counts, circle = (
        np.zeros_like(cover),
        disk((COUNTED_MM2 * 1e6 / np.pi) ** 0.5 / (side_um * shrink)).astype(np.float32),
    )
    np.add.at(counts, tuple((points / shrink).astype(int).clip(0, np.subtract(cover.shape[::-1], 1)).T[::-1]), weights)
    held, area = (cv2.filter2D(image, -1, circle, borderType=cv2.BORDER_CONSTANT) for image in (counts, cover))
    merit = (np.round(held, 3) + 0.01 * area / circle.sum()) / area.clip(0.5 * max(float(area.max()), 1))
    merit = np.where(held > 0.05, merit, 1e-9 * area) * (cover > 0)
    return np.asarray((np.array(np.unravel_index(merit.argmax(), merit.shape)[::-1]) + 0.5) * shrink)


def in_hot_spot(case: Case) -> list[Region]:
    return spot.inside if (spot := HotSpot.of(case)) else []


def mitotic_count(case: Case) -> dict[str, Any] | None:
    """None before a search."""
    return spot.result(case) if (spot := HotSpot.of(case)) else None
