"""What a trained classifier sees of a cell: the cell alone, measured against the slide's small lymphocytes."""

import numpy as np

from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.measure.nuclei import Nuclei

_CLEAR_DIFFERENCE = 8.5
"""Nuclei that differ by this many steps in all count as clearly different."""
_STAIN_STEPS = {
    "hematoxylin_mean": 0.16,
    "hematoxylin_std": 0.1,
    "hematoxylin_min": 0.26,
    "hematoxylin_max": 0.5,
    "eosin_mean": 0.09,
    "eosin_std": 0.07,
    "chromatin_center": 0.28,
    "chromatin_rim": 0.22,
    "cytoplasm_hematoxylin": 0.12,
    "cytoplasm_eosin": 0.07,
}
_PLAIN_STEPS = {
    "solidity": 0.08,
    "chromatin_skewness": 1.7,
    "texture_homogeneity": 0.25,
    "nucleoli": 1.8,
    "nucleoli_at_membrane": 1.5,
    "nucleolus_contrast": 0.4,
    "chromatin_unevenness": 0.1,
    "membrane_contrast": 0.15,
}
COUNT = len(_STAIN_STEPS) + len(_PLAIN_STEPS) + 8


def features_of(nuclei: Nuclei, lymphocyte: Lymphocyte) -> Floats:
    """(N, COUNT), each in steps that matter about equally. Saved classifiers rely on this order and these steps."""
    dark, side = lymphocyte.hematoxylin, lymphocyte.area_px**0.5
    columns = [
        np.log(nuclei["area"] / lymphocyte.area_px) / 0.4,
        np.log(nuclei["major_axis"] / side + 0.1) / 0.25,
        np.log(nuclei["minor_axis"] / side + 0.1) / 0.2,
        nuclei["minor_axis"] / nuclei["major_axis"].clip(1) / 0.12,
        (4 * np.pi * nuclei["area"] / nuclei["perimeter"].clip(1) ** 2).clip(0, 1.1) / 0.13,
        np.sqrt(nuclei["texture_contrast"]) / (dark * 0.23),
        (nuclei["hematoxylin_mean"] - nuclei["cytoplasm_hematoxylin"]) / (dark * 0.24),
        (nuclei["chromatin_rim"] - nuclei["chromatin_center"]) / (dark * 0.2),
        *(nuclei[name] / (dark * step) for name, step in _STAIN_STEPS.items()),
        *(nuclei[name] / step for name, step in _PLAIN_STEPS.items()),
    ]
    return np.nan_to_num(np.stack(columns, 1, dtype=np.float32) / np.float32(_CLEAR_DIFFERENCE))
