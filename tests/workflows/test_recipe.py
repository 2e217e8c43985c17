import pytest

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.preprocess.threshold import THRESHOLD, ManualSettings
from napari_lymphcad.workflows.recipe import Recipe


def test_settings_survive_being_written_as_text_and_as_values():
    recipe = Recipe.parse(["Threshold.method=Manual", "threshold.level=0.3", "clean.remove-red-cells=no"])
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
        Recipe.parse([assignment])
