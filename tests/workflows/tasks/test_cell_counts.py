import json

import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from tests.helpers import write_tiff
from tests.tissues import immunostained
from training.datasets import read_rgb


def test_ihc_by_place_with_a_readers_grade_and_an_exclusion(lymphcad, tmp_path):
    slide = immunostained(tmp_path / "ki67.tif")
    code, out, _ = lymphcad("analyze", slide, "--task", "IHC", "--json")
    whole, *_, spot = json.loads(out)["tasks"]["ihc"]["places"]
    assert (code, whole["by_grade"], whole["h_score"], whole["allred"]) == (0, [450, 150, 150, 150], 100, 6)
    assert (spot["place"], spot["cells"]) == ("Hot spot", 500)
    assert spot["index_percent"] > 75
    with lc.open_case(slide) as case, lc.open_slide(slide) as opened:
        (editor := NucleusEditor(case, opened)).call(editor.at(30, 30), "3+")
        region_editor.draw(case, RegionKind.FOLLICLE, shapely.box(0, 0, 165, 930))
        region_editor.draw(case, RegionKind.EXCLUDED, shapely.box(765, 0, 930, 930))
        places = {place["place"]: place["by_grade"] for place in lc.other_counts(case)["ihc"]["places"]}
        assert (places["Inside follicles"], places["Outside follicles"]) == ([149, 0, 0, 1], [300, 150, 150, 0])
        lc.write_report(case, tmp_path / "r.txt")
    assert "301 of 750 nuclei" in (tmp_path / "r.txt").read_text("utf-8")
    assert "CB/HPF" not in (tmp_path / "r.txt").read_text("utf-8")


def test_h_and_e_is_not_scored(lymphcad, discs):
    code, _, error = lymphcad("analyze", discs, "--task", "ihc", "--set", "nuclei.method=watershed")
    assert code == 2
    assert "looks like H&E" in error


def test_a_real_negative_stain_and_a_double_one(data):
    indices = []
    for name, mpp in (("node-cytokeratin-follicle.jpg", 0.48), ("double-stain-detail.jpg", 0.253)):
        rgb = read_rgb(data / "lymphoid/slides" / name)[:1000, :1000]
        indices.append(lc.score_ihc(rgb, lc.segment_nuclei(rgb, mpp), mpp).attrs["index_percent"])
    assert indices[0] < 1
    assert 5 < indices[1] < 60


def test_the_infiltrate_keeps_a_readers_class(rendered, tmp_path):
    slide = write_tiff(tmp_path / "s.tif", rendered[0], 0.35)
    with lc.analyze(slide) as case, lc.open_slide(slide) as opened:
        NucleusEditor(case, opened).call(case.nuclei().take([0]), "Macrophage")
    with lc.analyze(slide, tasks=["lymphocytes"]) as case:
        result, count = lc.other_counts(case)["lymphocytes"], case.counts().nuclei
    whole = result["places"][0]
    assert whole["lymphocyte"] + whole["tumor"] + whole["stromal"] == whole["cells"] - 1 == count - 1
    assert (result["decided_by_reader"], whole["lymphocyte"] > count / 2) == (1, True)
    assert whole["tree_edge_um_mean"] < whole["delaunay_edge_um_mean"] < 15
