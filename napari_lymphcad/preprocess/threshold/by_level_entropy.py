"""Levels that leave the most entropy on their sides."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Doubles, Floats
from napari_lymphcad.core.methods import Settings, setting
from napari_lymphcad.preprocess.picture import Picture, as_bytes
from napari_lymphcad.preprocess.threshold.by_level import StrictnessSettings
from napari_lymphcad.preprocess.threshold.step import FAINTEST_OD, THRESHOLD, Foreground


@dataclass(frozen=True, kw_only=True)
class FuzzySettings(Settings):
    classes_kept: int = setting(1, "Shades kept", "The darkest of the three, or the two darker ones.", 1, 2)


@THRESHOLD.method("energy", "Energy-curve entropy")
def energy_entropy(sample: Picture, settings: StrictnessSettings) -> Foreground:
    """For noisy scans: weighs each level by the outlines it would draw, not by its pixels (Patra et al. 2014)."""
    return Foreground.above(max(settings.strictness * kapur_level(energy_curve(sample.stain)), FAINTEST_OD))


@THRESHOLD.method("fuzzy-entropy", "Fuzzy 3-partition entropy")
def fuzzy_entropy(sample: Picture, settings: FuzzySettings) -> Foreground:
    """For tissue that is about a third nuclei: an evolutionary search for three soft shades (Tosta et al. 2017)."""
    from scipy.optimize import differential_evolution

    counts = np.bincount(as_bytes(sample.stain).ravel())[3:]
    if np.count_nonzero(counts) < 3:
        return Foreground.above(max(float(sample.stain.max()), FAINTEST_OD))
    shades, shares = (np.arange(len(counts))[:, None] + 3) / 100, counts / counts.sum()

    def negative_entropy(corners: Doubles) -> Doubles:
        a, b, c, d = np.sort(corners, axis=0)
        past, dark = (shares @ ((shades - low) / (high - low + 1e-6)).clip(0, 1) for low, high in ((a, b), (c, d)))
        return np.asarray(-special.entr(np.clip([1 - past, past - dark, dark], 0, 1)).sum(0))

    bounds = [(0, shades[-1, 0])] * 4
    best = differential_evolution(
        negative_entropy, bounds, rng=0, tol=1e-5, polish=False, vectorized=True, updating="deferred"
    )
    return Foreground.above(max(float(np.sort(best.x).reshape(2, 2)[-settings.classes_kept].mean()), FAINTEST_OD))


def energy_curve(stain: Floats) -> Doubles:
    """For each hundredth of density, the pairs of neighbors that a level there would part."""
    shades, steps = as_bytes(stain), np.zeros(256)
    for a, b in ((shades[1:], shades[:-1]), (shades[:, 1:], shades[:, :-1])):
        if a.size:
            steps += np.bincount(cv2.min(a, b).ravel(), minlength=256) - np.bincount(
                cv2.max(a, b).ravel(), minlength=256
            )
    return steps.cumsum()


def kapur_level(curve: Doubles) -> float:
    """Where the entropies of the curve's two sides add up to the most. Its last 2% are left out."""
    shares = curve[: np.searchsorted(curve.cumsum(), 0.98 * curve.sum()) + 1] / max(curve.sum(), 1)
    below, entropy = shares.cumsum(), special.entr(shares).cumsum()
    sides = ((below, entropy), (below[-1] - below, entropy[-1] - entropy))
    total = sum(np.where(mass > 1e-9, part / mass.clip(1e-9) + np.log(mass.clip(1e-9)), -99) for mass, part in sides)
    return (int(np.argmax(total)) + 0.5) / 100 if curve.any() else 2.56
