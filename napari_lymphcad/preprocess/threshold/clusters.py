"""Sort the slide's colors into clusters in Lab, and keep the one with the most nuclear stain."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Mask, Rgb
from napari_lymphcad.core.methods import Settings, setting
from napari_lymphcad.preprocess.picture import Picture, as_bytes
from napari_lymphcad.preprocess.threshold.by_level import StrictnessSettings, otsu
from napari_lymphcad.preprocess.threshold.step import THRESHOLD, Foreground

_FITTED_PIXELS = 8000
_CLUSTERS = ("Clusters", "How many kinds of color the tissue has, such as nuclei, cytoplasm and matrix.", 2, 6)


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Settings):
    clusters: int = setting(3, *_CLUSTERS)


@dataclass(frozen=True, kw_only=True)
class SoftSettings(ClusterSettings):
    membership: float = setting(0.35, "Membership", "How surely a pixel must belong to the nuclei.", 0.1, 0.9)


@dataclass(frozen=True, kw_only=True)
class MeanShiftSettings(StrictnessSettings):
    radius_um: float = setting(1.0, "Radius (µm)", "How far each pixel looks for like ones.", 0.5, 1.5)
    tolerance: float = setting(0.15, "Tolerance", "How much they may differ, in optical density.", 0.03, 0.5)


@THRESHOLD.method("k-means", "k-means in Lab")
def k_means(sample: Picture, settings: ClusterSettings) -> Foreground:
    """For H&E whose nuclei differ from the rest in hue as well as in darkness."""
    lab, stain = _examples(sample)
    fitted = _k_means(lab, settings.clusters)
    nuclear = _most_stained(np.eye(settings.clusters)[fitted.labels_], stain)
    return _by_color(sample, lambda colors: fitted.predict(colors) == nuclear)


@THRESHOLD.method("two-level-k-means", "Two-level k-means")
def two_level_k_means(sample: Picture, settings: Settings) -> Foreground:
    """For slides with much stroma: first parts cells from the rest, then nuclei from cytoplasm."""
    lab, stain = _examples(sample)
    first = _k_means(lab, 2)
    cells = first.labels_ == (cellular := _most_stained(np.eye(2)[first.labels_], stain))
    second = _k_means(np.tile(lab[cells], (2, 1)), 2)
    nuclear = _most_stained(np.eye(2)[second.predict(lab[cells])], stain[cells])
    return _by_color(sample, lambda colors: (first.predict(colors) == cellular) & (second.predict(colors) == nuclear))


@THRESHOLD.method("fuzzy-c-means", "Fuzzy c-means")
def fuzzy_c_means(sample: Picture, settings: SoftSettings) -> Foreground:
    """For pale nuclei: like k-means, but a pixel need only partly belong."""
    lab, stain = _examples(sample)
    centers = _k_means(lab, settings.clusters).cluster_centers_
    for _ in range(30):
        weights = memberships(lab, centers) ** 2
        centers = weights.T @ lab / weights.sum(0)[:, None]
    nuclear = _most_stained(weights, stain)
    return _by_color(sample, lambda colors: memberships(colors, centers)[:, nuclear] > settings.membership)


@THRESHOLD.method("em", "Gaussian mixture (EM)")
def gaussian_mixture(sample: Picture, settings: SoftSettings) -> Foreground:
    """For clusters of unequal spread, such as varied nuclei in even stroma."""
    chance = nuclear_chance(sample, settings.clusters)
    return Foreground.by(
        lambda p: chance(p) > settings.membership, sample, (chance(sample) > settings.membership).mean()
    )


@THRESHOLD.method("mean-shift", "Mean shift")
def mean_shift(sample: Picture, settings: MeanShiftSettings) -> Foreground:
    """For grainy chromatin: moves each pixel to the mode of its like neighbors, then takes Otsu's level."""

    def settled(picture: Picture) -> Floats:
        channels = cv2.cvtColor(picture.rgb, cv2.COLOR_RGB2Lab)
        channels[..., 0], radius = as_bytes(picture.stain), min(max(round(settings.radius_um / picture.mpp), 1), 6)
        return np.asarray(
            cv2.pyrMeanShiftFiltering(channels, radius, 100 * settings.tolerance, maxLevel=0)[..., 0] / np.float32(100)
        )

    level = otsu(sample._replace(stain=settled(sample)), settings).level
    return Foreground(lambda picture: settled(picture) > level, level)


def memberships(points: Floats, centers: Doubles) -> Doubles:
    """Of fuzzy c-means, with the usual exponent of 2."""
    nearness = 1 / (((points[:, None] - centers) ** 2).sum(2) + 1e-6)
    return np.asarray(nearness / nearness.sum(1, keepdims=True))


def nuclear_chance(sample: Picture, clusters: int) -> Callable[[Picture], Floats]:
    from sklearn.mixture import GaussianMixture

    lab, stain = _examples(sample)
    with warnings.catch_warnings(action="ignore"):  # an image may have fewer colors than clusters
        mixture = GaussianMixture(clusters, reg_covar=2, random_state=0).fit(lab.astype(float))
    nuclear = _most_stained(mixture.predict_proba(lab), stain)
    table = mixture.predict_proba(_palette())[:, nuclear].astype(np.float32)
    return lambda picture: table[_places(picture)]


def _examples(sample: Picture) -> tuple[Floats, Floats]:
    """Glass is left out where there is enough else, since it would take a cluster."""
    rgb, stain = _smoothed(sample).reshape(-1, 3), sample.stain.ravel()
    rows = np.flatnonzero(stained) if (stained := rgb.min(1) < 215).mean() > 0.3 else np.arange(len(rgb))
    rows = np.random.default_rng(0).choice(rows, _FITTED_PIXELS)
    return _lab(rgb[rows]), stain[rows]


def _k_means(points: Floats, clusters: int) -> Any:
    from sklearn.cluster import KMeans

    with warnings.catch_warnings(action="ignore"):
        return KMeans(clusters, n_init=3, random_state=0).fit(points)


def _most_stained(weights: Doubles, stain: Floats) -> int:
    return int((stain @ weights / (weights.sum(0) + 1)).argmax())


def _by_color(sample: Picture, is_nuclear: Callable[[Floats], Mask]) -> Foreground:
    """Every color is decided once, so a tile costs one look-up per pixel."""
    table = is_nuclear(_palette())
    return Foreground.by(lambda picture: table[_places(picture)], sample, table[_places(sample)].mean())


def _smoothed(picture: Picture) -> Rgb:
    return np.asarray(cv2.GaussianBlur(picture.rgb, (0, 0), 0.3 / picture.mpp))


def _lab(colors: np.ndarray) -> Floats:
    return np.asarray(cv2.cvtColor((colors[None] / 255).astype(np.float32), cv2.COLOR_RGB2Lab)[0])


@cache
def _palette() -> Floats:
    return _lab(np.indices((64, 64, 64)).reshape(3, -1).T * 4 + 1.5)


def _places(picture: Picture) -> np.ndarray:
    red, green, blue = (channel.astype(np.int32) for channel in cv2.split(_smoothed(picture) >> 2))
    return np.asarray(red << 12 | green << 6 | blue)
