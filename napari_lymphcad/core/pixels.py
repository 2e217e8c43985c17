"""Bring the pixels of any brightfield image to 8-bit RGB."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from napari_lymphcad.core.arrays import Labels, Rgb
from napari_lymphcad.core.errors import InputError


def as_rgb(image: ArrayLike, full_scale: float | None = None) -> Rgb:
    """Convert (H, W, 3 or 4) pixels of any depth. Transparent pixels become white, like glass.

    `full_scale` is the value of white; by default it is the `full_scale_of` this image.
    """
    pixels = np.asarray(image)
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size or pixels.dtype.kind not in "uif":
        raise InputError(f"Expected a color image of shape (height, width, 3), not {pixels.dtype} {pixels.shape}.")
    if pixels.dtype != np.uint8:
        scaled = np.nan_to_num(pixels * np.float32(255 / (full_scale or full_scale_of(pixels))), nan=255)
        pixels = (scaled + 0.5).clip(0, 255).astype(np.uint8)
    if pixels.shape[2] == 4:
        rgba = np.ascontiguousarray(pixels)
        pixels, alpha = cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), cv2.extractChannel(rgba, 3)
        if alpha.min() < 255:
            pixels = ~cv2.multiply(~pixels, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), scale=1 / 255)
    return np.ascontiguousarray(pixels)


def full_scale_of(pixels: np.ndarray) -> float:
    """The smallest usual range that holds the values: cameras store 12 or 14 bits in 16, and floats may end at 1."""
    top = float(np.nanmax(pixels))
    if pixels.dtype.kind == "f" and top < 2:
        return 1.0
    return next((scale for scale in (255.0, 1023.0, 4095.0, 16383.0, 65535.0) if top <= scale), top)


def as_labels(image: ArrayLike, shape: tuple[int, ...]) -> Labels:
    labels = np.asarray(image)
    if labels.shape != shape[:2]:
        raise InputError(f"The labels have shape {labels.shape}, but the image has {shape[:2]}. They must match.")
    if labels.dtype.kind not in "uib" or labels.min() < 0 or labels.max() >= 2**31:
        raise InputError("Labels must be whole numbers from 0 (background) to 2,147,483,647.")
    return np.ascontiguousarray(labels, np.int32)


def renumbered(labels: Labels) -> tuple[np.ndarray, Labels]:
    """The labels in use, and the image with those numbered from 1."""
    if labels.max() > labels.size:  # too sparse to index a table by
        names = np.union1d(labels, [0])
        return names[1:], np.searchsorted(names, labels).astype(np.int32)
    used = np.bincount(labels.ravel()) > 0
    used[0] = False
    return np.flatnonzero(used), used.cumsum(dtype=np.int32)[labels]
