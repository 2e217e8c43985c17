"""Choose the stain vectors and white point of a slide."""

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
class HematoxylinEosinSettings(Settings):
    pass


@dataclass(frozen=True, kw_only=True)
class HematoxylinDabSettings(Settings):
    pass


@dataclass(frozen=True, kw_only=True)
class CustomSettings(Settings):
    first: Vector = setting(HEMATOXYLIN, "Nuclear stain", "How much red, green and blue light it absorbs.", 0, 1)
    second: Vector = setting(EOSIN, "Second stain", "How much red, green and blue light it absorbs.", 0, 1)
    white: Vector = setting(WHITE, "Glass", "The red, green and blue of empty glass.", 1, 255)


@STAINS.method("estimated", "Estimate from this slide")
def macenko(sample: Rgb, settings: EstimatedSettings) -> Stains:
    """For most slides: measures this slide's own hematoxylin, eosin or DAB, and glass (Macenko et al. 2009)."""
    pixels = sample.reshape(-1, 1, 3)
    pixels = np.ascontiguousarray(pixels[:: len(pixels) // 20_000 + 1])
    white = white_point(pixels)
    density = optical_density(pixels, white)[:, 0].astype(np.float64)
    density = density[
        (np.linalg.norm(density, axis=1) > 1.7 * settings.faintest_od) & (_by_channel(pixels).max(0) > 25)
    ]
    if len(density) < _FEWEST_PIXELS:
        return _fallback("Too little stained tissue to estimate from", white)
    plane = np.linalg.eigh(density.T @ density)[1][:, [2, 1]]
    plane *= np.sign(plane[:, 0].sum())
    along, across = (density @ plane).T
    angles = np.percentile(np.arctan2(across, along), [settings.outlier_percent, 100 - settings.outlier_percent])
    ends = [_unit((plane @ (np.cos(angle), np.sin(angle))).clip(0)) for angle in angles]
    first, second = sorted(ends, key=lambda vector: -vector[0])  # hematoxylin absorbs the most red
    if angles[1] - angles[0] < np.radians(4) or _degrees(first, HEMATOXYLIN) > 25:
        return _fallback("No two distinct stains were found", white)
    if second[2] > 0.85 * second[1] and _looks_like_ihc(density):
        # On most IHC slides there is too little DAB to measure its color.
        return Stains(_vector(first), DAB, white, _H_DAB_NAMES, "Hematoxylin estimated from this slide; standard DAB.")
    if _degrees(first, second) < 12:
        return Stains(_vector(first), EOSIN, white, note="Hematoxylin estimated from this slide; standard eosin.")
    return Stains(_vector(first), _vector(second), white, note="Estimated from this slide.")


@STAINS.method("he", "H&E, standard")
def hematoxylin_eosin(sample: Rgb, settings: HematoxylinEosinSettings) -> Stains:
    """For values that compare across slides and tools: the published H&E vectors."""
    return Stains(note="Standard H&E vectors.")


@STAINS.method("hdab", "H-DAB, standard")
def hematoxylin_dab(sample: Rgb, settings: HematoxylinDabSettings) -> Stains:
    """For immunohistochemistry with a brown chromogen: the published H-DAB vectors."""
    return Stains(second=DAB, names=_H_DAB_NAMES, note="Standard H-DAB vectors.")


@STAINS.method("custom", "Custom")
def custom(sample: Rgb, settings: CustomSettings) -> Stains:
    """For other stains: type the vectors, or pick each from a region that holds that stain alone."""
    return Stains(
        settings.first, settings.second, settings.white, ("Stain 1", "Stain 2", "Residual"), "Custom vectors."
    )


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
