"""Texture from filters and local patterns, pooled over each object. Scales are in pixels."""

from itertools import combinations

import cv2
import numpy as np

from napari_lymphcad.core.methods import Settings
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene, counted

_DIRECTIONS = 16


@FAMILIES.method("lbp", "Local binary patterns")
def local_binary_patterns(scene: Scene, settings: Settings) -> Columns:
    """Shares of the ten uniform patterns of eight neighbors, at radii of 1 and 3 pixels."""
    from skimage.feature import local_binary_pattern

    padded = np.pad(scene.gray, 3, "symmetric")
    return {
        f"lbp_{radius}_{pattern}": share
        for radius in (1, 3)
        for pattern, share in enumerate(
            scene.shares(local_binary_pattern(padded, 8, radius, "uniform")[3:-3, 3:-3].astype(np.uint8), 10).T
        )
    }


@FAMILIES.method("gabor", "Gabor")
def gabor(scene: Scene, settings: Settings) -> Columns:
    """The response to stripes 4, 8 and 16 pixels apart: its mean over four directions, and how much they differ."""
    from skimage.filters import gabor_kernel

    gray, columns = scene.gray.astype(np.float32), Columns()
    for period in (4, 8, 16):
        kernels = (gabor_kernel(1 / period, turn * np.pi / 4) for turn in range(4))
        parts = ([cv2.filter2D(gray, -1, part - part.mean()) for part in (k.real, k.imag)] for k in kernels)
        responses = np.array([scene.mean(cv2.magnitude(*pair)) for pair in parts])
        columns |= {f"gabor_{period}_mean": responses.mean(0), f"gabor_{period}_std": responses.std(0)}
    return columns


@FAMILIES.method("wavelet", "Wavelet")
def wavelet(scene: Scene, settings: Settings) -> Columns:
    """The root mean square of horizontal, vertical and diagonal detail, at three levels of a Haar transform."""
    import pywt

    height, width = scene.gray.shape
    padded = np.pad(scene.gray, ((0, 8 + -height % 8), (0, 8 + -width % 8)), "symmetric").astype(np.float32)
    levels = pywt.swt2(padded, "haar", 3, trim_approx=True, norm=True)[:0:-1]
    return {
        f"wavelet_{level}_{way}": np.sqrt(scene.mean(detail[:height, :width] ** 2))
        for level, details in enumerate(levels, 1)
        for way, detail in zip("hvd", details, strict=True)
    }


@FAMILIES.method("tamura", "Tamura")
def tamura(scene: Scene, settings: Settings) -> Columns:
    """Coarseness, contrast and directionality, as the eye judges them."""
    gray, strongest, size = scene.gray.astype(np.float32), np.float32(-1), np.zeros(scene.gray.shape)
    for side in (2, 4, 8, 16):
        means = np.pad(cv2.blur(gray, (side, side)), side // 2, "edge")
        middle = np.s_[side // 2 : -side // 2]
        step = np.maximum(
            *(
                np.abs(m[side:, middle] - m[:-side, middle]).transpose(axes)
                for m, axes in ((means, (0, 1)), (means.T, (1, 0)))
            )
        )
        size[step > strongest + 1e-3], strongest = side, np.maximum(strongest, step)
    centered = gray - np.r_[0, scene.mean(gray)][scene.labels]
    variance, fourth = scene.mean(squares := centered**2), scene.mean(squares * squares)
    dx, dy = (cv2.Scharr(gray, -1, *axis).ravel()[scene.where] for axis in ((1, 0), (0, 1)))
    way = np.rint(np.arctan2(dy, dx) * _DIRECTIONS / np.pi).astype(int) % _DIRECTIONS
    ways = counted(scene.owner, way, scene.count, _DIRECTIONS, np.hypot(dx, dy))
    return {
        "tamura_coarseness": scene.mean(size),
        "tamura_contrast": variance / (fourth + 1e-12) ** 0.25,
        "tamura_directionality": np.abs(ways @ np.exp(2j * np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS)) / ways.sum(1),
    }


def local_shapes() -> list[tuple[tuple[int, int], ...]]:
    """A pixel with up to two of its neighbors; shifted copies count once."""
    around, shapes = (
        [(y, x) for y in (-1, 0, 1) for x in (-1, 0, 1) if y or x],
        dict[object, tuple[tuple[int, int], ...]](),
    )
    for shape in (((0, 0), *others) for order in range(3) for others in combinations(around, order)):
        shapes.setdefault(frozenset((y - min(shape)[0], x - min(shape)[1]) for y, x in shape), shape)
    return list(shapes.values())


@FAMILIES.method("hlac", "Higher-order local autocorrelation")
def autocorrelation(scene: Scene, settings: Settings) -> Columns:
    """How often each of 25 small shapes fits in the darker pixels."""
    dark, (height, width) = np.pad(scene.dark, 1), scene.dark.shape
    return {
        f"hlac_{number}": scene.mean(np.min([dark[1 + y :, 1 + x :][:height, :width] for y, x in shape], axis=0))
        for number, shape in enumerate(local_shapes())
    }
