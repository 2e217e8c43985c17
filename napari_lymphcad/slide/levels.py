"""One resolution of a slide."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.pixels import as_rgb


class Level(Protocol):
    @property
    def box(self) -> Box:
        """Its extent, in its own pixels."""

    def read(self, box: Box) -> Rgb:
        """A box that lies inside it."""


class ArrayLevel:
    """Any (H, W, 3 or 4) array that can be sliced, lazy ones too."""

    def __init__(self, array: Any, full_scale: float | None = None) -> None:
        self._array, self._full_scale = array, full_scale
        self.box = Box.of(array)

    def read(self, box: Box) -> Rgb:
        return as_rgb(self._array[box.within(self.box)], self._full_scale)


class UprightLevel:
    """A level stored with TIFF or EXIF orientation 2 to 8, turned upright."""

    def __init__(self, stored: Level, orientation: int) -> None:
        self._stored, self._transposed = stored, orientation > 4
        self._flip_x, self._flip_y = orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8)
        self.box = Box(0, 0, stored.box.height, stored.box.width) if self._transposed else stored.box

    def read(self, box: Box) -> Rgb:
        x = self.box.width - box.right if self._flip_x else box.x
        y = self.box.height - box.bottom if self._flip_y else box.y
        if self._transposed:
            rgb = self._stored.read(Box(y, x, box.height, box.width)).swapaxes(0, 1)
        else:
            rgb = self._stored.read(Box(x, y, box.width, box.height))
        return np.ascontiguousarray(rgb[:: -1 if self._flip_y else 1, :: -1 if self._flip_x else 1])


def upright(stored: Level, orientation: int) -> Level:
    return UprightLevel(stored, orientation) if orientation in range(2, 9) else stored


class TileCache:
    """Keeps the tiles that were read last, up to a size, for any thread."""

    def __init__(self, megabytes: int) -> None:
        self._tiles: OrderedDict[object, Rgb] = OrderedDict()
        self._room, self._lock = megabytes << 20, threading.Lock()

    def get(self, key: object, make: Callable[[], Rgb | None]) -> Rgb | None:
        with self._lock:
            if key in self._tiles:
                self._tiles.move_to_end(key)
                return self._tiles[key]
        if (tile := make()) is None:
            return None
        with self._lock:
            if key not in self._tiles:
                self._tiles[key] = tile
                self._room -= tile.nbytes
            while self._room < 0 and len(self._tiles) > 1:
                self._room += self._tiles.popitem(last=False)[1].nbytes
        return tile


class TiledLevel:
    """`tile` takes a tile's number, row by row, and gives None for one that is missing. That shows as glass."""

    def __init__(self, box: Box, size: tuple[int, int], tile: Callable[[int], Rgb | None], cache: TileCache) -> None:
        self.box, (self._width, self._height), self._tile, self._cache = box, size, tile, cache

    def read(self, box: Box) -> Rgb:
        rgb, across = np.empty((box.height, box.width, 3), np.uint8), -(-self.box.width // self._width)
        for row in range(box.y // self._height, -(-box.bottom // self._height)):
            for column in range(box.x // self._width, -(-box.right // self._width)):
                tile, index = (
                    Box(column * self._width, row * self._height, self._width, self._height),
                    row * across + column,
                )
                part, pixels = tile.clipped(box), self._cache.get((id(self), index), partial(self._tile, index))
                rgb[part.within(box)] = 255 if pixels is None else pixels[part.within(tile)]
        return rgb


REDUCED_TILE_PX = 256


def reduced(finer: Level, factor: int) -> Level:
    """A level that the file lacks, made on demand from a finer one."""
    box, side = Box(0, 0, max(finer.box.width // factor, 1), max(finer.box.height // factor, 1)), REDUCED_TILE_PX

    def tile(index: int) -> Rgb:
        row, column = divmod(index, -(-box.width // side))
        part = Box(column * side, row * side, side, side).clipped(box)
        pixels = finer.read(Box(*(value * factor for value in part)).clipped(finer.box))
        return np.asarray(cv2.resize(pixels, (part.width, part.height), interpolation=cv2.INTER_AREA))

    return TiledLevel(box, (side, side), tile, TileCache(48))
