"""Split touching nuclei by watershed."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Ints, Labels, Mask
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.core.methods import setting
from napari_lymphcad.nuclei.peaks import climb
from napari_lymphcad.nuclei.split.step import SPLIT, SizeSettings
from napari_lymphcad.preprocess.clean import fill_holes
from napari_lymphcad.preprocess.picture import blurred

_DEEPEST_UM = 8.0
"""Distance is capped here, so that a vast clump cannot make tiles disagree."""
_LARGEST_HOLE_UM2 = 120.0


@dataclass(frozen=True, kw_only=True)
class SplitSettings(SizeSettings):
    smoothing_um: float = setting(
        0.6, "Smoothing (µm)", "Higher ignores small bumps in an outline, and so splits less.", 0.2, 2.5
    )
    neck_um: float = setting(
        0.1, "Neck depth (µm)", "How deep a waist must be to cut there. Lower splits more readily.", 0, 1.5
    )
    stain_weight: float = setting(
        0.5, "Follow the stain", "How much pale lines between packed nuclei guide the cuts, besides shape.", 0, 3
    )


@SPLIT.method("distance", "Distance watershed")
def distance_watershed(objects: Mask | Labels, mpp: float, stain: Floats | None, settings: SplitSettings) -> Labels:
    """Cuts clumps at their waists. Pale nuclei are filled first, so they stay whole."""
    mask = fill_holes(objects > 0, _LARGEST_HOLE_UM2 / mpp**2)
    given = objects.astype(np.int32, copy=False) if objects.dtype != bool else None
    inner = mask if given is None else mask & ~_seams(given)
    height = cv2.distanceTransform(inner.view(np.uint8), cv2.DIST_L2, 5)
    height *= mpp
    np.minimum(height, _DEEPEST_UM, out=height)
    if stain is not None:
        cv2.scaleAdd(stain, settings.stain_weight, height, height)
    height = blurred(height, settings.smoothing_um / mpp)
    basins, outside = np.arange(mask.size, dtype=np.int32).reshape(mask.shape), ~inner
    np.copyto(height, -1, where=outside)
    np.copyto(basins, -1, where=outside)
    parents = np.full(mask.size, -1, np.int32)
    climb(basins, height, parents)

    sides, passes = np.empty((2 * mask.size, 2), np.int32), np.empty(2 * mask.size, np.float32)
    count = _find_passes(basins, height, sides, passes)
    labels = np.zeros(mask.shape, np.int32)
    order, smallest = np.argsort(-passes[:count], kind="stable"), settings.smallest_um2 / mpp**2
    _merge(order, sides, passes, height.ravel(), settings.neck_um, parents)
    _number(basins.ravel(), parents, smallest, height.view(np.int32).ravel(), labels.ravel())
    if given is not None:  # give each seam pixel back to its own side
        seam_y, seam_x = np.nonzero(mask & ~inner)
        for up, left in ((1, 0), (0, 1), (0, -1), (1, 1), (1, -1)):
            y, x = (seam_y - up).clip(0), (seam_x - left).clip(0, mask.shape[1] - 1)
            own = (given[y, x] == given[seam_y, seam_x]) & (labels[seam_y, seam_x] == 0)
            labels[seam_y[own], seam_x[own]] = labels[y[own], x[own]]
    return labels


def _seams(labels: Labels) -> Mask:
    """Pixels with another object just below or to the right. Cutting there keeps separate objects separate."""
    padded = np.pad(labels, 1)
    seams = np.zeros(labels.shape, bool)
    for other in (padded[1:-1, 2:], padded[2:, 1:-1], padded[2:, 2:], padded[2:, :-2]):
        seams |= (other != labels) & (other > 0) & (labels > 0)
    return seams


@kernel
def _find_passes(basins: Labels, height: Floats, sides: Labels, passes: Floats) -> int:
    """List the neighboring pixels that belong to different peaks, with the height of the way between them."""
    count = 0
    for y in range(basins.shape[0]):
        for x in range(basins.shape[1]):
            if basins[y, x] >= 0:
                for down in range(2):
                    row, column = min(y + down, basins.shape[0] - 1), min(x + 1 - down, basins.shape[1] - 1)
                    if basins[row, column] >= 0 and basins[row, column] != basins[y, x]:
                        sides[count, 0], sides[count, 1] = basins[y, x], basins[row, column]
                        passes[count] = min(height[y, x], height[row, column])
                        count += 1
    return count


@kernel
def _merge(order: Ints, sides: Labels, passes: Floats, height: Floats, neck: float, parents: Labels) -> None:
    """From the highest pass down, join a peak to its taller neighbor unless it stands `neck` above the pass."""
    for index in order:
        a, b = sides[index, 0], sides[index, 1]
        while parents[a] != a:
            a = parents[a]
        while parents[b] != b:
            b = parents[b]
        if height[a] < height[b]:
            a, b = b, a
        if height[b] - passes[index] <= neck:
            parents[b] = a


@kernel
def _number(basins: Labels, parents: Labels, smallest: float, sizes: Labels, labels: Labels) -> None:
    """Number the merged basins that are large enough. `sizes` is scratch."""
    for at in range(len(sizes)):
        sizes[at] = 0
    for at in range(len(basins)):
        if basins[at] >= 0:
            while parents[basins[at]] != basins[at]:
                basins[at] = parents[basins[at]]
            sizes[basins[at]] += 1
    count = 0
    for at in range(len(basins)):
        peak = basins[at]
        if peak >= 0 and sizes[peak] >= smallest:
            if labels[peak] == 0:
                count += 1
                labels[peak] = count
            labels[at] = labels[peak]
