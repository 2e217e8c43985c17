"""Stain normalization."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from napari.layers import Image
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import Job, Progress, Work
from napari_lymphcad.gui.controls import button
from napari_lymphcad.gui.panel.export_tab import write_file
from napari_lymphcad.gui.pyramid import layer_data
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.stains.normalize import NORMALIZE, Recolor
from napari_lymphcad.workflows.normalizing import write_normalized
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe


class Normalization(StepWidget):
    steps = [NORMALIZE]

    def extras(self) -> list[QWidget | QLayout]:
        self.export = button("Export the normalized slide…", "As a pyramidal OME-TIFF.", self._export)
        return [self.export]

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        return partial(previews.normalized, recipe)

    def show_result(self, document: Document, result: tuple[Box, Rgb, Rgb]) -> None:
        box, before, after = result
        middle = before.shape[1] // 2
        both = np.hstack([before[:, :middle], after[:, middle:]])
        both[:, middle] = 255
        self.show_image(document.frame, both, box)
        self.note.setText(
            "Before is on the left, and after on the right. Analyze will look for nuclei in these colors."
        )

    def _chosen(self) -> Recipe:
        if self.session.recipe[NORMALIZE] == NORMALIZE.settings():
            raise InputError("Choose a method first.")
        return self.session.recipe

    def apply(self, region: shapely.Geometry | None) -> None:
        recipe = self._chosen()

        def fit(document: Document) -> Work[Recolor]:
            yield Progress("Measuring the stains")
            return document.calibrated().recolor(recipe)

        def add_layer(recolor: Recolor) -> None:
            document = self.session.require()
            data, arguments = layer_data(document.slide, partial(_recolored, recolor, region))
            layer = Image(data, **(arguments | {"name": "Normalized", **document.frame.placement()}))
            self.workspace.add_working_layer("normalized", layer, below_results=True)
            self.session.tell("Added a layer. Its eye icon switches between before and after.")

        self.session.compute(fit, add_layer)

    def _export(self) -> None:
        def job(document: Document, path: Path) -> Job:
            return write_normalized(document.calibrated(), document.frame.mpp, recipe, path, overwrite=True)

        with self.session.guarded():
            recipe = self._chosen()
            write_file(self.session, self, "-normalized.ome.tif", job)


def _recolored(recolor: Recolor, region: shapely.Geometry | None, rgb: Rgb, box: Box, downsample: float) -> Rgb:
    if region is None:
        return recolor(rgb)
    inside = rasterize([shapely.transform(region, lambda points: points / downsample)], box) > 0
    return np.where(inside[..., None], recolor(rgb), rgb)
