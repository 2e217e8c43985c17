"""Random training crops of a section."""

import cv2
import numpy as np
from scipy import ndimage

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.follicles.network_input import network_input
from napari_lymphcad.learn.augment import amounts_of, dyed, rescanned, varied_dyes, with_dab
from training.follicles.sources import Section

CROP_PX = 256
_CORE_DEPTH = 0.3
"""A center's core lies deeper than this share of its greatest depth. Cores keep touching centers apart."""


class Cropper:
    def __init__(self, section: Section) -> None:
        self._rgb, centers = section.rgb, section.centers
        core, weight = np.zeros(centers.shape, bool), (~section.unsure).astype(np.float32)
        middles = []
        for label, where in enumerate(ndimage.find_objects(centers), 1):
            if where:
                where = tuple(slice(max(span.start - 1, 0), span.stop + 1) for span in where)
                depth = cv2.distanceTransform((centers[where] == label).view(np.uint8), cv2.DIST_L2, 3)
                core[where] |= depth > _CORE_DEPTH * depth.max()
                weight[where][depth > 0] = np.clip(45 / depth.max(), 1, 3)  # small centers count too
                middles.append([(span.start + span.stop) / 2 for span in where[::-1]])
        self._targets = (np.dstack([centers > 0, core, weight / 3]) * 255).astype(np.uint8)
        darkness = (225 - section.rgb[::8, ::8].mean(2)).clip(6) ** 1.2 * ~section.unsure[::8, ::8]
        self._cumulative, self._middles = np.cumsum(darkness) / darkness.sum(), np.array(middles)
        self._columns = darkness.shape[1]

    def __call__(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Network input, and at half its size the targets: center, core and weight."""
        if len(self._middles) and rng.random() < 0.55:
            middle = rng.choice(self._middles) + rng.normal(0, 55, 2)
        else:
            middle = 8.0 * np.array(divmod(np.searchsorted(self._cumulative, rng.random()), self._columns))[::-1]
        turn = rng.uniform(0, 2 * np.pi)
        stretch = np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.12, 2)) * (rng.choice([-1, 1]), 1)
        matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ np.diag(stretch)
        placement = np.c_[matrix, middle - matrix @ np.full(2, CROP_PX / 2)]
        rgb, targets = (
            cv2.warpAffine(image, placement, (CROP_PX,) * 2, None, how | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT)
            for image, how in ((self._rgb, cv2.INTER_CUBIC), (self._targets, cv2.INTER_LINEAR))
        )
        if rng.random() < 0.3:
            rgb, targets = _cut(rng, rgb, targets)
        rgb = rescanned(rng, _restained(rng, rgb, targets[..., 0].astype(np.float32) / 255))
        halved = cv2.resize(targets, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return network_input(rgb), (halved * np.array([1, 1, 3], np.float32) / 255).transpose(2, 0, 1)


def _cut(rng: np.random.Generator, rgb: Rgb, targets: Rgb) -> tuple[Rgb, Rgb]:
    """The edge of a section, or both edges of a core, running through whatever lies there."""
    turn, (y, x) = rng.uniform(0, 2 * np.pi), np.indices((CROP_PX, CROP_PX), np.float32) - CROP_PX / 2
    wobble = cv2.resize(rng.normal(0, rng.uniform(1, 7), (7, 7)), x.shape, interpolation=cv2.INTER_CUBIC)
    depth = x * np.cos(turn) + y * np.sin(turn) + wobble + rng.uniform(-10, 80)
    depth = np.minimum(depth, rng.choice([rng.uniform(120, 240), 1000]) - depth)[..., None]
    squeezed = 1 + rng.uniform(0, 0.7) * np.exp(-depth.clip(0) / rng.uniform(2, 8))
    tissue, glass = (depth / 1.5).clip(0, 1), rng.uniform(215, 250) + rng.normal(0, 3, 3)
    rgb = (tissue * 255 * (rgb / 255) ** squeezed + (1 - tissue) * glass).clip(0, 255).astype(np.uint8)
    return rgb, np.where(depth > 0, targets, np.array([0, 0, 85], np.uint8))


def _restained(rng: np.random.Generator, rgb: Rgb, center: Floats) -> Rgb:
    amounts, strength = amounts_of(rgb), rng.choice([0.5, 1.2])
    dyes = varied_dyes(rng, strength)
    if rng.random() < 0.15:  # markers of the centers, of all but them, or of scattered cells
        dyes, pattern = with_dab(rng), [center, 1 - center, 0.3, 0.0][rng.integers(4)]
        cells = cv2.GaussianBlur(rng.standard_normal(center.shape, np.float32), (0, 0), 0.8) * 3
        brown = (cells + rng.uniform(1.5, 4) * np.asarray(pattern) - rng.uniform(1, 2)).clip(0, 1) * rng.uniform(
            0.4, 1.5
        )
        amounts[..., 2] = brown * amounts[..., 0].clip(0, 1)
    elif rng.random() < 0.3:  # sections differ in how much hematoxylin their centers hold
        amounts[..., 0] *= 1 + rng.normal(0, 0.07) * cv2.GaussianBlur(center, (0, 0), 2)
    return dyed(rng, amounts, dyes, strength)
