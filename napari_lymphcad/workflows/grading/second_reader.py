"""Compare two reads of the same fields, and settle where they differ."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.case.objects import BUILT_IN_CLASSES, CENTROBLAST, FIRST_READ, SECOND_READ, UNSURE, Change
from napari_lymphcad.case.second_read import merge_second_read, write_blind_copy
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.workflows.grading.field_editor import fix_fields
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.review import FieldCount, State, count_fields
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor

COMPARISON = "comparison"
_BLAST, _OTHER = (known.name for known in BUILT_IN_CLASSES.values())
_CELLS_PER_COMPARISON = 1_000_000


def hand_over(case: Case, path: Path) -> None:
    """Write a blind copy. It never replaces a file, which might hold a second reader's work."""
    if path.suffix.lower() != SUFFIX or path.expanduser().exists():
        raise InputError(
            f"The copy needs a new name that ends in {SUFFIX}, and {path.name} is not one. Choose another."
        )
    if case.read != FIRST_READ:
        raise InputError("A copy for the second reader is made from the first reader's case.")
    fix_fields(case)
    with replacing(path, overwrite=False) as draft:
        write_blind_copy(case, draft)


def take_back(case: Case, path: Path) -> Change:
    with Case(path.expanduser()) as copy:
        return Change(f"Merged the second reader's {merge_second_read(case, copy):,} decisions", None, True)


def compare(case: Case) -> Change:
    """Freeze both reads side by side. Settling later changes the case, and never this record."""
    first, second = case.as_read(FIRST_READ), case.as_read(SECOND_READ)

    def both() -> dict[str, Any]:
        plan = Plan(first)
        pairs = [
            pair for pair in zip(count_fields(first, plan), count_fields(second, plan), strict=True) if pair[0].counts
        ]
        for which, counts in zip(("first", "second"), zip(*pairs, strict=True), strict=False):
            if waiting := [str(count.field.number) for count in counts if count.state != State.DONE]:
                raise InputError(
                    f"The {which} reader has not finished field {', '.join(waiting)}. Compare when both have."
                )
        if not pairs:
            raise InputError("There are no fields to compare.")
        cells = [cell for pair in pairs for cell in _cells(*pair, first, second)]
        return {
            "readers": [sorted({count.mark["reader"] for count in counts}) for counts in zip(*pairs, strict=True)],
            "fields": [
                {
                    "number": a.field.number,
                    "area_mm2": a.area_mm2,
                    "first": int(a.confirmed.sum()),
                    "second": int(b.confirmed.sum()),
                }
                for a, b in pairs
            ],
            **agreement([cell["first"] == _BLAST for cell in cells], [cell["second"] == _BLAST for cell in cells]),
            "cells": cells,
            "second read": _state_of_second(case),
        }

    return first.state(COMPARISON, "Compared the two reads", both)


def _cells(first: FieldCount, second: FieldCount, *cases: Case) -> list[dict[str, Any]]:
    """Every cell that was a candidate for either reader, or that either counted. No call at all means "not"."""
    a, b = first.nuclei.take(first.candidates), second.nuclei.take(second.candidates)
    names = [{0: _OTHER} | {number: known.name for number, known in case.classes().items()} for case in cases]
    calls = [[named[key] for key in batch["chosen_class"].tolist()] for named, batch in zip(names, (a, b), strict=True)]
    cells = [
        {"x": x, "y": y, "first": call, "second": _OTHER}
        for x, y, call in zip(a["x"].tolist(), a["y"].tolist(), calls[0], strict=True)
    ]
    # Either reader may have redrawn a cell, so they are paired by place. Centroblasts choose first.
    paired, under = set(), np.zeros(len(b), int)
    if len(a) and len(b):
        box = a.box.joined(b.box)
        under = a.raster(box)[b["y"].astype(int) - box.y, b["x"].astype(int) - box.x]
    for row in np.argsort(b["chosen_class"] != CENTROBLAST, kind="stable").tolist():
        if under[row] and under[row] not in paired:
            paired.add(under[row])
            cells[under[row] - 1]["second"] = calls[1][row]
        else:
            cells.append({"x": float(b["x"][row]), "y": float(b["y"][row]), "first": _OTHER, "second": calls[1][row]})
    return [{**cell, "field": first.field.number} for cell in cells]


def agreement(first: list[bool], second: list[bool]) -> dict[str, Any]:
    """Cohen's kappa and F1 on whether a cell is a centroblast; None where they are undefined."""
    a, b, count = np.array(first, bool), np.array(second, bool), len(first)
    both, called = int((a & b).sum()), int(a.sum() + b.sum())
    by_chance = called - 2 * a.sum() * b.sum() / max(count, 1)  # how many cells they would differ on
    return {
        "cells_compared": count,
        "both": both,
        "only_first": int((a & ~b).sum()),
        "only_second": int((b & ~a).sum()),
        "kappa": float(1 - (a != b).sum() / by_chance) if by_chance else None,
        "f1": 2 * both / called if called else None,
    }


def last_comparison(case: Case) -> dict[str, Any] | None:
    """With `disagreements`, each with its `key` and, once `settled`, the class agreed on."""
    if not (statements := case.statements(COMPARISON)):
        return None
    content, settled = statements[-1].content, case.values(decisions.SETTLED)
    differing = [
        {**cell, "key": key, "settled": settled.get(key)}
        for key, cell in enumerate(content.pop("cells"), len(statements) * _CELLS_PER_COMPARISON)
        if (cell["first"] == _BLAST) != (cell["second"] == _BLAST)
    ]
    is_current = content.pop("second read") == _state_of_second(case)
    return {**content, "time": statements[-1].time, "is_current": is_current, "disagreements": differing}


def _state_of_second(case: Case) -> list[str]:
    return [mark["digest"] for mark in case.as_read(SECOND_READ).values(decisions.FIELD_DONE).values()]


def settle(editor: NucleusEditor, cell: dict[str, Any], name: str) -> Change | None:
    """Give a disputed cell the class agreed on. Its field stays done: settling is part of its review."""
    case = editor.case
    with case.edit(f"Settled a cell as {name}") as edit:
        plan = Plan(case)
        field = next(field for field in plan.fields if field.number == cell["field"])
        before = FieldCount.of(case, plan, field)
        if name in (_BLAST, UNSURE) or len(editor.at(cell["x"], cell["y"])):
            editor.put(edit, cell["x"], cell["y"], editor.number_of(edit, name))
        edit.set_value(decisions.SETTLED, cell["key"], name)
        if before.state == State.DONE:
            edit.set_value(
                decisions.FIELD_DONE, field.number, {**before.mark, "digest": FieldCount.of(case, plan, field).digest}
            )
    return edit.change
