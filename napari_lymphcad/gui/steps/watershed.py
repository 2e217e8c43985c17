"""Watershed splitting."""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from napari.layers import Labels
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.core import arrays
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.pixels import as_labels
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.gui.adoption import microns_per_pixel
from napari_lymphcad.gui.controls import caption, choice, row
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget, list_layers
from napari_lymphcad.gui.steps.threshold import MASK_LAYER
from napari_lymphcad.nuclei.classic import split
from napari_lymphcad.nuclei.outline import OUTLINE
from napari_lymphcad.nuclei.split import SPLIT
from napari_lymphcad.workflows.analyzer import GivenMask
from napari_lymphcad.workflows.masks import LARGEST_MASK_PX
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request


class Watershed(StepWidget):
    steps = [SPLIT, OUTLINE]

    def extras(self) -> list[QWidget | QLayout]:
        self.source = choice(
            "The thresholded stain and its mask are saved as nuclei. Any other layer gets a split copy."
        )
        self.source.activated.connect(self.preview_again)
        self._layers: list[Labels] = []
        return [row(caption("Split"), self.source)]

    def list_sources(self) -> None:
        super().list_sources()
        chosen, mask = self._chosen(), self.workspace.working_layers.get(MASK_LAYER)
        chosen = mask if mask is not None and mask not in self._layers else chosen
        self._layers = [
            layer
            for layer in self.viewer.layers
            if isinstance(layer, Labels) and layer.ndim == 2 and not layer.multiscale and layer.name != "Preview"
        ]
        list_layers(self.source, self._layers, chosen, ["Thresholded stain"])

    def _chosen(self) -> Labels | None:
        return self._layers[self.source.currentIndex() - 1] if self.source.currentIndex() > 0 else None

    def _frame_of(self, layer: Labels) -> Frame:
        if (mpp := microns_per_pixel(layer)) is None:
            document = self.session.document
            if not (
                document and document.frame.mpp and layer.data.shape == (document.slide.height, document.slide.width)
            ):
                raise InputError(f"The pixel size of {layer.name} is unknown. Give the layer a scale in µm.")
            document.frame.place(layer)
            mpp = document.frame.mpp
        return Frame(self.viewer, mpp, tuple(layer.translate))

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        if (layer := self._chosen()) is None:
            return lambda: (None, *previews.nuclei(recipe.by_watershed()))
        frame, whole = self._frame_of(layer), Box.of(layer.data)
        view = frame.view.clipped(whole)
        box = Previews(previews.analyzer, previews.case, view if view.area else whole, 1).middle()
        labels = np.array(layer.data[box.within(whole)])
        return lambda: (frame, box, _split(labels, frame, recipe))

    def show_result(self, document: Document, result: tuple[Frame | None, Box, arrays.Labels]) -> None:
        frame, box, labels = result
        self.show_nuclei(frame or document.frame, box, labels)

    def apply(self, region: shapely.Geometry | None) -> None:
        session, layer = self.session, self._chosen()
        if layer is not None and layer is not self.workspace.working_layers.get(MASK_LAYER):
            self._split_into_copy(layer, region)
            return
        given = None
        if layer is not None:
            given = GivenMask(layer.metadata["box"], layer.data > 0)
            extent = layer.metadata["region"] or (
                None if given.box == session.require().slide.box else shapely.box(*given.box.bounds)
            )
            region = extent if region is None else region if extent is None else region & extent
            layer.visible = False
        session.set_recipe(session.recipe.by_watershed())
        session.analyze(Request(session.recipe, ("nuclei",), region, given))

    def _split_into_copy(self, layer: Labels, region: shapely.Geometry | None) -> None:
        if layer.data.size > LARGEST_MASK_PX:
            raise InputError(f"{layer.name} is too large to split in one piece. Crop it to 6,000 by 6,000 pixels.")
        frame, labels, recipe, done = self._frame_of(layer), np.array(layer.data), self.session.recipe, []
        inside = np.ones(labels.shape, bool)
        if region is not None:
            slide = self.session.require().frame
            moved = shapely.transform(region, lambda points: frame.to_slide(slide.to_canvas(points)))
            inside = np.isin(labels, labels[rasterize([moved], Box.of(labels)) > 0])

        def job() -> Job:
            yield Progress("Splitting")
            parts = _split(labels * inside, frame, recipe)
            done.append(np.where(inside, np.where(parts > 0, parts + labels.max() * (region is not None), 0), labels))
            yield Progress("Splitting", 1, 1)

        def add_layer(complete: bool) -> None:
            if complete:
                self.viewer.add_labels(done[0], name=f"{layer.name} split", **frame.placement())
            self.session.tell(
                "Added the split copy as a layer. It is not part of the case." if complete else "Stopped."
            )

        self.session.run(job(), add_layer)


def _split(labels: np.ndarray, frame: Frame, recipe: Recipe) -> arrays.Labels:
    return split(as_labels(labels, labels.shape), frame.mpp or 1, None, recipe)
