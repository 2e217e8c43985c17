"""Tidy the outlines of split nuclei."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.core.polygons import outline_of, smoothed

OUTLINE: Step[Labels] = Step("outline", "Outlines")
"""Methods take labels."""


@dataclass(frozen=True, kw_only=True)
class FourierSettings(Settings):
    harmonics: int = setting(3, "Detail", "1 draws ellipses; higher follows more of each outline.", 1, 10)


@OUTLINE.method("none", "As found")
def as_found(labels: Labels, settings: Settings) -> Labels:
    """For most slides."""
    return labels


@OUTLINE.method("fourier", "Fourier smoothing")
def fourier(labels: Labels, settings: FourierSettings) -> Labels:
    """For ragged outlines: redraws each from its first Fourier descriptors."""
    drawn = np.zeros_like(labels)
    for label, where in enumerate(ndimage.find_objects(labels), 1):
        if where:
            points = outline_of(labels[where] == label) - 0.5 + (where[1].start, where[0].start)
            points = smoothed(points, settings.harmonics) if len(points) > 3 else points
            cv2.fillPoly(drawn, [np.rint(16 * points).astype(np.int32)], (label,), shift=4)
    return drawn
