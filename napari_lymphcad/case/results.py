"""What the machine found, and the runs that found it."""

import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import shapely

from napari_lymphcad.case import journal
from napari_lymphcad.case.blocks import BLOCK_PX, block_of, blocks_of, listed, square_of
from napari_lymphcad.case.database import Database
from napari_lymphcad.case.objects import Region, RegionKind, Run
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import CaseChangedError
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import RECORD


class Results:
    """Reads see no decision of any reader. Writes belong inside a transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def runs(self) -> list[Run]:
        rows = self._db.rows("SELECT id, started, finished, reader, request, fitted FROM runs ORDER BY id")
        return [Run(*(*row[:4], *map(json.loads, row[4:]))) for row in rows]

    def start(self, reader: str, request: Mapping[str, Any], fitted: Mapping[str, Any]) -> int:
        values = journal.now(), reader, json.dumps(request), json.dumps(fitted)
        return self._db.write("INSERT INTO runs VALUES (NULL, ?, NULL, ?, ?, ?)", *values)

    def require_latest(self, run: int) -> None:
        if run != self._db.value("SELECT max(id) FROM runs"):
            raise CaseChangedError("A newer analysis of this case was started elsewhere, so this one has stopped.")

    def finish(self, run: int) -> None:
        self._db.write("UPDATE runs SET finished = ? WHERE id = ?", journal.now(), run)

    def squares(self, run: int | None = None) -> set[Box]:
        """The blocks that any run has written, or that this one has."""
        rows = self._db.rows("SELECT block, run FROM blocks INDEXED BY blocks_by_run ORDER BY run")
        return {square_of(block) for block, writer in rows if run in (None, writer)}

    def nuclei(self, box: Box) -> Nuclei:
        """Those whose bounding box meets `box`."""
        rows = self._db.rows(
            """SELECT checksum, records, bits FROM blocks WHERE block IN (SELECT value FROM json_each(?))
               AND x1 > ? AND y1 > ? AND x0 < ? AND y0 < ?""",
            listed(box.padded(BLOCK_PX)),
            *box.bounds,
        )
        return Nuclei.joined(self._checked(*row) for row in rows).touching(box)

    def verify(self) -> None:
        for row in self._db.rows("SELECT checksum, records, bits FROM blocks"):
            self._checked(*row)

    def _checked(self, checksum: int, records: bytes, bits: bytes) -> Nuclei:
        if not isinstance(records, bytes) or not isinstance(bits, bytes) or checksum != checksum_of(records, bits):
            raise self._db.damaged("stored nuclei fail their checksum")
        return Nuclei(np.frombuffer(records, RECORD), np.frombuffer(bits, np.uint8))

    def put_nuclei(self, run: int, squares: Iterable[Box], nuclei: Nuclei) -> None:
        """Make these nuclei all that the given blocks hold. Those with id 0 get an id."""
        blocks = blocks_of(nuclei)
        order = np.argsort(blocks, kind="stable")
        nuclei, blocks = nuclei.take(order).compact(), blocks[order]
        fresh = nuclei["id"] == 0
        ids = self._db.new_ids(int(fresh.sum()))
        nuclei["id"][fresh] = np.arange(ids.start, ids.stop)
        starts, rows = np.append(nuclei["start"], len(nuclei.bits)), []
        for square in squares:
            first, last = np.searchsorted(blocks, [block_of(square), block_of(square) + 1])
            own = nuclei.take(slice(first, last))
            own["start"][:] -= starts[first]
            records, bits = own.records.tobytes(), nuclei.bits[starts[first] : starts[last]].tobytes()
            bounds = own.box.bounds if len(own) else (0, 0, 0, 0)
            rows.append((block_of(square), run, *bounds, checksum_of(records, bits), records, bits))
        self._db.write_many("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def regions(self) -> list[Region]:
        rows = self._db.rows("SELECT outline, id, kind, name, score FROM regions ORDER BY id")
        return [
            Region(key, RegionKind(kind), outline, name, score=score)
            for (_, key, kind, name, score), outline in zip(
                rows, shapely.from_wkb([row[0] for row in rows]), strict=True
            )
        ]

    def put_regions(self, run: int, drop: Iterable[int], regions: list[Region]) -> None:
        self._db.write_many("DELETE FROM regions WHERE id = ?", [(key,) for key in drop])
        numbered = zip(self._db.new_ids(len(regions)), regions, strict=True)
        rows = [(key, run, region.outline.wkb, str(region.kind), region.name, region.score) for key, region in numbered]
        self._db.write_many("INSERT INTO regions VALUES (?, ?, ?, ?, ?, ?)", rows)


def checksum_of(records: bytes, bits: bytes) -> int:
    return zlib.crc32(bits, zlib.crc32(records))
