"""Methods fitted to one slide. Previews and whole-slide runs share them, so both give the same result."""

import threading
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import numpy as np
import shapely

from napari_lymphcad.case.blocks import oversized
from napari_lymphcad.case.objects import Scribble
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Mask, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.units import COARSEST_MPP_FOR_NUCLEI
from napari_lymphcad.follicles.finders import FOLLICLES, FollicleFinder
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.nuclei.classic import SlideFacts, split
from napari_lymphcad.nuclei.segmenters import NUCLEI, Segmenter
from napari_lymphcad.preprocess.clean import nuclear_stain
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.density import Stains
from napari_lymphcad.stains.estimate import STAINS
from napari_lymphcad.stains.normalize import NORMALIZE, Recolor, unchanged
from napari_lymphcad.tissue.detect import without_unscanned
from napari_lymphcad.workflows.follicle_search import FollicleSearch
from napari_lymphcad.workflows.recipe import NUCLEI_STEPS, Recipe
from napari_lymphcad.workflows.survey import Survey

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class GivenMask:
    """Foreground that a user supplies for a box of the slide."""

    box: Box
    pixels: Mask

    def part(self, box: Box) -> Mask:
        mask, shared = np.zeros((box.height, box.width), bool), box.clipped(self.box)
        if shared.area:
            mask[shared.within(box)] = self.pixels[shared.within(self.box)]
        return mask


class Analyzer:
    """Each fit is made when first needed, and kept until the settings that it depends on change."""

    def __init__(self, slide: Slide, mpp: float) -> None:
        self.slide, self.mpp = slide, mpp
        self.resolves_nuclei = mpp <= COARSEST_MPP_FOR_NUCLEI
        self._kept: dict[str, tuple[Hashable, Any]] = {}
        self._locks: dict[str, threading.Lock] = {}

    def remembered(self, what: str, depends_on: Hashable, make: Callable[[], T]) -> T:
        with self._locks.setdefault(what, threading.Lock()):
            if what not in self._kept or self._kept[what][0] != depends_on:
                self._kept[what] = depends_on, make()
            return cast(T, self._kept[what][1])

    @property
    def survey(self) -> Survey:
        return self.remembered("survey", None, lambda: Survey.of(self.slide, self.mpp))

    @property
    def sample(self) -> Rgb:
        return self.remembered("sample", None, lambda: self.survey.sample(20, 96.0))

    def _with_glass(self) -> Rgb:
        """The sample is dense tissue, so the slide's glass is added for the white point."""
        pixels = self.sample.reshape(-1, 1, 3)
        glass = np.full((len(pixels) // 50, 1, 3), self.survey.white, np.uint8)
        return pixels if min(self.survey.white) == 255 else np.vstack([pixels, glass])

    def stains(self, recipe: Recipe) -> Stains:
        settings = recipe[STAINS]
        return self.remembered("stains", settings, lambda: STAINS.run(self._with_glass(), settings=settings))

    def recolor(self, recipe: Recipe) -> Recolor:
        settings = recipe[NORMALIZE]
        return self.remembered("recolor", settings, lambda: NORMALIZE.run(self._with_glass(), settings=settings))

    def facts(self, recipe: Recipe) -> SlideFacts:
        return facts_of(self.sample, self.mpp, self.stains(recipe), self.recolor(recipe), recipe)

    def segmenter(self, recipe: Recipe) -> Segmenter:
        return self.remembered(
            "segmenter", nuclei_settings(recipe), lambda: NUCLEI.run(self.facts(recipe), settings=recipe[NUCLEI])
        )

    def lymphocyte(self, recipe: Recipe) -> Lymphocyte:
        def fit() -> Lymphocyte:
            if not (self.resolves_nuclei and self.survey.tissue):
                return Lymphocyte.among(Nuclei.joined(), self.mpp)
            labels = self.segmenter(recipe)(self.sample)
            return Lymphocyte.among(
                extract_nuclei(self.sample, labels, mpp=self.mpp, stains=self.stains(recipe)), self.mpp
            )

        return self.remembered("lymphocyte", nuclei_settings(recipe), fit)

    def with_context(self, box: Box, segmenter: Segmenter) -> Box:
        return box.padded(segmenter.margin_px).snapped(segmenter.period_px).clipped(self.slide.box)

    def nuclei(self, box: Box, recipe: Recipe, mask: GivenMask | None = None) -> Nuclei:
        """The nuclei centered in a box, measured but not yet scored. Their ids are 0."""
        if not self.resolves_nuclei:
            return Nuclei.joined()
        segmenter = self.segmenter(recipe)
        outer = self.with_context(box, segmenter)
        rgb = self.slide.read(*outer)
        stains = self.stains(recipe)
        if mask is None:
            labels = segmenter(rgb)
        else:
            labels = split(mask.part(outer), self.mpp, nuclear_stain(rgb, stains, self.mpp), recipe)
        found = extract_nuclei(rgb, labels, mpp=self.mpp, stains=stains, at=outer, centered_in=box)
        found["id"][:] = 0
        return found.take(~oversized(found))

    def follicles(self, box: Box, recipe: Recipe, scribbles: Sequence[Scribble] = ()) -> list[shapely.Polygon]:
        """The follicles centered in a box."""

        def sample() -> Rgb:
            return self.remembered(
                "low-power sample", None, lambda: without_unscanned(self.survey.sample(24, 500.0, search.downsample))
            )

        def fit() -> FollicleFinder:
            return FOLLICLES.run(sample, self.mpp * search.downsample, self.stains(recipe), settings=recipe[FOLLICLES])

        search = self.remembered(
            "follicle search", None, lambda: FollicleSearch(self.slide, self.mpp, self.survey.tissue)
        )
        return search.within(
            box, self.remembered("follicle finder", (recipe[STAINS], recipe[FOLLICLES]), fit), scribbles
        )


def facts_of(sample: Rgb, mpp: float, stains: Stains, recolor: Recolor, recipe: Recipe) -> SlideFacts:
    """Nuclei are found in normalized colors, but always measured in the slide's own."""
    if recolor is not unchanged:
        stains = STAINS.run(sample := recolor(sample), settings=recipe[STAINS])
    return SlideFacts(sample, mpp, stains, recolor, recipe)


def segmenter_for(rgb: Rgb, mpp: float, recipe: Recipe) -> Segmenter:
    """Fitted to one image in memory."""
    stains, recolor = STAINS.run(rgb, settings=recipe[STAINS]), NORMALIZE.run(rgb, settings=recipe[NORMALIZE])
    return NUCLEI.run(facts_of(rgb, mpp, stains, recolor, recipe), settings=recipe[NUCLEI])


def nuclei_settings(recipe: Recipe) -> Hashable:
    """All that the outlines and measurements of nuclei depend on."""
    return tuple(recipe[step] for step in NUCLEI_STEPS)
