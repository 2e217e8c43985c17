"""A workbench classifier that can be saved without pickle: the file holds its examples, and it is fitted anew."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Doubles, Floats, Ints
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Choices
from napari_lymphcad.learn.estimators import CLASSIFY, REDUCE, Size

Methods = Mapping[str, Mapping[str, Any]]
"""The values of the steps `reduce` and `classify`."""
_MOST_REPEATS = 10


def method_values(choices: Choices) -> dict[str, dict[str, Any]]:
    return {step.name: step.values(choices[step]) for step in (REDUCE, CLASSIFY)}


@dataclass(frozen=True, eq=False)
class Fitted:
    """Classes are numbered from 0. Rare ones are repeated, so that every classifier weighs the classes alike."""

    features: Floats
    classes: Ints
    count: int
    methods: Methods

    @cached_property
    def _pipeline(self) -> Any:
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        groups = [np.flatnonzero(self.classes == number) for number in np.unique(self.classes)]
        sizes = [len(group) for group in groups]
        rows = np.concatenate(
            [np.resize(group, max(min(max(sizes), _MOST_REPEATS * len(group)), 2)) for group in groups]
        )
        size = Size(len(self.classes), self.features.shape[1], min(sizes))
        reducers, classifier = (
            step.run(size, settings=step.settings(self.methods[step.name])) for step in (REDUCE, CLASSIFY)
        )
        pipeline = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), *reducers, classifier)
        try:
            with warnings.catch_warnings(action="ignore"):
                return pipeline.fit(_finite(self.features[rows]), self.classes[rows])
        except ValueError as error:
            raise InputError(f"This classifier cannot be fitted to these examples ({error}). Choose another.") from None

    def __call__(self, features: Floats) -> Doubles:
        """(N, count) shares that add up to 1. They are not calibrated."""
        support, pipeline = np.zeros((len(features), self.count)), self._pipeline
        if len(features) and hasattr(pipeline, "predict_proba"):
            support[:, pipeline.classes_] = np.nan_to_num(pipeline.predict_proba(_finite(features)))
        elif len(features):
            margins = pipeline.decision_function(_finite(features))
            support[:, pipeline.classes_] = special.softmax(
                np.c_[-margins, margins] if margins.ndim == 1 else margins, 1
            )
        return support


def _finite(features: Floats) -> Doubles:
    return np.where(np.isinf(features), np.nan, features.astype(float))
