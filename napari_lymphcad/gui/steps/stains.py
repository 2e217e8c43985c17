"""Color deconvolution."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shapely
from napari.layers import Image
from napari.utils import Colormap
from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import box_of, rasterize
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.gui.controls import button, caption, choice, row, text
from napari_lymphcad.gui.pyramid import layer_data
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.base import StepWidget
from napari_lymphcad.stains.density import Stains, separate
from napari_lymphcad.stains.estimate import STAINS, CustomSettings, picked_vector
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe

_DARKEST_OD = 1.5
_PICKS = {"first": "Nuclear stain", "second": "Second stain", "white": "Glass"}


class Deconvolution(StepWidget):
    steps = [STAINS]

    def extras(self) -> list[QWidget | QLayout]:
        self.shown = choice("Which stain the preview shows.", ["Nuclear stain", "Second stain", "Residual"])
        self.shown.currentIndexChanged.connect(self.preview_again)
        self.picks = {
            name: button(
                title, f"Take the color of the {title.lower()} from the drawn region.", partial(self._pick, name)
            )
            for name, title in _PICKS.items()
        }
        return [row(caption("Show"), self.shown), text("Pick from the drawn region:"), row(*self.picks.values())]

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        return partial(previews.stains, recipe)

    def show_result(self, document: Document, result: tuple[Box, Floats, Stains]) -> None:
        box, densities, stains = result
        index = self.shown.currentIndex()
        layer = self.show_image(document.frame, densities[..., index], box, contrast_limits=(0, _DARKEST_OD))
        layer.colormap = _colormap(stains, index)
        self._describe(stains)

    def _describe(self, stains: Stains) -> None:
        vectors = [
            f"{name}: {r:.2f}, {g:.2f}, {b:.2f}"
            for name, (r, g, b) in zip(stains.names[:2], stains.vectors, strict=False)
        ]
        self.note.setText("\n".join([stains.note, *vectors, "Glass: {:.0f}, {:.0f}, {:.0f}".format(*stains.white)]))

    def apply(self, region: shapely.Geometry | None) -> None:
        recipe, document = self.session.recipe, self.session.require()

        def fit(document: Document) -> Job:
            analyzer = document.calibrated()
            yield Progress("Measuring the stains")
            analyzer.stains(recipe)

        def add_layers(complete: bool) -> None:
            if not complete:
                return
            stains = document.calibrated().stains(recipe)
            for index in (2, 1, 0):
                data, arguments = layer_data(document.slide, partial(_density, stains, index, region), rgb=False)
                arguments |= {
                    "name": stains.names[index],
                    "contrast_limits": (0, _DARKEST_OD),
                    **document.frame.placement(),
                }
                layer = Image(data, colormap=_colormap(stains, index), visible=index == 0, **arguments)
                self.workspace.add_working_layer(f"stain {index}", layer, below_results=True)
            self._describe(stains)
            self.session.tell(
                "Added a layer for each stain, in optical density. Their eye icons switch them on and off."
            )

        self.session.start(fit, add_layers)

    def _pick(self, name: str) -> None:
        with self.session.guarded():
            document, region = self.session.require(), self.region()
            box = box_of(region).clipped(document.slide.box)
            downsample = max(np.sqrt(box.area) / 600, 1)
            rgb = document.slide.read_reduced(box, downsample)
            small = shapely.transform(region, lambda points: (points - box[:2]) / downsample)
            pixels = rgb[rasterize([small], Box.of(rgb)) > 0]
            stains = document.calibrated().stains(self.session.recipe)
            value = tuple(np.median(pixels, axis=0).clip(1)) if name == "white" else picked_vector(pixels, stains.white)
            stains = dataclasses.replace(stains, **{name: value})  # type: ignore[arg-type]
            settings = CustomSettings(first=stains.first, second=stains.second, white=stains.white)
            self.session.set_recipe(self.session.recipe.replaced(STAINS, settings))


def _density(
    stains: Stains, index: int, region: shapely.Geometry | None, rgb: Rgb, box: Box, downsample: float
) -> Floats:
    density = separate(rgb, stains)[..., index]
    if region is None:
        return density
    return density * (rasterize([shapely.transform(region, lambda points: points / downsample)], box) > 0)


def _colormap(stains: Stains, index: int) -> Colormap:
    """The look of a section with this stain alone."""
    vector = stains.vectors[index] if index < 2 else np.ones(3)
    colors = 10 ** -np.outer(np.linspace(0, _DARKEST_OD, 12), vector.clip(0))
    return Colormap(np.c_[colors, np.ones(12)], f"stain {vector.round(2)}")
