import cv2
import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QSlider

from napari_lymphcad.stains.density import optical_density
from napari_lymphcad.stains.estimate import STAINS
from tests.helpers import BLASTS, PINK, PURPLE, SITES, disc_image, square


def opened(user, name):
    widget = user.workspace.show_dock(name)
    user.qtbot.waitUntil(lambda: widget.preview_layer is not None, timeout=60_000)
    return widget


def slide_to_end(user, widget, step, method, name):
    """Move a slider with the keyboard, and wait for the preview to change."""
    before = np.array(widget.preview_layer.data)
    QTest.keyClick(widget.forms[step].pages[method].controls[name].native.findChild(QSlider), Qt.Key.Key_End)
    user.qtbot.waitUntil(lambda: not np.array_equal(widget.preview_layer.data, before), timeout=30_000)


def apply(user, widget):
    user.press(widget.apply_button)
    user.wait_for_job()


@pytest.fixture
def on_layer(user):
    """A plain image layer, which has no file."""
    user.viewer.add_image(disc_image(672, 608), name="plain", scale=(0.25, 0.25), units=("um", "um"))
    user.settle()
    return user


def test_deconvolution_adds_a_layer_per_stain_and_picks_vectors(on_layer):
    widget = opened(on_layer, "Color deconvolution")
    widget.forms["stains"].method.setCurrentText("H&E, standard")
    apply(on_layer, widget)
    hematoxylin, eosin = (np.asarray(on_layer.viewer.layers[name].data) for name in ("Hematoxylin", "Eosin"))
    assert hematoxylin[64, 64] > 0.7 > 0.1 > hematoxylin[96, 96]
    assert eosin[96, 96] > 0.1
    assert "Residual" in on_layer.viewer.layers
    assert "Preview" not in on_layer.viewer.layers

    on_layer.press(widget.draw)
    on_layer.drag(*square(96, 96, 15))
    on_layer.press(widget.picks["second"])
    pink = optical_density(np.array([[PINK]], np.uint8))[0, 0]
    assert on_layer.session.recipe[STAINS].second == pytest.approx(pink / np.linalg.norm(pink), abs=0.01)
    assert widget.forms["stains"].method.currentText() == "Custom"


def test_a_mask_is_thresholded_painted_on_and_split_into_the_case(on_layer):
    widget = opened(on_layer, "Thresholding")
    slide_to_end(on_layer, widget, "clean", "standard", "smallest_um2")
    on_layer.session.set_recipe(type(on_layer.session.recipe)())
    on_layer.drag_on(widget.histogram, np.array([(widget.histogram.width() / 3, 20)]))
    assert widget.forms["threshold"].method.currentText() == "Manual"
    apply(on_layer, widget)
    mask = on_layer.viewer.layers["Threshold mask"]
    mask.fill((64, 64), 0)

    widget = opened(on_layer, "Watershed splitting")
    assert widget.source.currentText() == "Threshold mask"
    apply(on_layer, widget)
    assert on_layer.case.counts().nuclei == 10 * 9 - 1 == len(on_layer.viewer.layers["Cells"].data)


def test_any_labels_layer_is_split_into_a_copy_even_with_no_image(user):
    clump = np.zeros((60, 120), np.uint8)
    for x in (30, 51, 72):
        cv2.circle(clump, (x, 30), 12, 1, -1)
    user.viewer.add_labels(clump, name="clump", scale=(250, 250), units=("nm", "nm"))
    widget = user.workspace.show_dock("Watershed splitting")
    widget.source.setCurrentText("clump")
    apply(user, widget)
    assert sorted(user.viewer.layers["clump split"].data[30, [30, 51, 72]]) == [1, 2, 3]
    assert clump.max() == 1


def test_a_drawn_region_is_run_again_with_other_settings(reviewer):
    widget = opened(reviewer, "Watershed splitting")
    slide_to_end(reviewer, widget, "split", "distance", "smallest_um2")
    assert reviewer.case.counts().nuclei == len(SITES)
    reviewer.press(widget.draw)
    reviewer.drag(*square(*BLASTS[0], 90))
    apply(reviewer, widget)
    assert (reviewer.case.counts().nuclei, len(reviewer.at(*BLASTS[0]))) == (len(SITES) - 8, 1)
    assert reviewer.overlays.nuclei.layer.visible


def test_the_network_previews_and_applies(on_layer):
    widget = opened(on_layer, "Nuclei")
    slide_to_end(on_layer, widget, "nuclei", "network", "smallest_um2")
    on_layer.session.set_recipe(type(on_layer.session.recipe)())
    apply(on_layer, widget)
    assert on_layer.case.counts().nuclei == 10 * 9


def test_follicles_preview_and_apply(user, rendered, tissue):
    user.viewer.add_image(rendered[0], scale=(tissue.mpp,) * 2, units=("um", "um"))
    widget = opened(user, "Follicle segmentation")
    assert widget.preview_layer.data.max() == 1
    apply(user, widget)
    assert len(user.viewer.layers["Follicles and regions"].data) == user.case.counts().follicles == 1


def test_centroblasts_preview_and_apply_and_the_preview_leaves_with_its_tab(reviewer):
    widget = opened(reviewer, "Centroblast classification")
    assert len(widget.preview_layer.data) == 1
    slide_to_end(reviewer, widget, "centroblasts", "criteria", "size_ratio")
    assert len(widget.preview_layer.data) == 0
    reviewer.workspace.show_dock("LymphCAD")
    reviewer.settle()
    assert "Preview" not in reviewer.viewer.layers
    assert reviewer.case.counts().centroblasts == len(BLASTS)
    apply(reviewer, opened(reviewer, "Centroblast classification"))
    assert reviewer.case.counts().centroblasts == 0


def test_a_layer_without_a_pixel_size_is_never_guessed(user):
    user.viewer.add_image(np.full((50, 50, 3), PURPLE, np.uint8), rgb=True)
    widget = user.workspace.show_dock("Thresholding")
    user.settle()
    apply(user, widget)
    assert "pixel size is unknown" in widget.status.message.text()


def test_another_image_or_other_pixels_get_a_case_of_their_own(on_layer):
    first, widget = on_layer.case.path, on_layer.workspace.show_dock("Nuclei")
    second = on_layer.viewer.add_image(disc_image(300, 300), name="second", scale=(0.25, 0.25), units=("um", "um"))
    on_layer.settle()
    assert on_layer.case.path == first
    QTest.keyClick(widget.image, Qt.Key.Key_Down)
    on_layer.settle()
    assert (on_layer.session.document.layer, "plain" in on_layer.viewer.layers) == (second, True)
    second.data = disc_image(200, 300)
    on_layer.settle()
    assert on_layer.case.box.width == 200
