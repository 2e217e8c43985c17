"""What the ways of splitting share."""

from dataclasses import dataclass

import numpy as np
from skimage.measure import label

from napari_lymphcad.core.arrays import Labels, Mask
from napari_lymphcad.core.methods import Settings, Step, setting

SPLIT: Step[Labels] = Step("split", "Watershed splitting")
"""Methods take a mask or labels, the pixel size, and the nuclear stain if there is one."""


@dataclass(frozen=True, kw_only=True)
class SizeSettings(Settings):
    smallest_um2: float = setting(9.0, "Smallest nucleus (µm²)", "Smaller pieces are dropped.", 0, 60)


def pieces_of(parts: np.ndarray, objects: Mask | Labels, smallest_px: float) -> Labels:
    """Number the connected pieces that lie in one part and one object, and drop the small ones."""
    labels = label(parts * (np.int64(objects.max()) + 1) * (objects > 0) + objects * (parts > 0), connectivity=1)
    kept = np.bincount(labels.ravel()) >= smallest_px
    kept[0] = False
    return (kept.cumsum() * kept).astype(np.int32)[labels]
