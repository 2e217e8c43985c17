import threading

import numpy as np
import pytest
import tifffile

from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.slide.levels import TiledLevel
from tests.exchange.samples import read_geojson, write_geojson
from tests.helpers import PINK, SITES, disc_image
from tests.slide import containers


def test_annotations_come_in_by_drop_and_panel_and_go_out_by_save_layer(reviewer, tmp_path):
    user, viewer = reviewer, reviewer.viewer
    layers = len(viewer.layers)
    viewer.open(write_geojson(tmp_path / "a.GEOJSON"), plugin="napari-lymphcad")
    user.wait_for_job()
    assert (user.message, len(viewer.layers), len(user.overlays.regions.layer.data)) == (
        "Objects imported: 5.",
        layers,
        3,
    )
    user.hover(320, 192)
    assert "Centroblast (imported)" in user.panel.review_tab.details.text()
    user.key("Ctrl+Z")
    assert user.case.regions() == []

    user.overlays.nuclei.layer.save(str(tmp_path / "all.geojson"), plugin="napari-lymphcad")
    assert len(read_geojson(tmp_path / "all.geojson")) == len(SITES)
    own = viewer.add_shapes(
        [np.array([(9.5, 99.5), (9.5, 499.5), (299.5, 499.5)])], shape_type="polygon", name="Follicle"
    )
    own.save(str(tmp_path / "own.xml"), plugin="napari-lymphcad")
    user.tab(4)
    user.press(user.panel.export_tab.bring_in)
    user.choose_file(tmp_path / "own.xml")
    user.wait_for_job()
    (follicle,) = user.case.regions()
    assert (follicle.kind, follicle.outline.bounds) == (RegionKind.FOLLICLE, (100, 10, 500, 300))


def test_a_dicom_folder_is_dropped_on_the_window(user, tmp_path):
    containers.dicom(tmp_path / "scan" / "1", disc_image(300, 200), 0.25)
    user.viewer.open(tmp_path / "scan", plugin="napari-lymphcad")
    user.settle()
    assert (user.session.document.slide.name, user.case.mpp) == ("scan", 0.25)


def test_a_huge_image_with_no_pyramid_shows_gray_until_it_is_read(user, tmp_path, monkeypatch):
    tiles = (np.full((512, 512, 3), PINK, np.uint8) for _ in range(100))
    tifffile.imwrite(tmp_path / "a.tif", tiles, shape=(5120, 5120, 3), dtype="u1", tile=(512, 512), compression="jpeg")
    allowed, read = threading.Event(), TiledLevel.read

    def slowly(level, box):
        if threading.current_thread() is not threading.main_thread():
            allowed.wait(30)
        return read(level, box)

    monkeypatch.setattr(TiledLevel, "read", slowly)
    user.open(tmp_path / "a.tif")

    def middle():
        screen = user.viewer.screenshot(flash=False)
        return screen[len(screen) // 2, screen.shape[1] // 2, :3].tolist()

    assert middle() == [200] * 3
    allowed.set()
    user.qtbot.waitUntil(lambda: middle() == pytest.approx(PINK, abs=3), timeout=20_000)
