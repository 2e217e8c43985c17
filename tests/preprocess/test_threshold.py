import cv2
import numpy as np
import pytest

from napari_lymphcad.preprocess.clean import CleanSettings, Thresholded, clean
from napari_lymphcad.preprocess.threshold import THRESHOLD
from tests.helpers import PINK, PURPLE


@pytest.mark.parametrize("method", THRESHOLD.methods)
def test_each_method_finds_dark_squares(method):
    truth = (np.indices((200, 200)) % 50).max(0) < 20
    stain = (0.2 + 0.7 * truth + np.random.default_rng(0).normal(0, 0.03, truth.shape)).astype(np.float32)
    stain[:, 150:][~truth[:, 150:]] += 0.12  # darker cytoplasm, the middle shade of multi-Otsu
    mask = THRESHOLD.run(stain, settings=THRESHOLD.settings({"method": method})).apply(stain, 0.5)
    assert (mask == truth).mean() > 0.97


def test_the_adaptive_method_copes_with_a_dark_half_that_otsu_takes_whole():
    truth = (np.indices((200, 400)) % 25).max(0) < 12
    stain = (
        0.1 + 0.45 * truth + 0.4 * (np.arange(400) >= 200) + np.random.default_rng(0).normal(0, 0.04, truth.shape)
    ).astype(np.float32)
    agreement = {
        method: (
            THRESHOLD.run(stain, settings=THRESHOLD.settings({"method": method})).apply(stain, 0.5) == truth
        ).mean()
        for method in ("otsu", "adaptive")
    }
    assert agreement["adaptive"] > 0.9 > 0.75 > agreement["otsu"]


def test_cleaning_drops_red_cells_and_specks_and_fills_holes_but_keeps_brown():
    rgb = np.full((80, 320, 3), PINK, np.uint8)
    cv2.circle(rgb, (40, 40), 20, PURPLE, 6)
    for x, radius, color in ((120, 14, (200, 60, 90)), (200, 4, PURPLE), (280, 14, (130, 85, 50))):
        cv2.circle(rgb, (x, 40), radius, color, -1)
    mask = (rgb != PINK).any(2)
    image = Thresholded(rgb, 0.25, mask.astype(np.float32), 0.5, mask)
    assert clean(image, CleanSettings())[40, [40, 120, 200, 280]].tolist() == [True, False, False, True]
    nothing = CleanSettings(remove_red_cells=False, largest_hole_um2=0, smallest_um2=0, opening_um=0, pale_share=1)
    assert np.array_equal(clean(image, nothing), mask)
