import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.evaluate.instances import score_instances
from napari_lymphcad.nuclei.instances import OFFSET_UNIT_PX, gather_nuclei
from napari_lymphcad.nuclei.segmenters import WEIGHTS
from training.datasets import nuclei_set


def test_exact_pointers_give_back_the_labels(rendered):
    labels = np.ascontiguousarray(rendered[1][:300, :300])
    grid = np.indices(labels.shape)[::-1]
    centers = np.array([np.bincount(labels.ravel(), axis.ravel()) for axis in grid]) / np.bincount(labels.ravel()).clip(
        1
    )
    maps = np.array([np.where(labels > 0, 3, -3), *(centers[:, labels] - grid) / OFFSET_UNIT_PX], np.float32)
    assert score_instances(labels, gather_nuclei(maps, cut=0, smallest_px=1, confidence=0)).panoptic_quality > 0.97


def test_the_network_separates_packed_synthetic_lymphocytes(rendered, tissue):
    assert score_instances(rendered[1], lc.segment_nuclei(rendered[0], tissue.mpp)).panoptic_quality > 0.75


def test_the_weights_are_small():
    assert WEIGHTS.stat().st_size < 5e6


def test_more_than_65535_nuclei_keep_their_own_numbers():
    cell = np.full((10, 10, 3), (232, 180, 212), np.uint8)
    cv2.circle(cell, (5, 5), 3, (62, 40, 120), -1)
    rgb = np.tile(cell, (260, 260, 1))
    labels = lc.segment_nuclei(rgb, 0.8, "watershed")
    assert len(np.unique(labels)) - 1 == len(lc.measure_nuclei(rgb, labels, 0.8)) == 260**2


@pytest.mark.parametrize(("name", "least"), [("monuseg", 0.55), ("tnbc", 0.55)])
def test_quality_on_patients_left_out_of_training(data, name, least):
    scores = [score_instances(i.labels, lc.segment_nuclei(i.rgb, i.mpp)) for i in nuclei_set(name, "held-out")]
    assert np.mean([score.panoptic_quality for score in scores]) > least


def test_counts_on_real_tissue_hold_across_pixel_sizes(data):
    with lc.open_slide(data / "lymphoid/slides/reactive-node.ome.tif") as slide:
        rgb = slide.read(7500, 1500, 1200, 1200)
    scaled = {
        mpp: cv2.resize(rgb, None, fx=0.3 / mpp, fy=0.3 / mpp, interpolation=cv2.INTER_AREA) for mpp in (0.25, 0.5)
    }
    fine, coarse = (lc.segment_nuclei(image, mpp).max() for mpp, image in scaled.items())
    assert fine == pytest.approx(coarse, rel=0.05)
