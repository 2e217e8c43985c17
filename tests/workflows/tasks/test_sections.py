import cv2
import numpy as np
import pytest
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.opening import open_slide_and_case
from tests.helpers import write_tiff
from tests.tissues import blotchy
from training.datasets import read_rgb

POINTS = np.array([(250.0, 250), (450, 280), (350, 480)])


def test_a_flipped_and_turned_section_at_another_pixel_size(tmp_path, lymphcad):
    matrix = cv2.getRotationMatrix2D((350, 350), 115, 1) @ np.array([[-1, 0, 700], [0, 1, 0], [0, 0, 1]]) * 1.5
    moved = cv2.warpAffine(blotchy(0)[..., ::-1].copy(), matrix, (1050, 1050), borderValue=(250,) * 3)
    fixed, moving = write_tiff(tmp_path / "he.tif", blotchy(0), 3), write_tiff(tmp_path / "cd10.tif", moved, 2)
    there = np.c_[POINTS, np.ones(3)] @ matrix.T
    with open_slide_and_case(moving)[1] as other:
        region_editor.draw(other, RegionKind.FOLLICLE, shapely.Point(there[0]).buffer(60))
    assert lymphcad("align", fixed, moving, "--carry")[0] == 0
    with lc.open_case(fixed) as case:
        (follicle,) = case.regions()
        assert follicle.outline.hausdorff_distance(shapely.Point(POINTS[0]).buffer(40)) < 3
        pinned = lc.align(case, moving, landmarks=[[*POINTS[1], *there[1] + 15]])
        assert np.abs(pinned(POINTS[1]) - there[1] - 15).max() < 1
        with pytest.raises(lc.LymphCADError, match="carried already"):
            lc.align(case, moving, landmarks=[[*POINTS[1], *there[1]]], carry=True)


def test_unrelated_sections_are_refused():
    with pytest.raises(lc.LymphCADError, match="one block"):
        lc.register(blotchy(0), blotchy(1), 3)


def test_the_real_node_finds_itself_in_a_wider_and_distant_section(data):
    with lc.open_slide(data / "lymphoid/slides/reactive-node.ome.tif") as slide:
        node = slide.read_reduced(slide.box, 8)
    warp = lc.register(node, read_rgb(data / "lymphoid/slides/node-cytokeratin-overview.jpg"), 2.4, 3.84)
    assert np.hypot(*(warp(np.array([745.0, 1435])) - (559, 1098))) * 3.84 < 200  # the one gland in both
