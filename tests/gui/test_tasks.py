import numpy as np
import pandas as pd
import shapely

from napari_lymphcad.workflows.tasks import nodes
from tests.helpers import disc_image, write_tiff
from tests.tissues import blotchy, class_folders, dotted, immunostained, plant, plant_mitoses


def shows(user, widget, words):
    user.qtbot.waitUntil(
        lambda: widget.is_current and words in f"{widget.headline.text()} {widget.lines.text()}", timeout=20_000
    )


def run(user, button, *paths):
    user.press(button)
    for path in paths:
        user.choose_file(path)
    user.wait_for_job()
    user.window.activateWindow()
    user.settle()


def test_mitoses_by_keyboard_and_mouse(user, grader, lymphoma):
    plant_mitoses(grader.case, [(2000 + 100 * at, 1500) for at in range(7)])
    user.open(lymphoma)
    widget = user.workspace.show_dock("Mitoses")
    shows(user, widget, "No score")
    user.press(widget.review)
    for key in "YNYBNYYYYZN":
        user.key(key)
    assert not user.workspace.sheet.isVisible()
    user.press(widget.complete)
    shows(user, widget, "score 1. 5 confirmed")
    user.press(widget.add)
    user.drag((2200, 1800))
    shows(user, widget, "No score")
    user.press(widget.complete)
    shows(user, widget, "score 2")


def test_deposits_are_toured_drawn_and_staged(user, grader, lymphoma):
    plant(grader.case, nodes.KIND, [shapely.box(0, 0, 3900, 2000), shapely.box(100, 2500, 200, 2600)])
    user.open(lymphoma)
    widget = user.workspace.show_dock("Metastasis")
    shows(user, widget, "No stage")
    user.press(widget.review)
    assert "macrometastasis" in user.workspace.sheet.caption.text()
    user.key("N")
    user.key("Y")
    user.press(widget.complete)
    shows(user, widget, "pN0(i+)")
    user.press(widget.deposit)
    user.drag((1000, 2200), (1800, 2200), (1800, 2800), (1000, 2800))
    user.press(widget.complete)
    shows(user, widget, "pN1mi")


def test_a_dragged_threshold_is_saved_and_undone(user, tmp_path):
    user.open(immunostained(tmp_path / "ki67.tif"))
    widget = user.workspace.show_dock("Immunostain")
    user.settle()
    run(user, widget.score)
    shows(user, widget, "450 of 900")
    user.drag_on(widget.histogram, widget.histogram.to_screen(np.array([(0.2, 1), (0.4, 1)])))
    shows(user, widget, "300 of 900")
    user.key("Ctrl+Z", user.canvas)
    shows(user, widget, "450 of 900")
    run(user, widget.review)
    user.key("0")
    user.key("Esc")
    shows(user, widget, "449 of 900")


def test_lymphocytes_are_mapped_and_corrected(user, rendered, tmp_path):
    user.open(write_tiff(tmp_path / "s.tif", rendered[0], 0.35))
    widget = user.workspace.show_dock("Lymphocytes")
    user.settle()
    run(user, widget.run)
    shows(user, widget, "per mm²")
    user.press(widget.map)
    assert 3000 < np.nanmedian(user.viewer.layers["Lymphocyte per mm²"].data) < 25_000
    run(user, widget.review)
    user.key("S")
    user.key("Esc")
    shows(user, widget, "decided 1 cell")


def test_a_section_is_blended_and_a_refused_one_takes_landmarks(user, tmp_path):
    user.open(write_tiff(tmp_path / "he.tif", blotchy(0), 3))
    widget = user.workspace.show_dock("Serial section")
    user.settle()
    run(user, widget.choose, write_tiff(tmp_path / "ihc.tif", np.rot90(blotchy(0)), 3))
    shows(user, widget, "Aligned")
    widget.blend.setChecked(True)
    user.qtbot.waitUntil(lambda: "Serial section" in user.viewer.layers)
    layer = user.viewer.layers["Serial section"]
    assert np.abs(layer.data - blotchy(0)[layer.metadata["box"].within(user.case.box)].astype(int)).mean() < 4
    run(user, widget.choose, write_tiff(tmp_path / "other.tif", blotchy(1), 3))
    shows(user, widget, "Not aligned")
    user.press(widget.landmark)
    for here, there in (((200, 200), (100, 70)), ((500, 200), (210, 70)), ((350, 500), (155, 180))):
        user.drag(here)
        user.drag_on(widget.pane, np.array([there]))
    shows(user, widget, "By hand, with 3 landmarks")


def test_a_tissue_model_is_trained_with_no_slide_open_and_applied(user, tmp_path):
    widget = user.workspace.show_dock("Tissue classes")
    widget.level.setCurrentText("Features")
    user.session.set_recipe(user.session.recipe.updated({"features": {"families": "gradient,lbp"}}))
    run(user, widget.train, class_folders(tmp_path / "classes"))
    assert widget.scores.evaluation.figures["accuracy"] == 1
    run(user, widget.save, tmp_path / "m.safetensors")
    run(user, widget.load, tmp_path / "m.safetensors")
    run(user, widget.folder, tmp_path / "classes/fine", tmp_path / "s.csv")
    assert set(pd.read_csv(tmp_path / "s.csv").label) == {"fine"}
    user.session.open(write_tiff(tmp_path / "s.tif", dotted(5, 6, 700), 1.5))
    run(user, widget.apply)
    assert (widget.tiles.count(), "Chance of coarse" in user.viewer.layers) == (8, True)
    similar = user.workspace.show_dock("Find similar")
    user.look(100, 100, 20)
    run(user, similar.here)
    assert similar.tiles.count() == 12


def test_the_worklist_opens_what_is_not_done(user, discs):
    for name, width in (("e.tif", 300), ("f.tif", 400)):
        write_tiff(discs.with_name(name), disc_image(width, 300))
    widget = user.workspace.show_dock("Worklist")
    run(user, widget.choose, discs.parent)
    assert [entry.stage for entry in widget.entries] == ["analyzed", "new", "new"]
    user.press(widget.next)
    user.press(widget.done)
    opened = []
    for _ in range(3):
        user.press(widget.next)
        opened.append(user.session.document.slide.name)
    assert (opened, widget.summary.text()) == (["e.tif", "f.tif", "e.tif"], "1 of 3 done.")
