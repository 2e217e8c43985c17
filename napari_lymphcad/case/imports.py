"""Nuclei that came from a file. They are kept a block to a decision, so that millions are one undoable step."""

from collections.abc import Callable, Iterator

import numpy as np

from napari_lymphcad.case.blocks import BLOCK_PX, listed
from napari_lymphcad.case.database import Database
from napari_lymphcad.case.results import checksum_of
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import RECORD

NUCLEI, SOURCE, MARKS = "imported nuclei", "imported source", "imported marks"
"""A block's nuclei; what the file said of each, in the same order; and a batch of points and lines."""


def packed(nuclei: Nuclei) -> bytes:
    """Their number and a checksum, the records, and the masks."""
    nuclei = nuclei.compact()
    records, bits = nuclei.records.tobytes(), nuclei.bits.tobytes()
    return np.array([len(nuclei), checksum_of(records, bits)], "<u4").tobytes() + records + bits


def unpacked(content: bytes) -> Nuclei | None:
    """None if it is damaged."""
    count, checksum = np.frombuffer(content, "<u4", 2).tolist()
    records, bits = content[8 : 8 + count * RECORD.itemsize], content[8 + count * RECORD.itemsize :]
    if checksum != checksum_of(records, bits):
        return None
    return Nuclei(np.frombuffer(bytearray(records), RECORD), np.frombuffer(bits, np.uint8))


class Imports:
    def __init__(self, db: Database, read: int) -> None:
        self._db, self._read = db, read

    def _rows(self, kind: str, box: Box, states: str = "1") -> list[tuple[int, int, bytes]]:
        return self._db.rows(
            f"""SELECT id, block, shape FROM decisions INDEXED BY decisions_by_place
                WHERE kind = ? AND live IN ({states}) AND read = ?
                AND block IN (SELECT value FROM json_each(?)) ORDER BY block""",
            *(kind, self._read, listed(box)),
        )

    def _checked(self, content: bytes) -> Nuclei:
        if (nuclei := unpacked(content)) is None:
            raise self._db.damaged("imported nuclei fail their checksum")
        return nuclei

    def nuclei(self, box: Box) -> Nuclei:
        """Those whose bounding box meets `box`."""
        if not self._db.value(
            "SELECT 1 FROM decisions INDEXED BY decisions_by_place WHERE kind = ? AND live = 1 LIMIT 1", NUCLEI
        ):
            return Nuclei.joined()
        rows = self._rows(NUCLEI, box.padded(BLOCK_PX // 2))
        return Nuclei.joined(self._checked(content) for *_, content in rows).touching(box)

    def blocks(self, box: Box) -> Iterator[tuple[int, Nuclei, bytes]]:
        """Each block that touches a box, with its nuclei and their source."""
        with self._db.reading():
            pairs = list(zip(self._rows(NUCLEI, box), self._rows(SOURCE, box), strict=True))
        return ((block, self._checked(content), source) for (_, block, content), (*_, source) in pairs)

    def filled_blocks(self) -> list[int]:
        rows = self._db.rows("SELECT block FROM decisions WHERE kind = ? AND live = 1 AND read = ?", NUCLEI, self._read)
        return [block for (block,) in rows]

    def marks(self) -> list[bytes]:
        rows = self._db.rows("SELECT shape FROM decisions WHERE kind = ? AND live = 1 AND read = ?", MARKS, self._read)
        return [content for (content,) in rows]

    def rescore(self, box: Box, judge: Callable[[Nuclei], None]) -> None:
        for key, _, content in self._rows(NUCLEI, box, "0, 1"):
            judge(nuclei := self._checked(content))
            self._db.write("UPDATE decisions SET shape = ? WHERE id = ?", packed(nuclei), key)
