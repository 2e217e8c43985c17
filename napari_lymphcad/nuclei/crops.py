"""Random training crops: other shapes, stains, scanners and compression than the source had."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from napari_lymphcad.core.arrays import Doubles, Floats, Labels, Mask, Rgb
from napari_lymphcad.learn.augment import amounts_of, dyed, rescanned, varied_dyes, with_dab
from napari_lymphcad.nuclei.instances import OFFSET_UNIT_PX
from napari_lymphcad.nuclei.network_input import NETWORK_MPP, network_input

CROP_PX = 96
_GRID = np.indices((CROP_PX, CROP_PX), np.float32)[::-1]


@dataclass(frozen=True)
class Source:
    """An image with outlined nuclei, ready to take crops from."""

    rgb: Rgb
    labels: Labels
    mpp: float
    coverage: Floats
    """The share of each network pixel that is nuclear."""
    centers: Doubles
    """x and y by label."""
    radii: Doubles
    label_shift_px: float
    """How far up and left of the image the labels sit."""
    known: Floats
    """1 where the labels can be trusted, 0 elsewhere."""

    @classmethod
    def of(
        cls, rgb: Rgb, labels: Labels, mpp: float, label_shift_px: float = 0.0, known: Mask | None = None
    ) -> "Source":
        labels = _without_specks(labels)
        areas = np.bincount(labels.ravel()).clip(1)
        centers = np.transpose([np.bincount(labels.ravel(), axis.ravel()) for axis in np.indices(labels.shape)[::-1]])
        coverage = cv2.GaussianBlur((labels > 0).astype(np.float32), (0, 0), 0.15 / mpp)
        trusted = (np.ones(labels.shape) if known is None else known).astype(np.float32)
        return cls(
            rgb, labels, mpp, coverage, centers / areas[:, None], np.sqrt(areas / np.pi), label_shift_px, trusted
        )


def _without_specks(labels: Labels) -> Labels:
    """Overlapping outlines leave crumbs of one nucleus beyond another; keep each one's largest piece."""
    labels = labels.copy()
    for label, where in enumerate(ndimage.find_objects(labels), 1):
        if where:
            pieces, count = ndimage.label(labels[where] == label)
            if count > 1:
                labels[where][(pieces > 0) & (pieces != 1 + np.bincount(pieces.ravel())[1:].argmax())] = 0
    return labels


def crop(rng: np.random.Generator, source: Source) -> tuple[Floats, Floats]:
    """Network input, and targets: nuclear share, x offset, y offset, weight of the offsets, and what is known."""
    matrix, origin = _placement(rng, source)

    def warp(image: np.ndarray, interpolation: int, oversample: int = 1, shift: float = 0.0) -> np.ndarray:
        start = origin + shift + matrix @ np.full(2, 0.5 / oversample - 0.5)
        size, flags = (CROP_PX * oversample,) * 2, interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            image, np.c_[matrix / oversample, start], size, flags=flags, borderMode=cv2.BORDER_REFLECT
        )

    labels = warp(source.labels, cv2.INTER_NEAREST)
    rgb = warp(source.rgb, cv2.INTER_LINEAR, 2, source.label_shift_px)
    rgb = cv2.resize(rgb, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
    coverage = warp(source.coverage, cv2.INTER_LINEAR)
    centers = ((source.centers - origin) @ np.linalg.inv(matrix).T).astype(np.float32)
    offsets = (centers.T[:, labels] - _GRID) / OFFSET_UNIT_PX
    # An error matters in proportion to the size of the nucleus.
    radii = source.radii / np.sqrt(abs(np.linalg.det(matrix)))
    weight = ((OFFSET_UNIT_PX / radii.clip(4)) ** 0.75)[labels] * (labels > 0)
    rgb = rescanned(rng, _restained(rng, rgb, labels, coverage))
    return network_input(rgb), np.stack(
        [coverage, *offsets, weight, warp(source.known, cv2.INTER_NEAREST)], dtype=np.float32
    )


def _placement(rng: np.random.Generator, source: Source) -> tuple[Doubles, Doubles]:
    """An affine map from the crop into the source that stays inside it."""
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(4) * np.pi / 2
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    stretch = np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.07, 2)) * (rng.choice([-1, 1]), 1)
    matrix = rotation @ np.diag(stretch) * NETWORK_MPP / source.mpp
    size = np.array(source.labels.shape[::-1])
    margin = np.minimum(np.abs(matrix).sum(1) * CROP_PX / 2, size / 2)
    middle = rng.uniform(0.5 * margin, size - 0.5 * margin).clip(margin, size - margin)
    return matrix, middle - 0.5 - matrix @ np.full(2, (CROP_PX - 1) / 2)


def _restained(rng: np.random.Generator, rgb: Rgb, labels: Labels, coverage: Floats) -> Rgb:
    amounts, strength = amounts_of(rgb), rng.choice([0.3, 1.0])
    dyes = varied_dyes(rng, strength)
    if rng.random() < 0.13:  # DAB in some nuclei
        dyes, count = with_dab(rng), labels.max() + 1
        positive = (rng.random(count) < rng.uniform(-0.2, 1)) * rng.uniform(0.4, 2.2, count)
        positive[0] = 0
        brown = cv2.dilate(positive.astype(np.float32)[labels], np.ones((2, 2))) * coverage
        amounts[..., 2] = cv2.GaussianBlur(brown, (0, 0), 0.7) * amounts[..., 0].clip(0)
        amounts[..., 0] *= 1 - 0.3 * brown
    return dyed(rng, amounts, dyes, strength)
