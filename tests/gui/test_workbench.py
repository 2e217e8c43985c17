import numpy as np
import pandas as pd
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QPushButton

import napari_lymphcad as lc
from napari_lymphcad.workflows.recipe_files import recipe_of
from tests.gui.test_steps import apply, opened
from tests.helpers import PINK


def mark(user, widget):
    user.press(next(button for button in widget.findChildren(QPushButton) if button.text().startswith("Mark")))


def test_normalization_shows_before_and_after_and_exports(reviewer, tmp_path):
    widget = opened(reviewer, "Stain normalization")
    widget.forms["normalize"].method.setCurrentText("Reinhard")
    reviewer.qtbot.waitUntil(lambda: tuple(widget.preview_layer.data[3, -1]) != PINK, timeout=20_000)
    assert tuple(np.median(widget.preview_layer.data[:, :50], axis=(0, 1))) == PINK
    apply(reviewer, widget)
    reviewer.press(widget.export)
    reviewer.choose_file(tmp_path / "n.ome.tif")
    reviewer.wait_for_job()
    with lc.open_slide(tmp_path / "n.ome.tif") as slide:
        assert (
            np.abs(slide.read(96, 96, 1, 1) - reviewer.viewer.layers["Normalized"].data[96:97, 96:97].astype(int)).max()
            < 4
        )


def test_scribbles_train_the_threshold_and_travel_with_the_recipe(reviewer, tmp_path):
    widget = opened(reviewer, "Thresholding")
    for button, line in zip(
        widget.scribbles.tools.values(), ([(378, 320), (390, 320)], [(340, 350), (440, 350)]), strict=True
    ):
        reviewer.press(button)
        reviewer.drag(*line)
    assert widget.forms["threshold"].method.currentText() == "Trained on scribbles"
    reviewer.workspace.show_dock("LymphCAD")
    reviewer.tab(1)
    reviewer.press(reviewer.panel.analyze_tab.save)
    reviewer.choose_file(tmp_path / "r.toml")
    reviewer.wait_for_job()
    assert recipe_of(tmp_path / "r.toml").pinned().values() == reviewer.session.recipe.values()


def test_compare_use_and_evaluate(reviewer):
    widget = reviewer.workspace.show_dock("Compare")
    for item in map(widget.methods.item, range(widget.methods.count())):
        item.setCheckState(
            Qt.CheckState.Checked if item.text() in ("split=slic", "threshold=mean") else Qt.CheckState.Unchecked
        )
    mark(reviewer, widget)
    reviewer.press(widget.run)
    reviewer.wait_for_job()
    assert widget.results.count() == 2
    widget.results.setCurrentRow([trial.name for trial in widget.trials].index("threshold=mean"))
    reviewer.press(widget.use)
    reviewer.wait_for_job()
    assert reviewer.case.runs()[-1].request["settings"]["threshold"]["method"] == "mean"
    reviewer.session.attempt(lambda document: document.editor.delete([reviewer.at(384, 320)]))
    widget = reviewer.workspace.show_dock("Evaluate")
    reviewer.press(widget.run)
    reviewer.wait_for_job()
    assert widget.scores.evaluation.figures["extra"] == 1
    assert (reviewer.viewer.layers["Evaluation"].data == (255, 59, 48, 255)).all(2).any()


def test_features_color_the_slide_and_are_saved(reviewer, tmp_path, qtbot):
    widget = reviewer.workspace.show_dock("Features")
    reviewer.press(widget.run)
    qtbot.waitUntil(lambda: "area_um2" in reviewer.viewer.layers, timeout=60_000)
    layer = reviewer.viewer.layers["area_um2"]
    large, small = (layer.get_value(np.array(point) * 0.25, world=True) for point in ((192, 320), (320, 384)))
    assert large > 2.5 * small
    reviewer.press(widget.save)
    reviewer.choose_file(tmp_path / "f.parquet")
    reviewer.wait_for_job()
    assert len(pd.read_parquet(tmp_path / "f.parquet")) == len(widget.result.rows) > 50
