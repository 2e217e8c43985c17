"""Centroblast classification."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from napari.layers import Points

from napari_lymphcad.case.objects import CENTROBLAST
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.gui.frame import to_data
from napari_lymphcad.gui.layers.points import ring_sizes
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.workflows.previews import Calls, Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request


class Centroblasts(StepWidget):
    steps = [CENTROBLASTS]

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        return partial(previews.centroblasts, recipe)

    def show_result(self, document: Document, result: Calls) -> None:
        called, mpp = result.called, document.calibrated().mpp
        if self.preview_layer is None:
            self.add_preview(Points(ndim=2, canvas_size_limits=(6, 10000), **document.frame.placement()))
        layer = self.preview_layer
        assert layer is not None
        layer.data, layer.editable = to_data(np.c_[called["x"], called["y"]]), False
        if len(called):
            layer.size, layer.border_width = ring_sizes(called, mpp), 0.08
            layer.face_color, layer.border_color = "transparent", document.classes[CENTROBLAST].color
        lymphocyte = result.lymphocyte
        basis = (
            f"measured on {lymphocyte.measured_on:,} cells" if lymphocyte.measured_on else "assumed: too few were found"
        )
        self.note.setText(
            f"{len(called):,} of {result.among:,} nuclei in the preview would be called.\n"
            f"A small lymphocyte on this slide is {lymphocyte.area_px * mpp**2:.0f} µm² ({basis})."
        )

    def apply(self, region: shapely.Geometry | None) -> None:
        """Where no nuclei have been looked for yet, that is done first."""
        squares = self.session.require().case.analyzed_squares()
        analyzed = any(region is None or region.intersects(shapely.box(*square.bounds)) for square in squares)
        self.session.analyze(Request(self.session.recipe, ("centroblasts",) if analyzed else ("nuclei",), region))
