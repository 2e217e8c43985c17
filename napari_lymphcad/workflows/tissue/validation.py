"""Cross-validation. Everything that is fitted is fitted inside the folds."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Ints
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.evaluate.classes import wilson_interval
from napari_lymphcad.tissue.heads import Bag, Trainer, pooled

_FOLDS, _REPEATS = 5, 3


def folds_of(classes: Ints, cases: Ints, seed: int, most: int = _FOLDS) -> list[Ints]:
    """The examples that each fold holds out. What remains always has every class."""
    from sklearn.model_selection import StratifiedGroupKFold

    count = min(most, *(len(np.unique(cases[classes == number])) for number in np.unique(classes)))
    for attempt in range(20):
        splits = list(
            StratifiedGroupKFold(count, shuffle=True, random_state=100 * seed + attempt).split(classes, classes, cases)
        )
        if all(len(np.unique(classes[kept])) == len(np.unique(classes)) for kept, _ in splits):
            return [held for _, held in splits]
    raise InputError("There are too few cases to keep some apart and still learn every class. Add cases.")


def held_out_logits(
    trainer: Trainer, bags: Sequence[Bag], classes: Ints, cases: Ints, *, thorough: bool
) -> Work[tuple[Doubles, Doubles | None]]:
    """(repeats, examples, classes) with cases kept apart; and once split at random, where that differs."""
    rounds = [folds_of(classes, cases, seed, _FOLDS if thorough else 3) for seed in range(_REPEATS if thorough else 1)]
    by_image = thorough and len(np.unique(cases)) < len(cases)
    rounds += [folds_of(classes, np.arange(len(cases)), 0)] * by_image
    logits, folds = (
        np.zeros((len(rounds), len(bags), classes.max() + 1)),
        [(at, held) for at, one in enumerate(rounds) for held in one],
    )
    for done, (at, held) in enumerate(folds):
        kept = np.delete(np.arange(len(bags)), held)
        work = trainer([bags[row] for row in kept.tolist()], classes[kept])
        try:
            while next(work):
                yield Progress("Validating", done, len(folds))
        except StopIteration as end:
            for row in held:
                logits[at, row] = pooled(*end.value(bags[row]))
    return (logits[:-1], logits[-1]) if by_image else (logits, None)


def figures_of(chances: Doubles, by_image: Doubles | None, classes: Ints, cases: Ints) -> dict[str, Any]:
    """Means over the repeats. A case is called by the mean of its examples."""

    def accuracies(right: np.ndarray) -> tuple[float, float]:
        return float(right.mean()), float(
            np.mean([right[..., classes == number].mean() for number in np.unique(classes)])
        )

    groups, which = np.unique(np.c_[cases, classes], axis=0, return_inverse=True)
    np.add.at(
        sums := np.zeros((len(groups), len(chances), chances.shape[2])), which.ravel(), chances.transpose(1, 0, 2)
    )
    per_case = float((sums.argmax(2) == groups[:, 1:]).mean())
    low, high = wilson_interval(round(per_case * len(groups)), len(groups))
    figures = {"examples": len(classes), "cases": len(np.unique(cases))}
    scores = dict(zip(("accuracy", "balanced_accuracy"), accuracies(chances.argmax(2) == classes), strict=True))
    if by_image is not None:
        names = "accuracy_with_images_split_at_random", "balanced_with_images_split_at_random"
        scores |= dict(zip(names, accuracies(by_image.argmax(1) == classes), strict=True))
    return {**figures, **scores, "accuracy_per_case": per_case, "its_95%_interval": f"{low:.2f} to {high:.2f}"}
