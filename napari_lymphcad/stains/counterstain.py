"""Deepen the faint counterstain of an IHC slide. Otherwise negative nuclei are missed, and the index runs high."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.stains.density import Stains, separate
from napari_lymphcad.stains.estimate import sample_of
from napari_lymphcad.stains.normalize import Recolor, unchanged

_WANTED_OD, _MOST_GAIN = 0.4, 4.0
_FEWEST_PIXELS, _STEPS_PER_OD = 100, 400


def deepening(sample: Rgb, stains: Stains) -> Recolor:
    """Brown, glass and the background's tint stay as they are, and so does any slide without DAB."""
    if stains.names[1] != "DAB":
        return unchanged
    blue, brown, _ = separate(sample_of(sample), stains)[:, 0].T
    blue = blue[brown < 0.05 + 0.25 * blue]
    if len(blue) < _FEWEST_PIXELS:
        return unchanged
    tint, nuclei = np.percentile(blue, [20, 95]).tolist()
    if nuclei >= _WANTED_OD:
        return unchanged
    gain = _WANTED_OD / max(nuclei, _WANTED_OD / _MOST_GAIN)
    added = np.outer(np.arange(256) / _STEPS_PER_OD * (gain - 1), stains.vectors[0])
    light = np.rint(255 * 10**-added).astype(np.uint8)

    def deepened(rgb: Rgb) -> Rgb:
        blue, brown, _ = cv2.split(separate(rgb, stains))
        excess = cv2.convertScaleAbs((blue - brown.clip(0) - tint).clip(0), alpha=_STEPS_PER_OD)
        return np.asarray(cv2.multiply(rgb, cv2.LUT(cv2.merge([excess] * 3), light[None]), scale=1 / 255))

    return deepened
