import json
import shutil

import numpy as np
import pytest
import shapely
from PIL import Image
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QAbstractButton, QAbstractSlider, QComboBox, QLineEdit, QPushButton, QScrollArea, QScrollBar

from napari_lymphcad.gui.workspace import PLUGIN
from napari_lymphcad.workflows.sample import sample_slide
from tests.gui.user import User
from tests.helpers import SITES, disc_image, write_tiff

WIDGETS = [
    "LymphCAD",
    "Color deconvolution",
    "Nuclei",
    "Learn",
    "Thresholding",
    "Watershed splitting",
    "Follicle segmentation",
    "Centroblast classification",
    "Measurements",
    "Stain normalization",
    "Channel and filters",
    "Evaluate",
    "Compare",
    "Features",
    *("Immunostain", "Serial section", "Lymphocytes", "Mitoses", "Metastasis"),
    *("Tissue classes", "Find similar", "Worklist"),
]


def test_open_analyze_correct_close_reopen_and_export(new_viewer, qtbot, tmp_path):
    slide = shutil.copy(sample_slide(), tmp_path / "synthetic.ome.tif")
    user = User(new_viewer(), qtbot)
    user.open(slide)
    user.press(user.panel.analyze_tab.analyze)
    user.wait_for_job()
    assert "Follicles: 4" in user.panel.counts.text()
    user.press(user.panel.view_bar.objectives[40])
    nuclei = user.overlays.nuclei.nuclei.centered_in(user.session.view.padded(-90))
    nuclei = nuclei.take(nuclei["score"] < 0.5)
    (x, y), (px, py) = np.c_[nuclei["x"], nuclei["y"]][[0, -1]]

    user.drag((x, y))
    user.press(user.panel.review_tab.tools["Brush"])
    user.drag((x, y), (x + 25, y))
    user.viewer.layers.selection.active = user.viewer.layers["Cells"]
    user.viewer.layers["Cells"].mode = "add"
    user.drag((px + 3, py))
    user.viewer.close()

    user = User(new_viewer(), qtbot)
    user.open(slide)
    assert "1 confirmed" in user.panel.counts.text()
    user.tab(4)
    user.press(user.panel.export_tab.export)
    user.choose_file(tmp_path / "out.geojson")
    user.wait_for_job()
    features = json.loads((tmp_path / "out.geojson").read_text())["features"]
    own = [f for f in features if "reader" in f["properties"]["metadata"].values()]
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in own]
    assert any(shape.contains(shapely.LineString([(x, y), (x + 24, y)])) for shape in shapes)
    (confirmed,) = (i for i, feature in enumerate(own) if feature["properties"]["metadata"]["class_by"] == "reader")
    assert own[confirmed]["properties"]["classification"]["name"] == "Centroblast"
    assert shapes[confirmed].contains(shapely.Point(px, py))


def test_every_widget_fits_a_laptop_and_explains_each_control(reviewer):
    for name in WIDGETS:
        widget = reviewer.workspace.show_dock(name)
        for tab in range(6 if name == "LymphCAD" else 1):
            if name == "LymphCAD":
                reviewer.tab(tab)
            if name == "Color deconvolution":
                widget.forms["stains"].method.setCurrentText("Custom")
            reviewer.settle()
            assert (reviewer.window.width(), reviewer.window.height()) == (1366, 740)
            for area in widget.findChildren(QScrollArea):
                if area.isVisible():
                    assert area.widget().width() <= area.viewport().width(), name
                    assert area.verticalScrollBar().maximum() == 0, name
        for kind in (QPushButton, QAbstractButton, QComboBox, QLineEdit, QAbstractSlider):
            for control in widget.findChildren(kind):
                own = control.isVisibleTo(widget) and not isinstance(control, QScrollBar)
                assert control.toolTip() or not own, (name, control)


def test_the_reader_is_lazy_and_brings_the_panel(new_viewer, qtbot, discs):
    viewer = new_viewer()
    (layer,) = viewer.open_sample(PLUGIN, "synthetic-follicular-lymphoma")
    qtbot.waitUntil(lambda: "Nuclei" in viewer.layers)
    assert (layer.multiscale, tuple(layer.scale), str(layer.units[0])) == (True, (0.35, 0.35), "micrometer")
    assert not isinstance(layer.data[0], np.ndarray)
    assert viewer.canvas.overlays.scale_bar.visible
    user = User(viewer, qtbot)
    viewer.open(discs, plugin=PLUGIN)
    user.settle()
    assert user.case.counts().nuclei == len(SITES)
    assert layer not in viewer.layers


def test_an_unknown_pixel_size_is_asked_for_and_can_be_measured(user, tmp_path):
    Image.fromarray(disc_image(600, 500)).save(tmp_path / "photo.jpg", dpi=(72, 72))
    user.open(tmp_path / "photo.jpg")
    tab = user.panel.open_tab
    assert "72 dpi" in tab.pixel_size.text()
    assert not user.panel.tabs.isTabEnabled(1)
    user.press(tab.measure)
    user.drag((100, 100), (500, 400))
    QTest.keyClicks(tab.length, "1,250")
    user.press(tab.set_from_line)
    assert "not a clear number" in user.message
    tab.length.clear()
    QTest.keyClicks(tab.length, "125,0 um")
    user.press(tab.set_from_line)
    assert user.case.mpp == pytest.approx(0.25, rel=0.01)
    assert user.panel.analyze_tab.analyze.isVisible()
    assert {tuple(layer.scale) for layer in user.viewer.layers if "density" not in layer.name} == {(user.case.mpp,) * 2}


def test_objectives_ruler_and_snapshot(reviewer, tmp_path):
    bar = reviewer.panel.view_bar
    reviewer.press(bar.objectives[20])
    assert reviewer.session.document.frame.view.width * 0.25 == pytest.approx(reviewer.canvas.width() * 0.5, abs=1)
    reviewer.press(bar.ruler)
    reviewer.drag((100, 100), (500, 100))
    assert reviewer.message == "Length: 100.0 µm"
    reviewer.press(bar.snapshot)
    reviewer.choose_file(tmp_path / "view.png")
    with_bar = np.array(Image.open(tmp_path / "view.png"))
    reviewer.viewer.canvas.overlays.scale_bar.visible = False
    differs = (with_bar != reviewer.viewer.screenshot(flash=False)[..., :3]).any(2)
    assert differs[-60:, -200:].any()
    assert not differs[:-80].any()


def test_layers_and_mouse_agree_on_where_a_pixel_is(reviewer):
    layer, points = reviewer.overlays.nuclei.layer, reviewer.overlays.points.layer
    reviewer.look(1100, 900, 160)
    reviewer.hover(1088.5 + 10, 896.5)
    assert layer.get_value(reviewer.viewer.cursor.position, world=True) > 0
    assert reviewer.viewer.layers[0].world_to_data(reviewer.viewer.cursor.position) == pytest.approx(
        (896, 1098), abs=0.3
    )
    assert np.abs(points.data - (896, 1088)).sum(1).min() < 0.01


def test_opening_another_slide_leaves_nothing_of_the_last(reviewer, tmp_path):
    reviewer.drag((384, 320))
    reviewer.viewer.layers["Nuclei"].name = "renamed"
    old = list(reviewer.viewer.layers)
    reviewer.open(write_tiff(tmp_path / "other.tif", disc_image(300, 200)))
    assert not any(layer in reviewer.viewer.layers for layer in old)
    assert (len(reviewer.viewer.layers["Cells"].data), len(reviewer.session.selection)) == (0, 0)
    assert reviewer.panel.counts.text() == ""
    assert reviewer.session.recipe.values()["nuclei"]["method"] == "network"


def test_a_bad_file_is_a_message_and_keeps_what_is_open(reviewer, tmp_path):
    (tmp_path / "notes.svs").write_text("not a slide")
    reviewer.open(tmp_path / "notes.svs")
    assert "not an image" in reviewer.message
    assert reviewer.case.counts().nuclei == len(SITES)


def test_cancel_keeps_what_is_done_and_analyze_resumes(user):
    user.session.open(sample_slide())
    user.look(900, 1100)
    user.session.jobs.progressed.connect(lambda progress: progress.saved and user.panel.status.cancel.click())
    user.press(user.panel.analyze_tab.analyze)
    user.wait_for_job()
    assert "resume" in user.message
    assert len(user.viewer.layers["Cells"].data) > 200
    assert "Incomplete" in user.panel.caveat.text()
