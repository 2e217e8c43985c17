import shutil

import pytest

import napari_lymphcad as lc
from napari_lymphcad.case.locate import case_of, slide_of
from napari_lymphcad.core.errors import CaseError, SlideError
from napari_lymphcad.slide.slide import Slide
from tests.helpers import SITES, disc_image, write_tiff


def test_a_renamed_slide_finds_its_case_with_no_index(discs):
    with lc.open_case(discs.rename(discs.with_name("renamed.tif"))) as case:
        assert case.counts().nuclei == len(SITES)


def test_a_moved_slide_and_its_case_find_each_other(discs, case, tmp_path_factory):
    moved = shutil.move(discs, tmp_path_factory.mktemp("far") / "moved.tif")
    with lc.open_case(moved) as found:
        assert found.path == case.path
    assert slide_of(case).path == moved


def test_a_case_looks_for_its_slide_nearby(discs, case, analyzed_discs, monkeypatch):
    monkeypatch.setattr(type(case), "slide_path", None)
    (discs.parent / "archive").mkdir()
    moved = discs.rename(discs.parent / "archive" / "b.tif")
    assert slide_of(case).path == moved
    moved.unlink()
    with pytest.raises(SlideError, match="was not found"):
        slide_of(case)


def test_a_case_refuses_another_slide(discs, case, tmp_path):
    other = write_tiff(tmp_path / "other.tif", disc_image(200, 200))
    with pytest.raises(CaseError, match="another slide"):
        lc.analyze(other, case=case.path)
    with pytest.raises(CaseError, match="another slide"):
        lc.analyze(shutil.copy(other, discs))


def test_a_case_made_elsewhere_is_found_again(tmp_path):
    path = write_tiff(tmp_path / "a.tif", disc_image(200, 200))
    case_of(lc.open_slide(path), tmp_path / "cases" / "mine.lymphcad").close()
    for name in (path, f"{path}.lymphcad"):
        with lc.open_case(name) as case:
            assert case.path == tmp_path / "cases" / "mine.lymphcad"


def test_a_read_only_folder_or_no_file_puts_the_case_in_the_data_folder(tmp_path, home):
    path = write_tiff(tmp_path / "a.tif", disc_image(200, 200))
    tmp_path.chmod(0o555)
    for slide in (lc.open_slide(path), Slide.from_arrays([disc_image(300, 200)])):
        with case_of(slide) as first, case_of(slide) as second:
            assert first.path == second.path
            assert first.path.parent == home / "cases"
    tmp_path.chmod(0o755)
