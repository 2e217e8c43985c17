"""What readers decided, and the history that undo and redo walk.

A decision carries its own outline, so it does not depend on any machine result. Where a reader changed or deleted an
outline, the old one stays as an "erased" decision, which hides whatever a run finds there.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import shapely

from napari_lymphcad.case import imports
from napari_lymphcad.case.blocks import BLOCK_PX, blocks_of, listed
from napari_lymphcad.case.database import Database
from napari_lymphcad.case.objects import FIRST_READ, FOUND_KINDS, CellClass, Change, Region, RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import RECORD

NUCLEUS, ERASED_NUCLEUS = "nucleus", "erased nucleus"
ERASED = {kind: f"erased {kind.lower()}" for kind in FOUND_KINDS}
NOTE, CLASS, CALIBRATION, SCRIBBLE = "note", "class", "calibration", "scribble"
PIXEL_SCRIBBLE, TASK, TASK_DONE, SECTION = "pixel scribble", "task", "task done", "section"
_DETAILS = ("name", "corrected", "left_out", "imported", "score", "verdict")
FIELD, FIELD_DONE, ENTRY, SETTLED = "field", "field done", "entry", "settled"
SHARED = (*RegionKind, *ERASED.values(), CALIBRATION, SCRIBBLE, FIELD)
"""The kinds that a second reader takes from the first. Of all others, each read has its own."""


def kinds_in_force(db: Database) -> set[str]:
    return {kind for (kind,) in db.rows("SELECT DISTINCT kind FROM decisions WHERE live = 1")}


class Decisions:
    """Reads the decisions in force."""

    def __init__(self, db: Database, read: int) -> None:
        self._db, self._read = db, read

    def all_nuclei(self, kind: str) -> Nuclei:
        return _unpacked([shape for _, _, shape in self._live(kind)])

    def nuclei(self, kind: str, box: Box) -> Nuclei:
        rows = self._db.rows(
            """SELECT shape FROM decisions INDEXED BY decisions_by_place
               WHERE live = 1 AND kind = ? AND read = ? AND block IN (SELECT value FROM json_each(?)) ORDER BY id""",
            kind,
            self._read,
            listed(box.padded(BLOCK_PX)),
        )
        return _unpacked([shape for (shape,) in rows]).touching(box)

    def regions(self, kinds: Iterable[RegionKind]) -> list[Region]:
        return [
            Region(key, kind, shapely.from_wkb(shape), **json.loads(details))
            for kind in kinds
            for key, details, shape in self._live(kind)
        ]

    def erased(self, kind: RegionKind) -> list[shapely.Polygon]:
        return [shapely.from_wkb(shape) for _, _, shape in self._live(ERASED[kind])]

    def values(self, kind: str) -> dict[int, Any]:
        return {key: json.loads(details) for key, details, _ in self._live(kind)}

    def _live(self, kind: str) -> list[Any]:
        return self._db.rows(
            """SELECT key, details, shape FROM decisions INDEXED BY decisions_by_place
               WHERE live = 1 AND kind = ? AND read = ? ORDER BY key""",
            kind,
            FIRST_READ if kind in SHARED else self._read,
        )

    def highest_key(self, kind: str) -> int:
        """Of those in force or undone."""
        return int(
            self._db.value("SELECT coalesce(max(key), 0) FROM decisions WHERE kind = ? AND read = ?", kind, self._read)
        )

    def rescore(self, box: Box, judge: Callable[[Nuclei], None]) -> None:
        """Refresh the machine's view of the readers' nuclei in these blocks, undone ones included."""
        rows = self._db.rows(
            """SELECT id, shape FROM decisions
               WHERE kind = ? AND live IN (0, 1) AND block IN (SELECT value FROM json_each(?))""",
            NUCLEUS,
            listed(box),
        )
        if rows:
            nuclei = _unpacked([shape for _, shape in rows])
            judge(nuclei)
            keys = (key for key, _ in rows)
            self._db.write_many("UPDATE decisions SET shape = ? WHERE id = ?", zip(_packed(nuclei), keys, strict=True))

    def next_step(self, *, forward: bool) -> tuple[int, Change] | None:
        """The edit that redo, or undo, would act on."""
        state, order = ("undone", "ASC") if forward else ("done", "DESC")
        rows = self._db.rows(
            f"""SELECT id, summary, regions, x, y, width, height FROM edits WHERE state = ? AND read = ?
                ORDER BY id {order} LIMIT 1""",
            state,
            self._read,
        )
        if not rows:
            return None
        edit, summary, regions, *box = rows[0]
        return edit, Change(summary, None if box[0] is None else Box(*box), bool(regions))

    def switch(self, edit: int, *, on: bool) -> None:
        self._db.write("UPDATE decisions SET live = ? WHERE ended = ?", not on, edit)
        self._db.write("UPDATE decisions SET live = ? WHERE made = ? AND ended IS NOT ?", on, edit, edit)
        self._db.write("UPDATE decisions SET live = 0 WHERE made = ? AND ended = ?", edit, edit)
        self._db.write("UPDATE edits SET state = ? WHERE id = ?", "done" if on else "undone", edit)


class Edit:
    """One undoable step in the making; `Case.edit` opens it. Set `summary` to say what it did."""

    def __init__(self, db: Database, summary: str, read: int) -> None:
        self._db, self.summary, self._read = db, summary, read
        self.id = db.write("INSERT INTO edits (summary, state, read) VALUES ('', 'done', ?)", read)
        self._box: Box | None = None
        self._regions = False

    @property
    def change(self) -> Change | None:
        """None while nothing has been decided."""
        return Change(self.summary, self._box, self._regions) if self._box or self._regions else None

    def close(self) -> None:
        if self.change is None:
            self._db.write("DELETE FROM edits WHERE id = ?", self.id)
            return
        self._db.write("UPDATE edits SET state = 'dropped' WHERE state = 'undone' AND read = ?", self._read)
        self._db.write(
            "UPDATE edits SET summary = ?, regions = ?, x = ?, y = ?, width = ?, height = ? WHERE id = ?",
            *(self.summary, self._regions, *(self._box or [None] * 4), self.id),
        )

    def keep_nuclei(self, nuclei: Nuclei) -> None:
        """Store nuclei as the reader's, in place of those with the same ids. Those with id 0 get an id."""
        fresh = nuclei["id"] == 0
        nuclei["id"][fresh] = self._db.new_ids(int(fresh.sum()))
        self._put_nuclei(NUCLEUS, nuclei)

    def erase_nuclei(self, nuclei: Nuclei) -> None:
        """Remove these outlines, from this run and any later one."""
        self._put_nuclei(ERASED_NUCLEUS, nuclei)

    def _put_nuclei(self, kind: str, nuclei: Nuclei) -> None:
        if len(nuclei):
            keys = nuclei["id"].tolist()
            self._end([NUCLEUS], keys)
            self._add(kind, zip(keys, blocks_of(nuclei).tolist(), [None] * len(keys), _packed(nuclei), strict=True))
            self._touch(nuclei.box)

    def keep_imported(self, block: int, nuclei: Nuclei, source: bytes) -> None:
        """Make these all the imported nuclei of a block. Those with id 0 get an id."""
        fresh = self._db.new_ids(int((nuclei["id"] == 0).sum()))
        nuclei["id"][nuclei["id"] == 0] = np.arange(fresh.start, fresh.stop)
        self._end([imports.NUCLEI, imports.SOURCE], [block])
        self._add(imports.NUCLEI, [(block, block, None, imports.packed(nuclei))])
        self._add(imports.SOURCE, [(block, block, None, source)])
        self._touch(nuclei.box)

    def keep_marks(self, content: bytes) -> None:
        self._add(imports.MARKS, [(self.new_id(), None, None, content)])
        self._regions = True

    def keep_region(self, region: Region) -> int:
        """Store a region as the reader's, and give its id. Erase the old one first when its outline or kind changes."""
        key = region.id or self.new_id()
        self._end(list(RegionKind), [key])
        details = json.dumps({name: getattr(region, name) for name in _DETAILS})
        self._add(region.kind, [(key, None, details, region.outline.wkb)])
        self._touch_region(region)
        return key

    def erase_region(self, region: Region) -> None:
        self._end(list(RegionKind), [region.id])
        if region.kind in ERASED:
            self._add(ERASED[region.kind], [(region.id, None, None, region.outline.wkb)])
        self._touch_region(region)

    def set_note(self, key: int, text: str) -> None:
        self.set_value(NOTE, key, text or None)

    def set_class(self, number: int, definition: CellClass) -> None:
        self.set_value(CLASS, number, definition)

    def set_pixel_size(self, mpp: float, source: str) -> None:
        self.set_value(CALIBRATION, 0, [mpp, source])

    def new_id(self) -> int:
        return self._db.new_ids(1)[0]

    def set_value(self, kind: str, key: int, value: Any) -> None:
        """Anything that JSON holds; None removes it."""
        self._end([kind], [key])
        if value is not None:
            self._add(kind, [(key, None, json.dumps(value), None)])
        self._regions = True

    def _add(self, kind: str, rows: Iterable[tuple[int, int | None, str | None, bytes | None]]) -> None:
        self._db.write_many(
            "INSERT INTO decisions (kind, made, live, read, key, block, details, shape) VALUES (?, ?, 1, ?, ?, "
            "?, ?, ?)",
            ((kind, self.id, self._read, *row) for row in rows),
        )

    def _end(self, kinds: list[str] | list[RegionKind], keys: list[int]) -> None:
        if self._read != FIRST_READ and kinds[0] in SHARED:
            raise InputError("Both readers count the same follicles and fields, so only the first can change them.")
        self._db.write(
            """UPDATE decisions INDEXED BY decisions_by_key SET live = 0, ended = ? WHERE live AND read = ?
               AND key IN (SELECT value FROM json_each(?)) AND kind IN (SELECT value FROM json_each(?))""",
            *(self.id, self._read, json.dumps(keys), json.dumps(kinds)),
        )

    def _touch(self, box: Box) -> None:
        self._box = self._box.joined(box) if self._box else box

    def _touch_region(self, region: Region) -> None:
        self._regions = True
        if region.kind == RegionKind.EXCLUDED:
            self._touch(box_of(region.outline))


def _packed(nuclei: Nuclei) -> list[bytes]:
    """Each nucleus as its record followed by its mask."""
    nuclei = nuclei.compact()
    records, bits, size = nuclei.records.tobytes(), nuclei.bits.tobytes(), RECORD.itemsize
    spans = zip(nuclei["start"].tolist(), (nuclei["start"] + nuclei.mask_sizes).tolist(), strict=True)
    return [records[row * size : (row + 1) * size] + bits[start:end] for row, (start, end) in enumerate(spans)]


def _unpacked(shapes: list[bytes]) -> Nuclei:
    records = np.frombuffer(bytearray().join(shape[: RECORD.itemsize] for shape in shapes), RECORD)
    sizes = np.array([len(shape) for shape in shapes], np.int64)
    records["start"] = np.cumsum(sizes) - sizes + RECORD.itemsize
    return Nuclei(records, np.frombuffer(bytearray().join(shapes), np.uint8))
