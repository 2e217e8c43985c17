"""Choose the stain vectors and white point of a slide."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.stains.density import DAB, EOSIN, HEMATOXYLIN, WHITE, Stains, Vector, optical_density

STAINS: Step[Stains] = Step("stains", "Color deconvolution")
"""Methods take a sample of the slide's pixels."""

_FEWEST_PIXELS = 300
_H_DAB_NAMES = ("Hematoxylin", "DAB", "Residual")


@dataclass(frozen=True, kw_only=True)
class EstimatedSettings(Settings):
    faintest_od: float = setting(
        0.08, "Ignore paler than", "Pixels paler than this optical density count as glass.", 0.02, 0.5
    )
    outlier_percent: float = setting(
        1.0, "Outliers (%)", "The share of oddly colored pixels, such as ink or pigment, to ignore.", 0.1, 10
    )


@dataclass(frozen=True, kw_only=True)
class CustomSettings(Settings):
    first: Vector = setting(HEMATOXYLIN, "Nuclear stain", "How much red, green and blue light it absorbs.", 0, 1)
    second: Vector = setting(EOSIN, "Second stain", "How much red, green and blue light it absorbs.", 0, 1)
    white: Vector = setting(WHITE, "Glass", "The red, green and blue of empty glass.", 1, 255)


@STAINS.method("estimated", "Estimate from this slide")
def macenko(sample: Rgb, settings: EstimatedSettings) -> Stains:
    """For most slides: measures this slide's own hematoxylin, eosin or DAB, and glass (Macenko et al. 2009)."""
    return _estimated(sample, settings, lambda od: extreme_colors(od, od.T @ od, settings.outlier_percent))


def _estimated(sample: Rgb, settings: EstimatedSettings, find: Callable[[Doubles], Doubles]) -> Stains:
    white = white_point(pixels := sample_of(sample))
    density = optical_density(pixels, white)[:, 0].astype(np.float64)
    density = density[
        (np.linalg.norm(density, axis=1) > 1.7 * settings.faintest_od) & (_by_channel(pixels).max(0) > 25)
    ]
    if len(density) < _FEWEST_PIXELS:
        return _fallback("Too little stained tissue to estimate from", white)
    first, second = find(density)
    if _degrees(first, second) < 4 or _degrees(first, HEMATOXYLIN) > 25:
        return _fallback("No two distinct stains were found", white)
    if second[2] > 0.85 * second[1] and _looks_like_ihc(density):
        # On most IHC slides there is too little DAB to measure its color.
        return Stains(_vector(first), DAB, white, _H_DAB_NAMES, "Hematoxylin estimated from this slide; standard DAB.")
    if _degrees(first, second) < 12:
        return Stains(_vector(first), EOSIN, white, note="Hematoxylin estimated from this slide; standard eosin.")
    return Stains(_vector(first), _vector(second), white, note="Estimated from this slide.")


@STAINS.method("he", "H&E, standard")
def hematoxylin_eosin(sample: Rgb, settings: Settings) -> Stains:
    """For values that compare across slides and tools: the published H&E vectors."""
    return Stains(note="Standard H&E vectors.")


@STAINS.method("hdab", "H-DAB, standard")
def hematoxylin_dab(sample: Rgb, settings: Settings) -> Stains:
    """For immunohistochemistry with a brown chromogen: the published H-DAB vectors."""
    return Stains(second=DAB, names=_H_DAB_NAMES, note="Standard H-DAB vectors.")


@STAINS.method("custom", "Custom")
def custom(sample: Rgb, settings: CustomSettings) -> Stains:
    """For other stains: type the vectors, or pick each from a region that holds that stain alone."""
    return Stains(
        settings.first, settings.second, settings.white, ("Stain 1", "Stain 2", "Residual"), "Custom vectors."
    )


@STAINS.method("vahadane", "Estimate by sparse factors")
def vahadane(sample: Rgb, settings: EstimatedSettings) -> Stains:
    """For slides with much ink or pigment: takes most pixels to hold one stain (Vahadane et al. 2016)."""
    return _estimated(sample, settings, lambda density: sparse_colors(np.log(10) * density))


def sample_of(rgb: Rgb, count: int = 20_000) -> Rgb:
    """(N, 1, 3), few enough to fit on."""
    pixels = rgb.reshape(-1, 1, 3)
    return pixels.take(np.arange(0, len(pixels), len(pixels) // count + 1), axis=0)


def extreme_colors(density: Doubles, scatter: Doubles, outlier_percent: float) -> Doubles:
    """(2, 3) the outermost directions in the main plane of `scatter`.

    Hematoxylin, which absorbs the most red, leads.
    """
    plane = np.linalg.eigh(scatter)[1][:, [2, 1]]
    middle = _unit(density.mean(0) @ plane)
    plane = plane @ [[middle[0], -middle[1]], [middle[1], middle[0]]]
    along, across = (density @ plane).T
    angles = np.percentile(np.arctan2(across, along), [outlier_percent, 100 - outlier_percent])
    return np.array(sorted((_unit((plane @ (np.cos(a), np.sin(a))).clip(0)) for a in angles), key=lambda end: -end[0]))


def sparse_colors(density: Doubles) -> Doubles:
    """As `extreme_colors`, by non-negative dictionary learning on natural-log densities."""
    from sklearn.decomposition import dict_learning

    density = density[:: len(density) // 1500 + 1].clip(0)
    start = extreme_colors(density, density.T @ density, 5)
    with warnings.catch_warnings(action="ignore"):
        vectors = dict_learning(
            density,
            2,
            alpha=0.1,
            max_iter=4,
            method="cd",
            dict_init=start,
            code_init=np.zeros((len(density), 2)),
            positive_dict=True,
            positive_code=True,
            random_state=0,
        )[1]
    return np.array(sorted(map(_unit, vectors), key=lambda end: -end[0]))


def white_point(pixels: Rgb) -> Vector:
    """The color of the glass among these pixels, or pure white when they show none."""
    pixels = pixels.reshape(-1, 3)
    darkest, brightest = _by_channel(pixels).min(0), _by_channel(pixels).max(0)
    glass = pixels[(darkest >= max(np.percentile(darkest, 99.5) - 6, 200)) & (brightest - darkest < 24)]
    return _vector(np.median(glass, axis=0)) if len(glass) > 0.003 * len(pixels) else WHITE


def picked_vector(pixels: Rgb, white: Vector) -> Vector:
    """The color of the one stain that (N, 3) pixels show, from their darker half."""
    density = optical_density(pixels.reshape(-1, 1, 3), white)[:, 0].clip(0)
    strength = np.linalg.norm(density, axis=1)
    if np.median(strength) < 0.05:
        raise InputError("That region is almost unstained. Draw it over the stain that you want to pick.")
    return _vector(_unit(np.median(density[strength >= np.median(strength)], axis=0)))


def _looks_like_ihc(density: Doubles) -> bool:
    """No pink, and brown that is either rare or dark: the saffron of HES is as yellow, but pale and everywhere."""
    red, green, blue = density.T
    brown = blue[blue > np.maximum(red, green)]
    if (green > 1.4 * np.maximum(red, blue)).mean() > 0.08:
        return False
    return bool(len(brown) < 0.05 * len(density) or np.percentile(brown, 95) > 0.4)


def _fallback(reason: str, white: Vector) -> Stains:
    return Stains(white=white, note=f"{reason}: using the standard H&E vectors.", is_fallback=True)


def _by_channel(pixels: Rgb) -> Rgb:
    """(3, N), across which numpy reduces many times faster than along rows of three."""
    return np.ascontiguousarray(pixels.reshape(-1, 3).T)


def _unit(vector: Doubles) -> Doubles:
    return np.asarray(vector / max(float(np.linalg.norm(vector)), 1e-9))


def _degrees(a: Doubles, b: Doubles | Vector) -> float:
    return float(np.degrees(np.arccos(np.clip(a @ _unit(np.asarray(b)), -1, 1))))


def _vector(values: Doubles) -> Vector:
    red, green, blue = (round(float(value), 3) for value in values)
    return red, green, blue
