from pathlib import Path

import napari_lymphcad as lc
from napari_lymphcad.case.locate import slide_of
from napari_lymphcad.report.html import write_report
from napari_lymphcad.report.methods import methods_reference
from tests.helpers import disc_image, write_tiff


def test_the_report_stands_alone_and_keeps_names_as_text(tmp_path):
    with lc.analyze(
        write_tiff(tmp_path / "a&b'.tif", disc_image(400, 300)), settings={"nuclei": {"method": "watershed"}}
    ) as case:
        write_report(case, slide_of(case), tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "a&amp;b&#39;.tif" in page
    assert "0 confirmed, 1 unreviewed" in page
    assert "For research use" in page
    assert page.count("data:image/jpeg") == 2 == page.count('src="') + page.count('href="')


def test_the_manual_lists_todays_methods():
    assert methods_reference() in (Path(__file__).parents[2] / "docs" / "methods.md").read_text("utf-8")
