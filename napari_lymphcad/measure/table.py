"""Measurements as people see them: named, and in µm."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import APPEARANCE_FIELDS

TITLES = {
    "area_um2": "Area (µm²)",
    "perimeter_um": "Perimeter (µm)",
    "major_axis_um": "Length (µm)",
    "minor_axis_um": "Width (µm)",
    "eccentricity": "Eccentricity",
    "solidity": "Solidity",
    "circularity": "Circularity",
    "hematoxylin_mean": "Hematoxylin, mean",
    "hematoxylin_std": "Hematoxylin, deviation",
    "hematoxylin_min": "Hematoxylin, lowest",
    "hematoxylin_max": "Hematoxylin, highest",
    "eosin_mean": "Second stain, mean",
    "eosin_std": "Second stain, deviation",
    "chromatin_center": "Chromatin at the center",
    "chromatin_rim": "Chromatin at the rim",
    "chromatin_skewness": "Chromatin skewness",
    "texture_contrast": "Texture contrast",
    "texture_homogeneity": "Texture homogeneity",
    "cytoplasm_hematoxylin": "Cytoplasm, hematoxylin",
    "cytoplasm_eosin": "Cytoplasm, second stain",
    "nucleoli": "Nucleoli",
    "nucleoli_at_membrane": "Nucleoli at the membrane",
    "nucleolus_contrast": "Nucleolus contrast",
    "chromatin_unevenness": "Chromatin unevenness",
    "membrane_contrast": "Membrane contrast",
}


SCORE_TITLE = "Centroblast score"


def measurements(nuclei: Nuclei, mpp: float) -> dict[str, NDArray[Any]]:
    """The columns of `TITLES`."""
    area, perimeter, major, minor = (
        nuclei[name].astype(float) for name in ("area", "perimeter", "major_axis", "minor_axis")
    )
    squatness = np.divide(minor, major, out=np.ones_like(major), where=major > 0)
    return {
        "area_um2": area * mpp**2,
        "perimeter_um": perimeter * mpp,
        "major_axis_um": major * mpp,
        "minor_axis_um": minor * mpp,
        "eccentricity": np.sqrt((1 - squatness**2).clip(0)),
        "solidity": nuclei["solidity"],
        "circularity": (4 * np.pi * area / perimeter.clip(1) ** 2).clip(0, 1),
        **{name: nuclei[name] for name in APPEARANCE_FIELDS},
    }
