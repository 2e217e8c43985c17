"""How far the work on a case has come."""

from enum import StrEnum

from napari_lymphcad.case import decisions, journal
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Change
from napari_lymphcad.workflows.grading.result import SIGNED

_DONE = "done"
_SET_UP = (decisions.CALIBRATION, decisions.ENTRY, decisions.TASK)
"""Decisions that a command can make, with no reader looking."""


class Stage(StrEnum):
    NEW = "new"
    ANALYZED = "analyzed"
    IN_REVIEW = "in review"
    DONE = "done"


def stage_of(case: Case) -> Stage:
    if journal.stands(case.db, (SIGNED, _DONE)):
        return Stage.DONE
    runs = case.runs()
    if not (runs[-1].finished if runs else case.has_findings):
        return Stage.NEW
    return Stage.IN_REVIEW if has_been_worked_on(case) else Stage.ANALYZED


def has_been_worked_on(case: Case) -> bool:
    return bool(decisions.kinds_in_force(case.db) - set(_SET_UP) or case.statements(_DONE))


def mark_done(case: Case) -> Change:
    return case.state(_DONE, "Marked the slide as done", dict)
