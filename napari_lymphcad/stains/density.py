"""Color deconvolution (Ruifrok and Johnston 2001)."""

from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.jit import kernel

Vector: TypeAlias = tuple[float, float, float]

HEMATOXYLIN: Vector = (0.65, 0.70, 0.29)
EOSIN: Vector = (0.07, 0.99, 0.11)
DAB: Vector = (0.27, 0.57, 0.78)
WHITE: Vector = (255.0, 255.0, 255.0)


@dataclass(frozen=True)
class Stains:
    """Two stains as optical density in red, green and blue, and the color of bare glass."""

    first: Vector = HEMATOXYLIN
    second: Vector = EOSIN
    white: Vector = WHITE
    names: tuple[str, str, str] = ("Hematoxylin", "Eosin", "Residual")
    note: str = ""
    """Where the vectors came from."""
    is_fallback: bool = False

    def __post_init__(self) -> None:
        lengths = np.linalg.norm(self._rows, axis=1)
        if lengths[2] <= 0.02 * lengths[0] * lengths[1]:
            raise InputError("The two stains have the same color, or none. Pick two that differ.")

    @property
    def _rows(self) -> Doubles:
        return np.array([self.first, self.second, np.cross(self.first, self.second)])

    @property
    def vectors(self) -> Doubles:
        """Unit rows: the two stains, and the residual at right angles to both."""
        return self._rows / np.linalg.norm(self._rows, axis=1, keepdims=True)

    def table(self) -> Floats:
        """(channel, value, stain): what each channel's value adds to each stain."""
        return (_densities(self.white).T[..., None] * np.linalg.inv(self.vectors)[:, None]).astype(
            np.float32, order="C"
        )


def _densities(white: Vector) -> Floats:
    return np.log10(np.array(white) / np.arange(256).clip(1)[:, None]).astype(np.float32)


def green_density(white: Vector) -> Floats:
    """Absorbance by the value of the green channel."""
    return np.ascontiguousarray(_densities(white)[:, 1])


def optical_density(rgb: Rgb, white: Vector = WHITE) -> Floats:
    """Convert an (H, W, 3) image to base-10 absorbance. Black is read as 1, so the result is finite."""
    return np.asarray(cv2.LUT(rgb, _densities(white)[None]))


def separate(rgb: Rgb, stains: Stains) -> Floats:
    """(H, W, 3) optical density of each stain. Values are not clipped, so the stains add up to the image."""
    out = np.empty(rgb.shape, np.float32)
    _look_up(rgb.reshape(-1), stains.table(), out.reshape(-1))
    return out


def summed(rgb: Rgb, stains: Stains, weights: Vector) -> Floats:
    """(H, W) weighted sum of the stains, without making the three."""
    out = np.empty(rgb.shape[:2], np.float32)
    _look_up_sum(rgb.reshape(-1), stains.table() @ np.array(weights, np.float32), out.reshape(-1))
    return out


def nuclear_density(rgb: Rgb, stains: Stains) -> Floats:
    """Hematoxylin, plus DAB where that is the second stain."""
    return summed(rgb, stains, (1, stains.names[1] == "DAB", 0))


@kernel
def _look_up_sum(values: Rgb, table: Floats, out: Floats) -> None:
    for pixel in range(len(out)):
        out[pixel] = table[0, values[3 * pixel]] + table[1, values[3 * pixel + 1]] + table[2, values[3 * pixel + 2]]


@kernel
def _look_up(values: Rgb, table: Floats, out: Floats) -> None:
    for pixel in range(len(values) // 3):
        red, green, blue = values[3 * pixel], values[3 * pixel + 1], values[3 * pixel + 2]
        for stain in range(3):
            out[3 * pixel + stain] = table[0, red, stain] + table[1, green, stain] + table[2, blue, stain]
