"""Levels from the histogram."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Mask
from napari_lymphcad.core.methods import Settings, setting
from napari_lymphcad.preprocess.picture import Picture
from napari_lymphcad.preprocess.threshold.step import FAINTEST_OD, THRESHOLD, Foreground

_BIN_OD = 0.0125

_STRICTNESS = (
    "Strictness",
    "Higher keeps only darker nuclei; lower takes in paler ones, and more cytoplasm.",
    0.5,
    1.6,
)


@dataclass(frozen=True, kw_only=True)
class StrictnessSettings(Settings):
    strictness: float = setting(1.0, *_STRICTNESS)


@dataclass(frozen=True, kw_only=True)
class AdaptiveSettings(StrictnessSettings):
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
def adaptive(sample: Picture, settings: AdaptiveSettings) -> Foreground:
    """For most slides: stricter in dark, crowded areas such as mantles, and more lenient in pale ones."""
    level, side = otsu(sample, settings).level, 2 * round(settings.window_um / sample.mpp / 2) + 1

    def find(picture: Picture) -> Mask:
        surroundings = cv2.blur(picture.stain, (side, side))
        np.maximum(surroundings, 0.6 * level, out=surroundings)
        excess = cv2.scaleAdd(surroundings, -settings.local_share, picture.stain, surroundings)
        return np.asarray(excess > (1 - settings.local_share) * level)

    return Foreground(find, level, settings.window_um)


@THRESHOLD.method("otsu", "Otsu")
def otsu(sample: Picture, settings: StrictnessSettings) -> Foreground:
    """For evenly stained slides: one automatic level."""
    return Foreground.above(max(settings.strictness * _otsu_level(sample.stain, 2), FAINTEST_OD))


@THRESHOLD.method("multi-otsu", "Multi-Otsu")
def multi_otsu(sample: Picture, settings: MultiOtsuSettings) -> Foreground:
    """For slides with dark cytoplasm: sorts the pixels into several shades and keeps the darkest."""
    return Foreground.above(max(_otsu_level(sample.stain, settings.classes), FAINTEST_OD))


@THRESHOLD.method("manual", "Manual")
def manual(sample: Picture, settings: ManualSettings) -> Foreground:
    """For full control: set the level yourself, against the histogram."""
    return Foreground.above(settings.level)


@THRESHOLD.method("mean", "Mean")
def mean(sample: Picture, settings: StrictnessSettings) -> Foreground:
    """For tissue that is about half nuclei: the mean of the channel."""
    return Foreground.above(max(settings.strictness * float(sample.stain.mean()), FAINTEST_OD))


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
