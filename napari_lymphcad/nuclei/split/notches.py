"""Cut clumps between concave points of their outlines."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Labels, Mask
from napari_lymphcad.core.methods import setting
from napari_lymphcad.nuclei.split.step import SPLIT, SizeSettings, pieces_of
from napari_lymphcad.preprocess.picture import disk

_REACH_UM = 1.5


@dataclass(frozen=True, kw_only=True)
class NotchSettings(SizeSettings):
    depth: float = setting(0.15, "Notch depth", "How sharp a notch must be. Lower cuts more readily.", 0.02, 0.3)
    longest_um: float = setting(8.0, "Longest cut (µm)", "Notches farther apart are not joined.", 2, 14)


@SPLIT.method("concave", "Concave-point cuts")
def concave_cuts(objects: Mask | Labels, mpp: float, stain: Floats | None, settings: NotchSettings) -> Labels:
    """For pairs and short chains of nuclei: cuts straight between notches that face each other."""
    from scipy.spatial import KDTree
    from skimage.segmentation import expand_labels

    cut = (objects > 0).astype(np.uint8)
    points, inward = _notches(cut, max(_REACH_UM / mpp, 2), settings.depth)
    a, b = KDTree(points).query_pairs(settings.longest_um / mpp, output_type="ndarray").T
    lengths = np.hypot(*(way := points[b] - points[a]).T)
    facing = np.minimum((inward[a] * way).sum(1), -(inward[b] * way).sum(1)) / lengths
    used: set[int] = set()
    for pair in np.flatnonzero(facing > 0.4)[np.argsort((lengths / facing.clip(0.1))[facing > 0.4])]:
        if not used.issuperset(ends := (int(a[pair]), int(b[pair]))):
            used.update(ends)
            cv2.line(cut, *points[list(ends)].astype(int).tolist(), (0,))
    parts = expand_labels(cv2.connectedComponents(cut, connectivity=4)[1], 1.5)
    return pieces_of(parts, objects, settings.smallest_um2 / mpp**2)


def _notches(mask: np.ndarray, reach_px: float, depth: float) -> tuple[Doubles, Doubles]:
    """The edge pixels that have more of the mask around them than any nearby, and the direction into the mask."""
    around = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), reach_px / 2)
    on_edge = around * (cv2.dilate(mask, disk(1)) > mask)
    y, x = np.nonzero((on_edge > 0.42 + depth) & (on_edge >= cv2.dilate(on_edge, disk(reach_px / 2))))
    slope = np.transpose([cv2.Sobel(around, -1, *axis)[y, x] for axis in ((1, 0), (0, 1))])
    return np.c_[x, y].astype(float), slope / (np.hypot(*slope.T)[:, None] + 1e-9)
