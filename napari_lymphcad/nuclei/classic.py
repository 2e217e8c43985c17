"""Nuclei without a network: a channel is filtered, thresholded, cleaned and split."""

import math
from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Floats, Labels, Mask, Rgb
from napari_lymphcad.core.methods import Choices
from napari_lymphcad.nuclei.outline import OUTLINE
from napari_lymphcad.nuclei.split import SPLIT
from napari_lymphcad.preprocess.channels import CHANNEL
from napari_lymphcad.preprocess.clean import CLEAN, Thresholded, Tones
from napari_lymphcad.preprocess.filters import BACKGROUND, CONTRAST, SMOOTH
from napari_lymphcad.preprocess.picture import Filter, Picture
from napari_lymphcad.preprocess.threshold import THRESHOLD, Foreground
from napari_lymphcad.stains.density import Stains, nuclear_density
from napari_lymphcad.stains.normalize import Recolor

FILTER_STEPS = (CHANNEL, SMOOTH, BACKGROUND, CONTRAST)
MASK_STEPS = (*FILTER_STEPS, THRESHOLD, CLEAN)
CLASSIC_STEPS = (*MASK_STEPS, SPLIT, OUTLINE)
_FITTED_PX = 250_000


@dataclass(frozen=True)
class SlideFacts:
    """What a method may fit itself to."""

    sample: Rgb
    mpp: float
    stains: Stains
    """Of the sample, which is already recolored."""
    recolor: Recolor
    choices: Choices


@dataclass(frozen=True, eq=False)
class WatershedSegmenter:
    facts: SlideFacts
    filters: list[Filter]
    threshold: Foreground
    tones: Tones

    @classmethod
    def fitted(cls, facts: SlideFacts) -> "WatershedSegmenter":
        # A filter that looks far needs whole pieces of tissue; the rest are fitted on thin bands from all over.
        is_plain = facts.choices[BACKGROUND] == BACKGROUND.settings() and not hasattr(
            facts.choices[CONTRAST], "period_um"
        )
        bands = np.array_split(facts.sample, max(len(facts.sample) // (16 if is_plain else 192), 1))
        part = np.concatenate(bands[:: max(facts.sample.size // (3 * _FITTED_PX), 1)])
        sample, filters = Picture(part, facts.mpp, facts.stains, nuclear_density(part, facts.stains)), []
        for step in FILTER_STEPS:
            filters.append(step.run(sample, settings=facts.choices[step]))
            sample = sample._replace(stain=filters[-1](sample))
        return cls(facts, filters, THRESHOLD.run(sample, settings=facts.choices[THRESHOLD]), Tones.of(part))

    @property
    def period_px(self) -> int:
        """Some methods work on a grid, which every tile must share."""
        periods = (getattr(self.facts.choices[step], "period_um", 0) / self.facts.mpp for step in CLASSIC_STEPS)
        return math.lcm(*(max(round(period), 1) for period in periods))

    @property
    def margin_px(self) -> int:
        return math.ceil((self.threshold.window_um / 2 + 32) / self.facts.mpp)

    def __call__(self, rgb: Rgb) -> Labels:
        return self.split(*self.foreground(rgb))

    def channel(self, rgb: Rgb) -> Picture:
        rgb, facts = self.facts.recolor(rgb), self.facts
        picture = Picture(rgb, facts.mpp, facts.stains, nuclear_density(rgb, facts.stains))
        for apply in self.filters:
            picture = picture._replace(stain=apply(picture))
        return picture

    def foreground(self, rgb: Rgb) -> tuple[Floats, Mask]:
        """The filtered channel, and its cleaned mask."""
        picture, threshold = self.channel(rgb), self.threshold
        image = Thresholded(
            picture.rgb,
            picture.mpp,
            picture.stain,
            threshold.level,
            threshold.find(picture),
            self.tones,
            picture.stains.names[1] == "DAB",
        )
        return picture.stain, CLEAN.run(image, settings=self.facts.choices[CLEAN])

    def split(self, stain: Floats, mask: Mask) -> Labels:
        return split(mask, self.facts.mpp, stain, self.facts.choices)


def split(objects: Mask | Labels, mpp: float, stain: Floats | None, choices: Choices) -> Labels:
    return OUTLINE.run(SPLIT.run(objects, mpp, stain, settings=choices[SPLIT]), settings=choices[OUTLINE])
