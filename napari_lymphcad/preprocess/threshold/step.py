"""What a method of thresholding gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.core.methods import Step
from napari_lymphcad.preprocess.picture import Picture

FAINTEST_OD = 0.05
"""No fitted method marks anything paler, so the noise of blank glass is never foreground."""


@dataclass(frozen=True)
class Foreground:
    find: Callable[[Picture], Mask]
    level: float
    """The level of the channel that it amounts to."""
    window_um: float = 0.0

    @classmethod
    def above(cls, level: float) -> "Foreground":
        return cls(lambda picture: picture.stain > level, level)

    @classmethod
    def by(cls, find: Callable[[Picture], Mask], sample: Picture, share: float) -> "Foreground":
        """For a method that marks this `share` of the sample."""
        level = max(float(np.quantile(sample.stain, 1 - share)), FAINTEST_OD)
        return cls(lambda picture: find(picture) & (picture.stain > FAINTEST_OD), level)


THRESHOLD: Step[Foreground] = Step("threshold", "Thresholding")
"""Methods take a sample `Picture`."""
