"""The plain scikit-image recipe that every figure is compared with."""

import numpy as np
from scipy import ndimage
from skimage import color, feature, filters, segmentation

from napari_lymphcad.core.arrays import Labels, Rgb


def plain_recipe(rgb: Rgb, mpp: float) -> Labels:
    stain = filters.gaussian(color.rgb2hed(rgb)[..., 0], 0.75 / mpp)
    mask = ndimage.binary_fill_holes(stain > filters.threshold_otsu(stain))
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 0.5 / mpp)
    peaks = feature.peak_local_max(distance, min_distance=round(3 / mpp), labels=mask, exclude_border=False)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, seeds, mask=mask)
    labels[(np.bincount(labels.ravel()) < 10 / mpp**2)[labels]] = 0
    return np.asarray(labels, np.int32)
