"""The look that normalization aims for, as a sample of pixels."""

from functools import lru_cache

import numpy as np

from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.slide.slide import Slide, open_slide
from napari_lymphcad.stains.estimate import sample_of

_KIND = "stain reference"
_SQUARES, _SQUARE_PX = 64, 64
_VECTORS = np.array([(0.63, 0.73, 0.26), (0.1, 0.94, 0.32)])
"""A well-stained H&E section: blue-violet hematoxylin and pink eosin."""


def target_of(rgb: Rgb) -> bytes:
    pixels = sample_of(rgb, 100_000)
    if (pixels.min(2) < 200).mean() < 0.02:
        raise InputError("The reference image is almost blank. Choose one that shows stained tissue.")
    return models.packed(_KIND, {"pixels": pixels}, {})


def target_content(reference: str) -> bytes:
    """From a saved reference, or from any image or slide."""
    if models.is_model(reference):
        return models.content_of(reference)
    with open_slide(reference) as slide:
        return target_of(slide.read(*slide.box) if slide.box.area <= 1 << 24 else _tissue_of(slide))


def _tissue_of(slide: Slide) -> Rgb:
    step = max(slide.box[2:]) / 256
    green = slide.read_reduced(slide.box, step)[..., 1]
    places = (np.argwhere(green <= (int(green.min()) + 2 * int(green.max())) / 3) + 0.5) * step - _SQUARE_PX / 2
    return np.vstack([slide.read(x, y, _SQUARE_PX, _SQUARE_PX) for y, x in places[:: len(places) // _SQUARES + 1]])


def target_pixels(reference: str) -> Rgb:
    """(N, 1, 3). An empty reference is the built-in one."""
    if not reference:
        return _built_in()
    pixels = models.unpacked(_KIND, target_content(reference))[0].get("pixels", np.empty(0))
    if pixels.dtype != np.uint8 or pixels.shape[1:] != (1, 3) or not len(pixels):
        raise models.not_a(_KIND)
    return pixels


@lru_cache(1)
def _built_in() -> Rgb:
    """Nuclei, cytoplasm and stroma, and a little glass, drawn from the two stains."""
    rng = np.random.default_rng(0)
    means = np.repeat([(1.7, 0.25), (0.45, 0.45), (0.1, 0.6), (0.02, 0.03)], [2500, 4000, 2800, 700], axis=0)
    amounts = means * rng.gamma((12, 6), (1 / 12, 1 / 6), means.shape)
    return np.asarray(245 * np.exp(-amounts @ _VECTORS), np.uint8)[:, None]
