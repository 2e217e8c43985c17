import json

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import napari_lymphcad as lc
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.progress import finish
from napari_lymphcad.workflows import comparison, region_editor
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe
from tests.helpers import BLASTS, SITES

AREA = shapely.box(32, 32, 800, 480)
"""Holds 84 discs."""


def test_label_images_score_alike_as_files_and_arrays(lymphcad, tmp_path):
    reference, found = np.zeros((2, 50, 90), np.uint16)
    reference[5:15, 5:15], reference[30:40, 5:15] = 1, 2
    found[5:15, 5:13], found[30:40, 70:80] = 7, 8
    for name, labels in (("reference", reference), ("found", found), ("empty", 0 * found)):
        Image.fromarray(labels).save(tmp_path / f"{name}.png")
    scores = json.loads(lymphcad("evaluate", "found.png", "reference.png", "--mpp", 0.5, "--json", "-o", "a.html")[1])
    assert scores == lc.evaluate_result(found, reference, mpp=0.5)
    expected = {"panoptic_quality": 0.4, "f1": 0.5, "dice": 160 / 380, "hausdorff_um": 1, "missed": 1, "extra": 1}
    assert {key: scores[key] for key in expected} == pytest.approx(expected)
    assert "data:image" in (tmp_path / "a.html").read_text("utf-8")
    assert "Precision:              undefined" in lymphcad("evaluate", "empty.png", "reference.png")[1]
    assert lc.evaluate_result(0 * found, 0 * found)["f1"] is None


def test_a_case_against_points_with_classes(case, tmp_path):
    rows = [
        "x;y;class",
        "322;190;centroblast",
        "256;192;Centroblast",
        "256;256;Non-centroblast",
        "290;225;Non-centroblast",
    ]
    (path := tmp_path / "points.csv").write_text("\n".join(rows))
    scores = lc.evaluate_result(case, path, page=tmp_path / "a.html")
    assert (scores["matched"], scores["missed"], scores["extra"]) == (3, 1, 1)
    assert scores["confusion"] == [[1, 1], [0, 1]]
    assert scores["curves"]["ROC, Centroblast"] >= 0.5
    assert lc.evaluate_result(case, path, only=["centroblasts"])["recall"] == 0.5


def test_a_case_against_its_corrections(editor):
    with pytest.raises(lc.LymphCADError, match="no corrections"):
        lc.evaluate_result(editor.case)
    editor.delete([editor.at(64, 64)])
    editor.split(np.array([(128.0, 40), (128, 90)]))
    editor.classify([editor.at(*BLASTS[0])], 2)
    region_editor.draw(editor.case, RegionKind.CORRECTED, AREA)
    scores = lc.evaluate_result(editor.case)
    assert (scores["reference"], scores["found"], scores["extra"], scores["accuracy"]) == (84, 84, 1, 0)
    assert scores["merged"] >= 1


def test_tables_of_images_and_lesions(tmp_path):
    (tmp_path / "scores.csv").write_text("file,label,a,b\nx/1.png,a,.9,.1\ny/1.png,a,.6,.4\ny/2.png,b,.2,.8\n")
    (tmp_path / "labels.csv").write_text(
        "Truth\n\nFile name;Class\nset\\x\\1.png;A\nset\\y\\1.png;B\nset\\y\\2.png;B\n"
    )
    scores = lc.evaluate_result(tmp_path / "scores.csv", tmp_path / "labels.csv")
    assert (scores["accuracy"], scores["curves"]["ROC, b"]) == pytest.approx((2 / 3, 1))
    (tmp_path / "calls.csv").write_text("x,y,score\n50,50,0.9\n60,60,0.3\n900,50,0.5\n")
    boxes = [shapely.box(0, y, 100, y + 100).wkt for y in (0, 900)]
    pd.DataFrame({"geometry": boxes}).to_csv(tmp_path / "lesions.csv", index=False)
    lc.convert(tmp_path / "lesions.csv", tmp_path / "lesions.xml")
    scores = lc.evaluate_result(tmp_path / "calls.csv", tmp_path / "lesions.xml", mpp=1, lesions=True)
    assert (scores["recall"], scores["extra"], scores["curves"]["FROC"]) == (0.5, 1, 0.5)


def test_compare_ranks_methods_and_saves_the_winner(lymphcad, case, discs, tmp_path):
    assert "fully corrected" in lymphcad("compare", discs)[2]
    region_editor.draw(case, RegionKind.CORRECTED, AREA)
    status, out, _ = lymphcad(
        "compare", discs, "threshold.level=2", "split=concave", "--json", "--save", "r.toml", "-o", "a.html"
    )
    best, worst = json.loads(out)
    assert (status, best["method"], worst["panoptic_quality"], worst["hausdorff_um"]) == (0, "split=concave", 0, None)
    assert best["panoptic_quality"] > 0.95
    region = ["--recipe", "r.toml", "--within", "32,32,768,448", "--case", "new.lymphcad", "--json"]
    assert json.loads(lymphcad("analyze", discs, *region)[1])["nuclei"] == 84


def test_tuning_mends_a_bad_setting_and_is_scored_on_other_nuclei(editor):
    region_editor.draw(editor.case, RegionKind.CORRECTED, AREA)
    parts, poor = comparison.parts_of(editor.case, editor.slide), Recipe({"threshold": {"level": 0.78}})
    before, after = finish(comparison.search(Analyzer(editor.slide, 0.25), parts, poor, 2))
    assert after.quality > before.quality + 0.05
    assert 20 <= np.count_nonzero(after.overlap.areas[0]) <= 28


def test_feature_tables_of_each_kind(lymphcad, case, discs, tmp_path):
    nuclei = lc.feature_table(case, "nuclei", {"features": {"families": "shape,delaunay"}})
    assert (len(nuclei), nuclei.id.is_unique, nuclei.delaunay_shortest_um.median()) == (len(SITES), True, 16)
    region_editor.draw(case, RegionKind.FOLLICLE, AREA)
    (follicle,) = lc.feature_table(case, "follicles", {"features": {"families": "shape,tree"}}).itertuples()
    assert (follicle.area_um2, follicle.tree_edge_um_mean) == pytest.approx((AREA.area / 16, 16), rel=0.04)
    assert lymphcad("features", discs, "--of", "tiles", "--families", "all", "-o", "t.csv")[0] == 0
    tiles = pd.read_csv(tmp_path / "t.csv")
    assert (len(tiles), tiles.shape[1] > 300) == (9, True)
    assert "no regions" in lymphcad("features", discs, "--of", "regions", "-o", "r.csv")[2]
