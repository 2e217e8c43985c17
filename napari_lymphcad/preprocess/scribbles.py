"""Pixels that a user marked as nucleus or background, kept as a model so that any slide can use them."""

import cv2
import numpy as np

from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Floats, Mask, Rgb
from napari_lymphcad.core.errors import InputError

_KIND, _MOST_PER_CLASS = "set of scribbled pixels", 1500
_SCALES_UM = (0.3, 0.9, 2.5)
_TRAITS = 3 * len(_SCALES_UM) + 1
HELP = "Made by scribbling in the widget, or by `lc.learn_pixels`."


def traits_of(rgb: Rgb, mpp: float) -> Floats:
    """(H, W, 10): Lab at three scales, and the grain of lightness."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab).astype(np.float32)
    smooth = [cv2.GaussianBlur(lab, (0, 0), scale / mpp) for scale in _SCALES_UM]
    return np.dstack([*smooth, cv2.GaussianBlur(np.abs(smooth[0] - smooth[1])[..., 0], (0, 0), 1 / mpp)])


def scribbled(nuclei: Floats, background: Floats) -> str:
    """A reference to rows of `traits_of`."""
    if min(len(nuclei), len(background)) < 10:
        raise InputError("Scribble on some nuclei and on some background first: at least ten pixels of each.")
    rows = {"nuclei": nuclei, "background": background}
    return models.hold(models.packed(_KIND, {k: v[:: len(v) // _MOST_PER_CLASS + 1] for k, v in rows.items()}, {}))


def examples_in(model: str) -> tuple[Floats, Mask]:
    """Traits, and which are nuclear."""
    if not model:
        raise InputError(f"This method learns from scribbles, and there are none. {HELP}")
    arrays = models.unpacked(_KIND, models.content_of(model))[0]
    groups = [arrays.get(name, np.empty(0)) for name in ("background", "nuclei")]
    if any(group.shape[1:] != (_TRAITS,) or len(group) < 2 for group in groups):
        raise models.not_a(_KIND)
    return np.concatenate(groups, dtype=np.float32), np.repeat([False, True], [len(group) for group in groups])
