"""The one value per pixel that is thresholded. Each is turned and scaled to resemble hematoxylin's density."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.methods import Settings, Step, choice_setting, file_setting
from napari_lymphcad.preprocess import scribbles
from napari_lymphcad.preprocess.picture import Filter, Picture
from napari_lymphcad.stains.density import summed

CHANNEL: Step[Filter] = Step("channel", "Channel")
"""Methods take a sample `Picture`, whose `stain` is the nuclear stain."""


@dataclass(frozen=True, kw_only=True)
class StainSettings(Settings):
    stain: str = choice_setting(
        "nuclear", "Stain", "Nuclear is hematoxylin, plus DAB where there is any.", "nuclear", "first", "second"
    )


@CHANNEL.method("stain", "Stain")
def stain(sample: Picture, settings: StainSettings) -> Filter:
    """For most slides: the density of a deconvolved stain. Choose the second to find DAB-positive nuclei alone."""
    if settings.stain == "nuclear":
        return lambda picture: picture.stain
    weights = (1.0, 0.0, 0.0) if settings.stain == "first" else (0.0, 1.0, 0.0)
    return lambda picture: summed(picture.rgb, picture.stains, weights)


@CHANNEL.method("gray", "Gray")
def gray(sample: Picture, settings: Settings) -> Filter:
    """For stains that do not deconvolve: plain brightness."""
    return _like_stain(sample, lambda rgb: _converted(cv2.COLOR_RGB2GRAY, rgb))


@CHANNEL.method("red", "Red")
def red(sample: Picture, settings: Settings) -> Filter:
    """For H&E without deconvolution: hematoxylin absorbs red, and eosin hardly does."""
    return _like_stain(sample, lambda rgb: rgb[..., 0].astype(np.float32))


@CHANNEL.method("blue-ratio", "Blue ratio")
def by_blue_ratio(sample: Picture, settings: Settings) -> Filter:
    """For the darkest nuclei, such as mitoses: high where a pixel is both blue and dark."""
    return _like_stain(sample, blue_ratio)


@CHANNEL.method("unitone", "First principal component")
def unitone(sample: Picture, settings: Settings) -> Filter:
    """For unusual stains: the mix of red, green and blue that varies most on this slide."""
    axis = cv2.PCACompute(sample.rgb.reshape(-1, 3).astype(np.float32), None, maxComponents=1)[1]
    return _like_stain(sample, lambda rgb: cv2.transform(rgb.astype(np.float32), axis))


@dataclass(frozen=True, kw_only=True)
class ScribbledSettings(Settings):
    model: str = file_setting("Scribbles", scribbles.HELP)


@CHANNEL.method("discriminant", "Most discriminant color")
def discriminant(sample: Picture, settings: ScribbledSettings) -> Filter:
    """For low contrast: the color axis that best parts what you scribbled on (linear discriminant analysis)."""
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    traits, is_nucleus = scribbles.examples_in(settings.model)
    axis = LinearDiscriminantAnalysis("lsqr", 0.01).fit(traits[:, :3], is_nucleus).coef_.astype(np.float32)
    return _like_stain(
        sample, lambda rgb: cv2.transform(cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32), axis), sign=1
    )


def blue_ratio(rgb: Rgb) -> Floats:
    r, g, b = cv2.split(rgb.astype(np.float32))
    return np.asarray(100 * b / (1 + r + g) * 256 / (1 + r + g + b))


def _converted(code: int, rgb: Rgb) -> Floats:
    return np.asarray(cv2.cvtColor(rgb * np.float32(1 / 255), code))


def _hsi(rgb: Rgb) -> Floats:
    r, g, b = cv2.split(rgb * np.float32(1 / 255))
    intensity = (r + g + b) / 3
    hue = np.degrees(np.arctan2(np.float32(3**0.5) * (g - b), 2 * r - g - b)) % 360
    return np.dstack([hue, 1 - np.minimum(np.minimum(r, g), b) / intensity.clip(1e-6), intensity])


def _by_skimage(space: str, rgb: Rgb) -> Floats:
    from skimage.color import convert_colorspace

    return np.asarray(convert_colorspace(rgb * np.float32(1 / 255), "RGB", space), np.float32)


SPACES: dict[str, tuple[str, Callable[[Rgb], Floats], str, str]] = {
    "HSV": ("h s v", partial(_converted, cv2.COLOR_RGB2HSV), "s", "For uneven light: saturation hardly follows it."),
    "HSI": ("h s i", _hsi, "i", "For IHC: intensity weighs blue and brown nuclei alike."),
    "Lab": ("l a b", partial(_converted, cv2.COLOR_RGB2Lab), "l", "For what the eye sees: its steps look equal."),
    "Luv": ("l u v", partial(_converted, cv2.COLOR_RGB2Luv), "u", "For bluish nuclei in pink tissue, by u."),
    "YCbCr": ("y cb cr", partial(_by_skimage, "YCbCr"), "cb", "For blue nuclei among brown or red ones, by Cb."),
    "YIQ": ("y i q", partial(_by_skimage, "YIQ"), "i", "For blue against orange, as on faded slides, by I."),
    "YUV": ("y u v", partial(_by_skimage, "YUV"), "v", "For slides with dark eosin, which V tells from hematoxylin."),
}
"""Components, conversion, the usual component, and when to use it."""


def _register(title: str) -> None:
    components, convert, usual, when = SPACES[title]

    @dataclass(frozen=True, kw_only=True)
    class SpaceSettings(Settings):
        component: str = choice_setting(usual, "Component", f"Which of {title}'s three to use.", *components.split())

    def in_space(sample: Picture, settings: SpaceSettings) -> Filter:
        return _like_stain(sample, lambda rgb: convert(rgb)[..., components.split().index(settings.component)])

    in_space.__doc__ = when
    CHANNEL.method(title.lower(), title)(in_space)


for _title in SPACES:
    _register(_title)


def _like_stain(sample: Picture, channel: Callable[[Rgb], Floats], sign: int = 0) -> Filter:
    values = channel(sample.rgb)
    mean, usual = float(values.mean()), float(sample.stain.mean())
    rises = sign or (1 if ((values - mean) * sample.stain).sum() >= 0 else -1)
    gain = rises * float(sample.stain.std() / max(values.std(), 1e-6))
    return lambda picture: np.asarray((channel(picture.rgb) - mean) * gain + usual, np.float32)
