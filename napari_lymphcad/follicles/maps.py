"""Smooth maps of color and texture, on which follicles show as regions."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Mask, Rgb
from napari_lymphcad.stains.density import Stains, optical_density

MAP_MPP = 8.0


@dataclass(frozen=True)
class TissueMaps:
    darkness: Floats
    """Optical density in red, where hematoxylin absorbs and eosin hardly does."""
    pinkness: Floats
    texture: Floats
    solid: Mask
    """Neither glass, fat nor a wide tear."""

    @classmethod
    def of(cls, rgb: Rgb, mpp: float, stains: Stains, smoothing_um: float) -> "TissueMaps":
        """Averages leave out tears, so a cracked mantle stays dark."""
        size = [max(round(side * mpp / MAP_MPP), 1) for side in rgb.shape[1::-1]]
        fine = cv2.resize(rgb, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_AREA)
        red, green, _ = cv2.split(optical_density(np.asarray(fine), stains.white))
        weight = (np.maximum(red, green) / 0.08 - 0.5).clip(0, 1)

        def smooth(values: np.ndarray) -> Floats:
            pooled = cv2.resize(values, size, interpolation=cv2.INTER_AREA)
            return np.asarray(cv2.GaussianBlur(pooled, (0, 0), smoothing_um / MAP_MPP))

        cover = smooth(weight)
        weight *= red.clip(0.01)  # a pixel that is half tear counts for less
        share = 1 / (smooth(weight) + np.float32(1e-4))
        darkness = (smooth(red * weight) * share).clip(0.01)
        grain = smooth(np.abs(red - cv2.GaussianBlur(red, (0, 0), 1.5)) * weight) * share
        return cls(darkness, smooth(green * weight) * share / darkness, grain / darkness, cover > 0.7)

    def features(self) -> Floats:
        """(H, W, 3), scaled so that darkness leads and color and texture break ties."""
        return np.dstack([np.log(self.darkness), 0.3 * np.log(self.pinkness.clip(0.1)), 0.4 * self.texture])
