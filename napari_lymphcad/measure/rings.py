"""The cytoplasm around nuclei."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Labels


def rings_of(labels: Labels, width_px: float) -> Labels:
    """Each background pixel within that distance of a nucleus gets the label of the nearest."""
    free = labels == 0
    distance, nearest = cv2.distanceTransformWithLabels(
        free.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(np.r_[np.int32(0), labels[~free]][nearest] * (free & (distance <= width_px)))
