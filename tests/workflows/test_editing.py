import numpy as np
import pytest
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, NON_CENTROBLAST, RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from tests.helpers import BLASTS, SITES, state, write_tiff

OTHER_SETTINGS = {"nuclei": {"method": "watershed"}, "threshold": {"strictness": 0.9}}


def line(*points):
    return np.array(points, float)


def paint(editor, box, where, label=None):
    seen = editor.case.nuclei(box)
    before = seen.raster(box)
    after = before.copy()
    after[where.within(box)] = len(seen) + 1 if label is None else label
    return editor.paint(seen, box, before, after)


def correct_in_every_way(editor):
    """Yields after each step."""
    case = editor.case
    yield editor.classify([editor.at(128, 128)], CENTROBLAST)
    yield editor.classify([editor.at(*BLASTS[0])], NON_CENTROBLAST)
    yield editor.delete([editor.at(512, 512)])
    yield editor.delete([editor.at(192, 64)])
    yield editor.add(194, 66)
    yield editor.split(line((1024, 480), (1024, 545)))
    yield editor.merge(line((640, 128), (704, 128)))
    yield editor.move(editor.at(768, 768), np.array([[25, 20]]))
    yield editor.note(editor.at(832, 832), "odd")
    yield paint(editor, Box(0, 0, 400, 400), Box(85, 85, 20, 20))
    yield paint(editor, Box(0, 0, 400, 400), Box(256, 240, 30, 30), 0)
    yield region_editor.define_class(case, "Dendritic cell", "#d55e00")
    yield editor.classify(editor.within(shapely.box(1200, 100, 1400, 300)), 3)
    yield region_editor.draw(case, RegionKind.EXCLUDED, shapely.box(1500, 1200, 1700, 1400))
    yield region_editor.draw(case, RegionKind.FOLLICLE, shapely.box(100, 1000, 700, 1500))
    yield region_editor.cut(case, line((400, 900), (400, 1600)))
    yield region_editor.describe(case, case.regions()[0], name="left", note="crushed", kind=RegionKind.FOLLICLE)
    yield region_editor.merge(case, line((300, 1200), (500, 1200)))
    yield region_editor.mark_reviewed(case, Box(0, 0, 500, 400))


def test_one_history_undoes_and_redoes_every_kind_of_edit_after_reopening(editor, discs):
    states = [state(editor.case), *(state(editor.case) for _ in correct_in_every_way(editor))]
    editor.case.calibrate(0.26, "test")
    states.append(state(editor.case))
    assert all(before != after for before, after in zip(states, states[1:], strict=False))
    editor.case.close()
    with lc.open_case(discs) as case:
        for expected in states[-2::-1]:
            case.undo()
            assert state(case) == expected
        assert case.undo() is None
        for expected in states[1:]:
            case.redo()
            assert state(case) == expected
        assert case.redo() is None


@pytest.mark.parametrize("settings", [OTHER_SETTINGS, None])
def test_running_again_keeps_every_decision_and_doubles_nothing(editor, discs, settings):
    steps = len(list(correct_in_every_way(editor)))
    rows, *rest = state(editor.case)
    with lc.analyze(discs, settings=settings) as case:
        again, *rest_again = state(case)
        assert len(case.runs()) == 2
        assert [row[:7] for row in again if row[4] or row[5]] == [row[:7] for row in rows if row[4] or row[5]]
        assert rest_again[:3] == rest[:3]
        assert (len(again), case.counts().excluded_nuclei) == (len(rows), 9)
        fresh = NucleusEditor(case, editor.slide)
        assert [len(fresh.at(*point)) for point in ((512, 512), (768, 768), (262, 256))] == [0, 0, 0]
        assert case.notes()[fresh.at(832, 832)["id"][0]] == "odd"
        for _ in range(steps):
            case.undo()
        assert case.counts().nuclei == len(case.nuclei()) == len(SITES)


def test_a_new_edit_ends_what_could_be_redone(editor):
    editor.delete([editor.at(64, 64)])
    editor.case.undo()
    editor.delete([editor.at(128, 64)])
    assert editor.case.redo() is None
    editor.case.undo()
    assert (editor.case.counts().nuclei, editor.case.undo()) == (len(SITES), None)


def test_a_click_outlines_the_nucleus_even_off_center(editor):
    original = editor.at(*BLASTS[0])
    editor.delete([original])
    editor.add(BLASTS[0][0] + 9, BLASTS[0][1] - 6)
    added = editor.at(*BLASTS[0])
    assert added["area"][0] == pytest.approx(np.pi * 21.5**2, rel=0.1)
    assert added["score"][0] > 0.5


def test_splitting_loses_no_pixel_and_keeps_the_class_and_merging_restores_it(editor):
    editor.classify([whole := editor.at(*BLASTS[1])], CENTROBLAST)
    editor.split(line((1024, 480), (1024, 545)))
    halves = [editor.at(1024 + dx, 512) for dx in (-8, 8)]
    assert sum(half["area"][0] for half in halves) == whole["area"][0]
    assert editor.case.counts().centroblasts_confirmed == 2
    editor.merge(line((1016, 512), (1032, 512)))
    assert editor.at(*BLASTS[1])["area"][0] == pytest.approx(whole["area"][0], rel=0.02)
    assert editor.case.counts().centroblasts_confirmed == 1


def test_painting_at_a_windows_edge_keeps_the_part_outside_and_the_id(editor):
    before = editor.at(128, 64)
    paint(editor, Box(128, 40, 30, 50), Box(134, 60, 15, 8), 1)
    after = editor.at(120, 64)
    assert (after["id"], after["left"], after["corrected"]) == (before["id"], before["left"], True)
    assert after["left"] + after["width"] == 149


def test_a_brush_that_holds_a_far_label_makes_a_new_nucleus(editor):
    paint(editor, Box(0, 0, 400, 400), Box(340, 340, 20, 20), 1)
    counts = editor.case.counts()
    assert (counts.nuclei, counts.corrected_nuclei) == (len(SITES) + 1, 1)


def test_a_lasso_over_the_whole_slide_is_one_step(editor):
    editor.delete(editor.within(shapely.box(*editor.case.box.bounds)))
    assert not any(editor.case.counts())
    editor.case.undo()
    assert editor.case.counts().nuclei == len(SITES)


@pytest.mark.parametrize(
    "attempt",
    [
        lambda editor: paint(editor, Box(0, 0, 900, 900), Box(0, 0, 800, 800)),
        lambda editor: editor.add(64, 64),
        lambda editor: editor.add(-5, 64),
        lambda editor: editor.split(line((90, 90), (100, 100))),
        lambda editor: editor.split(line((40, 64), (60, 64))),
        lambda editor: editor.merge(line((60, 64), (70, 64))),
        lambda editor: editor.move(editor.at(64, 64), np.array([[-99, 0]])),
        lambda editor: editor.classify([editor.at(64, 64)], 7),
        lambda editor: region_editor.draw(editor.case, RegionKind.REGION, shapely.Polygon()),
        lambda editor: region_editor.define_class(editor.case, "centroblast", "#000000"),
    ],
)
def test_a_refused_edit_changes_nothing(editor, attempt):
    before = state(editor.case)
    with pytest.raises(InputError):
        attempt(editor)
    assert (state(editor.case), editor.case.undo()) == (before, None)


def test_a_deleted_or_reshaped_follicle_does_not_come_back(tissue, rendered, tmp_path):
    path = write_tiff(tmp_path / "a.tif", rendered[0], tissue.mpp)
    for harmonics, outline, expected in ((5, shapely.box(500, 500, 700, 700), 1), (7, None, 0)):
        with lc.analyze(path, tasks=["follicles"]) as case:
            (follicle,) = case.regions()
            region_editor.replace(case, "changed", {follicle: outline})
        with lc.analyze(path, tasks=["follicles"], settings={"follicles": {"harmonics": harmonics}}) as case:
            assert [region.outline for region in case.regions()] == [outline] * expected


def test_the_audit_trail_says_who_did_what(editor):
    nucleus = editor.at(64, 64)
    editor.delete([nucleus])
    editor.case.reader = "second reader"
    editor.case.undo()
    run, deleted, undone = editor.case.audit_trail()
    assert run.action == "run"
    assert deleted[1:5] == ("first reader", "edit", "Deleted a nucleus", str(nucleus["id"][0]))
    assert undone[1:4] == ("second reader", "undo", "Deleted a nucleus")
    assert (deleted.x, deleted.y) == pytest.approx((64, 64), abs=1)
