"""Smooth the channel, even out its background, and change its contrast. Methods take a sample `Picture`."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.preprocess.picture import Filter, Picture, as_bytes, blurred, disk

SMOOTH: Step[Filter] = Step("smooth", "Smoothing")
BACKGROUND: Step[Filter] = Step("background", "Background")
CONTRAST: Step[Filter] = Step("contrast", "Contrast")
SMOOTHING_UM = 0.25


@dataclass(frozen=True, kw_only=True)
class GaussianSettings(Settings):
    sigma_um: float = setting(SMOOTHING_UM, "Blur (µm)", "The Gaussian's deviation.", 0.05, 2)


@dataclass(frozen=True, kw_only=True)
class MedianSettings(Settings):
    radius_um: float = setting(0.75, "Radius (µm)", "Of the neighborhood.", 0.25, 2)


@dataclass(frozen=True, kw_only=True)
class RankSettings(MedianSettings):
    percentile: float = setting(
        70.0, "Percentile", "Over 50 widens nuclei and fills them; under 50 thins them.", 0, 100
    )


@dataclass(frozen=True, kw_only=True)
class ReachSettings(Settings):
    radius_um: float = setting(9.0, "Radius (µm)", "Larger than any nucleus's.", 3, 15)


@dataclass(frozen=True, kw_only=True)
class GapSettings(Settings):
    radius_um: float = setting(1.5, "Radius (µm)", "Pale gaps up to twice this wide are deepened.", 0.5, 5)


@dataclass(frozen=True, kw_only=True)
class SigmoidSettings(Settings):
    middle: float = setting(70.0, "Middle (percentile)", "Where the curve is steepest.", 30, 95)
    gain: float = setting(2.5, "Steepness", "Per deviation of the channel.", 0.5, 8)


@dataclass(frozen=True, kw_only=True)
class StretchSettings(Settings):
    clipped: float = setting(2.0, "Clipped (%)", "At each end of the histogram.", 0, 20)


@dataclass(frozen=True, kw_only=True)
class ClaheSettings(Settings):
    limit: float = setting(3.0, "Limit", "The most that contrast is raised.", 1, 10)
    period_um: float = setting(24.0, "Surroundings (µm)", "The width of the squares that are equalized.", 10, 30)


@SMOOTH.method("gaussian", "Gaussian")
def gaussian(sample: Picture, settings: GaussianSettings) -> Filter:
    """For most slides: evens out noise."""
    return lambda picture: blurred(picture.stain, settings.sigma_um / picture.mpp)


@SMOOTH.method("median", "Median")
def median(sample: Picture, settings: MedianSettings) -> Filter:
    """For speckled chromatin: evens it out and keeps edges sharp."""
    side = 2 * max(round(settings.radius_um / sample.mpp), 1) + 1
    return lambda picture: cv2.medianBlur(as_bytes(picture.stain), side) / np.float32(100)


@SMOOTH.method("rank", "Rank")
def rank(sample: Picture, settings: RankSettings) -> Filter:
    """For vesicular nuclei, or for tightly packed ones: takes a high or a low percentile of the neighborhood."""
    from skimage.filters.rank import percentile

    footprint, share = disk(max(settings.radius_um / sample.mpp, 1)), settings.percentile / 100
    return lambda picture: percentile(as_bytes(picture.stain), footprint, p0=share) / np.float32(100)


@BACKGROUND.method("none", "As it is")
@CONTRAST.method("none", "As it is")
def none(sample: Picture, settings: Settings) -> Filter:
    """For most slides."""
    return lambda picture: picture.stain


@BACKGROUND.method("flatten", "Flatten")
def flatten(sample: Picture, settings: ReachSettings) -> Filter:
    """For uneven light or thickness: replaces the local mean by the slide's."""
    side, mean = 2 * round(1.5 * settings.radius_um / sample.mpp) + 1, sample.stain.mean()
    return lambda picture: picture.stain - cv2.blur(picture.stain, (side, side)) + mean


@BACKGROUND.method("top-hat", "Top-hat")
def top_hat(sample: Picture, settings: ReachSettings) -> Filter:
    """For dark cytoplasm or mucin: keeps only what is darker than its surroundings and no larger than a nucleus."""
    square = np.ones((2 * round(settings.radius_um / sample.mpp) + 1,) * 2, np.uint8)
    return lambda picture: cv2.morphologyEx(picture.stain, cv2.MORPH_TOPHAT, square)


@BACKGROUND.method("bottom-hat", "Bottom-hat")
def bottom_hat(sample: Picture, settings: GapSettings) -> Filter:
    """For packed nuclei: finds the thin pale gaps between them, and deepens those."""
    shape = disk(max(settings.radius_um / sample.mpp, 1))
    return lambda picture: picture.stain - cv2.morphologyEx(picture.stain, cv2.MORPH_BLACKHAT, shape)


@CONTRAST.method("sigmoid", "Sigmoid")
def sigmoid(sample: Picture, settings: SigmoidSettings) -> Filter:
    """For soft edges: pushes values away from the middle."""
    middle = max(float(np.percentile(sample.stain, settings.middle)), 0.16)  # so that glass stays 0
    gain = settings.gain / max(float(sample.stain.std()), 0.1)
    return lambda picture: special.expit((picture.stain - middle) * gain)


@CONTRAST.method("stretch", "Histogram stretch")
def stretch(sample: Picture, settings: StretchSettings) -> Filter:
    """For pale slides, with a manual level: spreads the slide's range from 0 to 1."""
    low, high = np.percentile(sample.stain, [settings.clipped, 100 - settings.clipped]).tolist()
    return lambda picture: ((picture.stain - low) / max(high - low, 0.5)).clip(0, 1)


@CONTRAST.method("equalize", "Equalization")
def equalize(sample: Picture, settings: Settings) -> Filter:
    """For slides that are about half nuclei: makes every shade equally common."""
    counts = np.bincount(as_bytes(sample.stain).ravel(), minlength=256)
    counts[:3] = 0  # glass stays 0
    table = (counts.cumsum() / max(counts.sum(), 1)).astype(np.float32)
    return lambda picture: cv2.LUT(as_bytes(picture.stain), table)


@CONTRAST.method("clahe", "CLAHE")
def clahe(sample: Picture, settings: ClaheSettings) -> Filter:
    """For pale and dark areas on one slide: equalizes each small square, within a limit."""
    side = round(settings.period_um / sample.mpp)

    def equalized(picture: Picture) -> Floats:
        height, width = picture.stain.shape
        padded = np.pad(as_bytes(2 * picture.stain), ((0, -height % side), (0, -width % side)), "symmetric")
        squares = cv2.createCLAHE(settings.limit, (padded.shape[1] // side, len(padded) // side))
        return np.asarray(squares.apply(padded)[:height, :width] / np.float32(200))

    return equalized
