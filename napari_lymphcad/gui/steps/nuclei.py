"""Nuclei, by the network or by threshold and watershed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import shapely

from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.nuclei.segmenters import NUCLEI
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request


class NucleiStep(StepWidget):
    steps = [NUCLEI]

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        return partial(previews.nuclei, recipe)

    def show_result(self, document: Document, result: tuple[Box, Labels]) -> None:
        self.show_nuclei(document.frame, *result)

    def apply(self, region: shapely.Geometry | None) -> None:
        self.session.analyze(Request(self.session.recipe, ("nuclei",), region))
