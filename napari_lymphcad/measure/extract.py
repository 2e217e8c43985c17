"""From a label image to a measured batch of nuclei."""

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Labels, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure import detail
from napari_lymphcad.measure.chromatin import TEXTURE_LAG_UM, measure_chromatin
from napari_lymphcad.measure.masks import find_bounds
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import (
    APPEARANCE_FIELDS,
    CYTOPLASM_FIELDS,
    INSIDE_FIELDS,
    RECORD,
    RESIDUAL_FIELDS,
    STAIN_FIELDS,
)
from napari_lymphcad.measure.shape import measure_hulls, measure_shapes
from napari_lymphcad.stains.density import Stains, green_density


def extract_nuclei(
    rgb: Rgb, labels: Labels, *, mpp: float, stains: Stains, at: Box | None = None, centered_in: Box | None = None
) -> Nuclei:
    """Measure the labels of an image that shows `at`, or only those `centered_in` a box. Ids are the label values."""
    at = at or Box.of(labels)
    found, labels, which = _found(labels, at, centered_in or at)
    if len(found):
        _measure(found, np.ascontiguousarray(rgb), labels, which, at, mpp, stains)
    return found


def extract_masks(labels: Labels, at: Box) -> Nuclei:
    """The places and masks alone."""
    found, labels, which = _found(labels, at, at)
    _pack(found, labels, which, at)
    return found


def _pack(found: Nuclei, labels: Labels, which: np.ndarray, at: Box) -> Doubles:
    """Fill in the masks, and give each one's moments and perimeter."""
    scratch = np.empty((found["height"].max(initial=0) + 2, found["width"].max(initial=0) + 2), np.uint8)
    measure_shapes(labels, which, found.frames(at), scratch, found.bits, moments := np.empty((len(found), 4)))
    return moments


def _found(labels: Labels, at: Box, centered_in: Box) -> tuple[Nuclei, Labels, np.ndarray]:
    """Records with room for their masks, the labels in a form that can index a table, and each record's label."""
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
    keep = centered_in.holds(records["x"], records["y"])
    found, which = Nuclei(records, np.empty(0, np.uint8)).take(keep), which[keep]
    sizes = found.mask_sizes
    found["start"][:] = np.cumsum(sizes) - sizes
    return Nuclei(found.records, np.zeros(sizes.sum(), np.uint8)), labels, which


def _measure(found: Nuclei, rgb: Rgb, labels: Labels, which: np.ndarray, at: Box, mpp: float, stains: Stains) -> None:
    frames, area, records = found.frames(at), found["area"], found.records
    largest = (found["height"].max() + 2, found["width"].max() + 2)
    moments, hull_areas = _pack(found, labels, which, at), np.empty(len(found), np.int64)
    measure_hulls(labels, which, frames, np.empty((3 * largest[0], 2), np.int64), hull_areas)
    cx, cy = found["x"] - found["left"] - 0.5, found["y"] - found["top"] - 0.5
    xx, xy, yy = moments[:, 0] / area - cx * cx, moments[:, 1] / area - cx * cy, moments[:, 2] / area - cy * cy
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    records["major_axis"], records["minor_axis"] = 4 * np.sqrt(np.clip([middle + spread, middle - spread], 0, None))
    records["perimeter"], records["solidity"] = moments[:, 3], area / hull_areas

    scale = 4 * np.maximum(xx * yy - xy * xy, 1e-9)
    ellipses = np.stack([cx, cy, yy / scale, -2 * xy / scale, xx / scale], 1)
    table, lag = stains.table(), max(round(TEXTURE_LAG_UM / mpp), 1)
    stain, cytoplasm = (np.empty((len(found), len(fields) + 1)) for fields in (STAIN_FIELDS, CYTOPLASM_FIELDS))
    measure_chromatin(rgb, table, labels, which, frames, ellipses, lag, np.empty(largest, np.float32), stain)
    detail.measure_cytoplasm(rgb, table, frames, ellipses, detail.CYTOPLASM_UM / mpp, cytoplasm)
    large = np.flatnonzero(area * mpp**2 >= detail.SMALLEST_UM2)
    inside, searched = np.zeros((len(found), len(INSIDE_FIELDS))), np.zeros((len(large), len(INSIDE_FIELDS)))
    grids, step = np.zeros((3, detail.GRID_SIDE, detail.GRID_SIDE), np.float32), detail.GRID_UM / mpp
    darkness = green_density(stains.white)
    detail.measure_inside(rgb, darkness, labels, which[large], frames[large], ellipses[large], step, grids, searched)
    inside[large] = searched
    columns = [*stain.T[:-1], *cytoplasm.T[:-1], *inside.T, stain[:, -1], cytoplasm[:, -1]]
    for name, column in zip((*APPEARANCE_FIELDS, *RESIDUAL_FIELDS), columns, strict=True):
        records[name] = column
