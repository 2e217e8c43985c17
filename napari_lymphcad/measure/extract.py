"""From a label image to a measured batch of nuclei."""

import numpy as np

from napari_lymphcad.core.arrays import Labels, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure.chromatin import TEXTURE_LAG_UM, measure_chromatin
from napari_lymphcad.measure.masks import find_bounds
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import RECORD, STAIN_FIELDS
from napari_lymphcad.measure.shape import measure_hulls, measure_shapes
from napari_lymphcad.stains.density import Stains


def extract_nuclei(
    rgb: Rgb, labels: Labels, *, mpp: float, stains: Stains, at: Box | None = None, centered_in: Box | None = None
) -> Nuclei:
    """Measure the labels of an image that shows `at`, or only those `centered_in` a box. Ids are the label values."""
    at = at or Box(0, 0, labels.shape[1], labels.shape[0])
    names = None
    if labels.max() > labels.size:  # too sparse to index a table by
        names = np.union1d(labels, [0])
        labels = np.searchsorted(names, labels).astype(np.int32)
    bounds = np.zeros((labels.max() + 1, 7), np.int64)
    find_bounds(labels, bounds)
    which = np.flatnonzero(bounds[:, 4])
    left, top, right, bottom, area, sum_x, sum_y = bounds[which].T

    records = np.zeros(len(which), RECORD)
    records["id"], records["area"], records["score"] = which if names is None else names[which], area, np.nan
    records["left"], records["top"] = left + at.x, top + at.y
    records["width"], records["height"] = right - left, bottom - top
    # The origin joins the exact sum, so a center does not depend on the tile that it was measured in.
    records["x"], records["y"] = (sum_x + at.x * area) / area + 0.5, (sum_y + at.y * area) / area + 0.5
    keep = (centered_in or at).holds(records["x"], records["y"])
    found, which = Nuclei(records, np.empty(0, np.uint8)).take(keep), which[keep]
    sizes = found.mask_sizes
    found["start"][:] = np.cumsum(sizes) - sizes
    found = Nuclei(found.records, np.zeros(sizes.sum(), np.uint8))
    if len(found):
        _measure(found, np.ascontiguousarray(rgb), labels, which, at, max(round(TEXTURE_LAG_UM / mpp), 1), stains)
    return found


def _measure(found: Nuclei, rgb: Rgb, labels: Labels, which: np.ndarray, at: Box, lag: int, stains: Stains) -> None:
    frames, area, records = found.frames(at), found["area"], found.records
    largest = (found["height"].max() + 2, found["width"].max() + 2)
    moments, hull_areas = np.empty((len(found), 4)), np.empty(len(found), np.int64)
    measure_shapes(labels, which, frames, np.empty(largest, np.uint8), found.bits, moments)
    measure_hulls(labels, which, frames, np.empty((3 * largest[0], 2), np.int64), hull_areas)
    cx, cy = found["x"] - found["left"] - 0.5, found["y"] - found["top"] - 0.5
    xx, xy, yy = moments[:, 0] / area - cx * cx, moments[:, 1] / area - cx * cy, moments[:, 2] / area - cy * cy
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    records["major_axis"], records["minor_axis"] = 4 * np.sqrt(np.clip([middle + spread, middle - spread], 0, None))
    records["perimeter"], records["solidity"] = moments[:, 3], area / hull_areas

    scale = 4 * np.maximum(xx * yy - xy * xy, 1e-9)
    ellipses = np.stack([cx, cy, yy / scale, -2 * xy / scale, xx / scale], 1)
    values = np.empty((len(found), len(STAIN_FIELDS)))
    measure_chromatin(rgb, stains.table(), labels, which, frames, ellipses, lag, np.empty(largest, np.float32), values)
    for name, column in zip(STAIN_FIELDS, values.T, strict=True):
        records[name] = column
