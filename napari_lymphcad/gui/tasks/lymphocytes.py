"""Lymphocytic infiltration: counts by region, and density maps."""

from typing import Any

import numpy as np
from napari import Viewer

from napari_lymphcad.case.objects import classes_of
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.infiltrate import CLASSES
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.controls import button, choice, row
from napari_lymphcad.gui.review.decks import Call
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.tasks.base import TaskDock
from napari_lymphcad.gui.tasks.decks import review_borderline
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.report import counts
from napari_lymphcad.workflows.runs import last_recipe
from napari_lymphcad.workflows.tasks import infiltration
from napari_lymphcad.workflows.tasks.tally import Tally, density_map

_CALLS = [Call(name, (name[0],), name, f"Count it as {name.lower()}.") for name in CLASSES]


class Lymphocytes(TaskDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._tally: Tally | None = None
        self.run = self.start_button(
            "Classify the cells", "As lymphocyte, tumor or stromal, in place of centroblast calls.", "lymphocytes"
        )
        self.which = choice("The cells that the map shows.", list(CLASSES))
        self.map = button("Density map", "Cells per mm², from purple to yellow.", self._show_map)
        self.review = button("Review the hardest cells", "Your classes replace the machine's.", self._review)
        self.learn = button(
            "Learn…", "Train a classifier on your decisions.", lambda: self.workspace.show_dock("Learn")
        )
        self.lay_out([self.run], [row(self.which, self.map), row(self.review, self.learn)])

    def finished(self, complete: bool) -> None:
        with self.session.guarded():
            used = last_recipe(self.session.require().case)[CENTROBLASTS]
            self.session.set_recipe(self.session.recipe.replaced(CENTROBLASTS, used))
        super().finished(complete)

    def count(self, document: Document) -> tuple[Tally, Any] | None:
        if not (document.counts.nuclei and infiltration.has_infiltrate(document.case)):
            return None
        return (tally := infiltration.tally_of(document.case)), infiltration.infiltration(document.case, tally)

    def present(self, counted: tuple[Tally, Any] | None) -> counts.Part | None:
        self._tally = counted[0] if counted else None
        return counts.lymphocytes_part(counted[1]) if counted else None

    def _show_map(self) -> None:
        if tally := self._tally:
            points = tally.points[tally.values[:, 0] == self.which.currentIndex()]
            density, side = density_map(points, self.session.require().case)
            box, top = Box(0, 0, *(round(side * length) for length in density.shape[::-1])), float(density.max())
            name = f"{self.which.currentText()} per mm²"
            self.workspace.show_heat(name, np.where(density > 0.01 * top, density, np.nan), box, (0, top))
            self.session.tell(f"Yellow is {top:,.0f} per mm².")

    def _review(self) -> None:
        document = self.session.require()

        def doubt(pool: Nuclei) -> Floats:
            found = document.yardstick.verdicts(pool).doubt if document.yardstick else None
            return pool["score"] if found is None else found

        def about(nucleus: Nuclei) -> str:
            state = "Marked as" if nucleus["chosen_class"][0] else "Suggested:"
            return f"{state} {document.classes[int(classes_of(nucleus)[0])].name}."

        review_borderline(self.workspace, doubt, _CALLS, about)
