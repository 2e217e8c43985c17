"""Score nuclei as centroblasts, against the slide's own small lymphocytes."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.measure.nuclei import Nuclei

CENTROBLASTS: Step[Floats] = Step("centroblasts", "Centroblast classification")
"""Methods take nuclei and the slide's `Lymphocyte`, and give scores from 0 to 1."""

_USUAL_LYMPHOCYTE_UM2 = 20.0
_FEWEST_FOR_REFERENCE = 10


@dataclass(frozen=True)
class Lymphocyte:
    """The typical small lymphocyte of one slide."""

    area_px: float
    hematoxylin: float
    measured_on: int
    """How many nuclei; 0 when there were too few and a usual size is assumed."""

    @classmethod
    def among(cls, nuclei: Nuclei, mpp: float) -> "Lymphocyte":
        """The median of the darker half of the round nuclei of a lymphocyte's possible size."""
        area_um2, dark = nuclei["area"] * mpp**2, nuclei["hematoxylin_mean"]
        small = (area_um2 > 7) & (area_um2 < 45) & (nuclei["minor_axis"] > 0.7 * nuclei["major_axis"])
        if small.sum() < _FEWEST_FOR_REFERENCE:
            return cls(_USUAL_LYMPHOCYTE_UM2 / mpp**2, max(float(dark.max(initial=0)), 0.6), 0)
        small &= dark >= np.median(dark[small])
        return cls(float(np.median(nuclei["area"][small])), max(float(np.median(dark[small])), 0.05), int(small.sum()))


@dataclass(frozen=True, kw_only=True)
class CriteriaSettings(Settings):
    size_ratio: float = setting(
        2.7, "Size (× lymphocyte)", "The least nuclear area, as a multiple of this slide's small lymphocytes.", 1.5, 6
    )
    roundness: float = setting(
        0.62, "Roundness", "The least width over length. Rules out endothelium and elongated centrocytes.", 0.3, 0.95
    )
    solidity: float = setting(
        0.92, "Smooth outline", "1 allows no notch at all. Rules out cleaved nuclei and clumps.", 0.7, 0.99
    )
    chromatin: float = setting(
        0.8, "Darkest chromatin", "How dark the middle of the nucleus may be; 1 is as dark as a lymphocyte.", 0.3, 1.2
    )


@CENTROBLASTS.method("criteria", "Size, shape and chromatin")
def by_criteria(nuclei: Nuclei, lymphocyte: Lymphocyte, settings: CriteriaSettings) -> Floats:
    """Calls large, round, smooth nuclei with open chromatin. The weakest of these criteria sets the score."""
    size = nuclei["area"] / lymphocyte.area_px
    margins = [
        np.log(size / settings.size_ratio) / 0.15,
        np.log(4 * settings.size_ratio / size) / 0.15,  # beyond any centroblast
        (nuclei["minor_axis"] / nuclei["major_axis"].clip(1) - settings.roundness) / 0.05,
        (nuclei["solidity"] - settings.solidity) / 0.012,
        (settings.chromatin - nuclei["chromatin_center"] / lymphocyte.hematoxylin) / 0.07,
    ]
    return np.asarray(0.5 + 0.5 * np.tanh(np.min(margins, axis=0) / 2), np.float32)
