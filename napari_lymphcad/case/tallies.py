"""Counts and densities kept per block, so that neither ever needs a pass over the nuclei."""

import numpy as np

from napari_lymphcad.case.blocks import BLOCK_PX, block_of, listed, rows_and_columns
from napari_lymphcad.case.database import Database
from napari_lymphcad.case.objects import CENTROBLAST, classes_of
from napari_lymphcad.core.arrays import Ints
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure.nuclei import Nuclei

DENSITY_PX = 128
_SIDE = BLOCK_PX // DENSITY_PX
_COUNTS = 6
"""The fields of `Counts` that concern nuclei."""


def totals(db: Database) -> Ints:
    return np.frombuffer(db.meta("totals") or bytes(8 * _COUNTS), "<i8")


def update(db: Database, box: Box, nuclei: Nuclei) -> None:
    """Count again a box of whole blocks, given the nuclei that are now centered in it."""
    counted, by_reader = ~nuclei["excluded"], nuclei["chosen_class"] > 0
    blasts = counted & (classes_of(nuclei) == CENTROBLAST)
    groups = [counted, blasts, blasts & by_reader, blasts & ~by_reader, counted & nuclei["corrected"], ~counted]
    rows, columns = box.height // DENSITY_PX, box.width // DENSITY_PX
    cell = (nuclei["y"] - box.y).astype(int) // DENSITY_PX * columns + (nuclei["x"] - box.x).astype(int) // DENSITY_PX
    cells = np.array([np.bincount(cell[group], minlength=rows * columns) for group in groups], "<i4")
    cells = cells.reshape(_COUNTS, rows // _SIDE, _SIDE, columns // _SIDE, _SIDE).transpose(1, 3, 0, 2, 4)
    cells = cells.reshape(-1, _COUNTS, _SIDE, _SIDE)
    counts = cells.sum((2, 3)).astype("<i8")

    old = db.rows("SELECT counts FROM tallies WHERE block IN (SELECT value FROM json_each(?))", listed(box))
    before = np.frombuffer(b"".join(row[0] for row in old), "<i8").reshape(-1, _COUNTS).sum(0)
    db.set_meta("totals", (totals(db) + counts.sum(0) - before).astype("<i8").tobytes())
    db.write_many(
        "INSERT OR REPLACE INTO tallies VALUES (?, ?, ?)",
        [
            (block_of(square), counts[i].tobytes(), cells[i, :2].tobytes())
            for i, square in enumerate(box.grid(BLOCK_PX))
        ],
    )


def density(db: Database, box: Box) -> Ints:
    """(2, rows, columns) nuclei and centroblasts per square of `DENSITY_PX`, for a box of whole blocks."""
    rows = db.rows("SELECT block, density FROM tallies WHERE block IN (SELECT value FROM json_each(?))", listed(box))
    grid = np.zeros((box.height // BLOCK_PX, box.width // BLOCK_PX, 2, _SIDE, _SIDE), np.int64)
    row, column = rows_and_columns(np.array([block for block, _ in rows], np.int64))
    cells = np.frombuffer(b"".join(cells for _, cells in rows), "<i4").reshape(-1, 2, _SIDE, _SIDE)
    grid[row - box.y // BLOCK_PX, column - box.x // BLOCK_PX] = cells
    return grid.transpose(2, 0, 3, 1, 4).reshape(2, box.height // DENSITY_PX, box.width // DENSITY_PX)
