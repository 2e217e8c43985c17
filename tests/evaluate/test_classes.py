import math

import numpy as np
import pytest
from sklearn import metrics

from napari_lymphcad.evaluate.classes import Confusion, froc, roc
from napari_lymphcad.evaluate.points import matched_points


def test_against_scikit_learn():
    rng = np.random.default_rng(0)
    true = rng.choice(list("abc"), 200, p=[0.6, 0.3, 0.1])
    given = np.where(rng.random(200) < 0.6, true, rng.choice(list("abc"), 200))
    confusion = Confusion.of(true.tolist(), np.char.upper(given).tolist())
    scorers = metrics.accuracy_score, metrics.balanced_accuracy_score, metrics.cohen_kappa_score
    assert list(confusion.overall().values()) == pytest.approx([score(true, given) for score in scorers])
    (npv, ppv), (specificity, sensitivity), (_, f1), _ = metrics.precision_recall_fscore_support(
        true == "b", given == "b"
    )
    assert list(confusion.by_class()["b"].values()) == pytest.approx([sensitivity, specificity, ppv, npv, f1])


def test_curves_by_hand():
    assert roc(np.array([True, False, True, False]), np.array([0.9, 0.8, 0.7, 0.1])).score == 0.75
    # Under one false call a third of the lesions is found, and from one on two thirds.
    assert froc(np.array([0.9, 0.5, np.nan]), np.array([0.7, 0.2])).score == pytest.approx((2 / 3 + 4 * 2 / 3) / 6)


def test_one_class_and_no_input_are_undefined():
    assert math.isnan(roc(np.ones(3, bool), np.arange(3.0)).score)
    assert math.isnan(Confusion.of(["a"], ["a"]).overall()["kappa"])
    assert all(map(math.isnan, Confusion.of([], []).overall().values()))


def test_points_are_paired_as_often_as_can_be_and_not_nearest_first():
    true, found = matched_points(np.array([(0.0, 0), (4, 0), (50, 0)]), np.array([(3.0, 0), (7, 0)]), 3.5)
    assert (true.tolist(), found.tolist()) == ([0, 1], [0, 1])
