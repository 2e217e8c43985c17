"""The grid by which nuclei are stored. A nucleus belongs to the block that holds its center."""

import json

import numpy as np

from napari_lymphcad.core.arrays import Ints
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure.nuclei import Nuclei

BLOCK_PX = 512
"""Also the greatest width and height of a nucleus, so one that touches a block is stored in it or a neighbor."""
_COLUMNS = 1 << 16


def block_of(square: Box) -> int:
    return square.y // BLOCK_PX * _COLUMNS + square.x // BLOCK_PX


def blocks_of(nuclei: Nuclei) -> Ints:
    return nuclei["y"].astype(np.int64) // BLOCK_PX * _COLUMNS + nuclei["x"].astype(np.int64) // BLOCK_PX


def rows_and_columns(blocks: Ints) -> tuple[Ints, Ints]:
    return np.divmod(blocks, _COLUMNS)


def square_of(block: int) -> Box:
    return Box(block % _COLUMNS * BLOCK_PX, block // _COLUMNS * BLOCK_PX, BLOCK_PX, BLOCK_PX)


def listed(box: Box) -> str:
    """The blocks that touch a box, for `IN (SELECT value FROM json_each(?))`."""
    return json.dumps([block_of(square) for square in box.grid(BLOCK_PX) if square.x >= 0 and square.y >= 0])


def oversized(nuclei: Nuclei) -> np.ndarray:
    return np.maximum(nuclei["width"], nuclei["height"]) > BLOCK_PX
