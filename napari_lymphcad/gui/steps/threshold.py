"""Thresholding."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from napari.layers import Labels
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.core.arrays import Doubles, Floats, Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.gui.controls import tipped
from napari_lymphcad.gui.layers.nuclei import OUTLINE_COLOR, label_colors
from napari_lymphcad.gui.plots import Histogram
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.gui.steps.scribbles import pixel_scribbles
from napari_lymphcad.preprocess.clean import CLEAN
from napari_lymphcad.preprocess.threshold import THRESHOLD
from napari_lymphcad.preprocess.threshold.by_level import ManualSettings, stain_histogram
from napari_lymphcad.workflows.masks import LARGEST_MASK_PX, fill_mask
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request

MASK_LAYER = "mask"


class Thresholding(StepWidget):
    steps = [THRESHOLD, CLEAN]

    def extras(self) -> list[QWidget | QLayout]:
        self.histogram = tipped(
            Histogram(), "The channel in view. Yellow is what counts as nucleus. Click to set a manual level there."
        )
        self.histogram.picked.connect(self._set_level)
        self.scribbles = pixel_scribbles(self, THRESHOLD, "scribbles")
        return [self.histogram, self.scribbles]

    def _set_level(self, corners: Doubles) -> None:
        level = round(float(corners[:, 0].mean().clip(0, 2)), 2)
        self.session.set_recipe(self.session.recipe.replaced(THRESHOLD, ManualSettings(level=level)))

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        return partial(previews.mask, recipe)

    def show_result(self, document: Document, result: tuple[Box, Mask, Floats, float]) -> None:
        box, mask, stain, level = result
        self.show_labels(document.frame, mask.astype(np.uint8), box, contour=0)
        (counts, middles), marked = stain_histogram(stain), stain_histogram(stain, mask)[0]
        used = max(np.searchsorted(counts.cumsum(), 0.999 * counts.sum()), np.searchsorted(middles, 1.2 * level), 8) + 1
        edges = np.append(0, middles + middles[0])
        self.histogram.show_counts(counts[:used], marked[:used], edges[: used + 1], [] if level is None else [level])
        self.note.setText(f"Level {level:.2f}. Nuclei cover {mask.mean():.0%} of the preview.{self.zoom_hint(box)}")

    def apply(self, region: shapely.Geometry | None) -> None:
        session, document = self.session, self.session.require()
        box = document.slide.box if region is None else box_of(region).clipped(document.slide.box)
        if box.area > LARGEST_MASK_PX:
            self.note.setText("This is too large for one mask, so it is split at once and saved as the case's nuclei.")
            session.set_recipe(session.recipe.by_watershed())
            session.analyze(Request(session.recipe, ("nuclei",), region))
            return
        mask = np.zeros((box.height, box.width), np.uint8)

        def add_layer(complete: bool) -> None:
            if complete:
                layer = Labels(
                    mask,
                    name="Threshold mask",
                    colormap=label_colors(OUTLINE_COLOR),
                    opacity=0.5,
                    **document.frame.placement(box),
                )
                layer.metadata.update(box=box, region=region)
                self.workspace.add_working_layer(MASK_LAYER, layer)
            session.tell(
                "Paint on the mask if you like. Watershed splitting then saves it as nuclei."
                if complete
                else "Stopped."
            )

        session.start(lambda document: fill_mask(mask, box, document.calibrated(), session.recipe, region), add_layer)
