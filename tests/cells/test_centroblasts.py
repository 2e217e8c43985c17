import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.core.box import Box
from napari_lymphcad.synthetic.population import Kind
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from tests.helpers import PALE_PURPLE, PINK, PURPLE, add_nucleoli


@pytest.mark.parametrize("shrinkage", [0.8, 1.25])
def test_only_the_large_round_pale_nucleus_is_called_however_the_tissue_shrank(shrinkage):
    rgb, labels = np.full((200, 900, 3), PINK, np.uint8), np.zeros((200, 900), np.int32)
    shapes = [((21, 19), PALE_PURPLE), ((21, 19), PURPLE), ((40, 11), PALE_PURPLE), ((11, 10), PALE_PURPLE)]
    shapes.append(((21, 19), PALE_PURPLE))  # with no nucleoli
    for label, (axes, color) in enumerate(shapes + [((10, 10), PURPLE)] * 26, 1):
        center = (label * 120, 130) if label <= len(shapes) else (label * 29, 30)
        for image, value in ((rgb, color), (labels, label)):
            cv2.ellipse(image, center, axes, 0, 0, 360, value, -1)
    add_nucleoli(rgb, 120, 130, 19)
    cells = lc.classify_centroblasts(rgb, labels, 0.25 * shrinkage)
    assert list(cells.columns) == ["label", "x", "y", "score", "is_centroblast"]
    assert cells.label[cells.is_centroblast].tolist() == [1]


def test_synthetic_centroblasts_are_found(tissue, rendered):
    cells = lc.classify_centroblasts(*rendered, tissue.mpp)
    truth = tissue.cells.kind[cells.label - 1] == Kind.CENTROBLAST
    assert cells.is_centroblast[truth].mean() > 0.8
    assert truth[cells.is_centroblast].mean() > 0.7


def test_the_size_reference_holds_in_a_sheet_of_large_cells():
    sheet = SyntheticTissue(600, 600, mpp=0.4, specimen=Specimen(follicle_um=900, centroblasts_per_hpf=1250))
    rgb, truth = sheet.render()
    cells = lc.classify_centroblasts(rgb, truth, sheet.mpp)
    is_blast = sheet.cells.kind[cells.label - 1] == Kind.CENTROBLAST
    assert is_blast.mean() > 0.5
    assert cells.is_centroblast[is_blast].mean() > 0.75
    alone = lc.classify_centroblasts(rgb, truth * np.isin(truth, cells.label[is_blast]), sheet.mpp)
    assert alone.is_centroblast.mean() > 0.7


def test_real_centers_are_rich_and_mantles_are_not(data):
    from benchmarks.centroblasts import in_centers, scored

    image = "slides/appendix-follicle-1.jpg"
    cells = scored(image, 0.5, Box(330, 700, 480, 650))
    assert cells.is_centroblast[Box(430, 800, 280, 450).holds(cells.x, cells.y)].mean() < 0.0015
    assert in_centers(image, 0.5).mean() > 0.01
