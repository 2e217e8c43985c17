"""Tell lymphocytes from tumor and stromal cells, by a small perceptron on each cell and its neighbors."""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from scipy import special

from napari_lymphcad.cells.features import features_of
from napari_lymphcad.cells.lymphocyte import USUAL_LYMPHOCYTE_UM2, Lymphocyte
from napari_lymphcad.core.arrays import Doubles, Floats
from napari_lymphcad.measure.nuclei import Nuclei

WEIGHTS = Path(__file__).with_name("infiltrate.safetensors")
CLASSES = {"Lymphocyte": "#00e5a0", "Tumor": "#ff3b30", "Stromal": "#ffffff"}
_NEIGHBORS, _REACH_UM = (6, 24), 50.0


def traits_of(nuclei: Nuclei, lymphocyte: Lymphocyte) -> Floats:
    """Sizes are in µm, because a carcinoma may hold too few lymphocytes to measure by."""
    usual = Lymphocyte(USUAL_LYMPHOCYTE_UM2 / lymphocyte.mpp**2, lymphocyte.hematoxylin, 0)
    return np.asarray(8 * np.c_[features_of(nuclei, usual), np.nan_to_num(nuclei["hematoxylin_mean"]) / 3], np.float32)


def in_context(traits: Floats, points_um: Doubles) -> Floats:
    """Each cell's traits, their means over two neighborhoods, and the distances to some neighbors."""
    from scipy.spatial import KDTree

    distances, nearest = KDTree(points_um).query(points_um, _NEIGHBORS[-1] + 1, distance_upper_bound=_REACH_UM)
    padded, found = np.pad(traits, ((0, 1), (0, 0))), np.isfinite(distances)
    means = (padded[nearest[:, : count + 1]].sum(1) / found[:, : count + 1].sum(1)[:, None] for count in _NEIGHBORS)
    return np.hstack([traits, *means, np.log1p(distances[:, [1, 3, 8, -1]].clip(max=_REACH_UM))], dtype=np.float32)


def chances(traits: Floats) -> Floats:
    """(N, 3), in the order of `CLASSES`, from traits `in_context`."""
    weights = _shipped()
    hidden = (traits @ weights["hidden"] + weights["hidden_bias"]).clip(0)
    return (
        np.asarray(special.softmax(hidden @ weights["last"] + weights["last_bias"], 1))
        if len(traits)
        else np.empty((0, 3), np.float32)
    )


@cache
def _shipped() -> dict[str, Floats]:
    return safetensors.numpy.load_file(WEIGHTS)
