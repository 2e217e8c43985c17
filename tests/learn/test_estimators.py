import numpy as np
import pytest

from napari_lymphcad.learn.estimators import CLASSIFY, REDUCE
from napari_lymphcad.learn.fitted import Fitted
from napari_lymphcad.learn.neighbors import WeightedNeighborDistance

CHOICES = [*((name, "bayes") for name in REDUCE.methods), *(("none", name) for name in CLASSIFY.methods)]


def blobs(seed, sizes):
    classes = np.repeat([0, 1, 3], sizes)
    features = np.random.default_rng(seed).normal(size=(len(classes), 8))
    features[:, :6] += 3.5 * (np.arange(6) // 2 == np.minimum(classes, 2)[:, None])
    features[:, 7], features[0, 6] = 1, np.nan
    return features, classes


@pytest.mark.parametrize(("reducer", "classifier"), CHOICES)
def test_each_learns_unequal_blobs_and_repeats_itself(reducer, classifier):
    methods, (features, classes) = {"reduce": {"method": reducer}, "classify": {"method": classifier}}, blobs(1, 30)
    first, second = (Fitted(*blobs(0, [90, 30, 20]), 4, methods)(features) for _ in range(2))
    assert (first.argmax(1) == classes).mean() > 0.88
    assert first.sum(1) == pytest.approx(1)
    assert first == pytest.approx(second)


def test_weighted_neighbor_distance_by_hand():
    fitted = WeightedNeighborDistance().fit(np.array([[0.0], [-1], [3], [4]]), np.array([0, 0, 1, 1]))
    near, far = 1 + 2**-10, 2**-10 + 3**-10
    assert fitted.predict_proba(np.array([[1.0]]))[0, 1] == pytest.approx(far / (near + far))
