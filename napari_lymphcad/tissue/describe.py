"""A row of numbers for each tile."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.measure.features import FEATURES, Scene
from napari_lymphcad.stains.normalize import NORMALIZE

FAMILIES = ("color", "gradient", "haralick", "runs", "lbp", "wavelet", "tamura", "hlac", "fractal", "delaunay")
"""Unless others are chosen."""


@dataclass(frozen=True)
class Describer:
    """With a normalization, each tile is normalized by itself."""

    backbone: str
    """Empty for the workbench's features."""
    features: dict[str, Any]
    normalize: dict[str, Any]
    mpp: float

    def recolored(self, tile: Rgb) -> Rgb:
        return NORMALIZE.run(tile, settings=NORMALIZE.settings(self.normalize))(tile)

    def __call__(self, tiles: Sequence[Rgb]) -> Floats:
        tiles = list(map(self.recolored, tiles))
        if self.backbone:
            from napari_lymphcad.tissue.backbone import backbone_named  # torch takes a second to import

            return backbone_named(self.backbone).embedded(tiles)
        scenes = (Scene(tile, np.ones(tile.shape[:2], np.int32), self.mpp) for tile in tiles)
        settings = FEATURES.settings(self.features)
        return np.array(
            [np.concatenate(list(FEATURES.run(scene, settings=settings).values())) for scene in scenes], np.float32
        )

    @property
    def digest(self) -> str:
        """Of the backbone's weights."""
        if not self.backbone:
            return ""
        from napari_lymphcad.tissue.backbone import backbone_named

        return backbone_named(self.backbone).digest
