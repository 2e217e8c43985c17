"""Apply a smooth change of colors by computing it on a grid of colors alone."""

import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.jit import kernel

_STEP, _SIDE = 8, 33
GRID = np.ascontiguousarray(np.indices((_SIDE,) * 3, np.float32).reshape(3, 1, -1).transpose(1, 2, 0)) * _STEP
"""(1, N, 3) red, green and blue from 0 to 256."""


def interpolated(table: Floats, rgb: Rgb) -> Rgb:
    """`table` holds what becomes of each color of `GRID`."""
    _interpolate(rgb.reshape(-1), table.reshape(-1), (out := np.empty(rgb.shape, np.uint8)).reshape(-1))
    return out


@kernel
def _interpolate(values: Rgb, table: Floats, out: Rgb) -> None:
    """From the grid's color below, along the slope of each channel. Unsigned places need no check for wrapping."""
    bluer, greener, redder, step = np.uint64(3), np.uint64(3 * _SIDE), np.uint64(3 * _SIDE**2), np.uint64(_STEP)
    for pixel in range(len(values) // 3):
        at = np.uint64(3 * pixel)
        red, green, blue = values[at], values[at + np.uint64(1)], values[at + np.uint64(2)]
        corner = red // step * redder + green // step * greener + blue // step * bluer
        r, g, b = np.float32(red & _STEP - 1), np.float32(green & _STEP - 1), np.float32(blue & _STEP - 1)
        for channel in range(3):
            here = corner + np.uint64(channel)
            base = table[here]
            rise = r * (table[here + redder] - base) + g * (table[here + greener] - base)
            value = base + (rise + b * (table[here + bluer] - base)) * np.float32(1 / _STEP) + np.float32(0.5)
            out[at + np.uint64(channel)] = min(max(value, np.float32(0)), np.float32(255))
