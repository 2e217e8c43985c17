"""Splitting by erosion, by superpixels, or not at all."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Labels, Mask
from napari_lymphcad.core.methods import setting
from napari_lymphcad.nuclei.split.step import SPLIT, SizeSettings, pieces_of

_STEP_UM, _DEEPEST_UM = 0.4, 6.0


@dataclass(frozen=True, kw_only=True)
class IterativeSettings(SizeSettings):
    largest_um2: float = setting(30.0, "Largest core (µm²)", "Larger pieces are eroded further.", 10, 150)


@dataclass(frozen=True, kw_only=True)
class SlicSettings(SizeSettings):
    period_um: float = setting(7.0, "Spacing (µm)", "Between superpixels: about the width of a nucleus.", 4, 14)
    compactness: float = setting(0.25, "Compactness", "Higher gives squarer pieces; lower follows the stain.", 0.03, 1)


@SPLIT.method("iterative", "Iterative watershed")
def iterative_watershed(
    objects: Mask | Labels, mpp: float, stain: Floats | None, settings: IterativeSettings
) -> Labels:
    """For nuclei of one size: erodes each clump until its pieces are small enough, then floods back from those."""
    from skimage.segmentation import watershed

    mask = objects > 0
    depth, seeds = cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 5) * mpp, np.zeros(mask.shape, bool)
    for level in np.arange(_STEP_UM, _DEEPEST_UM, _STEP_UM):
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((depth > level).view(np.uint8), connectivity=4)
        small = (stats[:, 4] * mpp**2 <= settings.largest_um2) | (level + _STEP_UM >= _DEEPEST_UM)
        seeds |= small[pieces] & (pieces > 0)
    parts = watershed(-depth, cv2.connectedComponents(seeds.view(np.uint8), connectivity=4)[1], mask=mask)
    return pieces_of(parts + 1, objects, settings.smallest_um2 / mpp**2)


@SPLIT.method("slic", "SLIC superpixels")
def superpixels(objects: Mask | Labels, mpp: float, stain: Floats | None, settings: SlicSettings) -> Labels:
    """For sheets with no gaps or notches to go by: parts them into patches of even stain."""
    from skimage.segmentation import slic

    side, (height, width) = max(round(settings.period_um / mpp), 2), objects.shape
    image = (objects > 0) * 0.5 + (0 if stain is None else stain)
    image = np.pad(image, ((0, -height % side), (0, -width % side)), "edge").astype(np.float32)
    compactness = settings.compactness / max(float(np.ptp(image)), 1e-3)  # it rescales what it is given
    parts = slic(image, image.size // side**2, compactness, 6, channel_axis=None, min_size_factor=0.2)
    return pieces_of(parts[:height, :width], objects, settings.smallest_um2 / mpp**2)


@SPLIT.method("none", "No splitting")
def connected(objects: Mask | Labels, mpp: float, stain: Floats | None, settings: SizeSettings) -> Labels:
    """For nuclei that do not touch: each connected piece is one."""
    return pieces_of(objects > 0, objects, settings.smallest_um2 / mpp**2)
