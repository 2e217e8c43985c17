from pathlib import Path

import numpy as np
import pytest
import shapely
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QListView, QTableView, QTreeView

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, NON_CENTROBLAST, RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.commands import COMMANDS, key_rows
from napari_lymphcad.gui.layers import overlays
from napari_lymphcad.gui.tools import TOOLS
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from napari_lymphcad.workflows.runs import Request
from tests.helpers import BLASTS, SITES, square, state

LAYERS = ["discs.tif", "Follicles and regions", "Nuclei", "Cells"]


def shows_the_case(user):
    window = user.overlays.nuclei
    nuclei, points = user.case.nuclei(window.box), user.overlays.points.layer
    assert np.array_equal(np.append(0, window.rows["id"])[window.layer.data], nuclei.raster(window.box, nuclei["id"]))
    assert sorted(points.features["id"]) == sorted(nuclei["id"])
    assert np.allclose(sorted(points.data[:, 1] + 0.5), sorted(nuclei["x"]))
    assert f"Nuclei: {user.case.counts().nuclei:,}" in user.panel.counts.text()
    return True


def regions(user, kind):
    return [region for region in user.case.regions() if region.kind == kind]


def test_no_two_things_share_a_key():
    keys = [tool.key for tool in TOOLS] + [key for command in COMMANDS for key in command.keys]
    assert len(keys) == len(set(keys))


def test_each_tool_has_a_button_and_a_key_that_works_on_every_layer(reviewer):
    for index, tool in enumerate(TOOLS):
        reviewer.viewer.layers.selection.active = reviewer.viewer.layers[LAYERS[index % 4]]
        reviewer.key(tool.key)
        assert reviewer.workspace.tool is tool
    for title, button in reviewer.panel.review_tab.tools.items():
        reviewer.press(button)
        assert (reviewer.workspace.tool.title, button.isChecked()) == (title, True)


@pytest.mark.parametrize("layer", LAYERS)
def test_class_keys_undo_and_redo_work_on_every_layer_and_delete_nothing(reviewer, layer):
    reviewer.key("O")
    reviewer.drag(*square(400, 350, 150))
    reviewer.key("Esc")
    reviewer.drag((384, 320))
    reviewer.viewer.layers.selection.active = reviewer.viewer.layers[layer]
    reviewer.overlays.regions.layer.selected_data = {0}
    for keys, expected in (
        (["3", "1"], CENTROBLAST),
        (["2"], NON_CENTROBLAST),
        (["Ctrl+Z"], CENTROBLAST),
        (["Ctrl+Y"], 2),
    ):
        for key in keys:
            reviewer.key(key)
        assert reviewer.at(384, 320)["chosen_class"] == expected
    assert (reviewer.case.counts().nuclei, reviewer.case.counts().follicles) == (len(SITES), 1)
    assert reviewer.viewer.dims.ndisplay == 2


def test_keys_work_from_the_layer_list_but_leave_a_users_own_layer_alone(reviewer):
    layer_list = next(
        view for view in reviewer.window.findChildren((QListView, QTreeView)) if "Layer" in type(view).__name__
    )
    layer_list.setFocus()
    reviewer.settle()
    reviewer.key("C", layer_list)
    assert reviewer.workspace.tool.title == "Classify"
    own = reviewer.viewer.add_labels(np.zeros((9, 9), int), scale=(0.25, 0.25), units=("um", "um"))
    reviewer.key("E")
    assert (own.mode, reviewer.overlays.nuclei.layer.mode) == ("erase", "pan_zoom")


def test_delete_add_split_and_merge(reviewer):
    x, y = BLASTS[0]
    for key, path, change in [
        ("D", [(x, y)], -1),
        ("A", [(x + 4, y)], 0),
        ("X", [(x, y - 30), (x, y + 30)], 1),
        ("M", [(x - 9, y), (x + 9, y)], 0),
        ("D", square(480, 416, 60), -4),
    ]:
        reviewer.key(key)
        reviewer.drag(*path)
        assert reviewer.case.counts().nuclei == len(SITES) + change, key
        assert shows_the_case(reviewer)


def test_a_lasso_classifies_with_a_class_of_ones_own(reviewer):
    tab = reviewer.panel.review_tab
    reviewer.press(tab.new_class)
    reviewer.fill_in("Macrophage")
    reviewer.key("3")
    reviewer.key("C")
    reviewer.drag(*square(480, 416, 60))
    points = reviewer.overlays.points.layer
    own = (points.features["class"] == "Macrophage").to_numpy()
    assert own.sum() == 4
    assert np.allclose(points.border_color[own][:, :3] * 255, (0xD5, 0x5E, 0), atol=1)
    assert tab.classes.currentText() == "3  Macrophage"


def test_brush_eraser_fill_and_polygon(reviewer):
    area = reviewer.at(384, 320)["area"][0]
    reviewer.drag((384, 320))
    reviewer.key("P")
    reviewer.drag((384, 320), (410, 320))
    assert reviewer.at(405, 320)["id"] == reviewer.at(384, 320)["id"]
    assert reviewer.at(384, 320)["x"] > 386
    reviewer.key("E")
    reviewer.drag((448, 320))
    assert not len(reviewer.at(448, 320))
    assert reviewer.at(456, 320)["area"] < area
    reviewer.key("Esc")
    reviewer.drag((456, 320))
    reviewer.key("F")
    reviewer.drag((448, 320))
    assert reviewer.at(448, 320)["area"] == area
    reviewer.key("Esc")
    reviewer.drag((352, 416))
    reviewer.key("G")
    for corner in square(352, 416, 12):
        reviewer.drag(corner)
    reviewer.key("Return")
    assert reviewer.at(352, 416)["area"] == pytest.approx(25**2, rel=0.15)
    assert shows_the_case(reviewer)


def test_filling_the_background_is_refused_and_rubbed_out(reviewer):
    reviewer.key("F")
    reviewer.drag((352, 352))
    assert "too large" in reviewer.message
    assert shows_the_case(reviewer)


def test_points_are_added_moved_and_deleted_with_their_nuclei(reviewer):
    points = reviewer.overlays.points.layer
    reviewer.key("T")
    reviewer.drag((384.5, 320.5), (390, 330), (404.5, 345.5))
    assert not len(reviewer.at(380, 316))
    assert len(moved := reviewer.at(404, 345))
    assert reviewer.session.selection["id"] == moved["id"]
    reviewer.drag((448.5, 320.5))
    reviewer.key("Del")
    assert not len(reviewer.at(448, 320))
    points.mode = "add"
    reviewer.drag((448, 320))
    assert reviewer.at(455, 320)["chosen_class"] == CENTROBLAST
    points.selected_data = {int(np.flatnonzero(points.features["id"] == moved["id"][0])[0])}
    points.remove_selected()
    reviewer.settle()
    assert not len(reviewer.at(404, 345))
    assert shows_the_case(reviewer)


def test_a_class_set_in_the_layers_features_is_saved(reviewer):
    points = reviewer.overlays.points.layer
    points.features = points.features.assign(**{"class": ["Centroblast", *points.features["class"][1:]]})
    reviewer.settle()
    assert reviewer.case.counts().centroblasts_confirmed == 1


def test_edits_across_the_windows_edge_and_undo_after_panning(reviewer):
    window, before = reviewer.overlays.nuclei, state(reviewer.case)
    window.load(Box(0, 0, 768, 800))
    whole = reviewer.at(768, 320)
    reviewer.key("E")
    reviewer.drag((700, 330), (700, 345), (760, 326), (790, 326))
    cut = reviewer.at(772, 326)
    assert cut["area"] < whole["area"]
    assert cut["left"] + cut["width"] == whole["left"] + whole["width"]
    reviewer.key("M")
    reviewer.drag((704, 384), (772, 384))
    assert reviewer.at(775, 384)["id"] == reviewer.at(700, 384)["id"]
    reviewer.look(1800, 1400)
    assert not window.box.holds(768, 320)
    window.layer.undo()
    reviewer.key("Ctrl+Z")
    assert state(reviewer.case) == before
    assert reviewer.session.view.holds(768, 320)
    assert shows_the_case(reviewer)


def test_painting_through_naparis_api_is_saved_before_a_pan(reviewer):
    window = reviewer.overlays.nuclei
    window.layer.paint((352 - window.box.y, 352 - window.box.x), 70_000)
    reviewer.look(1800, 1400)
    assert reviewer.at(352, 352)["corrected"]


def test_follicles_are_drawn_cut_joined_reshaped_named_and_removed(reviewer):
    follicles = lambda: regions(reviewer, RegionKind.FOLLICLE)  # noqa: E731
    reviewer.key("O")
    reviewer.drag(*square(416, 352, 128))
    assert follicles()[0].outline.area == pytest.approx(256**2, rel=0.03)
    reviewer.key("Shift+X")
    reviewer.drag((416, 180), (416, 520))
    assert len(follicles()) == len(reviewer.overlays.regions.layer.data) == 2
    reviewer.key("Shift+M")
    reviewer.drag((350, 352), (480, 352))
    assert len(follicles()) == 1
    reviewer.key("W")
    reviewer.drag((352, 352))
    reviewer.drag(reviewer.overlays.regions.layer.data[0].max(0)[::-1], (600, 540))
    assert follicles()[0].outline.contains(shapely.Point(570, 505))
    reviewer.key("Esc")
    reviewer.drag((352, 352))
    reviewer.key("N")
    reviewer.fill_in("upper", "<b>folded</b>")
    assert reviewer.overlays.regions.layer.features["name"].tolist() == ["upper"]
    assert "Note: <b>folded</b>" in reviewer.panel.review_tab.details.text()
    reviewer.key("Shift+D")
    reviewer.drag((352, 352))
    assert follicles() == reviewer.overlays.regions.layer.data == []


def test_shapes_made_or_deleted_with_naparis_tools_are_saved(reviewer):
    layer = reviewer.viewer.layers.selection.active = reviewer.overlays.regions.layer
    layer.mode = "add_ellipse"
    reviewer.drag((300, 300), (500, 400))
    assert regions(reviewer, RegionKind.REGION)[0].outline.area == pytest.approx(np.pi * 100 * 50, rel=0.05)
    layer.selected_data = {0}
    reviewer.key("Del")
    assert reviewer.case.regions() == []


def test_a_selected_region_is_analyzed_again(reviewer):
    reviewer.key("R")
    reviewer.drag(*square(480, 416, 60))
    before = reviewer.case.nuclei()["id"]
    reviewer.key("Shift+A")
    reviewer.press(reviewer.workspace.show_dock("Nuclei").apply_button)
    reviewer.wait_for_job()
    assert len(np.setdiff1d(reviewer.case.nuclei()["id"], before)) == 4
    assert reviewer.case.counts().nuclei == len(SITES)


def test_an_excluded_area_is_not_counted(reviewer):
    reviewer.key("U")
    reviewer.drag(*square(*BLASTS[0], 90))
    assert "9 more excluded" in reviewer.panel.counts.text()
    assert reviewer.case.counts().centroblasts == len(BLASTS) - 1


def test_hover_and_notes(reviewer):
    details = reviewer.panel.review_tab.details
    reviewer.hover(*BLASTS[0])
    assert "Centroblast (suggested)" in details.text()
    assert "× a lymphocyte" in details.text()
    reviewer.drag(BLASTS[0])
    reviewer.key("N")
    reviewer.fill_in("add second opinion")
    reviewer.hover(352, 352)
    assert "Note: add second opinion" in details.text()
    assert reviewer.workspace.tool.title == "Pan"


def test_table_histogram_and_scatter_follow_and_set_the_selection(reviewer):
    reviewer.key("Shift+T")
    dock = reviewer.workspace.show_dock("Measurements")
    reviewer.settle()
    blast, table = reviewer.at(*BLASTS[0])["id"].tolist(), dock.table
    first_row = table.visualRect(table.model().index(0, 0)).center()
    corner = (dock.scatter.width() * 0.8, 0), (dock.scatter.width(), dock.scatter.height())
    for widget, path in (
        (table.viewport(), [(first_row.x(), first_row.y())]),
        (dock.histogram, corner),
        (dock.scatter, corner),
    ):
        reviewer.session.select()
        reviewer.drag_on(widget, np.array(path, float))
        assert reviewer.session.selection["id"].tolist() == blast
    reviewer.key("S", reviewer.canvas)
    reviewer.drag(*square(480, 416, 60))
    assert len(table.selectionModel().selectedRows()) == 4
    assert "4 selected" in dock.summary.text()


def test_hiding_filling_the_map_and_the_help(reviewer):
    shown, tab = reviewer.overlays, reviewer.panel.review_tab
    reviewer.key("H")
    assert [layer.name for layer in reviewer.viewer.layers if layer.visible] == ["discs.tif"]
    reviewer.press(tab.commands["Hide"])
    reviewer.key("Y")
    assert (shown.nuclei.layer.visible, shown.nuclei.layer.contour) == (True, 0)
    plain = tab.overview.grab().toImage().pixelColor(20, 18)
    reviewer.key("Shift+R")
    assert tab.overview.grab().toImage().pixelColor(20, 18).red() < plain.red() - 30
    reviewer.drag_on(tab.overview, np.array([(100.0, 75.0)]))
    assert reviewer.session.view.holds(1858, 1394)
    for command, expected in (("Keys", "Esc"), ("History", "Marked an area as reviewed")):
        reviewer.press(tab.commands[command])
        dialog = next(dialog for dialog in reviewer.window.findChildren(QDialog) if dialog.isVisible())
        model = dialog.findChild(QTableView).model()
        assert expected in [model.index(0, column).data() for column in range(model.columnCount())]
        dialog.close()


def test_the_right_button_pans_with_a_tool_in_hand(reviewer):
    reviewer.key("D")
    reviewer.drag((384, 320), (284, 300), button=Qt.MouseButton.RightButton)
    assert reviewer.session.document.frame.center == pytest.approx((500, 370), abs=2)
    assert reviewer.case.counts().nuclei == len(SITES)


def test_deleting_or_renaming_layers_deletes_no_data(reviewer):
    reviewer.overlays.nuclei.layer.name = "mine"
    reviewer.key("E")
    reviewer.drag((384, 320))
    before = state(reviewer.case)
    assert reviewer.case.counts().corrected_nuclei == 1
    reviewer.viewer.layers.clear()
    reviewer.settle()
    assert state(reviewer.case) == before
    reviewer.press(reviewer.panel.review_tab.tools["Pan"])
    reviewer.look(400, 350)
    assert len(reviewer.viewer.layers) == 5
    assert shows_the_case(reviewer)


def test_an_edit_that_could_not_be_saved_is_never_shown_as_saved(reviewer, discs, tmp_path):
    discs.parent.rename(tmp_path / "away")
    for key, path in (
        ("E", [(384, 320)]),
        ("T", [(448.5, 320.5), (460, 340), (470, 350)]),
        ("O", square(400, 350, 90)),
    ):
        reviewer.key(key)
        reviewer.drag(*path)
        assert "Nothing of this change was saved" in reviewer.message
    (tmp_path / "away").rename(discs.parent)
    assert shows_the_case(reviewer)
    assert (reviewer.case.undo(), reviewer.overlays.regions.layer.data) == (None, [])


def test_another_windows_edit_appears_and_is_not_overwritten(reviewer, discs):
    reviewer.drag((384, 320))
    with lc.open_case(discs) as other:
        editor = NucleusEditor(other, reviewer.session.document.slide)
        editor.delete([editor.at(448, 320)])
        reviewer.qtbot.waitUntil(lambda: f"{len(SITES) - 1}" in reviewer.panel.counts.text())
        editor.classify([editor.at(384, 320)], CENTROBLAST)
        reviewer.key("2")
    assert "Another window" in reviewer.message
    assert reviewer.at(384, 320)["chosen_class"] == CENTROBLAST
    assert shows_the_case(reviewer)


def test_the_manual_lists_todays_keys():
    manual = (Path(__file__).parents[2] / "docs" / "viewer.md").read_text("utf-8")
    assert [row for row in key_rows() if " | ".join(row) not in manual] == []


def test_a_polygon_left_unfinished_does_not_hold_the_window(reviewer):
    reviewer.key("G")
    reviewer.drag((352, 416))
    reviewer.drag((372, 416))
    reviewer.key("Esc")
    reviewer.look(1800, 1400)
    assert reviewer.overlays.nuclei.box.holds(1800, 1400)


def test_a_correction_made_during_analysis_is_kept(reviewer):
    def correct(progress):
        if progress.saved and not reviewer.session.document.undo:
            reviewer.session.attempt(lambda document: document.editor.delete([reviewer.at(2048, 1664)]))

    reviewer.session.jobs.progressed.connect(correct)
    reviewer.session.analyze(Request())
    reviewer.wait_for_job()
    assert (len(reviewer.at(2048, 1664)), reviewer.case.counts().nuclei) == (0, len(SITES) - 1)
    assert shows_the_case(reviewer)


def test_at_low_power_a_click_is_for_follicles_and_never_for_an_unseen_nucleus(reviewer):
    reviewer.key("O")
    reviewer.drag(*square(416, 352, 128))
    reviewer.overlays.follow()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlays, "_WIDEST_VIEW_PX", 1e6)  # this slide is small enough to show whole
        reviewer.look(1100, 900, 10)
        assert reviewer.overlays.density.layer.visible
        assert reviewer.overlays.density.layer.data.max() > 5
        for key in ("D", "Esc"):
            reviewer.key(key)
            reviewer.drag((384, 320))
    assert (reviewer.session.selected_region.kind, len(reviewer.session.selection)) == (RegionKind.FOLLICLE, 0)
    assert reviewer.case.counts().nuclei == len(SITES)
