"""Score cells by the density of a chromogen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_lymphcad.core.arrays import Floats, Ints
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Settings, Step, choice_setting, setting
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.stains.density import DAB, HEMATOXYLIN, Stains, Vector

IHC: Step[Floats] = Step("ihc", "IHC scoring")
"""Methods take nuclei, the stains that they were measured with, and the `Dyes`; they give each cell's density."""
GRADES = {"Negative": "#56d4ff", "1+": "#ffd400", "2+": "#ff7f2a", "3+": "#ff3b30"}
FAST_RED: Vector = (0.21, 0.85, 0.48)
_NUCLEUS = ("hematoxylin_mean", "eosin_mean", "residual_mean")
_RING = ("cytoplasm_hematoxylin", "cytoplasm_eosin", "cytoplasm_residual")
_LEAST_BROWN, _LEAST_RED = 0.03, 0.05


@dataclass(frozen=True, kw_only=True)
class IhcSettings(Settings):
    compartment: str = choice_setting(
        "nucleus",
        "Where",
        "The ring just outside the nucleus serves membrane and cytoplasmic markers.",
        "nucleus",
        "ring",
    )
    chromogen: str = choice_setting("dab", "Chromogen", "Brown DAB, or the red of a double stain.", "dab", "red")
    stain: str = choice_setting(
        "auto", "Slide", "Whether it has one chromogen or two. Auto also tells H&E.", "auto", "single", "double"
    )
    weak: float = setting(0.2, "1+ from", "Optical density. Below it a cell is negative.", 0.02, 1.5)
    moderate: float = setting(0.45, "2+ from", "Optical density.", 0.02, 1.5)
    strong: float = setting(0.75, "3+ from", "Optical density.", 0.02, 1.5)

    def grades(self, density: Floats) -> Ints:
        """From 0 to 3. A lower grade's threshold pushes those above it."""
        return np.searchsorted(np.maximum.accumulate([self.weak, self.moderate, self.strong]), density, "right")


def dyes_of(sample: Nuclei, stains: Stains, settings: IhcSettings) -> Floats:
    """(3, 3) counterstain, DAB, and the red or the residual. An H&E slide is refused."""
    if np.isnan(sample["residual_mean"]).all() and len(sample):
        raise InputError("These nuclei were measured by an earlier LymphCAD, or without their slide. Analyze again.")
    inside, ring = (_density(sample, stains, fields) for fields in (_NUCLEUS, _RING))
    red, green, blue = inside.T
    # Hematoxylin and eosin both let blue through, however dark they are.
    brown, bluish = (blue > red) & (blue > 0.88 * green) & (blue > 0.45), (blue < 0.85 * red) & (green < 1.25 * red)
    pink = (ring[:, 1] > 1.25 * ring[:, ::2].max(1)) & (ring[:, 1] > 0.3)
    if settings.stain == "auto" and stains.names[1] != "DAB" and brown.sum() <= _LEAST_BROWN * len(sample):
        raise InputError(
            "This looks like H&E, so it was not scored as IHC. If it is IHC, set Slide (ihc.stain) to single or double."
        )
    is_double = (
        settings.stain == "double"
        or settings.chromogen == "red"
        or (settings.stain == "auto" and pink.sum() > _LEAST_RED * len(sample))
    )
    counterstain = _usual(inside[bluish], HEMATOXYLIN)
    rows = np.array([counterstain, DAB, _usual(ring[pink], FAST_RED) if is_double else np.cross(counterstain, DAB)])
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True), np.float32)


def _usual(densities: Floats, standard: Vector) -> np.ndarray:
    return np.asarray(np.median(densities, axis=0) if len(densities) >= 10 else standard)


def _density(nuclei: Nuclei, stains: Stains, fields: tuple[str, ...]) -> Floats:
    """(N, 3) in red, green and blue."""
    return np.asarray(np.transpose([nuclei[name] for name in fields]) @ stains.vectors, np.float32)


@IHC.method("density", "Optical density")
def by_density(nuclei: Nuclei, stains: Stains, dyes: Floats, settings: IhcSettings) -> Floats:
    """For Ki-67, FOXP3, ER and the like: each cell is negative, 1+, 2+ or 3+ by its mean chromogen."""
    density = _density(nuclei, stains, _NUCLEUS if settings.compartment == "nucleus" else _RING)
    return np.nan_to_num(density @ np.linalg.inv(dyes)[:, 1 + (settings.chromogen == "red")])


def scores_of(counts: Ints, area_mm2: float | None = None) -> dict[str, Any]:
    """From the number of cells of each grade. Allred's intensity is the mean grade of the positive ones."""
    cells, positive, weighted = int(counts.sum()), int(counts[1:].sum()), int(counts @ np.arange(4))
    percent = 100 * positive / cells if cells else None
    proportion = 0 if not percent else 1 + (percent >= 1) + sum(int(percent + 0.5) > top for top in (10, 33, 66))
    return {
        "cells": cells,
        "positive": positive,
        "by_grade": counts.tolist(),
        "index_percent": percent,
        "positive_per_mm2": positive / area_mm2 if area_mm2 else None,
        "h_score": 100 * weighted / cells if cells else None,
        "allred": proportion + int(weighted / max(positive, 1) + 0.5) if cells else None,
    }
