"""Tell tissue from glass at low power."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Mask, Rgb
from napari_lymphcad.stains.density import Vector

OVERVIEW_MPP = 4.0
"""Fine enough that a lone nucleus still darkens a pixel."""


def without_unscanned(rgb: Rgb) -> Rgb:
    """Scanners fill what they skipped with pure black; show it as glass."""
    return np.asarray(cv2.max(rgb, cv2.cvtColor(cv2.inRange(rgb, (0, 0, 0), (6, 6, 6)), cv2.COLOR_GRAY2RGB)))


def darkest_per_square(rgb: Rgb, side: int) -> Rgb:
    """The lowest value of each channel in each square, so that sparse cells are not averaged away."""
    return np.asarray(cv2.erode(rgb, np.ones((side, side), np.uint8), anchor=(0, 0))[::side, ::side])


def tissue_mask(rgb: Rgb, white: Vector) -> Mask:
    """Pixels that absorb a sixth of the light in some channel."""
    return np.asarray((rgb < np.multiply(white, 5 / 6)).any(2))
