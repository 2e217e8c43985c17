import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QDialog, QPushButton, QTableView

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, SECOND_READ
from napari_lymphcad.workflows.grading.fields import Plan
from tests.helpers import write_tiff
from tests.lymphoma import CENTERS, LOOK_ALIKE, SMALL, center_of


@pytest.fixture
def grading(user, lymphoma):
    user.open(lymphoma)
    user.tab(3)
    wait_for(user, lambda: len(user.panel.grade_tab.rows) == 10)
    return user


def wait_for(user, condition):
    user.qtbot.waitUntil(lambda: bool(condition()), timeout=30_000)


def type_keys(user, *names):
    for name in names:
        QTest.keyClick(QApplication.focusWidget() or user.canvas, getattr(Qt.Key, f"Key_{name}"))


def heading(user):
    return user.workspace.sheet.heading.text()


def finish_field(user):
    for _ in range(4):
        assert "sweep" in heading(user)
        type_keys(user, "Return")


def choose_in_menu(user, start):
    next(a for a in user.panel.grade_tab.second.menu().actions() if a.text().startswith(start)).trigger()
    user.settle()


def open_dialog(user):
    return next(dialog for dialog in user.window.findChildren(QDialog) if dialog.isVisible())


def test_two_readers_go_from_slide_to_report(grading, lymphoma, tmp_path):
    user, tab, sheet = grading, grading.panel.grade_tab, grading.workspace.sheet
    assert tab.grade.text() == "5.0 CB/HPF, provisional. No grade"
    QTest.mouseClick(
        tab.diagnosis, Qt.MouseButton.LeftButton, pos=tab.diagnosis.rect().topLeft() + tab.diagnosis.rect().center() / 8
    )
    user.press(tab.entries)
    user.fill_in("H27-1")
    user.press(tab.review)
    for number in range(1, 11):
        assert heading(user) == f"Field {number}: 6 to decide"
        type_keys(user, *"YYYYY", "Y" if number <= 2 else "D")
        finish_field(user)
    assert not sheet.isVisible()
    wait_for(user, lambda: tab.grade.text() == "5.2 CB/HPF. Suggested grade 2 (reported as 1-2)")

    choose_in_menu(user, "Start")
    user.fill_in("Dr Second")
    user.session.close()
    user.open(lymphoma)
    wait_for(user, lambda: tab.grade.text() == "Blind second read by Dr Second")
    assert (user.case.read, user.panel.counts.text(), len(user.case.decided_nuclei())) == (SECOND_READ, "", 0)
    user.press(tab.review)
    type_keys(user, "G")
    for _ in range(10):
        assert sheet.gallery.marked.tolist() == [True] * 5 + [False]
        type_keys(user, "Return")
        finish_field(user)
    user.press(tab.leave)

    user.tab(3)
    choose_in_menu(user, "Compare")
    user.press(open_dialog(user).findChild(QPushButton))
    user.window.activateWindow()
    assert heading(user) == "Disagreements: 2 to decide"
    assert "First reader: Centroblast. Second reader: Non-centroblast." in sheet.caption.text()
    type_keys(user, "Y", "N")
    wait_for(user, tab.sign.isEnabled)
    user.press(tab.sign)
    user.press(tab.report)
    user.choose_file(tmp_path / "a.html")
    user.wait_for_job()
    page = (tmp_path / "a.html").read_text("utf-8")
    expected = (
        "H27-1",
        "Suggested grade 2",
        "Confirmed: 5.1 CB/HPF",
        "counted 52 and Dr Second counted 50",
        "Version 1",
    )
    assert [words for words in expected if words not in page] == []
    user.press(tab.copy)
    user.wait_for_job()
    assert "Confirmed: 5.1 CB/HPF" in QApplication.clipboard().text()


def test_back_undo_the_sweep_and_resuming(grading, lymphoma):
    user, tab, sheet = grading, grading.panel.grade_tab, grading.workspace.sheet
    user.press(tab.review)
    first = sheet.cell.subject.center
    type_keys(user, "N", "B")
    assert (sheet.cell.subject.center, "Marked as Non-centroblast" in sheet.caption.text()) == (first, True)
    type_keys(user, "Y", "U", "Z")
    assert (heading(user), user.at(*first)["chosen_class"][0]) == ("Field 1: 5 to decide", CENTROBLAST)
    type_keys(user, "G")
    user.drag_on(sheet.gallery, [np.array([20.0, 20.0])])
    type_keys(user, "R")
    missed = center_of(Plan(user.case).fields[0]) - SMALL
    user.drag_on(sheet.sweep, [sheet.sweep.to_view(missed, 0.5)])
    assert user.at(*missed)["chosen_class"][0] == CENTROBLAST
    assert sheet.caption.text().startswith("5 counted")
    type_keys(user, "Return", "Return", "Escape")
    user.session.close()
    user.open(lymphoma)
    wait_for(user, tab.review.isEnabled)
    user.press(tab.review)
    assert heading(user).endswith("view 3 of 4")
    type_keys(user, "Return", "Return")
    assert heading(user).startswith("Field 2")
    type_keys(user, "Z")
    assert heading(user).startswith("Field 1: sweep")


def test_fields_and_follicles_are_changed_by_mouse(grading):
    user, tab, before = grading, grading.panel.grade_tab, Plan(grading.case).fields
    free = next(c for c in CENTERS if c not in [tuple(center_of(field)) for field in before])
    user.press(tab.tools["Place"])
    user.drag((before[0].x, before[0].y), free)
    assert tuple(center_of(Plan(user.case).fields[0])) == free
    user.press(tab.tools["Reactive"])
    user.drag(center_of(before[1]))
    wait_for(user, lambda: tab.rows[1]["state"] == "no follicle")
    tab.table.selectRow(2)
    user.press(tab.exclude)
    wait_for(user, lambda: tab.rows[2]["state"] == "excluded")
    user.press(tab.whole)
    user.wait_for_job()
    assert open_dialog(user).findChild(QTableView).model().rowCount() == 3 + 12


def test_learning_from_the_hardest_cells_changes_the_slide_and_is_reverted(grading, tmp_path):
    user, sheet = grading, grading.workspace.sheet
    learn = user.workspace.show_dock("Learn")
    user.press(learn.ask)
    user.wait_for_job()
    for _ in range(24):
        x, y = sheet.cell.subject.center
        type_keys(user, "Y" if user.at(x, y)["area"][0] > 200 else "N")
        user.settle()
    type_keys(user, "Escape")
    user.session.attempt(
        lambda document: document.editor.call(document.case.nuclei().take(slice(5)), "Non-centroblast")
    )
    wait_for(user, learn.use.isEnabled)
    user.press(learn.use)
    user.wait_for_job()
    assert user.case.counts().centroblasts == 72
    user.press(learn.save)
    user.choose_file(tmp_path / "a.safetensors")
    rgb = user.session.document.slide.read(200, 200, 600, 600)
    cells = lc.classify_centroblasts(
        rgb, lc.segment_nuclei(rgb, 0.5, "watershed"), 0.5, {"centroblasts": {"model": tmp_path / "a.safetensors"}}
    )
    assert cells.is_centroblast[np.hypot(cells.x - 300 - LOOK_ALIKE[0], cells.y - 300 - LOOK_ALIKE[1]).idxmin()]
    user.press(learn.revert)
    user.wait_for_job()
    assert user.case.runs()[-1].request["settings"]["centroblasts"]["method"] == "criteria"


def test_the_network_is_fine_tuned_used_and_reverted(user, rendered, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_lymphcad.nuclei.finetune.STEPS", 5)
    lc.analyze(path := write_tiff(tmp_path / "a.tif", rendered[0][:300, :400], 0.35), tasks=["nuclei"]).close()
    user.open(path)
    learn = user.workspace.show_dock("Learn")
    for button in (learn.mark, learn.tune, learn.use_network):
        user.press(button)
        user.wait_for_job()
    assert "nuclei held back" in learn.tuning.text()
    assert learn.pictures[1].isVisible()
    assert user.case.runs()[-1].request["settings"]["nuclei"]["model"].startswith("model:")
    user.press(learn.revert_network)
    user.wait_for_job()
    assert user.case.runs()[-1].request["settings"]["nuclei"]["model"] == ""
