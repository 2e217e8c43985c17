import json
import sys

import pytest
from PIL import Image

from tests.helpers import HEIGHT, SITES, WIDTH, disc_image


def test_info(lymphcad, discs):
    expected = {"width": WIDTH, "height": HEIGHT, "levels": 1, "mpp": 0.25, "mpp_source": "TIFF resolution tags"}
    assert json.loads(lymphcad("info", discs, "--json")[1]) == expected
    assert "0.25 µm (TIFF resolution tags)" in lymphcad("info", discs)[1]


def test_analyze_then_export(lymphcad, discs, tmp_path):
    status, out, err = lymphcad("analyze", discs, "--json", "--case", "a.lymphcad", "--set", "nuclei.method=watershed")
    counts = json.loads(out)
    assert (status, counts["nuclei"], counts["follicles"], counts["centroblasts"]) == (0, len(SITES), 0, 3)
    assert "100%" in err
    assert lymphcad("export", "a.lymphcad", "-o", "a.geojson", "--only", "follicles,centroblasts")[0] == 0
    assert len(json.loads((tmp_path / "a.geojson").read_text())["features"]) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["info", "missing.svs"], "does not exist"),
        (["analyze", "notes.tif"], "not an image"),
        (["analyze", "plain.png"], "--mpp"),
        (["analyze", "plain.png", "--mpp", "-1"], "not a plausible"),
        (["analyze", "plain.png", "--set", "split.neck=1"], "neck_um"),
        (["export", "missing.lymphcad", "-o", "a.csv"], "no case"),
        (["export", "plain.png", "-o", "a.csv"], "no case yet"),
        (["export", "slides/discs.tif", "-o", "a.xyz"], "which format"),
        (["export", "slides/discs.tif", "-o", "nowhere/a.csv"], "does not exist"),
    ],
)
def test_bad_input_is_one_message_and_status_2(lymphcad, discs, tmp_path, arguments, cause):
    (tmp_path / "notes.tif").write_text("not a picture")
    Image.fromarray(disc_image(99, 99)).save(tmp_path / "plain.png", dpi=(72, 72))
    status, out, err = lymphcad(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_the_demo_writes_its_report(lymphcad, monkeypatch, tmp_path):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    status, out, _ = lymphcad("demo")
    assert status == 0
    assert "Follicles:    4" in out
    assert "synthetic" in (tmp_path / "lymphcad-demo.html").read_text("utf-8")
    assert "no display" in lymphcad("view")[2]
