"""From a map of follicle centers to one smooth outline each."""

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Floats, Mask
from napari_lymphcad.core.polygons import outline_of, polygon_parts, smoothed

LARGEST_UM = 2000.0
_HARMONICS = 9
_SURER = 0.15
"""A center must exceed the certainty of its outline by this much in its surest fifth."""


def outlines_of(chance: Floats, cores: Mask, certainty: float, smallest_px: float) -> list[shapely.Polygon]:
    """An area of `chance` over `certainty` is shared out among the cores in it, each pixel going to the nearest."""
    _, areas, stats, _ = cv2.connectedComponentsWithStats((chance > certainty).view(np.uint8), connectivity=4)
    least, found = np.pi / 4 * smallest_px**2, []
    for area in 1 + np.flatnonzero(stats[1:, 4] >= least):
        x, y, width, height, _ = stats[area]
        where = np.s_[y : y + height, x : x + width]
        inside = areas[where] == area
        for part in _shared_out(inside, cores[where] & inside, 0.3 * least):
            if part.sum() >= least and np.percentile(chance[where][part], 80) > min(certainty + _SURER, 0.95):
                found += polygon_parts(shapely.Polygon(smoothed(outline_of(part) + (x, y), _HARMONICS)).buffer(0.5))[:1]
    return apart([shapely.simplify(shapely.Polygon(outline.exterior), 0.1) for outline in found])


def _shared_out(area: Mask, cores: Mask, least_core: float) -> list[Mask]:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(cores.view(np.uint8), connectivity=4)
    large = 1 + np.flatnonzero(stats[1:, 4] >= least_core)
    if len(large) < 2:
        return [area]
    outside = ~np.isin(pieces, large)
    nearest = cv2.distanceTransformWithLabels(outside.view(np.uint8), cv2.DIST_L2, 5)[1]
    return [area & (nearest == core) for core in np.unique(nearest)]


def apart(outlines: list[shapely.Polygon]) -> list[shapely.Polygon]:
    """Smoothing makes neighbors overlap a little, and no cell may count for two follicles."""
    if outlines:
        for later, earlier in shapely.STRtree(outlines).query(outlines, "intersects").T:
            if earlier < later:
                outlines[later] = next(iter(polygon_parts(outlines[later] - outlines[earlier])), shapely.Polygon())
    return [outline for outline in outlines if not outline.is_empty]
