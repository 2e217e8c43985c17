"""Two estimators that scikit-learn lacks."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.feature_selection import f_classif
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import KNeighborsRegressor

from napari_lymphcad.core.arrays import Doubles, Ints

_BEST_SHARE, _POWER, _MOST_EMBEDDED = 0.35, 5, 2000


class WeightedNeighborDistance(ClassifierMixin, BaseEstimator):
    """A class's support is the mean of its examples' squared distances, to the power of -5."""

    def fit(self, features: Doubles, classes: Ints) -> Self:
        scores = np.nan_to_num(f_classif(features, classes)[0], posinf=1e9)
        self.weights_ = np.where(scores >= np.quantile(scores, 1 - _BEST_SHARE), scores / (scores.max() + 1e-12), 0)
        self.classes_, self.examples_ = np.unique(classes), features * self.weights_
        self.members_ = (members := classes[:, None] == self.classes_) / members.sum(0)
        return self

    def predict_proba(self, features: Doubles) -> Doubles:
        parts = pairwise_distances_chunked(features * self.weights_, self.examples_, working_memory=64, squared=True)
        support = np.vstack([(part.astype(float) + 1e-9) ** -_POWER @ self.members_ for part in parts])
        return np.asarray(support / support.sum(1, keepdims=True))


class ExtendedEmbedding(TransformerMixin, BaseEstimator):
    """A spectral embedding in which a new point lies among its nearest examples."""

    def __init__(self, components: int) -> None:
        self.components = components

    def fit(self, features: Doubles, classes: object = None) -> Self:
        examples = features[:: len(features) // _MOST_EMBEDDED + 1]
        near, kept = min(12, len(examples) // 2 + 1), max(min(self.components, len(examples) // 4), 1)
        places = SpectralEmbedding(kept, n_neighbors=near, random_state=0).fit_transform(examples)
        self.lookup_ = KNeighborsRegressor(min(near, 5)).fit(examples, places / (places.std(0) + 1e-12))
        return self

    def transform(self, features: Doubles) -> Doubles:
        return np.asarray(self.lookup_.predict(features))
