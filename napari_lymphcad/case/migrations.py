"""Bring a case of an earlier format up to date, in one transaction."""

import numpy as np

from napari_lymphcad.case.database import FORMAT_VERSION, Database
from napari_lymphcad.case.results import checksum_of
from napari_lymphcad.core.errors import CaseError
from napari_lymphcad.measure.records import CYTOPLASM_FIELDS, INSIDE_FIELDS, RECORD, RESIDUAL_FIELDS

_UNMEASURED = (*CYTOPLASM_FIELDS, *INSIDE_FIELDS, *RESIDUAL_FIELDS)
_RECORD_1 = np.dtype(
    [(name, RECORD[name]) for name in RECORD.names or () if name not in (*_UNMEASURED, "suggested_class", "imported")]
)


def migrate(db: Database) -> None:
    """A file that cannot be written, such as one in an archive, is left as it is and read through a copy."""
    if db.value("PRAGMA user_version") == FORMAT_VERSION:
        return
    try:
        _upgrade(db)
    except CaseError:
        with db.as_read_only_copy():
            _upgrade(db)


def _upgrade(db: Database) -> None:
    with db.writing():
        if db.value("PRAGMA user_version") == 1:
            _from_format_1(db)
        db.write(f"PRAGMA user_version = {FORMAT_VERSION}")


def _from_format_1(db: Database) -> None:
    for table in ("edits", "decisions"):
        db.write(f"ALTER TABLE {table} ADD COLUMN read INTEGER NOT NULL DEFAULT 1")
    db.write("ALTER TABLE follicles RENAME TO regions")
    for column in ("kind TEXT NOT NULL DEFAULT 'Follicle'", "name TEXT NOT NULL DEFAULT ''", "score REAL"):
        db.write(f"ALTER TABLE regions ADD COLUMN {column}")
    db.write("CREATE TABLE maps (kind TEXT PRIMARY KEY, facts TEXT NOT NULL, content BLOB NOT NULL)")
    db.write("CREATE TABLE models (reference TEXT PRIMARY KEY, content BLOB NOT NULL)")
    db.write(
        """CREATE TABLE statements (
               id INTEGER PRIMARY KEY, kind TEXT NOT NULL, time TEXT NOT NULL, reader TEXT NOT NULL,
               content TEXT NOT NULL)"""
    )
    for (block,) in db.rows("SELECT block FROM blocks"):
        ((checksum, records, bits),) = db.rows("SELECT checksum, records, bits FROM blocks WHERE block = ?", block)
        if checksum != checksum_of(records, bits):
            raise db.damaged("stored nuclei fail their checksum")
        records = _widened(records)
        db.write(
            "UPDATE blocks SET records = ?, checksum = ? WHERE block = ?", records, checksum_of(records, bits), block
        )
    size = _RECORD_1.itemsize
    rows = db.rows("SELECT id, shape FROM decisions WHERE kind IN ('nucleus', 'erased nucleus')")
    db.write_many(
        "UPDATE decisions SET shape = ? WHERE id = ?",
        ((_widened(shape[:size]) + shape[size:], key) for key, shape in rows),
    )


def _widened(records: bytes) -> bytes:
    old = np.frombuffer(records, _RECORD_1)
    new = np.zeros(len(old), RECORD)
    for name in _RECORD_1.names or ():
        new[name] = old[name]
    for name in _UNMEASURED:
        new[name] = np.nan
    return new.tobytes()
