"""Follicle segmentation."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.case.objects import Change, Scribble
from napari_lymphcad.core.arrays import Doubles, Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.follicles.finders import FOLLICLES, NetworkSettings
from napari_lymphcad.gui.controls import button, row, text
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.gestures import draw_line
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.gui.tools import PAN, Tool
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request


def _scribble(is_follicle: bool, session: Session, path: Doubles) -> Change | None:
    if not isinstance(session.recipe[FOLLICLES], NetworkSettings):
        raise InputError("Scribbles teach the network. Choose it as the method first.")
    return region_editor.scribble(session.require().case, path, is_follicle=is_follicle)


_SCRIBBLES = [
    Tool(
        "Follicle", "", "Scribble inside follicle centers, above all those that were missed.", partial(_scribble, True)
    ),
    Tool(
        "Not follicle",
        "",
        "Scribble on mantles and other tissue, above all where it was marked.",
        partial(_scribble, False),
    ),
]


class Follicles(StepWidget):
    steps = [FOLLICLES]

    def extras(self) -> list[QWidget | QLayout]:
        self.scribbles = {
            tool: button(tool.title, tool.help, partial(self._choose, tool), checkable=True) for tool in _SCRIBBLES
        }
        self.clear = button(
            "Clear",
            "Forget all scribbles.",
            lambda: self.session.attempt(lambda d: region_editor.clear_scribbles(d.case)),
        )
        self._scribbled: list[Scribble] = []
        self.workspace.state_changed.connect(self._show_tool)
        self.session.changed.connect(self._changed)
        self.workspace.gestures.add_painter(self, self._paint)
        return [
            text("Where the network is wrong, scribble to retrain it on this slide:"),
            row(*self.scribbles.values(), self.clear),
        ]

    def _choose(self, tool: Tool) -> None:
        self.workspace.choose(PAN if self.workspace.tool is tool else tool)

    def _show_tool(self) -> None:
        for tool, made in self.scribbles.items():
            made.setChecked(self.workspace.tool is tool)

    def _changed(self, _: object) -> None:
        if self._scribbled != (scribbles := self.session.require().scribbles):
            self._scribbled = scribbles
            self.previewing.setChecked(True)
            self.preview_again()

    def _paint(self, painter: QPainter, frame: Frame) -> None:
        for path, is_follicle in self.session.require().scribbles if not self.visibleRegion().isEmpty() else ():
            draw_line(painter, frame, np.array(path), "white" if is_follicle else "#d55e00")

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        def compute() -> tuple[Box, Labels, int]:
            view, downsample = previews.view, max(previews.downsample, 1)
            outlines = [
                outline for outline in previews.follicles(recipe) if outline.intersects(shapely.box(*view.bounds))
            ]
            on_screen = shapely.transform(outlines, lambda points: (points - view[:2]) / downsample)
            return view, rasterize(on_screen, Box(0, 0, *view[2:]).reduced(downsample)), len(outlines)

        return compute

    def show_result(self, document: Document, result: tuple[Box, Labels, int]) -> None:
        box, labels, count = result
        self.show_labels(document.frame, labels, box, contour=0)
        self.note.setText(f"Follicles in view, shaded: {count}. Outlines are those already saved.")

    def apply(self, region: shapely.Geometry | None) -> None:
        self.session.analyze(Request(self.session.recipe, ("follicles",), region))
