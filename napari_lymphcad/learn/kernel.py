"""A classifier for a few to many thousand examples: Gaussian-kernel regression on class indicators.

It learns a correction to a prior, so whatever is unlike every example keeps its prior class. Fitting is one small
linear solve, which also gives each example's leave-one-out prediction.
"""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Floats, Ints

_ROWS = 4096


@dataclass(frozen=True, eq=False)
class KernelModel:
    """Features are scaled so that a distance of 1 is a clear difference."""

    landmarks: Floats
    """(M, features)"""
    weights: Floats
    """(M, classes)"""

    def __call__(self, features: Floats, prior: Floats) -> Floats:
        """(N, classes) support, near 1 for a sure class and near 0 for the others."""
        support = prior.copy()
        for start in range(0, len(features), _ROWS):
            support[start : start + _ROWS] += (
                _similarity(features[start : start + _ROWS], self.landmarks) @ self.weights
            )
        return support


def fit_kernel(
    features: Floats, classes: Ints, prior: Floats, most_landmarks: int = 320, noise: float = 0.2
) -> tuple[KernelModel, Floats]:
    """The model, and each example's support from a model fitted without it."""
    landmarks = features[in_turns(classes)[:most_landmarks]]
    basis, inner = _similarity(features, landmarks).astype(float), _similarity(landmarks, landmarks).astype(float)
    inverse = np.linalg.inv(basis.T @ basis + noise * inner + 1e-6 * np.eye(len(inner)))
    wanted = np.eye(prior.shape[1])[classes]
    weights = inverse @ (basis.T @ (wanted - prior))
    leverage = ((basis @ inverse) * basis).sum(1, keepdims=True)
    left_out = wanted - (wanted - prior - basis @ weights) / (1 - leverage)
    return KernelModel(landmarks, weights.astype(np.float32)), left_out.astype(np.float32)


def in_turns(classes: Ints) -> Ints:
    """An order that takes the classes in turn, so that a rare one has all its examples near the start."""
    order = np.random.default_rng(0).permutation(len(classes))
    turn = np.empty(len(classes), np.int64)
    for number in np.unique(classes):
        members = order[classes[order] == number]
        turn[members] = np.arange(len(members))
    return np.argsort(turn, kind="stable")


def _similarity(a: Floats, b: Floats) -> Floats:
    exponent = a @ (2 * b.T)
    exponent -= (a * a).sum(1)[:, None]
    exponent -= (b * b).sum(1)
    return np.asarray(np.exp(exponent, out=exponent))
