"""What the steps of thresholding pass along."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.stains.density import Stains


class Picture(NamedTuple):
    rgb: Rgb
    mpp: float
    stains: Stains
    stain: Floats
    """The channel so far: high on nuclei, and on the scale of hematoxylin's optical density."""


Filter: TypeAlias = Callable[[Picture], Floats]
"""Gives the new `stain`. It is fitted once on a sample of the slide, so tiles agree."""


def blurred(image: Floats, sigma_px: float) -> Floats:
    """A Gaussian blur in place, cut off at two and a half deviations."""
    side = 2 * int(2.5 * sigma_px + 0.49) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px, image))


def disk(radius_px: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_px) + 1,) * 2)


def as_bytes(stain: Floats) -> np.ndarray:
    """In hundredths of a density, for the filters that take only bytes."""
    return (stain * 100 + 0.5).clip(0, 255).astype(np.uint8)
