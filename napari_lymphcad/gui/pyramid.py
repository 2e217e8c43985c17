"""A slide's levels as arrays that napari slices, decoding only what is in view."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.frame import placement
from napari_lymphcad.slide.levels import Level, ReducedLevel, TileCache
from napari_lymphcad.slide.slide import Slide

_COARSEST_PX = 1024

Convert = Callable[[Rgb, Box, float], np.ndarray]
"""Takes pixels, their box in a level, and that level's downsample."""


class LazyLevel:
    def __init__(self, slide: Slide, level: Level, convert: Convert | None) -> None:
        self.slide, self._level, self.convert = slide, level, convert
        self.shape = (level.box.height, level.box.width, *(() if convert else (3,)))
        self.dtype = np.dtype(np.float32 if convert else np.uint8)
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = [part for part in (key if isinstance(key, tuple) else (key,)) if part is not Ellipsis]
        parts += [slice(None)] * (2 - len(parts))
        spans = [range(size)[part] for size, part in zip(self.shape[:2], parts, strict=False)]
        rows, columns = (span if isinstance(span, range) else range(span, span + 1) for span in spans)
        box = Box.around(columns.start, rows.start, columns.stop, rows.stop)
        pixels = self._level.read(box) if box.area else np.empty((box.height, box.width, 3), np.uint8)
        if self.convert:
            pixels = self.convert(pixels, box, self.slide.width / self._level.box.width) if box.area else pixels[..., 0]
        steps = (slice(None, None, span.step) if isinstance(span, range) else 0 for span in spans)
        return pixels[(*steps, *parts[2:])]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:, :], dtype)

    def __deepcopy__(self, memo: dict) -> "LazyLevel":
        return self


def pyramid(slide: Slide, convert: Convert | None = None) -> list[LazyLevel]:
    """The slide's levels, and made-up ones below them until one fits a screen."""
    levels, cache = list(slide.levels), TileCache(128)
    while max(levels[-1].box[2:]) > (2 if len(levels) > 1 else 4) * _COARSEST_PX:
        levels.append(ReducedLevel(levels[-1], 4, cache))
    return [LazyLevel(slide, level, convert) for level in levels]


def layer_data(slide: Slide, convert: Convert | None = None) -> tuple[Any, dict[str, Any]]:
    """The data and arguments of an Image layer. A small image is one plain level, which other plugins can use."""
    levels = pyramid(slide, convert)
    arguments = {"name": slide.name, "rgb": not convert, "multiscale": len(levels) > 1, **placement(slide.mpp)}
    return levels if len(levels) > 1 else levels[0], {"contrast_limits": (0, 255), **arguments}


def slide_in(layer: Image) -> Slide | None:
    """The slide of a layer that this plugin's reader made."""
    finest = layer.data[0] if layer.multiscale else layer.data
    return finest.slide if isinstance(finest, LazyLevel) and not finest.convert else None
