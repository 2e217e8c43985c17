"""Random training crops: other shapes, stains, scanners and compression than the source had."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Labels, Rgb
from napari_lymphcad.nuclei.instances import OFFSET_UNIT_PX
from napari_lymphcad.nuclei.network_input import NETWORK_MPP, network_input
from training.nuclei.sources import Source

CROP_PX = 96
_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
_HEMATOXYLIN, _EOSIN, _DAB = (0.62, 0.72, 0.31), (0.17, 0.88, 0.42), (0.33, 0.55, 0.77)
_DYES = np.array([_HEMATOXYLIN, _EOSIN, np.cross(_HEMATOXYLIN, _EOSIN)])
_GRID = np.indices((CROP_PX, CROP_PX), np.float32)[::-1]


def crop(rng: np.random.Generator, source: Source) -> tuple[Floats, Floats]:
    """Network input, and targets: nuclear share, x offset, y offset, weight of the offsets, and what is known."""
    matrix, origin = _placement(rng, source)

    def warp(image: np.ndarray, interpolation: int, oversample: int = 1, shift: float = 0.0) -> np.ndarray:
        start = origin + shift + matrix @ np.full(2, 0.5 / oversample - 0.5)
        size, flags = (CROP_PX * oversample,) * 2, interpolation | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            image, np.c_[matrix / oversample, start], size, flags=flags, borderMode=cv2.BORDER_REFLECT
        )

    labels = warp(source.image.labels, cv2.INTER_NEAREST)
    rgb = warp(source.image.rgb, cv2.INTER_LINEAR, 2, source.label_shift_px)
    rgb = cv2.resize(rgb, (CROP_PX, CROP_PX), interpolation=cv2.INTER_AREA)
    coverage = warp(source.coverage, cv2.INTER_LINEAR)
    centers = ((source.centers - origin) @ np.linalg.inv(matrix).T).astype(np.float32)
    offsets = (centers.T[:, labels] - _GRID) / OFFSET_UNIT_PX
    # An error matters in proportion to the size of the nucleus.
    radii = source.radii / np.sqrt(abs(np.linalg.det(matrix)))
    weight = ((OFFSET_UNIT_PX / radii.clip(4)) ** 0.75)[labels] * (labels > 0)
    rgb = _rescanned(rng, _restained(rng, rgb, labels, coverage))
    return network_input(rgb), np.stack(
        [coverage, *offsets, weight, warp(source.known, cv2.INTER_NEAREST)], dtype=np.float32
    )


def _placement(rng: np.random.Generator, source: Source) -> tuple[Doubles, Doubles]:
    """An affine map from the crop into the source that stays inside it."""
    turn = rng.uniform(0, 2 * np.pi) if rng.random() < 0.7 else rng.integers(4) * np.pi / 2
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    stretch = np.exp(rng.normal(0, 0.14) + rng.normal(0, 0.07, 2)) * (rng.choice([-1, 1]), 1)
    matrix = rotation @ np.diag(stretch) * NETWORK_MPP / source.image.mpp
    size = np.array(source.image.labels.shape[::-1])
    margin = np.minimum(np.abs(matrix).sum(1) * CROP_PX / 2, size / 2)
    middle = rng.uniform(0.5 * margin, size - 0.5 * margin).clip(margin, size - margin)
    return matrix, middle - 0.5 - matrix @ np.full(2, (CROP_PX - 1) / 2)


def _restained(rng: np.random.Generator, rgb: Rgb, labels: Labels, coverage: Floats) -> Rgb:
    amounts = _DENSITY[rgb] @ np.linalg.inv(_DYES).astype(np.float32)
    strength = rng.choice([0.3, 1.0])
    dyes = _DYES + strength * rng.normal(0, 0.07, (3, 3))
    dyes *= np.exp(strength * (rng.normal(0, 0.22) + rng.normal(0, 0.22, (3, 1))))
    if rng.random() < 0.13:  # immunohistochemistry: a blue counterstain, and DAB in some nuclei
        dyes[0] = np.array([0.70, 0.60, 0.30]) * rng.normal(1, 0.08, 3) * rng.uniform(0.35, 1)
        dyes[1] = np.array(_DAB if rng.random() < 0.3 else (0.6, 0.58, 0.52)) * rng.uniform(0, 0.5)
        dyes[2] = np.array(_DAB) * rng.normal(1, 0.1, 3)
        count = labels.max() + 1
        positive = (rng.random(count) < rng.uniform(-0.2, 1)) * rng.uniform(0.4, 2.2, count)
        positive[0] = 0
        brown = cv2.dilate(positive.astype(np.float32)[labels], np.ones((2, 2))) * coverage
        amounts[..., 2] = cv2.GaussianBlur(brown, (0, 0), 0.7) * amounts[..., 0].clip(0)
        amounts[..., 0] *= 1 - 0.3 * brown
    light = np.exp(-amounts @ dyes.astype(np.float32)).clip(0, 1) ** np.exp(strength * rng.normal(0, 0.1))
    flare = strength * rng.uniform(-0.04, 0.08)
    light = (flare + (1 - flare) * light) * (256 * (1 + strength * (rng.normal(0, 0.04) + rng.normal(0, 0.015, 3))))
    return np.asarray(light.clip(0, 255), np.uint8)


def _rescanned(rng: np.random.Generator, rgb: Rgb) -> Rgb:
    focus = rng.random()
    if focus < 0.2:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.1))
    elif focus < 0.45:
        amount = rng.uniform(0.2, 1.3)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), 1.0), -amount, 0)
    if rng.random() < 0.2:
        noise = rng.standard_normal((CROP_PX, CROP_PX, 1), np.float32) * rng.uniform(1, 6)
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])[1]
        rgb = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
    return rgb
