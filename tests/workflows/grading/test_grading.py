import itertools
import json
import math

import numpy as np
import pytest
import shapely
from typer.testing import CliRunner

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, REACTIVE, UNSURE, RegionKind
from napari_lymphcad.cli.main import app
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.slide.writing import write_slide
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.grading import field_editor
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.result import sign_off
from napari_lymphcad.workflows.grading.review import count_fields, mark_done
from tests.helpers import WATERSHED, write_tiff
from tests.lymphoma import BLASTS, CENTERS, SMALL, agree_with_the_machine, center_of


def states(case):
    return [field["state"] for field in lc.grade(case)["fields"]]


def follicle_at(case, point):
    return region_editor.region_at(case.regions(), *point)


def test_ten_whole_fields_in_different_follicles_follow_from_the_seed(grader):
    case, fields = grader.case, Plan(grader.case).fields
    assert len({tuple(center_of(field)) for field in fields}) == len(fields) == 10
    assert [field["area_mm2"] for field in lc.grade(case)["fields"]] == pytest.approx([0.159] * 10)
    assert Plan(case).fields == fields
    assert lc.grade(case, seed=7)["seed"] == 7
    assert Plan(case).fields != fields


def test_small_follicles_get_more_fields_and_a_large_one_several(grader):
    case, run = grader.case, grader.case.runs()[-1].id
    small = [shapely.Point(x, y).buffer(330) for x in range(340, 4000, 660) for y in range(340, 3000, 660)]
    for follicles, fewest in ((small, 12), ([shapely.box(*case.box.bounds)], 10)):
        case.store_follicles(run, None, follicles, 1)
        plan, count = Plan(case), lc.grade(case)["count"]
        assert count["fields"] >= fewest
        assert 1.59 <= round(count["area_mm2"], 6) < 1.59 + 0.159
        assert min(math.dist((a.x, a.y), (b.x, b.y)) for a, b in itertools.combinations(plan.fields, 2)) >= 900


def test_counts_alone_until_the_reader_states_the_diagnosis(grader):
    result = lc.grade(grader.case)
    assert (result["count"]["per_hpf"], result["grade"]) == (pytest.approx(5), None)
    assert "follicular lymphoma" in result["no_grade_because"]
    result = lc.grade(grader.case, diagnosis="FL")
    assert (result["grade"], result["provisional"], result["confirmed"]) == (1, True, None)
    assert result["spans_cut_off"]
    assert result["whole_slide"]["centroblasts"] == 60
    assert result["whole_slide"]["follicle_share_of_tissue"] == pytest.approx(np.pi * 0.475**2, rel=0.01)


def test_no_grade_from_too_little_follicle_or_another_pixel_size(grader):
    case = grader.case
    case.calibrate(0.45, "test")
    assert "another pixel size" in lc.grade(case, diagnosis="fl")["no_grade_because"]
    case.calibrate(0.5, "test")
    region_editor.delete(case, case.regions()[:7])
    assert lc.grade(case)["grade"] == 1
    region_editor.delete(case, case.regions()[:1])
    assert "0.64 mm² was counted" in lc.grade(case)["no_grade_because"]


@pytest.mark.parametrize("error", [0.5, 2])
def test_a_pixel_size_that_the_lymphocytes_contradict_is_questioned(rendered, tmp_path, error):
    with lc.analyze(write_tiff(tmp_path / "a.tif", rendered[0][:600, :600], 0.35 * error), diagnosis="fl") as case:
        result = lc.grade(case)
    assert "try 0.35 µm" in result["caveats"][0]
    assert "pixel size is in doubt" in result["no_grade_because"]


def test_a_reviewed_field_with_none_is_zero_and_an_unreviewed_one_is_missing(grader):
    case = grader.case
    with pytest.raises(InputError, match="6 undecided"):
        mark_done(case, 1)
    count = count_fields(case, Plan(case))[0]
    grader.call(count.nuclei.take(count.undecided), "Macrophage")
    mark_done(case, 1)
    result = lc.grade(case)
    assert [field["confirmed"] for field in result["fields"]] == [0] + [None] * 9
    assert [result[name]["per_hpf"] for name in ("confirmed", "count", "machine")] == pytest.approx([0, 4.5, 5])


def test_an_edit_reopens_only_the_field_it_affects(grader):
    case = grader.case
    agree_with_the_machine(grader)
    first, second = (center_of(field) for field in Plan(case).fields[:2])
    assert not lc.grade(case, diagnosis="fl")["provisional"]
    grader.add(*(first + SMALL), CENTROBLAST)
    assert states(case) == ["reopened"] + ["done"] * 9
    assert (lc.grade(case)["grade"], lc.grade(case)["provisional"]) == (2, True)
    case.undo()
    region_editor.draw(case, RegionKind.EXCLUDED, shapely.Point(second).buffer(30))
    assert states(case) == ["done", "reopened"] + ["done"] * 8
    assert lc.grade(case)["count"]["centroblasts"] == 49


def test_unsure_cells_are_not_counted_and_their_effect_is_stated(grader):
    grader.call(grader.at(*(center_of(Plan(grader.case).fields[0]) + SMALL)), UNSURE)
    result = lc.grade(grader.case, diagnosis="fl")
    assert result["grade"] == 1
    assert "would give 5.1 CB/HPF and grade 2" in result["notices"][-1]


def test_fields_are_moved_replaced_excluded_and_made_up_to_ten(grader):
    case, before = grader.case, Plan(grader.case).fields
    with pytest.raises(InputError, match="overlap field 2"):
        field_editor.place(case, before[1].x + 50, before[1].y, 1)
    field_editor.replace(case, 1)
    assert tuple(center_of(Plan(case).fields[0])) not in [tuple(center_of(field)) for field in before]
    field_editor.leave_out(case, follicle_at(case, center_of(before[2])), REACTIVE)
    result = lc.grade(case)
    assert (states(case)[2], result["count"]["fields"], result["whole_slide"]["centroblasts"]) == (
        "no follicle",
        10,
        55,
    )
    field_editor.set_excluded(case, 2, True)
    assert "Only 1.43 mm²" in lc.grade(case)["notices"][0]
    with pytest.raises(InputError, match="no room"):
        field_editor.add_more(case)
    while case.undo():
        pass
    assert Plan(case).fields == before


def test_a_component_has_its_own_count_and_share(grader):
    for center in CENTERS[:6]:
        grader.classify(grader.within(shapely.Point(center).buffer(120)), CENTROBLAST)
    field_editor.add_component(grader.case, shapely.MultiPoint(CENTERS[:6]).convex_hull.buffer(50))
    result = lc.grade(grader.case, diagnosis="fl")
    (component,) = result["components"]
    assert (result["grade"], component["grade"], component["share"]) == (1, 3, pytest.approx(0.5))
    assert (result["count"]["fields"], component["count"]["fields"]) == (6, 6)


def test_a_rich_follicle_is_pointed_out_and_is_the_hot_spot(grader):
    grader.classify(grader.within(shapely.Point(CENTERS[5]).buffer(160)), CENTROBLAST)
    whole = lc.grade(grader.case)["whole_slide"]
    assert [(round(row["x"]), round(row["y"])) for row in whole["follicles_far_above"]] == [CENTERS[5]]
    assert math.dist((whole["hot_spots"][0]["x"], whole["hot_spots"][0]["y"]), CENTERS[5]) < 400
    assert whole["hot_spots"][0]["centroblasts"] > 30
    assert whole["large_cell_sheets"] == []


def test_a_sheet_of_large_cells_outside_follicles_is_pointed_out(tmp_path):
    sheet = SyntheticTissue(700, 700, mpp=0.5, specimen=Specimen(follicle_um=900, centroblasts_per_hpf=900))
    with lc.analyze(write_tiff(tmp_path / "a.tif", sheet.render()[0], 0.5), tasks=["nuclei"]) as case:
        (found,) = lc.grade(case)["whole_slide"]["large_cell_sheets"]
        assert found["area_mm2"] > 0.08
        region_editor.draw(case, RegionKind.FOLLICLE, shapely.box(*case.box.bounds))
        assert lc.grade(case)["whole_slide"]["large_cell_sheets"] == []


def test_signing_off_freezes_a_version_and_changes_make_the_next(grader, lymphoma):
    case = grader.case
    with pytest.raises(InputError, match="provisional"):
        sign_off(case)
    agree_with_the_machine(grader)
    lc.grade(case, diagnosis="fl")
    sign_off(case)
    signed = lc.grade(case)
    assert (signed["version"], signed["signed"]["reader"]) == (1, "first reader")
    with pytest.raises(InputError, match="Nothing has changed"):
        sign_off(case)
    grader.add(*(center_of(Plan(case).fields[0]) + SMALL), CENTROBLAST)
    mark_done(case, 1)
    assert (lc.grade(case)["version"], lc.grade(case)["signed"]) == (2, None)
    sign_off(case)
    while case.undo():
        pass
    assert [lc.grade(case, version=number)["grade"] for number in (1, 2)] == [1, 2]
    assert lc.grade(case, version=1) == signed | {"superseded": True}


def test_analyzing_again_keeps_the_fields_and_their_review(grader, lymphoma):
    agree_with_the_machine(grader)
    with lc.analyze(lymphoma, settings=WATERSHED, tasks=["nuclei"]) as again:
        assert states(again) == ["done"] * 10
        assert lc.grade(again)["confirmed"]["centroblasts"] == 10 * len(BLASTS)


@pytest.mark.parametrize(("truth", "grade"), [(2, 1), (10, 2), (25, 3)])
def test_synthetic_slides_get_their_grade_from_the_command_line(tmp_path, truth, grade):
    specimen = Specimen(centroblasts_per_hpf=truth, follicle_um=540, mantle_um=25)
    tissue = SyntheticTissue(3520, 2350, mpp=0.6, seed=truth, specimen=specimen)
    write_slide(tmp_path / "a.ome.tif", tissue.box, tissue.mpp, lambda box: tissue.render(box)[0])
    run = CliRunner().invoke(app, ["analyze", str(tmp_path / "a.ome.tif"), "--diagnosis", "fl", "--json"])
    result = json.loads(run.stdout)
    assert (result["grade"], result["provisional"]) == (grade, True)
    assert result["grading"]["count"]["low"] <= truth <= result["grading"]["count"]["high"]


def test_the_real_node_has_too_little_follicle_and_says_so(data, tmp_path):
    node, around_the_centers = data / "lymphoid/slides/reactive-node.ome.tif", shapely.box(7000, 1000, 10000, 4000)
    lc.analyze(node, case=tmp_path / "a.lymphcad", tasks=["follicles"]).close()
    with lc.analyze(
        node, case=tmp_path / "a.lymphcad", tasks=["nuclei"], region=around_the_centers, diagnosis="fl"
    ) as case:
        result = lc.grade(case)
    assert sum(field["area_mm2"] for field in result["fields"]) < 0.3
    assert {field["state"] for field in result["fields"]} == {"not reviewed", "not analyzed"}
    assert result["grade"] is None
    assert "too little follicle" in result["no_grade_because"]
