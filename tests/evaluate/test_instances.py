import math

import numpy as np
import pytest

from napari_lymphcad.evaluate.instances import score_instances


def test_a_case_worked_by_hand():
    reference = np.array([[1, 1, 1, 1, 0, 5, 5, 0, 9, 9, 0, 0]])
    found = np.array([[3, 3, 3, 0, 0, 0, 4, 4, 0, 0, 0, 8]])
    scores = score_instances(reference, found)
    assert scores.panoptic_quality == pytest.approx(0.75 / (1 + 0.5 * 2 + 0.5 * 2))
    assert scores.aggregated_jaccard == pytest.approx((3 + 1) / (4 + 3 + 2 + 1))
    assert (scores.precision, scores.recall, scores.recall_of_largest_tenth) == pytest.approx((1 / 3, 1 / 3, 1))


def test_nothing_against_nothing_is_undefined():
    assert math.isnan(score_instances(np.zeros((2, 2), int), np.zeros((2, 2), int)).panoptic_quality)
