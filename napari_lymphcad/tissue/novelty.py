"""Notice tissue that looks unlike everything a model was trained on."""

from typing import NamedTuple

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Ints, Rgb

LOOKS = 10
_MOST, _NEIGHBORS, _MARGIN = 1500, 3, 1.25
_FINEST = np.array([2.0] * 6 + [0.08] * 4, np.float32)


def look_of(rgb: Rgb) -> Floats:
    """Mean and deviation in Lab, and the strength of detail at four scales."""
    lab = cv2.cvtColor(rgb, cv2.COLOR_RGB2Lab)
    light, details = lab[..., 0].astype(np.float32), []
    for _ in range(4):
        coarser = cv2.pyrDown(light)
        details.append(np.log(np.abs(light - cv2.resize(coarser, light.shape[::-1])).mean() + 0.5))
        light = coarser
    return np.r_[np.ravel(cv2.meanStdDev(lab)), details].astype(np.float32)


class Familiar(NamedTuple):
    looks: Floats
    limit: float

    @classmethod
    def of(cls, looks: Floats, cases: Ints) -> "Familiar":
        """The limit lies well beyond how far nearly every tile is from those of the other cases."""
        rows = np.random.default_rng(0).permutation(len(looks))[:_MOST]
        looks, cases = looks[rows], cases[rows]
        apart = _distances(looks, looks) + np.where(cases[:, None] == cases, np.inf, 0)
        return cls(looks, float(min(_MARGIN * np.percentile(_nearest(apart), 99, method="lower"), 1e6)))

    def is_unlike(self, looks: Floats) -> np.ndarray:
        return (
            np.concatenate(
                [_nearest(_distances(looks[at : at + 1024], self.looks)) for at in range(0, len(looks), 1024)]
            )
            > self.limit
        )


def _distances(looks: Floats, known: Floats) -> Doubles:
    from scipy.spatial.distance import cdist

    spread = np.maximum(known.std(0), _FINEST)
    return np.asarray(cdist(looks / spread, known / spread))


def _nearest(distances: Doubles) -> Doubles:
    return np.asarray(np.sort(distances, 1)[:, :_NEIGHBORS].mean(1))
