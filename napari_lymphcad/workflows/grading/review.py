"""What a field holds, and how far its review has come."""

import hashlib
import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
import shapely

from napari_lymphcad.case import decisions, journal
from napari_lymphcad.case.blocks import BLOCK_PX
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CENTROBLAST, UNSURE, Change, classes_of, suggested_classes
from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import CANDIDATE_SCORE
from napari_lymphcad.workflows.grading.field_editor import store
from napari_lymphcad.workflows.grading.fields import Field, Part, Plan
from napari_lymphcad.workflows.runs import is_complete

_SWEEP_UM = 230.0


class State(StrEnum):
    WAITING = "not reviewed"
    DONE = "done"
    REOPENED = "reopened"
    """It was done, and then its area or its cells changed."""
    EXCLUDED = "excluded"
    EMPTY = "no follicle"
    UNANALYZED = "not analyzed"


@dataclass(frozen=True, eq=False)
class FieldCount:
    field: Field
    part: Part
    area: shapely.Geometry
    area_mm2: float
    nuclei: Nuclei
    """Those centered in its area."""
    found: Nuclei
    """The same, as the machine left them."""
    unsure: Mask
    is_analyzed: bool
    mark: dict[str, str]
    """Who marked it as done, when, and in what state."""

    @classmethod
    def of(cls, case: Case, plan: Plan, field: Field, analyzed: set[Box] | None = None) -> "FieldCount":
        (part, area), unsure = plan.counted(field), case.class_named(UNSURE)
        analyzed = case.analyzed_squares() if analyzed is None else analyzed
        box = box_of(area) if area.area else Box(0, 0, 0, 0)
        nuclei, found = (
            batch.take(shapely.contains_xy(area, batch["x"], batch["y"]))
            for batch in (case.nuclei(box), case.machine_nuclei(box))
        )
        # Blocks of bare glass are never analyzed, and a tear in a follicle may hold one.
        missing = shapely.union_all(
            [shapely.box(*square.bounds) for square in box.grid(BLOCK_PX) if square not in analyzed]
        )
        is_analyzed = not (area & missing).area or (is_complete(case.runs(), "nuclei") and bool(len(nuclei)))
        mark = case.values(decisions.FIELD_DONE).get(field.number, {})
        return cls(
            field,
            part,
            area,
            plan.mm2(area),
            nuclei,
            found,
            nuclei["chosen_class"] == (unsure or -1),
            is_analyzed,
            mark,
        )

    @property
    def centroblasts(self) -> Mask:
        """The reader's call where there is one, and otherwise the suggestion."""
        return np.asarray(classes_of(self.nuclei) == CENTROBLAST)

    @property
    def confirmed(self) -> Mask:
        return np.asarray(self.nuclei["chosen_class"] == CENTROBLAST)

    @property
    def candidates(self) -> Mask:
        """Decided or not; whatever the reader counted or doubted is one."""
        offered = (self.nuclei["score"] >= CANDIDATE_SCORE) | (suggested_classes(self.nuclei) == CENTROBLAST)
        return np.asarray(offered | self.confirmed | self.unsure)

    @property
    def undecided(self) -> Mask:
        return np.asarray(self.candidates & (self.nuclei["chosen_class"] == 0))

    @property
    def digest(self) -> str:
        """Of all that its count rests on."""
        cells = np.c_[self.nuclei["x"], self.nuclei["y"]].round(1)
        groups = [sorted(cells[group].tolist()) for group in (self.confirmed, self.unsure, self.undecided)]
        shape = np.round([self.area_mm2 * 1e6, *(self.area.centroid.coords[0] if self.area_mm2 else ())]).tolist()
        return hashlib.sha256(repr([shape, groups]).encode()).hexdigest()[:16]

    @property
    def state(self) -> State:
        if self.field.excluded or not self.area_mm2:
            return State.EXCLUDED if self.field.excluded else State.EMPTY
        if not self.is_analyzed:
            return State.UNANALYZED
        return State.WAITING if not self.mark else State.DONE if self.mark["digest"] == self.digest else State.REOPENED

    @property
    def counts(self) -> bool:
        return self.state in (State.WAITING, State.DONE, State.REOPENED)

    def sweep(self, mpp: float) -> list[Box]:
        """Views that cover its area, in the order of a microscope's meander."""
        box = box_of(self.area)
        across, down = (math.ceil(side * mpp / _SWEEP_UM) for side in box[2:])
        xs, ys = np.linspace(box.x, box.right, across + 1), np.linspace(box.y, box.bottom, down + 1)
        views = (
            Box.around(xs[column], ys[row], xs[column + 1], ys[row + 1])
            for row in range(down)
            for column in range(across)[:: -1 if row % 2 else 1]
        )
        return [view for view in views if (shapely.box(*view.bounds) & self.area).area]


def count_fields(case: Case, plan: Plan) -> list[FieldCount]:
    analyzed = case.analyzed_squares()
    return [FieldCount.of(case, plan, field, analyzed) for field in plan.fields]


def mark_done(case: Case, number: int) -> Change | None:
    """Say that every candidate of a field is decided and that it was searched for missed centroblasts."""
    with case.edit(f"Marked field {number} as done") as edit:
        plan = Plan(case)
        count = next((FieldCount.of(case, plan, field) for field in plan.fields if field.number == number), None)
        if count is None or not count.counts:
            raise InputError(f"Field {number} is not one of those counted. Choose another.")
        if left := int(count.undecided.sum()):
            raise InputError(
                f"Field {number} still has {left} undecided. Decide each, or reject the rest in the gallery."
            )
        store(edit, case, plan.fields)
        edit.set_value(
            decisions.FIELD_DONE, number, {"reader": case.reader, "time": journal.now(), "digest": count.digest}
        )
    return edit.change
