"""Write large images as pyramidal OME-TIFF, tile by tile."""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box

_TILE_PX = 256
_LEVEL_STEP = 4
_NO_UUID = "00000000-0000-0000-0000-000000000000"
"""In place of a random one, so that the same pixels give the same file."""


def write_slide(path: Path, box: Box, mpp: float, render: Callable[[Box], Rgb], *, quality: int = 85) -> None:
    """Write what `render` gives for each part of `box`. Only a row of tiles and the reduced levels are held."""
    reduced: list[Rgb] = []

    def tiles() -> Iterator[Rgb]:
        for top in range(0, box.height, _TILE_PX):
            parts = (Box(left, top, 8 * _TILE_PX, _TILE_PX).clipped(box) for left in range(0, box.width, 8 * _TILE_PX))
            row = np.hstack([render(part) for part in parts])
            reduced.append(_shrunk(row))
            yield from (row[:, left : left + _TILE_PX] for left in range(0, box.width, _TILE_PX))

    levels = sum(max(box.width, box.height) / _LEVEL_STEP**level > 1024 for level in range(8))
    options = {
        "tile": (_TILE_PX,) * 2,
        "photometric": "rgb",
        "compression": "jpeg",
        "compressionargs": {"level": quality},
    }
    metadata = {"axes": "YXS", "Name": "Synthetic", "PhysicalSizeX": mpp, "PhysicalSizeY": mpp, "UUID": _NO_UUID}
    with tifffile.TiffWriter(path, bigtiff=box.area > 2**31, ome=True) as file:
        shape = (box.height, box.width, 3)
        file.write(tiles(), shape=shape, dtype=np.uint8, subifds=levels, metadata=metadata, **options)
        level = np.vstack(reduced)
        for _ in range(levels):
            file.write(level, subfiletype=1, metadata=None, **options)
            level = _shrunk(level)


def _shrunk(rgb: Rgb) -> Rgb:
    size = [-(-side // _LEVEL_STEP) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
