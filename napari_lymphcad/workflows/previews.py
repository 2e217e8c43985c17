"""Each step on what is in view, fast enough to follow a slider. Nothing here changes the case."""

import dataclasses
import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Floats, Labels, Mask, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import CALL_SCORE
from napari_lymphcad.nuclei.classic import MASK_STEPS, WatershedSegmenter
from napari_lymphcad.nuclei.segmenters import NetworkSegmenter, Segmenter
from napari_lymphcad.stains.density import Stains, separate
from napari_lymphcad.stains.estimate import STAINS
from napari_lymphcad.stains.normalize import NORMALIZE
from napari_lymphcad.workflows.analyzer import Analyzer, nuclei_settings
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Yardstick

_NUCLEI_PIXELS = 800_000
"""A wider view is previewed in its middle only."""
_FOLLICLES_UM, _FOLLICLE_MARGIN_UM = 12000, 450
_CALLS_PIXELS = 30_000_000


class Calls(NamedTuple):
    called: Nuclei
    among: int
    lymphocyte: Lymphocyte


@dataclass(frozen=True)
class Previews:
    analyzer: Analyzer
    case: Case
    view: Box
    downsample: float
    """Slide pixels per screen pixel."""

    def middle(self, pixels: int = _NUCLEI_PIXELS) -> Box:
        view, share = self.view, min(math.sqrt(pixels / self.view.area), 1)
        width, height = max(round(view.width * share), 1), max(round(view.height * share), 1)
        return Box(view.x + (view.width - width) // 2, view.y + (view.height - height) // 2, width, height)

    def _pixels(self, box: Box, downsample: float = 1) -> Rgb:
        return self.analyzer.remembered(
            "view", (box, downsample), lambda: self.analyzer.slide.read_reduced(box, downsample)
        )

    def _with_context(self, segmenter: Segmenter) -> tuple[Box, Box, Rgb]:
        if not self.analyzer.resolves_nuclei:
            raise InputError(f"At {self.analyzer.mpp:g} µm per pixel, nuclei cannot be resolved.")
        box = self.middle()
        outer = self.analyzer.with_context(box, segmenter)
        return box, outer, self._pixels(outer)

    def stains(self, recipe: Recipe) -> tuple[Box, Floats, Stains]:
        stains = self.analyzer.stains(recipe)
        return self.view, separate(self._pixels(self.view, max(self.downsample, 1)), stains), stains

    def normalized(self, recipe: Recipe) -> tuple[Box, Rgb, Rgb]:
        """Before and after."""
        rgb = self._pixels(self.view, max(self.downsample, 1))
        return self.view, rgb, self.analyzer.recolor(recipe)(rgb)

    def mask(self, recipe: Recipe) -> tuple[Box, Mask, Floats, float]:
        """Also the stain that was thresholded, and the level."""
        segmenter = self.analyzer.segmenter(recipe.by_watershed())
        assert isinstance(segmenter, WatershedSegmenter)
        box, outer, rgb = self._with_context(segmenter)
        stain, mask = segmenter.foreground(rgb)
        return box, mask[box.within(outer)], stain[box.within(outer)], segmenter.threshold.level

    def nuclei(self, recipe: Recipe) -> tuple[Box, Labels]:
        segmenter = self.analyzer.segmenter(recipe)
        box, outer, rgb = self._with_context(segmenter)
        if isinstance(segmenter, NetworkSegmenter):
            depends_on: Hashable = outer, segmenter.settings.model, recipe[STAINS], recipe[NORMALIZE]
            maps = self.analyzer.remembered("maps", depends_on, lambda: segmenter.maps(rgb))
            labels = segmenter.labels(maps, outer.height, outer.width)
        elif isinstance(segmenter, WatershedSegmenter):
            depends_on = (outer, recipe[STAINS], recipe[NORMALIZE], *(recipe[step] for step in MASK_STEPS))
            labels = segmenter.split(*self.analyzer.remembered("mask", depends_on, lambda: segmenter.foreground(rgb)))
        else:
            labels = segmenter(rgb)
        return box, np.ascontiguousarray(labels[box.within(outer)])

    def follicles(self, recipe: Recipe) -> list[shapely.Polygon]:
        box = self.middle(round((_FOLLICLES_UM / self.analyzer.mpp) ** 2))
        return self.analyzer.follicles(
            box.padded(round(_FOLLICLE_MARGIN_UM / self.analyzer.mpp)), recipe, self.case.scribbles()
        )

    def centroblasts(self, recipe: Recipe) -> Calls:
        """Among the case's nuclei, or among new ones where it has none."""
        analyzer, box = self.analyzer, self.middle()
        nuclei = self.case.nuclei(self.middle(_CALLS_PIXELS))
        if len(nuclei):
            yardstick = dataclasses.replace(Yardstick.of(self.case, analyzer.mpp), settings=recipe[CENTROBLASTS])
        else:
            nuclei = analyzer.remembered("nuclei", (box, nuclei_settings(recipe)), lambda: analyzer.nuclei(box, recipe))
            yardstick = Yardstick(analyzer.stains(recipe), analyzer.lymphocyte(recipe), recipe[CENTROBLASTS])
        return Calls(nuclei.take(yardstick.verdicts(nuclei).score >= CALL_SCORE), len(nuclei), yardstick.lymphocyte)
