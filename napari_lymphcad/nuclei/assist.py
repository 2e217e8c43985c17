"""Outline the one nucleus under a click."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Mask

REACH_UM = 12.0
"""The farthest that the outline may lie from the click."""
_RAYS, _STEP_UM, _NEAREST_UM = 32, 0.25, 1.25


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
    turns = np.arange(_RAYS) * 2 * np.pi / _RAYS
    radii = np.arange(_NEAREST_UM, REACH_UM - 2, _STEP_UM)
    points = center + np.c_[np.cos(turns), np.sin(turns)][:, None] * radii[:, None] / mpp
    where = (points - 0.5).astype(np.float32)
    profiles = cv2.remap(stain, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    blocked = cv2.remap(taken.view(np.uint8), where, None, cv2.INTER_NEAREST).cumsum(1)
    fall = -np.gradient(profiles, axis=1)
    fall /= np.percentile(np.abs(fall), 95) + 2e-3
    # An edge counts for less once the ray has already left a nucleus, or has entered another.
    gain = fall.clip(-1, 1.5) - 0.08 * (-fall).clip(0).cumsum(1) - 0.3 * blocked - 0.02 * np.abs(radii - 3.5)
    bend = 0.25 * (np.subtract.outer(radii, radii) / (0.12 * np.add.outer(radii, radii) / 2 + _STEP_UM)) ** 2

    # Going around twice lets the path close without trying every start.
    total, steps = np.zeros(len(radii)), []
    for ray in range(2 * _RAYS):
        ways = total - bend
        steps.append(ways.argmax(1))
        total = ways.max(1) + gain[ray % _RAYS]
    path = [int(total.argmax())]
    for step in steps[:0:-1]:
        path.append(int(step[path[-1]]))
    middle = np.arange(_RAYS // 2, _RAYS // 2 + _RAYS)
    return np.asarray(points[middle % _RAYS, np.array(path[::-1])[middle]])
