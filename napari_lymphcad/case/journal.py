"""The audit trail: who did what, and when."""

import getpass
import os
from collections.abc import Sequence
from datetime import datetime

from napari_lymphcad.case.database import Database
from napari_lymphcad.case.objects import Event

_IDS_SHOWN = 20


def default_reader() -> str:
    try:
        return os.environ.get("LYMPHCAD_READER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


def record(db: Database, reader: str, action: str, summary: str, edit: int | None = None, time: str = "") -> None:
    db.write("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?)", time or now(), reader, action, summary, edit)


def events(db: Database, read: int) -> list[Event]:
    """Oldest first, each with the first ids of the objects that it touched and the middle of the place.

    Each read sees its own edits alone, and the first read also what is no edit.
    """
    rows = db.rows(
        """SELECT time, reader, action, journal.summary,
               (SELECT coalesce(group_concat(key, ' '), '') FROM (
                   SELECT DISTINCT key FROM decisions
                   WHERE made = edit AND shape IS NOT NULL AND kind NOT LIKE 'imported%' LIMIT ?)),
               x + width / 2.0, y + height / 2.0
           FROM journal LEFT JOIN edits ON edits.id = edit WHERE coalesce(edits.read, 1) = ? ORDER BY journal.id""",
        _IDS_SHOWN,
        read,
    )
    return [Event(*row) for row in rows]


def stands(db: Database, kinds: Sequence[str]) -> bool:
    """Whether there is a statement of one of these kinds, and nothing has been edited or run since."""
    since = db.rows(
        """SELECT count(*) FROM journal WHERE action = 'statement'
           AND id > (SELECT coalesce(max(id), 0) FROM journal WHERE action IN ('edit', 'undo', 'redo', 'run'))"""
    )
    return any(
        kind in kinds for (kind,) in db.rows("SELECT kind FROM statements ORDER BY id DESC LIMIT ?", since[0][0])
    )
