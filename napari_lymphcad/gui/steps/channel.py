"""The channel that is thresholded, and its filters."""

from collections.abc import Callable
from functools import partial
from typing import Any

import shapely
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.core.arrays import Floats, Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.gui.steps.scribbles import pixel_scribbles
from napari_lymphcad.nuclei.classic import FILTER_STEPS
from napari_lymphcad.preprocess.channels import CHANNEL
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request


class Channel(StepWidget):
    steps = list(FILTER_STEPS)

    def extras(self) -> list[QWidget | QLayout]:
        self.scribbles = pixel_scribbles(self, CHANNEL, "discriminant")
        return [self.scribbles]

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        return partial(previews.mask, recipe)

    def show_result(self, document: Document, result: tuple[Box, Mask, Floats, float]) -> None:
        box, _, channel, _ = result
        self.show_image(document.frame, channel, box, contrast_limits=(0, 1.2), colormap="gray_r")
        self.note.setText(f"Nuclei should be dark. Apply thresholds and splits this.{self.zoom_hint(box)}")

    def apply(self, region: shapely.Geometry | None) -> None:
        self.session.set_recipe(self.session.recipe.by_watershed())
        self.session.analyze(Request(self.session.recipe, ("nuclei",), region))
