from itertools import product

import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.preprocess.clean import CleanSettings, MorphologySettings, Thresholded, Tones, clean, morphology
from napari_lymphcad.preprocess.picture import Picture
from napari_lymphcad.preprocess.threshold import THRESHOLD
from napari_lymphcad.preprocess.threshold.by_level_entropy import energy_curve, kapur_level
from napari_lymphcad.preprocess.threshold.clusters import memberships
from napari_lymphcad.preprocess.threshold.contours import best_cut
from napari_lymphcad.stains.density import EOSIN, HEMATOXYLIN, Stains
from tests.helpers import PINK, PURPLE


def fitted(method, stain, **values):
    rgb = (255 * 10 ** -(stain[..., None] * HEMATOXYLIN + 0.1 * np.array(EOSIN))).clip(0, 255).astype(np.uint8)
    picture = Picture(rgb, 0.5, Stains(), stain)
    return THRESHOLD.run(picture, settings=THRESHOLD.settings({"method": method, **values})), picture


def masked(method, stain, **values):
    foreground, picture = fitted(method, stain, **values)
    return foreground.find(picture)


SQUARES = (np.indices((200, 200)) % 50).max(0) < 28
SHADES = np.where(SQUARES, 0.95, np.where(np.arange(200) < 100, 0.15, 0.36))
NOISY = (SHADES + np.random.default_rng(0).normal(0, 0.03, SQUARES.shape)).astype(np.float32)
SPECIAL = {
    "scribbles": lambda: {"model": lc.learn_pixels(fitted("mean", NOISY)[1].rgb, np.where(SQUARES, 1, 2), 0.5)},
}


@pytest.mark.parametrize("method", sorted(THRESHOLD.methods.keys() - {"energy", "two-level-k-means"}))
def test_each_method_finds_dark_squares_and_a_tile_agrees_with_the_whole(method):
    foreground, picture = fitted(method, NOISY, **SPECIAL.get(method, dict)())
    mask = foreground.find(picture)
    assert (mask == SQUARES).mean() > 0.95
    tile = foreground.find(picture._replace(rgb=picture.rgb[90:, :130].copy(), stain=picture.stain[90:, :130].copy()))
    assert np.array_equal(tile[30:, :100], mask[120:, :100])


def test_two_level_k_means_parts_the_darker_group_again():
    stain = np.tile(np.repeat(np.float32([0.1, 0.15, 0.8, 1.1]), 30), (40, 1))
    assert masked("two-level-k-means", stain)[20, 15::30].tolist() == [False, False, False, True]


def test_levels_worked_by_hand():
    assert fitted("mean", np.float32([[0.2, 0.2, 0.8]]))[0].level == pytest.approx(0.4)
    assert energy_curve(np.float32([[0.01, 0.04], [0.02, 0.04]]))[:6].tolist() == [0, 2, 2, 2, 0, 0]
    assert kapur_level(np.ones(100)) == pytest.approx(0.49, abs=0.01)
    even = np.linspace(0.03, 0.93, 9000, dtype=np.float32).reshape(90, 100)
    assert masked("fuzzy-entropy", even).mean() == pytest.approx(1 / 3, abs=0.02)
    assert memberships(np.array([[1.0]]), np.array([[0.0], [3.0]]))[0] == pytest.approx([0.8, 0.2])


def test_the_graph_cut_is_the_best_of_all_masks():
    def gain(mask):
        return (odds * mask).sum() - 0.5 * sum(np.diff(mask, axis=axis).sum() for axis in (0, 1))

    odds = np.random.default_rng(3).integers(-12, 12, (3, 4)) / 8
    every = (np.reshape(bits, (3, 4)) for bits in product([False, True], repeat=12))
    assert gain(best_cut(odds, 0.5)) == max(map(gain, every)) > gain(odds > 0)


def test_the_textbook_steps_of_cleaning():
    rgb = np.full((80, 400, 3), PINK, np.uint8)
    cv2.circle(rgb, (40, 40), 14, PURPLE, 8)
    for x, radius, color in ((120, 14, (200, 60, 90)), (200, 4, PURPLE), (280, 14, (90, 90, 90)), (360, 14, PURPLE)):
        cv2.circle(rgb, (x, 40), radius, color, -1)
    mask = (rgb != PINK).any(2)
    image = Thresholded(rgb, 0.25, mask.astype(np.float32), 0.5, mask, Tones(20, 0.3))
    assert morphology(image, MorphologySettings())[40, 40::80].tolist() == [True, False, False, False, True]
    assert 0 <= Tones.of(rgb).saturation < 57  # that of the pink


def test_the_adaptive_method_copes_with_a_dark_half_that_otsu_takes_whole():
    truth = (np.indices((200, 400)) % 25).max(0) < 12
    stain = (
        0.1 + 0.45 * truth + 0.4 * (np.arange(400) >= 200) + np.random.default_rng(0).normal(0, 0.04, truth.shape)
    ).astype(np.float32)
    agreement = {method: (masked(method, stain) == truth).mean() for method in ("otsu", "adaptive")}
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
