import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage.segmentation import find_boundaries

from napari_lymphcad.core.box import Box
from napari_lymphcad.evaluate.instances import FATES, Overlap, score_instances


def test_a_case_worked_by_hand():
    reference = np.array([[1, 1, 1, 1, 0, 5, 5, 0, 9, 9, 0, 0]])
    found = np.array([[3, 3, 3, 0, 0, 0, 4, 4, 0, 0, 0, 8]])
    scores = score_instances(reference, found)
    assert scores.panoptic_quality == pytest.approx(0.75 / (1 + 0.5 * 2 + 0.5 * 2))
    assert scores.aggregated_jaccard == pytest.approx((3 + 1) / (4 + 3 + 2 + 1))
    assert (scores.precision, scores.recall, scores.recall_of_largest_tenth) == pytest.approx((1 / 3, 1 / 3, 1))


def test_nothing_against_nothing_is_undefined():
    assert math.isnan(score_instances(np.zeros((2, 2), int), np.zeros((2, 2), int)).panoptic_quality)


def test_distances_against_scipy_whatever_the_tiles():
    reference, found = np.zeros((2, 60, 80), np.int32)
    reference[10:30, 10:50], found[12:30, 10:57] = 4, 9
    a, b = (np.argwhere(find_boundaries(labels, mode="inner")) for labels in (reference, found))
    between, whole = cdist(a, b), Box(0, 0, 80, 60)
    tiles = [
        (box, *(np.pad(side, 1)[box.padded(1).within(whole.padded(1))] for side in (reference, found)))
        for box in whole.grid(20)
    ]
    for overlap in (Overlap.of(reference, found), Overlap.of_tiles(tiles)):
        assert overlap.distances() == pytest.approx((7, (between.min(0).mean() + between.min(1).mean()) / 2))
        assert (overlap.scores().dice, overlap.scores().jaccard) == pytest.approx((2 * 720 / (800 + 846), 720 / 926))


def test_fates():
    reference = np.array([[1, 1, 0, 2, 2, 0, 3, 3, 0, 4, 4, 4, 4, 0, 5, 0, 0]])
    found = np.array([[1, 1, 0, 2, 2, 2, 2, 2, 0, 3, 3, 4, 4, 0, 0, 0, 5]])
    own, other = ([FATES[fate] for fate in side[1:]] for side in Overlap.of(reference, found).fates())
    assert own == ["matched", "merged", "merged", "split", "missed"]
    assert other == ["matched", "merged", "split", "split", "extra"]
