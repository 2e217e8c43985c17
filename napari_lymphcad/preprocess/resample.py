"""Change the pixel size in a way that does not depend on where a tile starts."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Rgb

_TARGET_PERIOD_PX = 16


@dataclass(frozen=True)
class Resampler:
    """Maps every `period` source pixels onto 16. Tiles that start on a multiple of `period` share one grid."""

    period: int

    @classmethod
    def between(cls, mpp: float, target_mpp: float) -> "Resampler":
        return cls(max(round(_TARGET_PERIOD_PX * target_mpp / mpp), 1))

    @property
    def ratio(self) -> tuple[int, int]:
        """Target pixels to source pixels."""
        return _TARGET_PERIOD_PX, self.period

    def __call__(self, rgb: Rgb) -> Rgb:
        """Resample, after mirroring the right and bottom edges out to a whole period."""
        below, beside = -rgb.shape[0] % self.period, -rgb.shape[1] % self.period
        if below or beside:
            rgb = np.asarray(cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REFLECT))
        size = [side // self.period * _TARGET_PERIOD_PX for side in rgb.shape[1::-1]]
        # Up to a halving, bilinear sampling still reads every pixel, and it is several times faster than area weights.
        shrunk = cv2.INTER_AREA if self.period >= 2.25 * _TARGET_PERIOD_PX else cv2.INTER_LINEAR_EXACT
        return np.asarray(cv2.resize(rgb, size, interpolation=shrunk))
