"""What the follicle network sees."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb

NETWORK_MPP = 4.0
CHANNELS = 6
_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 12) / 267)
_AXES = np.array([[0.5, 0.35, 0.15], [-0.8, 0.8, 0.0], [-0.6, -0.2, 0.8]], np.float32)
_FLATTEST = np.array([0.03, 0.02, 0.02], np.float32)
_POOL_PX, _SURROUNDINGS_UM = 16, 300.0


def shades_of(rgb: Rgb) -> Floats:
    """(H, W, 3) darkness, pinkness and yellowness."""
    return np.asarray(cv2.transform(cv2.LUT(rgb, _DENSITY), _AXES))


def network_input(rgb: Rgb) -> Floats:
    """(H, W, 6) from pixels at `NETWORK_MPP`: the color, and how it differs from the stained tissue around it.

    The second half gives a murky frozen section the contrast of a paraffin one.
    """
    color = shades_of(rgb)
    weight = cv2.cvtColor((color[..., 0] * 2 - 0.3).clip(0.002, 1), cv2.COLOR_GRAY2RGB)
    size, small = rgb.shape[1::-1], [max(side // _POOL_PX, 1) for side in rgb.shape[1::-1]]

    def around(values: np.ndarray) -> np.ndarray:
        pooled = cv2.resize(values, small, interpolation=cv2.INTER_AREA)
        return cv2.GaussianBlur(pooled, (0, 0), _SURROUNDINGS_UM / NETWORK_MPP / _POOL_PX)

    cover = around(weight)
    difference = color - cv2.resize(around(color * weight) / cover, size)
    difference *= cv2.resize(1 / (around(np.abs(difference) * weight) / cover + _FLATTEST), size)
    return np.asarray(cv2.merge([color, difference.clip(-4, 4, out=difference)]))
