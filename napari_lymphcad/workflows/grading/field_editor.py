"""Change which fields and follicles are counted. Each function is one undoable step."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import shapely

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.decisions import Edit
from napari_lymphcad.case.objects import Change, Region, RegionKind
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.workflows.grading.fields import Field, Plan

MORE = 5


def store(edit: Edit, case: Case, fields: Sequence[Field]) -> None:
    """From now on these are the case's fields, wherever its follicles go."""
    stored = case.values(decisions.FIELD)
    for field in fields:
        values = {**dataclasses.asdict(field), "rejected": [list(place) for place in field.rejected]}
        if stored.get(values.pop("number")) != values:
            edit.set_value(decisions.FIELD, field.number, values)


@contextmanager
def _editing(case: Case, summary: str) -> Iterator[tuple[Edit, Plan]]:
    """Changes to the plan's fields are stored, and more are added if too few are left."""
    with case.edit(summary) as edit:
        yield edit, (plan := Plan(case))
        store(edit, case, Plan(case).topped_up(plan.fields))


def fix_fields(case: Case) -> Change | None:
    with case.edit("Fixed the proposed fields") as edit:
        store(edit, case, Plan(case).fields)
    return edit.change


def place(case: Case, x: float, y: float, number: int | None = None) -> Change | None:
    """Move the field of this number, or add one."""
    with _editing(case, f"Moved field {number}" if number else "Added a field") as (edit, plan):
        others = [field for field in plan.fields if field.number != number]
        if hit := plan.overlapped(x, y, others):
            raise InputError(f"A field there would overlap field {hit.number}, and no cell may count twice.")
        field = Field(number or max((field.number for field in others), default=0) + 1, round(x, 1), round(y, 1))
        if not plan.counted(field)[1].area:
            raise InputError("There is no follicle to count there. Outline one first, or choose another place.")
        plan.fields = sorted([*others, field], key=lambda field: field.number)
    return edit.change


def replace(case: Case, number: int) -> Change | None:
    with _editing(case, f"Replaced field {number}") as (edit, plan):
        old = plan.fields[at := _index(plan, number)]
        if not (new := next(plan.draws(plan.counted(old)[0], plan.fields), None)):
            raise InputError("There is no room for another field. Move this one, or exclude it.")
        plan.fields[at] = dataclasses.replace(new, number=number, rejected=(*old.rejected, (old.x, old.y)))
    return edit.change


def set_excluded(case: Case, number: int, excluded: bool) -> Change | None:
    with _editing(case, f"{'Excluded' if excluded else 'Included'} field {number}") as (edit, plan):
        old = plan.fields[at := _index(plan, number)]
        if old.excluded and not excluded and (hit := plan.overlapped(old.x, old.y, plan.fields)):
            raise InputError(f"Field {hit.number} now lies there. Move or exclude that one first.")
        plan.fields[at] = dataclasses.replace(old, excluded=excluded)
    return edit.change


def add_more(case: Case) -> Change | None:
    with _editing(case, "") as (edit, plan):
        before = len(plan.fields)
        for part in plan.parts:
            plan.fields += list(islice(plan.draws(part, plan.fields), MORE))
        if len(plan.fields) == before:
            raise InputError("The follicles have no room for more fields. Outline any that were missed.")
        edit.summary = f"Added {len(plan.fields) - before} more fields"
    return edit.change


def leave_out(case: Case, follicle: Region, why: str) -> Change | None:
    """Mark a follicle as `REACTIVE` or `NOT_GRADED`, or with no reason take that back."""
    with _editing(case, f"Marked a follicle as {why or 'to be graded'}") as (edit, _):
        edit.erase_region(follicle)
        edit.keep_region(dataclasses.replace(follicle, left_out=why))
    return edit.change


def add_component(case: Case, outline: shapely.Geometry) -> Change | None:
    """Grade the follicles centered in an outline apart from the rest. One with none is a diffuse area."""
    with _editing(case, "Outlined a component") as (edit, plan):
        if not (areas := polygon_parts(outline & shapely.box(*case.box.bounds))):
            raise InputError("That outline encloses nothing. Draw a loop around the component.")
        edit.keep_region(Region(0, RegionKind.COMPONENT, areas[0], f"Component {len(plan.parts)}", corrected=True))
    return edit.change


def _index(plan: Plan, number: int) -> int:
    for index, field in enumerate(plan.fields):
        if field.number == number:
            return index
    raise InputError(f"There is no field {number}. Choose one in the list.")
