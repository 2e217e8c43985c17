import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.evaluate.instances import score_instances
from napari_lymphcad.nuclei.outline import OUTLINE
from napari_lymphcad.nuclei.split import SPLIT
from napari_lymphcad.nuclei.split.distance import SplitSettings, distance_watershed
from napari_lymphcad.synthetic.population import Kind
from tests.helpers import PINK, PURPLE


def test_touching_discs_are_parted_and_an_oval_is_not():
    mask = np.zeros((60, 200), np.uint8)
    for x in (30, 51, 72):
        cv2.circle(mask, (x, 30), 12, 1, -1)
    cv2.ellipse(mask, (150, 30), (26, 13), 20, 0, 360, 1, -1)
    labels = distance_watershed(mask > 0, 0.25, None, SplitSettings())
    assert sorted(labels[30, [30, 51, 72, 150]]) == [1, 2, 3, 4] == np.unique(labels)[1:].tolist()
    assert np.array_equal(labels > 0, mask > 0)


def test_labels_that_touch_stay_apart():
    given = np.zeros((50, 60), np.int32)
    given[10:40, 10:30], given[10:40, 30:50] = 7, 90_000
    labels = distance_watershed(given, 0.25, None, SplitSettings())
    assert len(np.unique(np.c_[given.ravel(), labels.ravel()], axis=0)) == 3 == len(np.unique(labels))


@pytest.mark.parametrize("mpp", [0.25, 0.5])
def test_a_pale_nucleus_is_one_filled_object_and_not_a_ring(mpp):
    rgb = np.full((240, 240, 3), PINK, np.uint8)
    for x in range(30, 240, 45):
        cv2.circle(rgb, (x, 30), 11, PURPLE, -1)
    cv2.circle(rgb, (120, 140), 22, (225, 205, 232), -1)
    cv2.circle(rgb, (120, 140), 22, PURPLE, 4)
    rgb = cv2.resize(rgb, None, fx=0.25 / mpp, fy=0.25 / mpp, interpolation=cv2.INTER_AREA)
    labels = lc.segment_nuclei(rgb, mpp, "watershed")
    middle = labels[round(35 / mpp), round(30 / mpp)]
    assert labels.max() == 6
    assert (labels == middle).sum() * mpp**2 == pytest.approx(np.pi * 6**2, rel=0.15)


def test_pale_centroblasts_among_dark_cells_are_mostly_kept(tissue, rendered):
    rgb, labels = rendered
    blasts = labels * np.isin(labels, 1 + np.flatnonzero(tissue.cells.kind == Kind.CENTROBLAST))
    assert score_instances(blasts, lc.segment_nuclei(rgb, tissue.mpp, "watershed")).recall > 0.5


@pytest.mark.parametrize("method", ["distance", "ellipses", "concave", "iterative"])
def test_each_splitter_parts_two_discs_at_their_waist(method):
    mask = np.zeros((80, 120), np.uint8)
    for x in (44, 75):
        cv2.circle(mask, (x, 40), 17, 1, -1)
    labels = SPLIT.run(mask > 0, 0.25, None, settings=SPLIT.settings({"method": method}))
    assert labels.max() == 2
    assert len(np.unique(labels[:, :57])) == len(np.unique(labels[:, 63:])) == 2
    assert (labels > 0).sum() > 0.99 * mask.sum()
    assert SPLIT.run(mask > 0, 0.25, None, settings=SPLIT.settings({"method": "none"})).max() == 1


def test_superpixels_follow_the_stain_through_a_sheet():
    squares = (np.indices((112, 112)) + 3) // 28
    stain = (0.4 + 0.5 * (squares.sum(0) % 2)).astype(np.float32)
    labels = SPLIT.run(stain > 0, 0.25, stain, settings=SPLIT.settings({"method": "slic"}))
    own = labels == labels[40, 40]
    assert own[25:53, 25:53].sum() > 0.9 * max(own.sum(), 28**2)


def test_fourier_smoothing_makes_a_star_a_disc():
    y, x = np.indices((80, 80)) - 40
    star = (np.hypot(x, y) < 22 + 3 * np.cos(8 * np.arctan2(y, x))).astype(np.int32) * 7
    drawn = OUTLINE.run(star, settings=OUTLINE.settings({"method": "fourier"}))
    assert (drawn[np.hypot(x, y) < 20] == 7).all()
    assert not drawn[np.hypot(x, y) > 23.5].any()
