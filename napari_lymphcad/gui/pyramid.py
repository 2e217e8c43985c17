"""A slide's levels as arrays that napari slices, decoding only what is in view."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from napari.layers import Image, Layer

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.frame import placement
from napari_lymphcad.slide.levels import REDUCED_TILE_PX, Level, reduced
from napari_lymphcad.slide.slide import Slide

_COARSEST_PX = 1024

Convert = Callable[[Rgb, Box, float], np.ndarray]
"""Takes pixels, their box in a level, and that level's downsample."""


class PatientLevel:
    """A made-up level may need the whole slide decoded. The window does not wait for that: it shows gray meanwhile."""

    _WAIT_S, _GRAY = 0.08, 200

    def __init__(self, level: Level) -> None:
        self.box, self._level, self._thread = level.box, level, ThreadPoolExecutor(1)
        self._tiles: dict[Box, Future[Rgb]] = {}
        self._late: list[Future[Rgb]] = []

    def read(self, box: Box) -> Rgb:
        if threading.current_thread() is not threading.main_thread():
            return self._level.read(box)
        wanted = [square.clipped(self.box) for square in box.grid(REDUCED_TILE_PX)]
        for tile in self._tiles.keys() - wanted:
            self._tiles.pop(tile).cancel()
        for tile in (tile for tile in wanted if tile not in self._tiles):
            self._tiles[tile] = self._thread.submit(self._level.read, tile)
        self._late = list(wait(self._tiles.values(), 0 if self._late else self._WAIT_S).not_done)
        rgb = np.full((box.height, box.width, 3), self._GRAY, np.uint8)
        for tile, pixels in self._tiles.items():
            if pixels not in self._late:
                rgb[tile.clipped(box).within(box)] = pixels.result()[tile.clipped(box).within(tile)]
        return rgb

    def take_news(self) -> bool:
        before, self._late = len(self._late), [tile for tile in self._late if not tile.done()]
        return len(self._late) < before

    def stop(self) -> None:
        while self._tiles:
            self._tiles.popitem()[1].cancel()


class LazyLevel:
    def __init__(self, slide: Slide, level: Level, convert: Convert | None, rgb: bool) -> None:
        self.slide, self.level, self.convert = slide, level, convert
        self.shape = (level.box.height, level.box.width, *((3,) if rgb else ()))
        self.dtype = np.dtype(np.uint8 if rgb else np.float32)
        self.ndim, self.size = len(self.shape), int(np.prod(self.shape))

    def __getitem__(self, key: Any) -> np.ndarray:
        parts = [part for part in (key if isinstance(key, tuple) else (key,)) if part is not Ellipsis]
        parts += [slice(None)] * (2 - len(parts))
        spans = [range(size)[part] for size, part in zip(self.shape[:2], parts, strict=False)]
        rows, columns = (span if isinstance(span, range) else range(span, span + 1) for span in spans)
        box = Box.around(columns.start, rows.start, columns.stop, rows.stop)
        pixels = self.level.read(box) if box.area else np.empty((box.height, box.width, 3), np.uint8)
        if self.convert:
            pixels = (
                self.convert(pixels, box, self.slide.width / self.level.box.width)
                if box.area
                else np.empty((box.height, box.width, *self.shape[2:]), self.dtype)
            )
        else:
            pixels = self.slide.for_display(pixels)
        steps = (slice(None, None, span.step) if isinstance(span, range) else 0 for span in spans)
        return pixels[(*steps, *parts[2:])]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:, :], dtype)

    def __deepcopy__(self, memo: dict) -> "LazyLevel":
        return self


def pyramid(slide: Slide, convert: Convert | None, rgb: bool) -> list[LazyLevel]:
    """The slide's levels, and made-up ones below them until one fits a screen."""
    levels, coarsest = list(slide.levels), slide.levels[-1]
    while max(coarsest.box[2:]) > (2 if len(levels) > 1 else 4) * _COARSEST_PX:
        coarsest = reduced(coarsest, 4)
        levels.append(PatientLevel(coarsest))
    return [LazyLevel(slide, level, convert, rgb) for level in levels]


def has_new_tiles(layer: Layer) -> bool:
    """Whether more of a made-up level has been computed since this was last asked."""
    return sum(level.take_news() for level in patient_levels(layer)) > 0


def patient_levels(layer: Layer) -> list[PatientLevel]:
    levels = [level.level for level in layer.data if isinstance(level, LazyLevel)] if layer.multiscale else []
    return [level for level in levels if isinstance(level, PatientLevel)]


def layer_data(slide: Slide, convert: Convert | None = None, *, rgb: bool = True) -> tuple[Any, dict[str, Any]]:
    """The data and arguments of an Image layer. A small image is one plain level, which other plugins can use."""
    levels = pyramid(slide, convert, rgb)
    arguments = {"name": slide.name, "rgb": rgb, "multiscale": len(levels) > 1, **placement(slide.mpp)}
    return levels if len(levels) > 1 else levels[0], {"contrast_limits": (0, 255), **arguments}


def slide_in(layer: Image) -> Slide | None:
    """The slide of a layer that this plugin's reader made."""
    finest = layer.data[0] if layer.multiscale else layer.data
    return finest.slide if isinstance(finest, LazyLevel) and not finest.convert else None
