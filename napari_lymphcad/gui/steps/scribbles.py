"""The buttons with which a step is taught by scribbling."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import QWidget

from napari_lymphcad.case.decisions import PIXEL_SCRIBBLE
from napari_lymphcad.case.objects import Change, Scribble
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.methods import Step
from napari_lymphcad.gui.controls import button, caption, row
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.gestures import draw_line
from napari_lymphcad.gui.session import Session
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.gui.tools import PAN, Tool
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.masks import learned_pixels


class Scribbles(QWidget):
    """They are saved in the case, under `kind`. `learn` is given them all after each change."""

    def __init__(
        self, owner: StepWidget, kind: str, wanted: str, other: str, learn: Callable[[list[Scribble]], None]
    ) -> None:
        super().__init__()
        self._owner, self._kind, self._learn, self._lines = owner, kind, learn, list[Scribble]()
        tips = {
            wanted: f"Scribble inside a {wanted.lower()} or several, above all those that were missed.",
            other: "Scribble on everything else, above all where it was marked.",
        }
        tools = [Tool(title, "", tip, partial(self._scribble, title == wanted)) for title, tip in tips.items()]
        self.tools = {
            tool: button(tool.title, tool.help, partial(self._choose, tool), checkable=True) for tool in tools
        }
        self.clear = button(
            "Clear",
            "Forget all scribbles.",
            lambda: owner.session.attempt(lambda d: region_editor.clear_scribbles(d.case, kind)),
        )
        self.setLayout(row(caption("Scribble"), *self.tools.values(), self.clear))
        owner.workspace.state_changed.connect(self._show_tool)
        owner.workspace.gestures.add_painter(self, self._paint)
        owner.session.opened.connect(self._read)
        owner.session.changed.connect(self._changed)
        self._read()

    def _scribble(self, is_wanted: bool, session: Session, path: Doubles) -> Change | None:
        return region_editor.scribble(session.require().case, path, is_wanted=is_wanted, kind=self._kind)

    def _choose(self, tool: Tool) -> None:
        self._owner.workspace.choose(PAN if self._owner.workspace.tool is tool else tool)

    def _show_tool(self) -> None:
        for tool, made in self.tools.items():
            made.setChecked(self._owner.workspace.tool is tool)

    def _read(self) -> None:
        with self._owner.session.guarded(quietly=True):
            self._lines = document.case.scribbles(self._kind) if (document := self._owner.session.document) else []

    def _changed(self, change: Change) -> None:
        if change.regions:
            before = self._lines
            self._read()
            if before != self._lines and not self.visibleRegion().isEmpty():
                with self._owner.session.guarded():
                    self._learn(self._lines)
                self._owner.previewing.setChecked(True)
                self._owner.preview_again()

    def _paint(self, painter: QPainter, frame: Frame) -> None:
        for path, is_wanted in self._lines if not self.visibleRegion().isEmpty() else ():
            draw_line(painter, frame, np.array(path), "white" if is_wanted else "#d55e00")


def pixel_scribbles(owner: StepWidget, step: Step[Any], method: str) -> Scribbles:
    """Once there are both kinds, the step changes to the method that learns from them."""
    session = owner.session

    def learn(scribbles: list[Scribble]) -> None:
        if len({scribble.is_wanted for scribble in scribbles}) == 2:
            model = learned_pixels(session.require().calibrated(), session.recipe, scribbles)
            session.set_recipe(session.recipe.updated({step.name: {"method": method, "model": model}}))
        elif step.method_of(session.recipe[step]).name == method:
            session.set_recipe(session.recipe.replaced(step, step.settings()))

    return Scribbles(owner, PIXEL_SCRIBBLE, "Nucleus", "Background", learn)
