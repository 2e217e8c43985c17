import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, RegionKind
from napari_lymphcad.core.errors import CaseChangedError, CaseError
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from napari_lymphcad.workflows.stages import stage_of
from tests.helpers import SITES, state


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_killed_process_loses_no_edit():
    output = subprocess.check_output([sys.executable, "-m", "benchmarks.kills", "--kills", "12"], text=True)
    assert "12 kills" in output


def test_a_full_disk_is_an_error_and_saves_nothing_by_halves(editor):
    before, db = state(editor.case), editor.case.db
    db.rows(f"PRAGMA max_page_count = {db.value('PRAGMA page_count')}")
    with pytest.raises(CaseError, match="Nothing of this change was saved. Free some disk space"):
        editor.delete(editor.case.batches())
    assert state(editor.case) == before
    db.rows("PRAGMA max_page_count = 1000000")
    assert editor.delete(editor.case.batches())


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be moved")
def test_a_case_whose_drive_has_gone_takes_no_edit_until_it_is_back(editor, discs, tmp_path):
    nucleus = editor.at(64, 64)
    discs.parent.rename(tmp_path / "away")
    with pytest.raises(CaseError, match="Nothing of this change was saved"):
        editor.delete([nucleus])
    (tmp_path / "away").rename(discs.parent)
    assert editor.case.counts().nuclei == len(SITES)
    assert editor.delete([nucleus])


def test_a_second_window_cannot_overwrite_what_it_has_not_seen(editor, discs):
    with lc.open_case(discs) as other:
        second = NucleusEditor(other, editor.slide)
        seen = second.at(64, 64)
        editor.classify([editor.at(64, 64)], CENTROBLAST)
        with pytest.raises(CaseChangedError):
            second.delete([seen])
        assert second.at(64, 64)["chosen_class"] == CENTROBLAST
        second.delete([second.at(128, 64)])
        assert editor.case.changed_elsewhere()
        assert state(editor.case) == state(other)


def test_a_closed_case_is_one_file_that_opens_anywhere(editor, discs, tmp_path):
    editor.delete([editor.at(64, 64)])
    expected = state(editor.case)
    editor.case.close()
    assert sorted(path.name for path in discs.parent.iterdir()) == ["discs.tif", "discs.tif.lymphcad"]
    with lc.open_case(shutil.copy(editor.case.path, tmp_path / "copy #1?.lymphcad")) as copy:
        assert state(copy) == expected


def newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")


def overwritten(path, share):
    content = bytearray(path.read_bytes())
    start = int(len(content) * share)
    content[start : start + 9000] = b"\xab" * 9000
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "newer LymphCAD"),
        (lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-3000]), "damaged"),
        (lambda path: path.write_bytes(b""), "not a LymphCAD case"),
        (lambda path: path.write_text("hello" * 300), "not a LymphCAD case"),
        *((lambda path, share=share: overwritten(path, share), "damaged") for share in (0.002, 0.03, 0.6, 0.9)),
    ],
)
def test_a_damaged_or_newer_case_is_refused_and_left_untouched(discs, spoil, message):
    spoil(path := discs.with_name("discs.tif.lymphcad"))
    content = path.read_bytes()
    for attempt in (lambda: lc.open_case(path), lambda: lc.analyze(discs)):
        with pytest.raises(CaseError, match=message):
            attempt()
    assert path.read_bytes() == content


def test_a_case_of_format_1_opens_whole(tmp_path):
    with lc.open_case(shutil.copy(Path(__file__).with_name("format-1.case"), tmp_path / "a.lymphcad")) as case:
        nuclei = case.nuclei()
        assert tuple(case.counts()) == (19, 1, 1, 0, 2, 1, 1)
        assert (nuclei.raster(case.box) > 0).sum() == nuclei["area"].sum()
        assert case.notes() == {nuclei.take(nuclei["chosen_class"] == 3)["id"][0]: "pair"}
        assert case.classes()[3].name == "Dendritic cell"
        assert [(r.kind, r.outline) for r in case.regions()][0] == (RegionKind.FOLLICLE, shapely.box(10, 10, 200, 200))
        assert case.redo().summary == "Deleted a nucleus"
        while case.undo():
            pass
        assert tuple(case.counts()) == (20, 1, 0, 1, 0, 0, 0)


def test_a_case_of_format_1_that_cannot_be_written_is_read_and_left_alone(tmp_path, monkeypatch):
    path = shutil.copy(Path(__file__).with_name("format-1.case"), tmp_path / "a.lymphcad")
    connect = sqlite3.connect
    monkeypatch.setattr(
        sqlite3,
        "connect",
        lambda name, *a, **k: (
            connect(f"{path.as_uri()}?mode=ro", *a, uri=True, **k) if name else connect(name, *a, **k)
        ),
    )
    with lc.open_case(path) as case:
        assert tuple(case.counts()) == (19, 1, 1, 0, 2, 1, 1)
        with pytest.raises(CaseError, match="Nothing of this change was saved"):
            case.undo()
    assert path.read_bytes() == Path(__file__).with_name("format-1.case").read_bytes()


def test_a_case_of_format_2_opens_whole(tmp_path):
    with lc.open_case(shutil.copy(Path(__file__).with_name("format-2.case"), tmp_path / "a.lymphcad")) as case:
        assert tuple(case.counts()) == (19, 1, 1, 0, 2, 1, 1)
        results = lc.other_counts(case)
        assert [one["verdict"] for one in results["metastasis"]["deposits"]] == ["confirmed", "rejected"]
        assert (results["metastasis"]["stage"], results["section"]["landmarks"]) == ("pN0(i+)", 3)
        assert (lc.grade(case)["identifier"], stage_of(case)) == ("A 1", "done")
        while case.undo():
            pass
        assert (case.counts().nuclei, stage_of(case)) == (20, "in review")
