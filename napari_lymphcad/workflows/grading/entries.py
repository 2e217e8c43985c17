"""What only the reader can say about a case."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Change
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import known

CHOICES = {
    "diagnosis": {"fl": "Follicular lymphoma"},
    "subtype": {"3a": "3A: centrocytes present", "3b": "3B: solid sheets of centroblasts"},
    "pattern": {
        "follicular": "Follicular",
        "follicular-and-diffuse": "Follicular and diffuse",
        "diffuse": "Mainly diffuse",
    },
}


@dataclass(frozen=True)
class Entries:
    """Empty text is "not stated"."""

    identifier: str = ""
    diagnosis: str = ""
    subtype: str = ""
    pattern: str = ""
    seed: int | None = None
    """Of the proposed fields; None for the slide's own."""

    @classmethod
    def of(cls, case: Case) -> "Entries":
        return cls(**case.values(decisions.ENTRY).get(0, {}))


def chosen(name: str, typed: str) -> str:
    """One of the `CHOICES`; "none" takes a choice back."""
    return known(typed.strip().lower(), [*CHOICES[name], "none"], name).removesuffix("none")


def enter(case: Case, **values: Any) -> Change | None:
    """Set some of the `Entries`, as one undoable step."""
    values |= {name: chosen(name, values[name]) for name in CHOICES if values.get(name)}
    with case.edit("") as edit:
        old = Entries.of(case)
        changed = {name: value for name, value in values.items() if value != getattr(old, name)}
        if "seed" in changed and (case.values(decisions.FIELD) or changed["seed"] < 0):
            raise InputError(
                "The seed is a whole number from 0, and cannot change once a reader has worked on the fields."
            )
        if changed:
            edit.summary = "Entered " + ", ".join(f"the {name}: {value or 'none'}" for name, value in changed.items())
            edit.set_value(decisions.ENTRY, 0, dataclasses.asdict(dataclasses.replace(old, **changed)))
    return edit.change
