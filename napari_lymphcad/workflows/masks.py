"""The thresholded mask of a region, as a picture to paint on before it is split."""

import numpy as np
import shapely

from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.nuclei.segmenters import WatershedSegmenter
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe

LARGEST_MASK_PX = 6000**2
"""A mask is one array, so a whole slide has none: it is thresholded and split tile by tile."""
_TILE_PX = 1024


def fill_mask(mask: np.ndarray, box: Box, analyzer: Analyzer, recipe: Recipe, region: shapely.Geometry | None) -> Job:
    yield Progress("Measuring the stain")
    segmenter = analyzer.segmenter(recipe.by_watershed())
    assert isinstance(segmenter, WatershedSegmenter)
    tiles = [square.clipped(box) for square in box.grid(_TILE_PX)]
    for done, tile in enumerate(tiles, 1):
        outer = analyzer.with_context(tile, segmenter)
        found = segmenter.foreground(analyzer.slide.read(*outer))[1][tile.within(outer)]
        mask[tile.within(box)] = found if region is None else found & (rasterize([region], tile) > 0)
        yield Progress("Thresholding", done, len(tiles))
