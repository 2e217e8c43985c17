"""Run the follicle network on a low-power image."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import shapely

from napari_lymphcad.core.arrays import Floats, Mask, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.follicles.network_input import NETWORK_MPP, network_input, shades_of
from napari_lymphcad.follicles.outlines import outlines_of
from napari_lymphcad.learn.unet import DEEP_STRIDE

WEIGHTS = Path(__file__).with_name("follicles.safetensors")
MAP_MPP = 2 * NETWORK_MPP
_FAINTEST = 0.1
_TILE_PX, _CONTEXT_PX, _MIRRORED_PX = 1024, 192, 64


@dataclass(frozen=True)
class Seen:
    """The network's view of an image, with a pixel every `MAP_MPP`."""

    center: Floats
    """The chance of lying in a follicle center."""
    core: Mask
    """Well inside one."""
    shades: Floats
    """At half that resolution: darkness, pinkness, yellowness and grain."""
    size: tuple[int, int]
    """Width and height of the image."""

    def outlines(self, certainty: float, smallest_um: float) -> list[shapely.Polygon]:
        """In the image's pixels."""
        scale, image = np.divide(self.size, self.center.shape[::-1]), shapely.box(0, 0, *self.size)
        found = outlines_of(self.center, self.core, certainty, smallest_um / MAP_MPP)
        return [part for one in found for part in polygon_parts(shapely.transform(one, scale.__mul__) & image)[:1]]


def at_network_size(rgb: Rgb, mpp: float) -> Rgb:
    """With an even number of rows and columns."""
    size = [2 * max(round(side * mpp / MAP_MPP), 1) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if mpp < NETWORK_MPP else cv2.INTER_CUBIC))


def look(rgb: Rgb, mpp: float) -> Seen:
    small = at_network_size(rgb, mpp)
    whole = Box.of(small)
    logits = np.full((2, whole.height // 2, whole.width // 2), -9, np.float32)
    for tile in (square.clipped(whole) for square in whole.grid(_TILE_PX)):
        if small[tile.within(whole)].min() < 200:
            outer = tile.padded(_CONTEXT_PX).clipped(whole.padded(_MIRRORED_PX)).snapped(DEEP_STRIDE)
            real = outer.clipped(whole)
            edges = real.y - outer.y, outer.bottom - real.bottom, real.x - outer.x, outer.right - real.right
            padded = np.asarray(cv2.copyMakeBorder(small[real.within(whole)], *edges, cv2.BORDER_REFLECT))
            turned = _shipped()(np.ascontiguousarray(np.rot90(padded)))  # two views seldom share a mistake
            maps = (_shipped()(padded) + np.rot90(turned, -1, (1, 2))) / 2
            logits[:, *tile.reduced(2).within(whole)] = maps[:, *tile.reduced(2).within(outer.reduced(2))]
    center, core = (cv2.GaussianBlur(logit, (0, 0), 1.5) for logit in logits)
    pooled_size = [max(side // 4, 1) for side in small.shape[1::-1]]
    grain = cv2.absdiff(small[..., 0], cv2.blur(small[..., 0], (3, 3)))
    color, grain = (cv2.resize(image, pooled_size, interpolation=cv2.INTER_AREA) for image in (small, grain))
    shades = np.dstack([shades_of(color), grain / (color[..., 0] + np.float32(12))])
    # The network judges by contrast, which it can find even in the noise of bare glass.
    stained = cv2.resize(cv2.blur(shades[..., 0], (5, 5)), center.shape[::-1]) > _FAINTEST
    return Seen((0.5 + 0.5 * np.tanh(center / 2)) * stained, core > 0, shades, (rgb.shape[1], rgb.shape[0]))


@cache
def _shipped() -> Callable[[Rgb], Floats]:
    from napari_lymphcad.learn.inference import Predictor  # torch takes a second to import

    return Predictor(safetensors.numpy.load_file(WEIGHTS), network_input).whole
