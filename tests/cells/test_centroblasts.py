import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.synthetic.population import Kind
from tests.helpers import PALE_PURPLE, PINK, PURPLE


@pytest.mark.parametrize("shrinkage", [0.8, 1.25])
def test_only_the_large_round_pale_nucleus_is_called_however_the_tissue_shrank(shrinkage):
    rgb, labels = np.full((200, 900, 3), PINK, np.uint8), np.zeros((200, 900), np.int32)
    shapes = [((21, 19), PALE_PURPLE), ((21, 19), PURPLE), ((40, 11), PALE_PURPLE), ((11, 10), PALE_PURPLE)]
    for label, (axes, color) in enumerate(shapes + [((10, 10), PURPLE)] * 26, 1):
        center = (label * 120, 130) if label <= len(shapes) else (label * 29, 30)
        for image, value in ((rgb, color), (labels, label)):
            cv2.ellipse(image, center, axes, 0, 0, 360, value, -1)
    cells = lc.classify_centroblasts(rgb, labels, 0.25 * shrinkage)
    assert list(cells.columns) == ["label", "x", "y", "score", "is_centroblast"]
    assert cells.label[cells.is_centroblast].tolist() == [1]


def test_synthetic_centroblasts_are_found(tissue, rendered):
    cells = lc.classify_centroblasts(*rendered, tissue.mpp)
    truth = tissue.cells.kind[cells.label - 1] == Kind.CENTROBLAST
    assert cells.is_centroblast[truth].mean() > 0.8
    assert truth[cells.is_centroblast].mean() > 0.7
