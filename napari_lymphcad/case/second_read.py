"""A copy of a case for a second reader to take away, and the way back for what they decided."""

from contextlib import closing
from pathlib import Path

import numpy as np

from napari_lymphcad.case import decisions, journal
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.database import Database
from napari_lymphcad.case.objects import FIRST_READ, SECOND_READ
from napari_lymphcad.core.errors import InputError


def write_blind_copy(case: Case, path: Path) -> None:
    """The follicles, fields and machine results, with nothing of the first reader's calls left in the file."""
    case.db.copy_to(path)
    with Case(path, SECOND_READ) as copy, copy.db.writing():
        for square in copy.analyzed_squares() if copy.has_trained_scores else ():
            copy.restore_criteria_scores(square)
        db, marks = copy.db, ",".join("?" * len(decisions.SHARED))
        db.write(
            f"DELETE FROM decisions WHERE read = {FIRST_READ} AND (NOT live OR kind NOT IN ({marks}))",
            *decisions.SHARED,
        )
        db.write(f"DELETE FROM journal WHERE edit IS NULL OR edit IN (SELECT id FROM edits WHERE read = {FIRST_READ})")
        db.write(f"UPDATE edits SET summary = '', state = 'dropped', x = NULL, y = NULL WHERE read = {FIRST_READ}")
        db.write(
            f"DELETE FROM meta WHERE key IN ('totals', 'suggested classes', 'second reader', 'bookmark {FIRST_READ}')"
        )
        for table in ("tallies", "statements", "models"):
            db.write(f"DELETE FROM {table}")
        db.set_meta("blind copy", 1)
    with closing(Database(path)) as db:
        db.rows("VACUUM")


def merge_second_read(case: Case, copy: Case) -> int:
    """Make the copy's second read this case's, and give the number of cells decided in it.

    A second read that the case already holds is never replaced, except by a later state of the same copy.
    """
    if copy.fingerprint != case.fingerprint:
        raise InputError(f"{copy.path.name} is a case of another slide. Choose the copy made from this one.")
    if copy.path.samefile(case.path):
        raise InputError("That is this case itself. Choose the copy that the second reader worked in.")
    theirs, events = copy.as_read(SECOND_READ), copy.as_read(SECOND_READ).audit_trail()
    if not events:
        raise InputError(f"{copy.path.name} holds no second read yet.")
    db, own = case.db, case.as_read(SECOND_READ)
    with db.writing():
        seen = [event[:4] for event in own.audit_trail()]
        if seen != [event[:4] for event in events[: len(seen)]]:
            raise InputError(
                "This case already holds another second read, which merging would replace. Nothing changed."
            )
        db.write(f"UPDATE decisions SET live = 0 WHERE read = {SECOND_READ}")
        db.write(f"UPDATE edits SET state = 'dropped' WHERE read = {SECOND_READ}")
        with own.edit("") as edit:
            nuclei, notes = theirs.decided_nuclei(), theirs.notes()
            # The copy gave out ids that this case may since have given to other objects.
            renumbered = dict(zip(nuclei["id"].tolist(), db.new_ids(len(nuclei)), strict=True))
            nuclei["id"][:] = np.array(list(renumbered.values()))
            erased = theirs.decided_nuclei(decisions.ERASED_NUCLEUS)
            erased["id"][:] = db.new_ids(len(erased))
            edit.erase_nuclei(erased)
            edit.keep_nuclei(nuclei)
            for key in notes.keys() & renumbered.keys():
                edit.set_note(renumbered[key], notes[key])
            for kind in (decisions.CLASS, decisions.FIELD_DONE):
                for key, value in theirs.values(kind).items():
                    edit.set_value(kind, key, value)
            edit.summary = "Merged the second read"
        db.write("UPDATE journal SET edit = NULL WHERE edit = ?", edit.id)  # it is the first reader's act
        db.write("UPDATE edits SET state = 'merged' WHERE id = ?", edit.id)
        for event in events[len(seen) :]:
            journal.record(db, event.reader, event.action, event.summary, edit.id, event.time)
    return len(nuclei)
