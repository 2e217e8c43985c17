"""Families of features, for any objects: nuclei, follicles, regions or tiles."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.methods import Settings, Step, choice_setting, setting
from napari_lymphcad.measure.features import appearance, gray_levels, patterns, scaling, sift, topology
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene, summarized

__all__ = [
    "FAMILIES",
    "FEATURES",
    "Columns",
    "Scene",
    "appearance",
    "gray_levels",
    "patterns",
    "scaling",
    "sift",
    "topology",
]

FEATURES: Step[Columns] = Step("features", "Features")
"""Methods take a `Scene`."""
_BLOCKS = 5


@dataclass(frozen=True, kw_only=True)
class FeatureSettings(Settings):
    families: tuple[str, ...] = choice_setting(
        ("shape", "color", "haralick", "lbp"),
        "Families",
        "Which kinds of feature to measure.",
        *FAMILIES.methods,
        "all",
    )
    blocks: bool = setting(
        False, "On 5×5 blocks", "Measure 25 parts of each object, and give their mean and deviation."
    )


@FEATURES.method("families", "Families")
def by_family(scene: Scene, settings: FeatureSettings) -> Columns:
    """For feature tables, and for classifying tissue without a network."""
    if not scene.count:
        return {}
    measured, owners = scene.in_blocks(_BLOCKS) if settings.blocks else (scene, np.empty(0, int))
    with np.errstate(all="ignore"):
        columns = {
            name: values
            for family in (FAMILIES.methods if "all" in settings.families else settings.families)
            for name, values in FAMILIES.run(measured, settings=FAMILIES.settings({"method": family})).items()
        }
        return summarized(columns, owners, scene.count) if settings.blocks else columns
