"""Write large images as pyramidal OME-TIFF, tile by tile."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
import tifffile

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.parallel import in_order

_TILE_PX = 256
_LEVEL_STEP = 4
_NO_UUID = "00000000-0000-0000-0000-000000000000"
"""In place of a random one, so that the same pixels give the same file."""


def write_slide(
    path: Path, box: Box, mpp: float | None, render: Callable[[Box], Rgb], *, quality: int = 85, name: str = "Synthetic"
) -> None:
    """Write what `render` gives for each part of `box`, from several threads. The reduced levels wait on the disk."""
    levels = sum(max(box.width, box.height) / _LEVEL_STEP**level > 1024 for level in range(8))
    options = {
        "tile": (_TILE_PX,) * 2,
        "photometric": "rgb",
        "compression": "jpeg",
        "compressionargs": {"level": quality},
    }
    metadata = {
        "axes": "YXS",
        "Name": name,
        **({"PhysicalSizeX": mpp, "PhysicalSizeY": mpp} if mpp else {}),
        "UUID": _NO_UUID,
    }
    small = box.reduced(_LEVEL_STEP)
    with tifffile.TiffWriter(path, bigtiff=box.area > 2**31, ome=True) as file, tempfile.TemporaryFile() as scratch:
        level: Rgb = np.memmap(scratch, np.uint8, "w+", shape=(small.height, small.width, 3))

        def tiles() -> Iterator[Rgb]:
            corners = [(x, y) for y in range(0, box.height, _TILE_PX) for x in range(0, box.width, 8 * _TILE_PX)]
            parts = [Box(x, y, 8 * _TILE_PX, _TILE_PX).clipped(box) for x, y in corners]
            for part, rgb in zip(parts, in_order(render, parts), strict=True):
                level[part.reduced(_LEVEL_STEP).within(small)] = _shrunk(rgb)
                yield from (rgb[:, left : left + _TILE_PX] for left in range(0, part.width, _TILE_PX))

        file.write(
            tiles(), shape=(box.height, box.width, 3), dtype=np.uint8, subifds=levels, metadata=metadata, **options
        )
        for _ in range(levels):
            file.write(level, subfiletype=1, metadata=None, **options)
            level = _shrunk(level)


def _shrunk(rgb: Rgb) -> Rgb:
    size = [-(-side // _LEVEL_STEP) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))
