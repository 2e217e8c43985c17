import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.case.locate import case_of
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.follicles.outlines import outlines_of
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.runs import caveats
from tests.helpers import write_tiff
from training.datasets import read_rgb
from training.follicles.sources import outlines


@pytest.fixture(scope="module")
def crowded():
    tissue = SyntheticTissue(1100, 1100, mpp=1.3, seed=5, specimen=Specimen(follicle_um=390, mantle_um=0))
    return tissue, tissue.render()[0]


def test_the_center_is_outlined_without_its_mantle(tissue, rendered):
    found, truth = lc.segment_follicles(rendered[0], tissue.mpp), rasterize(tissue.follicles(), tissue.box) > 0
    assert found.max() == 1
    assert 2 * (truth & (found > 0)).sum() / (truth.sum() + (found > 0).sum()) > 0.88


def test_clustering_splits_centers_that_touch():
    rgb = np.full((500, 700, 3), (110, 70, 150), np.uint8)
    for radius, color in ((125, (70, 40, 120)), (100, (170, 130, 190))):
        for x in (255, 445):
            cv2.circle(rgb, (x, 250), radius, color, -1)
    found = lc.segment_follicles(rgb, 2.0, {"follicles": {"method": "clustering"}})
    assert sorted(found[250, [255, 445]]) == [1, 2]


def test_diffuse_tissue_has_none():
    tissue = SyntheticTissue(900, 900, mpp=0.8, specimen=Specimen(follicle_um=0))
    assert lc.segment_follicles(tissue.render()[0], 0.8).max() == 0


def test_the_two_clear_germinal_centers_of_the_real_node(data):
    with lc.open_slide(data / "lymphoid/slides/reactive-node.ome.tif") as slide:
        found = lc.segment_follicles(slide.read_reduced(slide.box, 8), 2.4)
    assert found[[256, 783], [1005, 1371]].all()
    assert (lc.segment_follicles(read_rgb(data / "lymphoid/slides/hodgkin-detail.jpg"), 0.5) > 0).mean() < 0.02


def dice(found, truth):
    return 2 * (found & truth).sum() / (found.sum() + truth.sum())


def test_crowded_follicles_with_no_mantle_are_found_one_by_one(crowded):
    tissue, rgb = crowded
    found, truth = lc.segment_follicles(rgb, tissue.mpp), rasterize(tissue.follicles(), tissue.box)
    assert found.max() == truth.max() == 9
    assert dice(found > 0, truth > 0) > 0.8


def test_areas_that_touch_go_to_their_cores_and_do_not_overlap():
    y, x = np.indices((100, 160))
    away = np.minimum(np.hypot(x - 50, y - 50), np.hypot(x - 105, y - 50))
    left, right = sorted(outlines_of((away < 35).astype("f4"), away < 22, 0.5, 10), key=lambda part: part.centroid.x)
    assert (left.bounds[2], right.bounds[0]) == pytest.approx((78, 78), abs=2)
    assert (left & right).area < 1


def test_a_click_grows_the_outline_and_a_second_one_replaces_it(rendered, tissue):
    slide, (truth,) = Slide.from_arrays([rendered[0]]), tissue.follicles()
    with case_of(slide) as case:
        case.calibrate(tissue.mpp, "test")
        for offset in (-120, 90):
            region_editor.grow_follicle(case, slide, truth.centroid.x + offset, truth.centroid.y)
            (grown,) = case.regions()
            assert (grown.outline & truth).area > 0.85 * (grown.outline | truth).area


def test_scribbles_teach_the_whole_slide_and_outlast_analyses(crowded, tmp_path):
    tissue, rgb = crowded
    rgb, follicles = rgb.copy(), tissue.follicles()
    odd = rasterize(follicles[:3], tissue.box) > 0
    rgb[odd] = (rgb[odd] * (1.0, 0.8, 0.55)).astype(np.uint8)
    with lc.analyze(path := write_tiff(tmp_path / "a.tif", rgb, tissue.mpp)) as case:
        before = [any(r.outline.contains(follicle.centroid) for r in case.regions()) for follicle in follicles]
        assert before[:3] == [True] * 3
        for follicle, wanted in ((follicles[0], False), (follicles[5], True)):
            region_editor.scribble(case, np.array(follicle.centroid.buffer(70).exterior.coords), is_wanted=wanted)
        assert "scribbles" in caveats(case)[0]
    with lc.analyze(path) as case:
        found = [any(r.outline.contains(follicle.centroid) for r in case.regions()) for follicle in follicles]
        assert found == [False] * 3 + [*before[3:5], True, *before[6:]]
        assert not any("scribbles" in caveat for caveat in caveats(case))


def test_real_sections_of_each_kind(data):
    for name, mpp in (("slides/appendix-overview.jpg", 2.0), ("slides/node-cytokeratin-follicle.jpg", 0.48)):
        found = lc.segment_follicles(rgb := read_rgb(data / "lymphoid" / name), mpp)
        assert dice(found > 0, rasterize(outlines(name, "center"), Box(0, 0, *rgb.shape[1::-1])) > 0) > 0.8
    assert lc.segment_follicles(read_rgb(data / "lymphoid/slides/spleen-overview.jpg"), 2.018).max() == 0
