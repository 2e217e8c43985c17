import cv2
import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.preprocess.threshold import THRESHOLD
from napari_lymphcad.preprocess.threshold.by_level import ManualSettings
from napari_lymphcad.workflows.recipe import NUCLEI_STEPS, Recipe
from napari_lymphcad.workflows.recipe_files import PRESETS, recipe_of, remarks_on
from tests.helpers import PURPLE, disc_image


def test_settings_survive_being_written_as_text_and_as_values():
    recipe = Recipe().assigned(["Threshold.method=Manual", "threshold.level=0.3", "clean.remove-red-cells=no"])
    assert recipe[THRESHOLD] == ManualSettings(level=0.3)
    assert Recipe(recipe.values()).values() == recipe.values()
    assert recipe.values()["clean"]["remove_red_cells"] is False


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("treshold.method=otsu", "Did you mean 'threshold'"),
        ("threshold.method=otzu", "Did you mean 'otsu'"),
        ("split.neck=1", "Did you mean 'neck_um'"),
        ("split.neck_um=9", "from 0 to 1.5"),
        ("split.neck_um=nan", "from 0 to 1.5"),
        ("split.neck_um=deep", "cannot be 'deep'"),
        ("watershed", "STEP.NAME=VALUE"),
    ],
)
def test_a_wrong_setting_says_what_is_right(assignment, message):
    with pytest.raises(InputError, match=message):
        Recipe().assigned([assignment])


@pytest.mark.parametrize("name", PRESETS)
def test_each_preset_runs_and_says_where_it_departs(name):
    assert all(remarks_on(name))
    if "follicles" in recipe_of(name).changes():
        rgb, brown = np.full((500, 500, 3), (110, 100, 170), np.uint8), name.startswith("samsi")
        cv2.circle(rgb, (250, 250), 90, (150, 100, 60) if brown else (190, 160, 210), -1)
        assert (lc.segment_follicles(rgb, 2.0, name) > 0).sum() == pytest.approx(np.pi * 90**2, rel=0.2)
    else:
        rgb = disc_image(288, 160)
        rgb[(rgb == PURPLE).all(2)] = (90, 60, 30) if name.startswith("neuman") else PURPLE
        noisy = (rgb + np.random.default_rng(0).normal(0, 2, rgb.shape)).astype(np.uint8)
        assert lc.segment_nuclei(noisy, 0.25, settings=name)[64::64, 64::64].all()


def test_a_recipe_is_a_small_file_that_takes_its_models_along(tmp_path):
    rgb = disc_image(288, 160)
    model = lc.learn_pixels(rgb, np.where((rgb == PURPLE).all(2), 1, 2), 0.25)
    (tmp_path / "a").mkdir()
    lc.save_recipe(
        {"threshold": {"method": "scribbles", "model": model}, "split": {"neck_um": 0.3}}, tmp_path / "a/r.toml"
    )
    moved = (tmp_path / "a").rename(tmp_path / "b") / "r.toml"
    assert len(moved.read_text().splitlines()) < 12
    assert lc.segment_nuclei(rgb, 0.25, settings=moved).max() == 8
    moved.write_text('\ufeffThreshold = "Multi Otsu"\r\n[SPLIT]\r\nNeck-um = 0.2\r\n', encoding="utf-8")
    assert recipe_of(moved).changes() == {
        "nuclei": {"method": "watershed"},
        "threshold": {"method": "multi-otsu"},
        "split": {"method": "distance", "neck_um": 0.2},
    }
    for text, message in (("[treshold]", "Did you mean 'threshold'"), ("threshold = otsu", "line 1")):
        moved.write_text(text)
        with pytest.raises(InputError, match=message):
            recipe_of(moved)
    with pytest.raises(InputError, match="Did you mean 'tosta-2017'"):
        recipe_of("tosta2017")


def test_a_saved_recipe_keeps_the_network_beside_a_changed_threshold():
    recipe = Recipe({"nuclei": "network", "threshold": "otsu"})
    assert Recipe(recipe.changes()).values() == recipe.values()


@pytest.mark.parametrize("step", NUCLEI_STEPS, ids=lambda step: step.name)
def test_no_method_finds_anything_on_glass_or_fails_on_a_tiny_image(step):
    glass = np.random.default_rng(0).normal(244, 1.5, (70, 90, 3)).astype(np.uint8)
    for name, method in step.methods.items():
        if "model" not in method.settings.controls():
            assert not lc.segment_nuclei(glass, 0.5, "watershed", {step.name: name}).any(), name
            assert lc.segment_nuclei(disc_image(3, 1), 0.5, "watershed", {step.name: name}).shape == (1, 3), name
