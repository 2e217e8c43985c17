"""Outline the one nucleus under a click."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Mask
from napari_lymphcad.preprocess.contour import best_loop, ray_points, sampled

REACH_UM = 12.0
"""The farthest that the outline may lie from the click."""
_RADII_UM = np.arange(1.25, REACH_UM - 2, 0.25)


def outline_at(stain: Floats, x: float, y: float, mpp: float, taken: Mask) -> Mask:
    """The smooth loop around a point along which the nuclear stain falls off most, avoiding `taken` pixels."""
    stain = np.asarray(cv2.GaussianBlur(stain, (0, 0), 0.4 / mpp))
    center = np.array([x, y])
    for _ in range(3):  # a click is seldom in the middle
        loop = _best_loop(stain, taken, center, mpp)
        center = loop.mean(0)
    mask = np.zeros(stain.shape, np.uint8)
    cv2.fillPoly(mask, [np.rint(16 * (loop - 0.5)).astype(np.int32)], (1,), shift=4)
    mask[taken] = 0
    mask[int(y), int(x)] = 1
    pieces = cv2.connectedComponents(mask, connectivity=4)[1]
    return np.asarray(pieces == 1 + np.bincount(pieces.ravel())[1:].argmax())


def _best_loop(stain: Floats, taken: Mask, center: Doubles, mpp: float) -> Doubles:
    points = ray_points(center, _RADII_UM / mpp)
    blocked = sampled(taken.view(np.uint8), points, cv2.INTER_NEAREST).cumsum(1)
    fall = -np.gradient(sampled(stain, points), axis=1)
    fall /= np.percentile(np.abs(fall), 95) + 2e-3
    # An edge counts for less once the ray has already left a nucleus, or has entered another.
    gain = fall.clip(-1, 1.5) - 0.08 * (-fall).clip(0).cumsum(1) - 0.3 * blocked - 0.02 * np.abs(_RADII_UM - 3.5)
    return best_loop(points, _RADII_UM, gain, 0.25)
