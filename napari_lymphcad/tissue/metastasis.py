"""Find carcinoma in lymph nodes, and class deposits and patients as Camelyon17 does."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import shapely
from scipy import special

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.tissue.novelty import Familiar

WEIGHTS = Path(__file__).with_name("metastasis.safetensors")
LOOKS = Path(__file__).with_name("metastasis-looks.safetensors")
NAME, CLASSES = "metastasis", ["normal", "tumor"]
MPP, STRIDE_PX, PATCH_PX = 0.972, 16, 96
CONTEXT_PX = 96
OUTLINE, CALL = 0.75, 0.85
"""A deposit reaches as far as the first probability, and must somewhere exceed the second."""
ISOLATED, MICRO, MACRO = SIZES = ("isolated tumor cells", "micrometastasis", "macrometastasis")
_SMOOTHING, _SCALE, _SHIFT = 1.5, 1.3, 1.0
"""Fitted on PCam's validation patches, half of which are tumor."""


def smoothed_logits(rgb: Rgb) -> Floats:
    """For each square of `STRIDE_PX` of an image at `MPP`."""
    from napari_lymphcad.learn.scanner import shipped  # torch takes a second to import

    return np.asarray(cv2.GaussianBlur(shipped(WEIGHTS)(rgb), (0, 0), _SMOOTHING))


def tumor_chance(rgb: Rgb) -> Floats:
    return np.asarray(special.expit(_SCALE * smoothed_logits(rgb) + _SHIFT))


def middle_of(values: Floats) -> float:
    """A patch is labelled by its central third."""
    rows, columns = (slice(side // 3, side - side // 3) for side in values.shape)
    return float(values[rows, columns].mean())


@cache
def familiar() -> Familiar:
    arrays = safetensors.numpy.load_file(LOOKS)
    return Familiar(arrays["looks"], float(arrays["limit"][0]))


def longest_px(outline: shapely.Geometry) -> float:
    corners = shapely.get_coordinates(outline.convex_hull)
    return float(np.linalg.norm(corners[:, None] - corners, axis=2).max())


def size_class(longest_mm: float, cells: int = 0) -> str:
    return MACRO if longest_mm > 2 else MICRO if longest_mm > 0.2 or cells > 200 else ISOLATED


def pn_stage(nodes: Sequence[str | None]) -> str:
    """From the largest deposit of each node. A node with only isolated cells is not positive."""
    positive = sum(node in (MICRO, MACRO) for node in nodes)
    if MACRO in nodes:
        return "pN1" if positive <= 3 else "pN2" if positive <= 9 else "beyond pN2"
    return "pN1mi" if positive else "pN0(i+)" if ISOLATED in nodes else "pN0"
