"""Separate stained nuclei from the rest. A method is fitted once on a sample of the slide, so tiles agree."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Mask
from napari_lymphcad.core.methods import Settings, Step, setting

_BIN_OD = 0.0125
_FAINTEST_OD = 0.05
"""No fitted cutoff is lower, so the noise of blank glass is never foreground."""


@dataclass(frozen=True)
class Cutoff:
    """A level of optical density, optionally moved toward the mean of each pixel's surroundings."""

    level: float
    window_um: float = 0.0
    local_share: float = 0.0

    def apply(self, stain: Floats, mpp: float) -> Mask:
        if not self.local_share:
            return stain > self.level
        side = 2 * round(self.window_um / mpp / 2) + 1
        surroundings = cv2.blur(stain, (side, side))
        np.maximum(surroundings, 0.6 * self.level, out=surroundings)
        excess = cv2.scaleAdd(surroundings, -self.local_share, stain, surroundings)
        return np.asarray(excess > (1 - self.local_share) * self.level)


THRESHOLD: Step[Cutoff] = Step("threshold", "Thresholding")
"""Methods take a sample of the smoothed nuclear stain."""


_STRICTNESS = (
    "Strictness",
    "Higher keeps only darker nuclei; lower takes in paler ones, and more cytoplasm.",
    0.5,
    1.6,
)


@dataclass(frozen=True, kw_only=True)
class OtsuSettings(Settings):
    strictness: float = setting(1.0, *_STRICTNESS)


@dataclass(frozen=True, kw_only=True)
class AdaptiveSettings(OtsuSettings):
    strictness: float = setting(1.15, *_STRICTNESS)
    window_um: float = setting(24.0, "Surroundings (µm)", "The width of tissue that each spot is compared with.", 8, 40)
    local_share: float = setting(
        0.7, "Local weight", "0 uses one level for the whole slide; 1 follows the surroundings alone.", 0, 1
    )


@dataclass(frozen=True, kw_only=True)
class MultiOtsuSettings(Settings):
    classes: int = setting(3, "Shades", "How many shades to sort the tissue into. The darkest is nuclei.", 3, 4)


@dataclass(frozen=True, kw_only=True)
class ManualSettings(Settings):
    level: float = setting(0.45, "Optical density", "Anything with more nuclear stain than this is a nucleus.", 0, 2)


@THRESHOLD.method("adaptive", "Adaptive")
def adaptive(sample: Floats, settings: AdaptiveSettings) -> Cutoff:
    """For most slides: stricter in dark, crowded areas such as mantles, and more lenient in pale ones."""
    return Cutoff(otsu(sample, settings).level, settings.window_um, settings.local_share)


@THRESHOLD.method("otsu", "Otsu")
def otsu(sample: Floats, settings: OtsuSettings) -> Cutoff:
    """For evenly stained slides: one automatic level."""
    return Cutoff(max(settings.strictness * _otsu_level(sample, 2), _FAINTEST_OD))


@THRESHOLD.method("multi-otsu", "Multi-Otsu")
def multi_otsu(sample: Floats, settings: MultiOtsuSettings) -> Cutoff:
    """For slides with dark cytoplasm: sorts the pixels into several shades and keeps the darkest."""
    return Cutoff(max(_otsu_level(sample, settings.classes), _FAINTEST_OD))


@THRESHOLD.method("manual", "Manual")
def manual(sample: Floats, settings: ManualSettings) -> Cutoff:
    """For full control: set the level yourself, against the histogram."""
    return Cutoff(settings.level)


def stain_histogram(stain: Floats, mask: Mask | None = None) -> tuple[Floats, Floats]:
    """Pixel counts, and the optical density at the middle of each bin."""
    counts = cv2.calcHist(
        [stain], [0], None if mask is None else mask.view(np.uint8), [200], [0, 200 * _BIN_OD]
    ).ravel()
    return np.asarray(counts), (np.arange(200, dtype=np.float32) + 0.5) * np.float32(_BIN_OD)


def _otsu_level(sample: Floats, classes: int) -> float:
    """The level above which the darkest class lies."""
    counts, middles = stain_histogram(sample)
    counts[:2] = 0  # with glass counted, the level would part tissue from glass
    level = _highest_split(counts, middles, classes)
    if level is None or counts[middles < level].sum() < counts.sum() / 2:
        # Most of what is stained is nuclei, so that level parts dark ones from pale ones; the rest must count too.
        counts[0] = min(np.count_nonzero(sample < 2 * _BIN_OD), counts.sum())
        level = _highest_split(counts, middles, classes)
    return float(sample.max()) if level is None else level  # in a picture of one shade, nothing stands out


def _highest_split(counts: Floats, middles: Floats, classes: int) -> float | None:
    from skimage.filters import threshold_multiotsu  # slow to import, and the network does not need it

    if np.count_nonzero(counts) < classes:
        return None
    return float(threshold_multiotsu(classes=classes, hist=(counts, middles))[-1]) + _BIN_OD / 2
