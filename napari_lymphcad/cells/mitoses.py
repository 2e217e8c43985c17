"""Find mitotic figures, and give the Nottingham score of a count."""

import math
from pathlib import Path

import cv2
import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.units import HPF_MM2

WEIGHTS = Path(__file__).with_name("mitoses.safetensors")
MPP, STRIDE_PX, CONTEXT_PX = 0.5, 8, 48
CALL, CANDIDATE = 0.85, 0.2


def figures_in(rgb: Rgb) -> Doubles:
    """(N, 3) x, y and score of the candidates in an image at `MPP`, the likeliest first."""
    from napari_lymphcad.learn.scanner import shipped  # torch takes a second to import

    chance = special.expit(shipped(WEIGHTS)(rgb))
    # The network's surest outputs are all equal, so peaks are those of the smoothed chance, tilted to break ties.
    smooth = cv2.GaussianBlur(chance.astype(float), (3, 3), 0) + 1e-12 * np.arange(chance.size).reshape(chance.shape)
    y, x = np.nonzero(
        (smooth >= cv2.dilate(smooth, np.ones((5, 5), np.uint8)))
        & (cv2.dilate(chance, None) >= CANDIDATE)
        & (smooth > 0.04)
    )
    dy, dx = np.indices((3, 3)).reshape(2, -1) - 1
    around = np.pad(chance, 1)[y[:, None] + 1 + dy, x[:, None] + 1 + dx]
    centers = (np.c_[x, y] + 0.5 + around @ np.c_[dx, dy] / around.sum(1, keepdims=True)) * STRIDE_PX
    scores = around.max(1, initial=0) + 0.01 * np.tanh(around.sum(1) / 3)
    return np.c_[np.minimum(centers, np.subtract(rgb.shape[1::-1], 0.5)), scores.clip(max=1)][
        np.argsort(-scores, kind="stable")
    ]


def nottingham_score(mitoses: int, field_mm2: float = HPF_MM2) -> int:
    """Of the count in ten fields of this area each."""
    return 1 + sum(mitoses > math.floor(round(factor * field_mm2, 6)) for factor in (36.5, 73))
