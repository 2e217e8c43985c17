"""Follicle segmentation."""

from collections.abc import Callable
from typing import Any

import shapely
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.case.decisions import SCRIBBLE
from napari_lymphcad.case.objects import Scribble
from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.follicles.finders import FOLLICLES, NetworkSettings
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.gui.steps.scribbles import Scribbles
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request


class Follicles(StepWidget):
    steps = [FOLLICLES]

    def extras(self) -> list[QWidget | QLayout]:
        self.scribbles = Scribbles(self, SCRIBBLE, "Follicle", "Not follicle", self._scribbled)
        return [self.scribbles]

    def _scribbled(self, scribbles: list[Scribble]) -> None:
        if scribbles and not isinstance(self.session.recipe[FOLLICLES], NetworkSettings):
            raise InputError("Scribbles teach the network, and count only when it is the method.")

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
