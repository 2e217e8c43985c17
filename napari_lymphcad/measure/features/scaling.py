"""How the darker pixels of an object fill it, at several scales."""

import cv2
import numpy as np

from napari_lymphcad.core.methods import Settings
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene

_SIDES = np.array([1, 2, 4, 8])


@FAMILIES.method("fractal", "Fractal")
def fractal(scene: Scene, settings: Settings) -> Columns:
    """Dimension and lacunarity by gliding boxes, and percolation: the pieces, and the share of the largest."""
    from skimage.measure import label

    masses = [cv2.boxFilter(scene.dark, cv2.CV_32F, (side, side), normalize=False) for side in _SIDES.tolist()]
    boxes = np.log([scene.mean(mass > 0) for mass in masses]) - 2 * np.log(_SIDES)[:, None]
    scales = np.log(_SIDES) - np.log(_SIDES).mean()
    pieces = label(scene.labels * scene.dark, connectivity=1).ravel()[scene.where]
    sizes, owners, largest = np.bincount(pieces), np.zeros(pieces.max() + 1, int), np.zeros(scene.count)
    owners[pieces] = scene.owner
    np.maximum.at(largest, owners[1:], sizes[1:])
    return {
        "fractal_dimension": -scales @ boxes / (scales @ scales),
        **{
            f"lacunarity_{side}": scene.mean(mass**2) / scene.mean(mass) ** 2
            for side, mass in zip(_SIDES[1:], masses[1:], strict=True)
        },
        "percolation_pieces_per_um2": np.bincount(owners[1:], minlength=scene.count) / (scene.sizes * scene.mpp**2),
        "percolation_largest": largest / (scene.mean(scene.dark) * scene.sizes),
    }
