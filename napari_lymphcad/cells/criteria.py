"""Score nuclei as centroblasts by the published criteria. Only the cell itself counts, never where it lies."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.methods import Settings, setting
from napari_lymphcad.measure.nuclei import Nuclei

_LARGEST_RATIO, _PALEST = 10.0, 0.17
_UNEVENNESS, _MEMBRANE = 0.205, 0.235
"""Of a nucleus that is just vesicular."""


@dataclass(frozen=True, kw_only=True)
class CriteriaSettings(Settings):
    size_ratio: float = setting(
        3.0,
        "Size (× lymphocyte)",
        "A borderline nuclear area, in this slide's small lymphocytes.",
        1.5,
        6,
    )
    roundness: float = setting(
        0.73, "Roundness", "A borderline width over length. Rules out endothelium and long centrocytes.", 0.3, 0.95
    )
    solidity: float = setting(
        0.92, "Smooth outline", "1 allows no notch at all. Rules out cleaved nuclei and clumps.", 0.7, 0.99
    )
    chromatin: float = setting(
        0.95, "Darkest chromatin", "How dark the middle of the nucleus may be; 1 is as dark as a lymphocyte.", 0.3, 1.2
    )
    vesicular: float = setting(
        1.0, "Vesicular", "How uneven the chromatin and how crisp the membrane must be. Lower it for a soft scan.", 0, 2
    )
    nucleolus: float = setting(
        0.4, "Nucleolus", "By what share a borderline nucleolus is darker than its surroundings.", 0, 1
    )


def criteria_score(nuclei: Nuclei, lymphocyte: Lymphocyte, settings: CriteriaSettings) -> Floats:
    """From 0 to 1."""
    evidence, vetoes = criteria(nuclei, lymphocyte, settings)
    odds = np.minimum(sum(evidence.values()), np.min(list(vetoes.values()), axis=0))
    return np.asarray(0.5 + 0.5 * np.tanh(odds / 2), np.float32)


def criteria(
    nuclei: Nuclei, lymphocyte: Lymphocyte, settings: CriteriaSettings
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Log odds, each under the words for failing it: evidence, which adds up, and vetoes, which cap the sum.

    Evidence levels off at a typical centroblast, so that no one feature can make up for all the others.
    """
    size, dark = nuclei["area"] / lymphocyte.area_px, nuclei["chromatin_center"] / lymphocyte.hematoxylin
    larger = np.log(size / settings.size_ratio)
    rounder = nuclei["minor_axis"] / nuclei["major_axis"].clip(1) - settings.roundness
    # A case from before these were measured holds NaN, which counts neither way.
    uneven, membrane, nucleolus = (
        np.nan_to_num(nuclei[name] - borderline)
        for name, borderline in (
            ("chromatin_unevenness", settings.vesicular * _UNEVENNESS),
            ("membrane_contrast", settings.vesicular * _MEMBRANE),
            ("nucleolus_contrast", settings.nucleolus),
        )
    )
    central_only = (nuclei["nucleoli"] > 0) & (nuclei["nucleoli_at_membrane"] == 0)
    evidence = {
        "small": (7 * larger).clip(max=1.6),
        "elongated": (14 * rounder).clip(max=0.9),
        "bland chromatin": (30 * uneven).clip(-3, 1.2),
        "faint membrane": (8 * membrane).clip(-1.2, 0.5),
        "no clear nucleolus": (4 * nucleolus).clip(-1, 0.5),
        "nucleolus is central": np.float32(-0.7) * central_only,
        "pale as a dendritic cell": (12 * (dark - 0.45)).clip(-1.2, 0),
    }
    vetoes = {
        "far too small": 12 * larger + 3.5,
        "too large for one cell": 7 * np.log(_LARGEST_RATIO / size),
        "spindle-shaped, as endothelium is": 20 * rounder + 3,
        "notched: cleaved, or a clump": (nuclei["solidity"] - settings.solidity) / 0.012,
        "dense chromatin, or a clump": (settings.chromatin - dark) / 0.05,
        "hardly stained": (dark - _PALEST) / 0.03,
    }
    return evidence, vetoes
