"""SIFT descriptors, pooled as Fisher vectors."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats
from napari_lymphcad.core.methods import Settings
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene

_STEP_PX, _AXES, _WORDS = 8, 8, 4


@FAMILIES.method("sift", "SIFT Fisher vectors")
def fisher_vectors(scene: Scene, settings: Settings) -> Columns:
    """Gradient patterns every 8 pixels. The vocabulary is of fixed random blobs, so slides compare."""
    from skimage.feature import fisher_vector

    y, x = np.nonzero(scene.labels[::_STEP_PX, ::_STEP_PX])
    owners = np.r_[scene.labels[y * _STEP_PX, x * _STEP_PX] - 1, np.arange(scene.count)]
    axes, mixture = vocabulary()
    described = axes.transform(descriptors(scene.gray, np.r_[np.c_[x, y] * _STEP_PX, scene.centers]))
    groups = np.split(described[np.argsort(owners, kind="stable")], np.bincount(owners).cumsum()[:-1])
    vectors = np.array([fisher_vector(group, mixture, improved=True) for group in groups])
    return {f"sift_{at}": values for at, values in enumerate(vectors.T)}


def descriptors(gray: np.ndarray, points: Doubles) -> Floats:
    padded = np.pad(gray, _STEP_PX, "symmetric")
    return np.sqrt(
        cv2.SIFT_create().compute(padded, [cv2.KeyPoint(x, y, 2, 0) for x, y in (points + _STEP_PX).tolist()])[1]
    )


@cache
def vocabulary() -> tuple[Any, Any]:
    from sklearn.decomposition import PCA
    from sklearn.mixture import GaussianMixture

    noise = np.random.default_rng(0).normal(size=(160, 160))
    blobs = np.hstack([128 + 90 * np.tanh(3 * sigma * cv2.GaussianBlur(noise, (0, 0), sigma)) for sigma in (1, 2, 4)])
    described = descriptors(
        blobs.astype(np.uint8), np.mgrid[:480:_STEP_PX, :160:_STEP_PX].reshape(2, -1).T.astype(float)
    )
    axes = PCA(_AXES, svd_solver="full").fit(described)
    return axes, GaussianMixture(_WORDS, covariance_type="diag", random_state=0).fit(axes.transform(described))
