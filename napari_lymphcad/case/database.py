"""The SQLite file under a case: creating it, checking it, and transactions."""

import os
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

from napari_lymphcad.core.errors import CaseError

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b"LCAD")
_WAIT_S = 10.0
"""For another process to finish writing."""


def create(path: Path, meta: Mapping[str, Any]) -> None:
    """Make an empty case, whole or not at all. One that appears at `path` meanwhile is kept."""
    with closing(sqlite3.connect(":memory:")) as memory:
        memory.executescript(
            f"PRAGMA page_size = 8192; PRAGMA application_id = {APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT_VERSION};"
            + resources.files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
        )
        memory.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
        memory.commit()
        content = memory.serialize()
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(draft, path)  # unlike a rename, this never replaces a file
        except OSError:  # it exists, or this drive has no links
            if not path.exists():
                draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


class Database:
    """One connection, shared by threads in turn. SQLite's errors leave as `CaseError`."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        if not path.is_file():
            raise CaseError(f"There is no case at {path}. Make one with `lymphcad analyze SLIDE`.")
        with self._translated():
            # The default rollback journal works on network shares, where WAL does not, and leaves a single file.
            self._connection = sqlite3.connect(path, _WAIT_S, isolation_level=None, check_same_thread=False)
        try:
            self._check_header()
            self.rows("PRAGMA synchronous = EXTRA")
            self.version_seen: int = self.value("PRAGMA data_version")
        except CaseError:
            self.close()
            raise

    def _check_header(self) -> None:
        if self.value("PRAGMA application_id") != APPLICATION_ID:
            raise CaseError(f"{self.path.name} is not a LymphCAD case. Give a .lymphcad file. It was left untouched.")
        if (version := self.value("PRAGMA user_version")) > FORMAT_VERSION:
            raise CaseError(
                f"{self.path.name} was saved by a newer LymphCAD (format {version}; this one reads up to "
                f"{FORMAT_VERSION}). Update LymphCAD to open it. It was left untouched."
            )

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def copy_to(self, path: Path) -> None:
        with self._lock, self._translated(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    @contextmanager
    def as_read_only_copy(self) -> Iterator[None]:
        """From here on this is a temporary copy, which can be written inside this block alone."""
        with self._lock, self._translated():
            copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            self._connection.backup(copy)
            self._connection.close()
            self._connection = copy
            self.version_seen = self.value("PRAGMA data_version")
        yield
        self.rows("PRAGMA query_only = 1")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Reads in here see one state of the case."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All that is written in here is on the disk when it ends, or none of it is."""
        with self._transaction("BEGIN IMMEDIATE", "Nothing of this change was saved. "):
            yield

    @contextmanager
    def _transaction(self, begin: str, outcome: str = "") -> Iterator[None]:
        with self._lock, self._translated(outcome):
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute(begin)
            try:
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._translated():
            return self._connection.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: Any) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def write(self, sql: str, *parameters: Any) -> int:
        """Inside `writing`. Gives the id of an inserted row."""
        return self._connection.execute(sql, parameters).lastrowid or 0

    def write_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM meta WHERE key = ?", key)

    def set_meta(self, key: str, value: Any) -> None:
        self.write("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, value)

    def new_ids(self, count: int) -> range:
        """Object ids that this case has never used."""
        first = self.meta("next_id")
        self.set_meta("next_id", first + count)
        return range(first, first + count)

    def check(self, tables: Iterable[str]) -> None:
        for table in tables:
            if (verdict := self.value(f"PRAGMA quick_check({table})")) != "ok":
                raise self.damaged(str(verdict).splitlines()[-1])

    def damaged(self, detail: str) -> CaseError:
        return CaseError(
            f"{self.path.name} is damaged or is not a LymphCAD case ({detail}). Restore it from a backup, or move it "
            "aside to start a new case. It was left untouched."
        )

    @contextmanager
    def _translated(self, outcome: str = "") -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise CaseError(f"{self.path.name} cannot be used ({error}). Open it again.") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
                raise self.damaged(str(error)) from error
            remedy = {
                sqlite3.SQLITE_FULL: "Free some disk space and try again.",
                sqlite3.SQLITE_BUSY: "Another window or program is writing to it; try again in a moment.",
            }.get(
                code, "Check that its drive is connected, has room and is writable, and that the file is still there."
            )
            raise CaseError(f"{self.path} cannot be reached or written ({error}). {outcome}{remedy}") from error
