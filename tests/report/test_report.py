import json
from pathlib import Path

import pytest

import napari_lymphcad as lc
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.report.descriptions import reasons
from napari_lymphcad.report.methods import methods_reference
from napari_lymphcad.workflows.grading.result import sign_off
from napari_lymphcad.workflows.runs import Yardstick
from tests.lymphoma import CENTERS, LOOK_ALIKE, agree_with_the_machine


def reports(case, folder, **options):
    for suffix in ("html", "json", "txt"):
        lc.write_report(case, folder / f"a.{suffix}", overwrite=True, **options)
    return [(folder / f"a.{suffix}").read_text("utf-8") for suffix in ("html", "json", "txt")]


def test_an_unreviewed_report_is_provisional_and_states_the_rule_without_a_grade(grader, tmp_path):
    page, figures, paragraph = reports(grader.case, tmp_path)
    for text in (page, paragraph):
        assert all(words in text for words in ("Provisional: 5.0 CB/HPF", "No grade", "up to 15", "research use"))
    assert json.loads(figures) == lc.grade(grader.case) | {"tasks": {}}
    assert not any("Doe" in text for text in (page, figures, paragraph))
    with pytest.raises(InputError, match=r"\.html, \.json or \.txt"):
        lc.write_report(grader.case, tmp_path / "a.pdf")


def test_a_signed_report_stands_alone_keeps_names_as_text_and_stays_as_it_was(grader, tmp_path):
    grader.case.reader = "<i>Dr A</i>"
    agree_with_the_machine(grader)
    lc.grade(grader.case, diagnosis="fl", identifier="<script>H27</script>", pattern="follicular")
    sign_off(grader.case)
    page, _, paragraph = reports(grader.case, tmp_path)
    assert not any(markup in page for markup in ("<script>", "<i>", "rovisional:", "http:", "https:"))
    assert "&lt;script&gt;H27" in page
    assert page.count('class="confirmed"') == 50
    assert "Suggested grade 1 (reported as 1-2)" in paragraph
    while grader.case.undo():
        pass
    assert reports(grader.case, tmp_path, version=1)[0] == page
    assert "Changed since version 1" in reports(grader.case, tmp_path)[2]


def test_the_reasons_for_a_call(grader):
    yardstick, (x, y) = Yardstick.of(grader.case, 0.5), CENTERS[0]
    assert reasons(grader.at(x, y), 0.5, yardstick)[0].endswith("× a lymphocyte; 3 nucleoli at the membrane")
    seen, against = reasons(grader.at(x + LOOK_ALIKE[0], y + LOOK_ALIKE[1]), 0.5, yardstick)
    assert seen.endswith("no nucleolus")
    assert "bland chromatin" in against


def test_the_manual_lists_todays_methods():
    assert methods_reference() in (Path(__file__).parents[2] / "docs" / "methods.md").read_text("utf-8")
