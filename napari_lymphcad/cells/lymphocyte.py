"""The yardstick for every other cell. Fixation shifts all sizes, so it is measured on each slide."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.measure.nuclei import Nuclei

USUAL_LYMPHOCYTE_UM2 = 19.0
_SMALLEST_UM2, _LARGEST_UM2 = 7.0, 45.0
_FEWEST, _FEWEST_TO_DOUBT = 8, 150
PLAUSIBLE_UM = (3.4, 7.4)
"""The diameters of `darkest_px` that a right pixel size gives."""


@dataclass(frozen=True)
class Lymphocyte:
    """The typical small lymphocyte of one slide."""

    area_px: float
    hematoxylin: float
    measured_on: int
    """How many nuclei; 0 when there were too few and a usual size is assumed."""
    darkest_px: float = 0.0
    """The usual area of the darkest round nuclei, of whatever size; 0 for too few. It checks the pixel size."""
    mpp: float = 0.0
    """That it was measured at."""

    @classmethod
    def among(cls, nuclei: Nuclei, mpp: float) -> "Lymphocyte":
        """The median of the round, solid nuclei that are nearly as dark as the darkest.

        They need not be common: in a sheet of large cells, the caps cut from those are small too, but pale.
        """
        area_um2, dark = nuclei["area"] * mpp**2, nuclei["hematoxylin_mean"]
        small = nuclei["minor_axis"] > 0.7 * nuclei["major_axis"]
        top = np.flatnonzero(small)[np.argsort(-dark[small])[: small.sum() // 5]]
        darkest_px = float(np.median(nuclei["area"][top])) if small.sum() >= _FEWEST_TO_DOUBT else 0.0
        small &= (area_um2 > _SMALLEST_UM2) & (area_um2 < _LARGEST_UM2)
        small &= nuclei["chromatin_center"] > 0.9 * nuclei["chromatin_rim"]
        large_dark = (
            float(np.median(dark[large])) if (large := area_um2 > _LARGEST_UM2).sum() > 0.2 * len(nuclei) else 0.0
        )
        small &= dark > 1.25 * large_dark
        if small.sum() < _FEWEST:
            return cls(
                USUAL_LYMPHOCYTE_UM2 / mpp**2,
                1.6 * large_dark or max(float(dark.max(initial=0)), 0.6),
                0,
                darkest_px,
                mpp,
            )
        darkest = np.sort(dark[small])[-max(_FEWEST // 2, int(small.sum()) // 20)]
        small &= dark >= min(0.8 * darkest, darkest)
        return cls(
            float(np.median(nuclei["area"][small])),
            max(float(np.median(dark[small])), 0.05),
            int(small.sum()),
            darkest_px,
            mpp,
        )
