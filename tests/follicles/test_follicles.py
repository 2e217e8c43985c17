import cv2
import numpy as np

import napari_lymphcad as lc
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from training.datasets import read_rgb


def test_the_center_is_outlined_without_its_mantle(tissue, rendered):
    found, truth = lc.segment_follicles(rendered[0], tissue.mpp), rasterize(tissue.follicles(), tissue.box) > 0
    assert found.max() == 1
    assert 2 * (truth & (found > 0)).sum() / (truth.sum() + (found > 0).sum()) > 0.88


def test_centers_that_touch_are_split():
    rgb = np.full((500, 700, 3), (110, 70, 150), np.uint8)
    for radius, color in ((125, (70, 40, 120)), (100, (170, 130, 190))):
        for x in (255, 445):
            cv2.circle(rgb, (x, 250), radius, color, -1)
    found = lc.segment_follicles(rgb, 2.0)
    assert sorted(found[250, [255, 445]]) == [1, 2]


def test_diffuse_tissue_has_none():
    tissue = SyntheticTissue(900, 900, mpp=0.8, specimen=Specimen(follicle_um=0))
    assert lc.segment_follicles(tissue.render()[0], 0.8).max() == 0


def test_the_two_clear_germinal_centers_of_the_real_node(data):
    with lc.open_slide(data / "lymphoid/slides/reactive-node.ome.tif") as slide:
        found = lc.segment_follicles(slide.read_reduced(slide.box, 8), 2.4)
    assert found[[256, 783], [1005, 1371]].all()
    assert (lc.segment_follicles(read_rgb(data / "lymphoid/slides/hodgkin-detail.jpg"), 0.5) > 0).mean() < 0.02
