"""Mitoses and nodal metastasis: a search, a review by keyboard, and only then a score or a stage."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from napari import Viewer
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import QLayout

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.findings import map_of
from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.case.objects import CONFIRMED, REJECTED, Region, RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, main_button, row
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.review.views import YELLOW
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.tasks.base import TaskDock, draw_ring
from napari_lymphcad.gui.tasks.decks import FindingDeck
from napari_lymphcad.gui.tools import Tool, draw_region
from napari_lymphcad.report import counts
from napari_lymphcad.workflows.tasks import findings, mitotic, nodes

_MOST_RINGS = 400


class FindingsDock(TaskDock):
    def review_controls(self, title: str, kind: RegionKind, counted: Callable[[Case], list[Region]]) -> list[Any]:
        self.review = main_button(
            "Review the candidates",
            "Y or N for each, the likeliest first. It resumes where you stopped.",
            lambda: self.workspace.review_deck(partial(FindingDeck, title=title, counted=counted)),
        )
        self.reject = button(
            "Reject the rest",
            "Say that no undecided candidate counts. It can be undone.",
            lambda: self.edit(
                lambda case: findings.decide(case, [one for one in counted(case) if not one.verdict], REJECTED)
            ),
        )
        self.complete = button(
            "Review complete",
            "Every candidate is decided, and you have looked for any that were missed.",
            lambda: self.edit(lambda case: findings.finish_review(case, kind, counted(case))),
        )
        return [self.review, row(self.reject, self.complete)]


class Mitoses(FindingsDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._spot: mitotic.HotSpot | None = None
        self.search = self.start_button("Find mitoses", "Searches all the tissue. Your decisions are kept.", "mitoses")
        self.go = button("Show the hot spot", "The red circle, which holds ten fields of tissue.", self._go)
        self.add = self.tool_button(
            Tool(
                "Add or take out",
                "",
                "Click a missed mitosis to count it, or a yellow ring to take it out. White rings are undecided.",
                lambda session, path: mitotic.toggle(session.require().case, *path[0]),
            )
        )
        review = self.review_controls("Hot spot", mitotic.KIND, mitotic.in_hot_spot)
        self.lay_out([self.search], [review[0], row(self.go, self.add), review[1]])

    def count(self, document: Document) -> tuple[mitotic.HotSpot, dict[str, Any]] | None:
        return (spot, spot.result(document.case)) if (spot := mitotic.HotSpot.of(document.case)) else None

    def present(self, counted: tuple[mitotic.HotSpot, dict[str, Any]] | None) -> counts.Part | None:
        self._spot = counted[0] if counted else None
        self._shown = [one for one in self._spot.figures if one.verdict != REJECTED] if self._spot else []
        self._points = shapely.get_coordinates(shapely.centroid([one.outline for one in self._shown]))
        return counts.mitoses_part(counted[1]) if counted else None

    def draw(self, painter: QPainter, frame: Frame) -> None:
        if self._spot and frame.mpp:
            draw_ring(painter, frame, self._spot.center, self._spot.radius, "#ff3b30")
            rows = np.flatnonzero(frame.view.holds(*self._points.T))
            for at in sorted(rows, key=lambda at: not self._shown[at].verdict)[:_MOST_RINGS]:
                color = YELLOW if self._shown[at].verdict == CONFIRMED else "white"
                draw_ring(painter, frame, self._points[at], 10 / frame.mpp, color)

    def _go(self) -> None:
        if spot := self._spot:
            self.session.require().frame.show(Box.around(*spot.center, *spot.center).padded(round(spot.radius)))


class Metastasis(FindingsDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._listed: list[dict[str, Any]] = []
        self.search = self.start_button(
            "Find deposits", "Searches an H&E node for carcinoma. Your decisions are kept.", "metastasis"
        )
        self.heat = button(
            "Heat map", "The chance of tumor: clear below 50%, and yellow when certain.", self._show_heat
        )
        self.deposit, self.node = (
            self.tool_button(Tool(title, "", help, partial(draw_region, kind), lasso=True))
            for title, kind, help in (
                ("Draw a deposit", nodes.KIND, "Draw around a missed deposit. It counts as confirmed."),
                ("Draw a node", RegionKind.NODE, "If the slide holds several lymph nodes, draw around each."),
            )
        )
        self.others = button("Add a slide…", "The case of another of this patient's nodes, for the stage.", self._add)
        self.alone = button(
            "This slide alone",
            "Leave the other slides out of the stage.",
            lambda: self.edit(lambda case: nodes.set_other_slides(case, [])),
        )
        self.table.clicked.connect(lambda index: self._go(self._listed[index.row()]))
        review = self.review_controls("Deposits", nodes.KIND, partial(findings.ranked, kind=nodes.KIND))
        rest: list[QLayout] = [row(self.heat, self.deposit, self.node), review[1], row(self.others, self.alone)]
        self.lay_out([self.search], [review[0], *rest])

    def count(self, document: Document) -> dict[str, Any] | None:
        return nodes.staged(document.case)

    def present(self, counted: dict[str, Any] | None) -> counts.Part | None:
        self._listed = counts.listed_deposits(counted) if counted else []
        self.alone.setEnabled(bool(counted and counted["slides"] > 1))
        return counts.metastasis_part(counted) if counted else None

    def _show_heat(self) -> None:
        with self.session.guarded():
            if found := map_of(self.session.require().case, nodes.KIND):
                chance = np.where(found.values[0] > 0.5, found.values[0], np.nan)
                self.workspace.show_heat("Chance of tumor", chance, found.box, (0, 1))

    def _go(self, deposit: dict[str, Any]) -> None:
        frame = self.session.require().frame
        reach = (150 + 800 * deposit["longest_mm"]) / (frame.mpp or 1)
        frame.show(Box(int(deposit["x"]), int(deposit["y"]), 0, 0).padded(round(reach)))

    def _add(self) -> None:
        def add(path: Path) -> None:
            self.edit(lambda case: nodes.set_other_slides(case, [*nodes.other_slides(case), path]))

        start = self.session.require().case.path.parent
        dialogs.choose_file(self, "Another slide of this patient", start, f"Cases (*{SUFFIX})", add, save=False)
