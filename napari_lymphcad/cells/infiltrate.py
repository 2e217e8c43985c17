"""Tell lymphocytes from tumor and stromal cells, by a small perceptron on each cell's own measurements."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy import special

from napari_lymphcad.cells.features import features_of
from napari_lymphcad.cells.lymphocyte import USUAL_LYMPHOCYTE_UM2, Lymphocyte
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.measure.nuclei import Nuclei

WEIGHTS = Path(__file__).with_name("infiltrate.safetensors")
CLASSES = {"Lymphocyte": "#00e5a0", "Tumor": "#ff3b30", "Stromal": "#ffffff"}


def traits_of(nuclei: Nuclei, lymphocyte: Lymphocyte) -> Floats:
    """Sizes are in µm, because a carcinoma may hold too few lymphocytes to measure by."""
    usual = Lymphocyte(USUAL_LYMPHOCYTE_UM2 / lymphocyte.mpp**2, lymphocyte.hematoxylin, 0)
    return np.asarray(8 * np.c_[features_of(nuclei, usual), np.nan_to_num(nuclei["hematoxylin_mean"]) / 3], np.float32)


def chances(traits: Floats, weights: dict[str, Floats] | None = None) -> Floats:
    """(N, 3), in the order of `CLASSES`."""
    weights = weights or _shipped()
    hidden = (traits @ weights["hidden"] + weights["hidden_bias"]).clip(0)
    return (
        np.asarray(special.softmax(hidden @ weights["last"] + weights["last_bias"], 1))
        if len(traits)
        else np.empty((0, 3), np.float32)
    )


@cache
def _shipped() -> dict[str, Floats]:
    return safetensors.numpy.load_file(WEIGHTS)
