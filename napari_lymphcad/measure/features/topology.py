"""How cells lie among each other.

A nucleus gets its own values; a larger object, the mean and deviation of its cells'.
"""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.methods import Settings
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene, summarized
from napari_lymphcad.measure.graphs import GRAPHS
from napari_lymphcad.preprocess.picture import disk
from napari_lymphcad.stains.density import nuclear_density


def _dark_spots(scene: Scene) -> Doubles:
    stain = cv2.GaussianBlur(nuclear_density(scene.rgb, scene.stains), (0, 0), 1.2 / scene.mpp)
    is_peak = (stain >= cv2.dilate(stain, disk(max(2 / scene.mpp, 1)))) & (stain > max(stain.mean() + 0.01, 0.1))
    return np.asarray(cv2.connectedComponentsWithStats(is_peak.view(np.uint8))[3][1:])


def _register(name: str) -> None:
    title, measure = GRAPHS[name]

    def graph(scene: Scene, settings: Settings) -> Columns:
        if scene.are_nuclei:
            return measure(scene.centers * scene.mpp)
        points = _dark_spots(scene) if scene.cells is None else scene.cells
        owners = scene.labels[tuple(points.astype(int).T[::-1])] - 1
        inside = {name: values[owners >= 0] for name, values in measure(points * scene.mpp).items()}
        return summarized(inside, owners[owners >= 0], scene.count)

    graph.__doc__ = measure.__doc__
    FAMILIES.method(name, title)(graph)


for _name in GRAPHS:
    _register(_name)
