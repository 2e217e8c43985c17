"""Give a slide the colors of a reference. A method is fitted once on a sample of the slide, so tiles agree."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TypeAlias

import cv2
import numpy as np

from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Doubles, Floats, Rgb
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.core.methods import Settings, Step, file_setting
from napari_lymphcad.stains.color_table import GRID, interpolated
from napari_lymphcad.stains.estimate import extreme_colors, sample_of, sparse_colors, white_point
from napari_lymphcad.stains.target import target_content, target_pixels

Recolor: TypeAlias = Callable[[Rgb], Rgb]
NORMALIZE: Step[Recolor] = Step("normalize", "Stain normalization")
"""Methods take a sample of the slide's pixels."""
REACH_PX = 16
"""How far around a pixel a `Recolor` looks."""

_SQUARE_PX = 4
_LIGHT = 240.0
_DENSITY = -np.log((np.arange(256) + 1) / _LIGHT)
_FAINTEST, _FEWEST_STAINED = 0.15, 100


@dataclass(frozen=True, kw_only=True)
class TargetSettings(Settings):
    target: str = file_setting(
        "Reference", "An image or slide with the colors to aim for. Empty for the built-in H&E.", "*", target_content
    )


def unchanged(rgb: Rgb) -> Rgb:
    return rgb


@NORMALIZE.method("none", "None")
def none(sample: Rgb, settings: Settings) -> Recolor:
    """For most slides: the networks were trained on many stains, and need no help."""
    return unchanged


@NORMALIZE.method("macenko", "Macenko")
def macenko(sample: Rgb, settings: TargetSettings) -> Recolor:
    """For H&E: replaces the color and strength of each stain, found from the extremes (Macenko et al. 2009)."""
    return _fitted(sample, settings.target, _by_extremes, _restainer)


@NORMALIZE.method("vahadane", "Vahadane")
def vahadane(sample: Rgb, settings: TargetSettings) -> Recolor:
    """For H&E with ink or pigment: the same, with stains found by sparse factorization (Vahadane et al. 2016)."""
    return _fitted(sample, settings.target, _by_factors, _restainer)


@NORMALIZE.method("reinhard", "Reinhard")
def reinhard(sample: Rgb, settings: TargetSettings) -> Recolor:
    """For any stain, if both show like tissue: matches the mean and spread in Lab (Reinhard et al. 2001)."""
    return _fitted(sample, settings.target, _lab_spread, _lab_shifter)


@NORMALIZE.method("histogram", "Histogram matching")
def histogram(sample: Rgb, settings: TargetSettings) -> Recolor:
    """For serial sections of one block: matches the whole histogram of red, green and blue."""
    return _fitted(sample, settings.target, _cumulative, _matcher)


@NORMALIZE.method("white", "White balance")
def white_balance(sample: Rgb, settings: Settings) -> Recolor:
    """For photographs with a yellow or gray background: makes the brightest tone white."""
    pixels = sample_of(sample)[:, 0]
    brightness = pixels.sum(1)
    white = np.median(pixels[brightness >= np.percentile(brightness, 99)], axis=0).clip(100)
    return partial(_looked_up, np.rint(np.arange(256)[:, None] * 255 / white).clip(0, 255).astype(np.uint8))


Describe: TypeAlias = Callable[[Rgb], Doubles]


def _fitted(sample: Rgb, target: str, describe: Describe, make: Callable[[Doubles, Doubles], Recolor]) -> Recolor:
    # Extremes need more pixels than means do, and glass moves them less.
    count, most_glass = (60_000, 0.6) if make is _restainer else (20_000, 0.15)
    pixels = sample_of(sample, count)
    darkest = np.minimum(np.minimum(pixels[:, 0, 0], pixels[:, 0, 1]), pixels[:, 0, 2])
    glass = min(*white_point(pixels), 244) - 6
    if np.count_nonzero(darkest < glass - 30) < _FEWEST_STAINED:
        return unchanged
    # Wide empty glass would stand in for the tissue in every statistic.
    is_glass = darkest >= glass
    allowed = most_glass / (1 - most_glass) * np.count_nonzero(~is_glass)
    own = describe(pixels[~is_glass | (is_glass.cumsum() <= allowed)])
    wanted = (_described if not target or models.is_held(target) else _described.__wrapped__)(describe, target)
    return partial(_sparing_glass, make(own, wanted), int(glass))


@lru_cache(8)
def _described(describe: Describe, target: str) -> Doubles:
    return describe(target_pixels(target))


def _sparing_glass(recolor: Recolor, glass: int, rgb: Rgb) -> Rgb:
    """Gaps of a few pixels between cells are part of the tissue."""
    rgb = np.ascontiguousarray(rgb)
    small = cv2.resize(rgb, [-(-side // _SQUARE_PX) for side in rgb.shape[1::-1]], interpolation=cv2.INTER_NEAREST)
    around = cv2.blur(cv2.inRange(small, (glass - 8,) * 3, (255,) * 3), (2 * REACH_PX // _SQUARE_PX + 1,) * 2)
    around = cv2.resize(around, rgb.shape[1::-1])
    _restore_glass(rgb.reshape(-1), around.reshape(-1), glass, (out := recolor(rgb)).reshape(-1))
    return out


@kernel
def _restore_glass(values: Rgb, around: np.ndarray, glass: int, out: Rgb) -> None:
    """A pixel keeps its color if it is as bright as glass, as are many around it. Both limits are soft."""
    for pixel in range(len(around)):
        if around[pixel] > 80:
            at = 3 * pixel
            bright = min(min(values[at], values[at + 1], values[at + 2]) + 16 - glass, 16)
            share = max(bright, 0) * min(around[pixel] - 80, 32)
            for channel in range(at, at + 3):
                out[channel] = (share * values[channel] + (512 - share) * out[channel]) >> 9


def _looked_up(table: np.ndarray, rgb: Rgb) -> Rgb:
    return np.asarray(cv2.LUT(rgb, np.ascontiguousarray(table)[None]))


def _stains(find: Callable[[Doubles], Doubles], pixels: Rgb) -> Doubles:
    """(2, 3): the density of each stain where it is strong."""
    density = _DENSITY[pixels[:, 0]]
    clear = np.minimum(np.minimum(density[:, 0], density[:, 1]), density[:, 2]) >= _FAINTEST
    vectors = find(density[clear] if clear.sum() >= _FEWEST_STAINED else density)
    strong = np.percentile(np.linalg.pinv(vectors, 0.02).T @ density.T, 99, axis=1)
    return np.asarray(vectors * strong.clip(0.05)[:, None])


def _by_extremes(pixels: Rgb) -> Doubles:
    return _stains(lambda density: extreme_colors(density, np.cov(density.T), 1.0), pixels)


def _by_factors(pixels: Rgb) -> Doubles:
    return _stains(sparse_colors, pixels)


def _restainer(own: Doubles, wanted: Doubles) -> Recolor:
    """A linear map of densities is a product of one factor per channel."""
    mixing = np.linalg.pinv(own, 0.005) @ wanted
    factors = (_LIGHT ** (1 / 3) * np.exp(-(_DENSITY[:, None] * mixing[:, None]).clip(-20, 20))).astype(np.float32)

    def restain(rgb: Rgb) -> Rgb:
        _multiply(rgb.reshape(-1), factors, (out := np.empty(rgb.shape, np.uint8)).reshape(-1))
        return out

    return restain


@kernel
def _multiply(values: Rgb, factors: Floats, out: Rgb) -> None:
    for at in range(0, len(values), 3):
        red, green, blue = values[at], values[at + 1], values[at + 2]
        for channel in range(3):
            light = factors[0, red, channel] * factors[1, green, channel] * factors[2, blue, channel]
            out[at + channel] = min(light, np.float32(255))


def _lab(rgb: Rgb | Floats) -> Floats:
    return np.asarray(cv2.cvtColor(rgb.reshape(1, -1, 3) * np.float32(1 / 255), cv2.COLOR_RGB2Lab))


def _lab_spread(pixels: Rgb) -> Doubles:
    return np.array(cv2.meanStdDev(_lab(pixels)))[..., 0]


def _lab_shifter(own: Doubles, wanted: Doubles) -> Recolor:
    gains = wanted[1] / own[1].clip(0.5)
    shifted = cv2.transform(_lab(GRID), np.c_[np.diag(gains), wanted[0] - gains * own[0]])
    return partial(interpolated, 255 * cv2.cvtColor(shifted, cv2.COLOR_Lab2RGB))


def _cumulative(pixels: Rgb) -> Doubles:
    return np.array([np.bincount(channel, minlength=256).cumsum() / len(pixels) for channel in pixels[:, 0].T])


def _matcher(own: Doubles, wanted: Doubles) -> Recolor:
    table = [np.searchsorted(theirs, ours - 1e-9) for ours, theirs in zip(own, wanted, strict=True)]
    return partial(_looked_up, np.transpose(table).astype(np.uint8))
