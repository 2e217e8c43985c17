"""Scores of classes and of rankings. What is undefined is NaN."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsFloat

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Ints, Mask


def share(part: SupportsFloat, whole: SupportsFloat) -> float:
    return float(part) / float(whole) if whole else float("nan")


@dataclass(frozen=True, eq=False)
class Confusion:
    classes: list[str]
    counts: Ints
    """A row per true class, and a column per class given."""

    @classmethod
    def of(cls, true: Sequence[str], given: Sequence[str], classes: Sequence[str] = ()) -> "Confusion":
        """Names that differ only in letter case are one class."""
        spellings: dict[str, str] = {}
        for name in (*classes, *sorted(set(true)), *sorted(set(given))):
            spellings.setdefault(name.casefold(), name)
        places, counts = {key: at for at, key in enumerate(spellings)}, np.zeros((len(spellings),) * 2, np.int64)
        np.add.at(counts, tuple(np.array([places[name.casefold()] for name in side], int) for side in (true, given)), 1)
        return cls(list(spellings.values()), counts)

    def overall(self) -> dict[str, float]:
        total, right, true = self.counts.sum(), self.counts.diagonal(), self.counts.sum(1)
        by_chance = share(true @ self.counts.sum(0), total)
        return {
            "accuracy": share(right.sum(), total),
            "balanced_accuracy": share((right[true > 0] / true[true > 0]).sum(), np.count_nonzero(true)),
            "kappa": share(right.sum() - by_chance, total - by_chance),
        }

    def by_class(self) -> dict[str, dict[str, float]]:
        """Each against all the others."""
        total, rows = (
            self.counts.sum(),
            zip(self.counts.diagonal(), self.counts.sum(1), self.counts.sum(0), strict=True),
        )
        return {
            name: {
                "sensitivity": share(hits, true),
                "specificity": share(total - true - given + hits, total - true),
                "ppv": share(hits, given),
                "npv": share(total - true - given + hits, total - given),
                "f1": share(2 * hits, true + given),
            }
            for name, (hits, true, given) in zip(self.classes, rows, strict=True)
        }


@dataclass(frozen=True, eq=False)
class Curve:
    """Sensitivity against false calls, as the cut-off falls."""

    false: Doubles
    sensitivity: Doubles
    score: float


def roc(is_positive: Mask, scores: Doubles) -> Curve:
    """Its score is the area under it."""
    from sklearn.metrics import auc, roc_curve

    is_positive, scores = is_positive[np.isfinite(scores)], scores[np.isfinite(scores)]
    if is_positive.all() or not is_positive.any():
        return Curve(np.empty(0), np.empty(0), float("nan"))
    false, sensitivity, _ = roc_curve(is_positive, scores)
    return Curve(false, sensitivity, float(auc(false, sensitivity)))


def froc(lesions: Doubles, false_calls: Doubles, images: int = 1) -> Curve:
    """From the best score on each lesion, NaN for none.

    Its score is the mean sensitivity at ¼ to 8 false calls an image.
    """
    if not len(lesions):
        return Curve(np.empty(0), np.empty(0), float("nan"))
    found = lesions[np.isfinite(lesions)]
    cuts = np.r_[np.inf, np.unique(np.r_[found, false_calls])[::-1]]
    hits, false = (np.asarray(len(scores) - np.searchsorted(np.sort(scores), cuts)) for scores in (found, false_calls))
    allowed = np.searchsorted(false / images, 2.0 ** np.arange(-2, 4), "right") - 1
    return Curve(false / images, hits / len(lesions), float(hits[allowed].mean() / len(lesions)))


def wilson_interval(hits: int, total: int) -> tuple[float, float]:
    """At 95%."""
    from scipy.stats import binomtest

    interval = binomtest(hits, total).proportion_ci(method="wilson")
    return float(interval.low), float(interval.high)
