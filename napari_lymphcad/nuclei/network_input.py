"""What the nuclei network sees."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb

NETWORK_MPP = 0.5

# Close to optical density, which keeps the contrast between dark, packed lymphocytes; the offset damps their noise.
_DENSITY = (-2 * np.log((np.arange(256) + 20) / 275) - 1.2).astype(np.float32)


def network_input(rgb: Rgb) -> Floats:
    """(H, W, 3) values from pixels that are already at `NETWORK_MPP`."""
    return np.asarray(cv2.LUT(rgb, _DENSITY))
