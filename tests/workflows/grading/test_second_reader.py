import numpy as np
import pytest
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, SECOND_READ, RegionKind, classes_of
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.grading import second_reader
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.result import sign_off
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from tests.lymphoma import LOOK_ALIKE, SMALL, agree_with_the_machine, center_of


def view(case):
    nuclei = case.nuclei()
    return sorted(
        zip(nuclei["x"], nuclei["y"], classes_of(nuclei), nuclei["chosen_class"], nuclei["score"].round(4), strict=True)
    )


@pytest.fixture
def center(grader):
    return center_of(Plan(grader.case).fields[0])


@pytest.fixture
def first_read(grader, center):
    """It counts the look-alike of field 1 and a cell that the machine missed there."""
    grader.call(grader.at(*(center + LOOK_ALIKE)), "Centroblast")
    grader.add(*(center + 25), CENTROBLAST)
    agree_with_the_machine(grader)
    lc.grade(grader.case, diagnosis="fl")
    return grader


def read_again(case, slide, center):
    """This reader rejects one centroblast of field 1, and counts a small cell there."""
    case.reader, editor = "second reader", NucleusEditor(case, slide)
    editor.call(editor.at(*center), "Dendritic cell")
    editor.add(*(center + SMALL), CENTROBLAST)
    agree_with_the_machine(editor)


@pytest.mark.parametrize("in_a_copy", [False, True])
def test_the_second_reader_sees_nothing_of_the_first(grader, center, lymphoma, tmp_path, in_a_copy):
    case, untouched = grader.case, view(grader.case)
    grader.note(grader.at(*center), "certainly grade three")
    grader.delete([grader.at(*(center + SMALL))])
    grader.call(case.nuclei().take(case.nuclei()["score"] > 0.5).take(slice(30)), "Macrophage")
    grader.call(case.nuclei().take(slice(30)), "Non-centroblast")
    lc.train([lymphoma], tmp_path / "a.safetensors")
    lc.analyze(
        lymphoma, tasks=["centroblasts"], settings={"centroblasts": {"model": tmp_path / "a.safetensors"}}
    ).close()
    case.changed_elsewhere()
    assert case.counts().centroblasts == 0
    second_reader.hand_over(case, tmp_path / "copy.lymphcad")
    with lc.open_case(tmp_path / "copy.lymphcad") as copy:
        second = copy if in_a_copy else case.as_read(SECOND_READ)
        assert view(second) == untouched
        assert Plan(second).fields == Plan(case).fields
        assert (second.notes(), second.audit_trail(), len(second.classes()), second.undo()) == ({}, [], 2, None)
        assert second.counts().centroblasts == second.density(second.box.snapped(512)).sum() == 0
        with pytest.raises(InputError, match="no result of its own"):
            lc.grade(second)
        with pytest.raises(InputError, match="only the first"):
            region_editor.draw(second, RegionKind.EXCLUDED, shapely.box(0, 0, 90, 90))
    assert not any(word in (tmp_path / "copy.lymphcad").read_bytes() for word in (b"grade three", b"Macrophage"))
    with lc.open_case(lymphoma) as reopened:
        assert reopened.path == case.path


@pytest.mark.parametrize("in_a_copy", [False, True])
def test_reads_are_compared_and_settled_and_both_are_kept(first_read, center, tmp_path, in_a_copy):
    case, before = first_read.case, view(first_read.case)
    with pytest.raises(InputError, match="second reader has not finished"):
        second_reader.compare(case)
    if in_a_copy:
        second_reader.hand_over(case, tmp_path / "copy.lymphcad")
        with lc.open_case(tmp_path / "copy.lymphcad") as copy:
            read_again(copy, first_read.slide, center)
        for _ in range(2):
            second_reader.take_back(case, tmp_path / "copy.lymphcad")
    else:
        read_again(case.as_read(SECOND_READ), first_read.slide, center)
    assert view(case) == before
    second_reader.compare(case)
    comparison = second_reader.last_comparison(case)
    assert comparison["readers"] == [["first reader"], ["second reader"]]
    assert [(field["first"], field["second"]) for field in comparison["fields"]] == [(7, 5)] + [(5, 5)] * 9
    assert (comparison["both"], comparison["only_first"], comparison["only_second"]) == (49, 3, 1)
    assert comparison["f1"] == pytest.approx(98 / 102)
    with pytest.raises(InputError, match="disagree on 4"):
        sign_off(case)
    for cell in comparison["disagreements"]:
        second_reader.settle(first_read, cell, cell["second"])
    sign_off(case)
    result = lc.grade(case)
    assert (result["count"]["centroblasts"], result["grade"], result["provisional"]) == (50, 1, False)
    assert result["second_read"]["fields"] == comparison["fields"]
    assert np.count_nonzero(case.as_read(SECOND_READ).decided_nuclei()["chosen_class"] == CENTROBLAST) == 50


def test_merging_never_replaces_another_second_read(first_read, center, case, tmp_path):
    graded = first_read.case
    second_reader.hand_over(graded, tmp_path / "copy.lymphcad")
    with pytest.raises(InputError, match="new name"):
        second_reader.hand_over(graded, tmp_path / "copy.lymphcad")
    with pytest.raises(InputError, match="no second read yet"):
        second_reader.take_back(graded, tmp_path / "copy.lymphcad")
    with lc.open_case(tmp_path / "copy.lymphcad") as copy:
        read_again(copy, first_read.slide, center)
    with pytest.raises(InputError, match="another slide"):
        second_reader.take_back(case, tmp_path / "copy.lymphcad")
    third = NucleusEditor(graded.as_read(SECOND_READ), first_read.slide)
    third.call(third.at(*center), "Macrophage")
    with pytest.raises(InputError, match="another second read"):
        second_reader.take_back(graded, tmp_path / "copy.lymphcad")
    assert len(third.case.decided_nuclei()) == 1
