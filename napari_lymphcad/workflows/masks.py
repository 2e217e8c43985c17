"""The thresholded mask of a region, as a picture to paint on before it is split."""

from collections.abc import Sequence

import numpy as np
import shapely

from napari_lymphcad.case.objects import Scribble
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.nuclei.classic import WatershedSegmenter
from napari_lymphcad.preprocess.scribbles import scribbled, traits_of
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe

LARGEST_MASK_PX = 6000**2
"""A mask is one array, so a whole slide has none: it is thresholded and split tile by tile."""
_TILE_PX = 1024


def learned_pixels(analyzer: Analyzer, recipe: Recipe, scribbles: Sequence[Scribble]) -> str:
    """The `model` of the pixels under some scribbles."""
    groups: dict[bool, list[np.ndarray]] = {True: [], False: []}
    for path, is_nucleus in scribbles:
        points = shapely.get_coordinates(shapely.segmentize(shapely.LineString([*path, np.add(path[-1], 0.01)]), 1))
        for square in {next(Box(x, y, 1, 1).grid(256)) for x, y in points[::8].astype(int).tolist()}:
            outer = square.padded(round(8 / analyzer.mpp))
            traits = traits_of(analyzer.recolor(recipe)(analyzer.slide.read(*outer)), analyzer.mpp)
            x, y = (points[square.holds(*points.T)] - outer[:2]).astype(int).T
            groups[is_nucleus].append(traits[y, x])
    nuclei, background = (
        np.concatenate(groups[key]) if groups[key] else np.empty(0, np.float32) for key in (True, False)
    )
    return scribbled(nuclei, background)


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
