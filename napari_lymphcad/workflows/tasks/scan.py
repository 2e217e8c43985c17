"""Run a network over a slide's tissue, at the network's own pixel size."""

from collections.abc import Callable
from typing import TypeVar

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.workflows.analyzer import Analyzer

T = TypeVar("T")
_TILE_PX, _PART_PX = 1536, 32


def scan(analyzer: Analyzer, mpp: float, context_px: int, look: Callable[[Rgb, Box, Box], T]) -> Work[list[T]]:
    """`look` gets an image, the box that it shows, and the part that is its own, both in pixels of `mpp`.

    Boxes start on multiples of 16, if `context_px` is one.
    """
    yield Progress("Finding the tissue")
    slide, step = analyzer.slide, mpp / analyzer.mpp
    whole, tiles = slide.box.reduced(step), dict[Box, Box]()
    for square in analyzer.survey.tissue:
        block = square.reduced(step).snapped(_PART_PX)
        for tile in block.grid(_TILE_PX):
            tiles[tile] = tiles.get(tile, part := block.clipped(tile)).joined(part)

    def work(own: Box) -> T:
        outer = own.padded(context_px).clipped(whole)
        rgb = slide.read_reduced(Box.around(*np.rint(np.multiply(outer.bounds, step))).clipped(slide.box), step)
        return look(rgb if rgb.shape[1::-1] == outer[2:] else cv2.resize(rgb, outer[2:]), outer, own)

    results, parts = [], [part for tile in sorted(tiles) if (part := tiles[tile].clipped(whole)).area]
    for result in in_order(work, parts):
        results.append(result)
        yield Progress("Searching", len(results), len(parts))
    return results


def tissue_share(rgb: Rgb, side: int, white: float) -> Floats:
    """Of each square. Pale stroma counts, and glass and fat do not."""
    stained = cv2.copyMakeBorder(
        (rgb[..., 1] < 0.9 * white).view(np.uint8) * np.uint8(255),
        0,
        -len(rgb) % side,
        0,
        -rgb.shape[1] % side,
        cv2.BORDER_CONSTANT,
    )
    return np.asarray(cv2.resize(stained, None, None, 1 / side, 1 / side, cv2.INTER_AREA) / np.float32(255))
