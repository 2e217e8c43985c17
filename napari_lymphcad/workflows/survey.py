"""A first, low-power look at a slide: where its tissue is, and samples to fit methods on."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.case.blocks import BLOCK_PX
from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.density import Vector
from napari_lymphcad.stains.estimate import white_point
from napari_lymphcad.tissue.detect import OVERVIEW_MPP, darkest_per_square, tissue_mask, without_unscanned

_PIECE_PX = 16 * BLOCK_PX
_SPOTS = 4
"""Along each side of a block."""


@dataclass(frozen=True)
class Survey:
    slide: Slide
    mpp: float
    white: Vector
    tissue: list[Box]
    """The blocks that hold anything stained."""
    solid: list[Box]
    """The more densely stained half of them."""
    tissue_px: float
    """The stained area. Fat and lumens are not part of it."""

    @classmethod
    def of(cls, slide: Slide, mpp: float) -> "Survey":
        downsample = 2 ** min(max(round(math.log2(OVERVIEW_MPP / mpp)), 0), 6)
        whole = slide.box.snapped(BLOCK_PX)

        def look(piece: Box) -> tuple[Rgb, Rgb, Doubles]:
            rgb = without_unscanned(slide.read_reduced(piece, downsample))
            spots = [math.ceil(side * _SPOTS / BLOCK_PX) for side in (piece.width, piece.height)]
            means = np.asarray(cv2.resize(rgb, spots, interpolation=cv2.INTER_AREA))
            greens = np.bincount(cv2.blur(rgb[..., 1], (7, 7))[::2, ::2].ravel(), minlength=256)
            return darkest_per_square(rgb, BLOCK_PX // downsample), means, greens * piece.area / greens.sum()

        pieces = [square.clipped(slide.box) for square in slide.scanned.clipped(slide.box).grid(_PIECE_PX)]
        grid, spot_grid = whole.reduced(BLOCK_PX), whole.reduced(BLOCK_PX / _SPOTS)
        darkest = np.full((grid.height, grid.width, 3), 255, np.uint8)
        means, seen = np.full((spot_grid.height, spot_grid.width, 3), 255, np.uint8), []
        area_by_green = np.zeros(256)
        for piece, (dark, mean, areas) in zip(pieces, in_order(look, pieces), strict=True):
            darkest[Box(piece.x // BLOCK_PX, piece.y // BLOCK_PX, *dark.shape[1::-1]).within(grid)] = dark
            means[piece.reduced(BLOCK_PX / _SPOTS).within(spot_grid)] = mean
            area_by_green += areas
            seen.append(mean.reshape(-1, 3))
        white = white_point(np.concatenate(seen))
        stained = tissue_mask(darkest, white)
        red = means[..., 0].reshape(grid.height, _SPOTS, grid.width, _SPOTS).mean((1, 3))
        dense = stained & (red <= np.median(red[stained])) if stained.any() else stained
        tissue, solid = (
            [Box(x * BLOCK_PX, y * BLOCK_PX, BLOCK_PX, BLOCK_PX) for y, x in np.argwhere(mask).tolist()]
            for mask in (stained, dense)
        )
        return cls(slide, mpp, white, tissue, solid, float(area_by_green[: round(0.87 * white[1])].sum()))

    def sample(self, count: int, side_um: float, downsample: float = 1.0) -> Rgb:
        """Squares from all over the tissue, one below the other; or the whole image, if that is no larger."""
        slide = self.slide
        side = max(round(side_um / self.mpp), 32)
        if slide.box.area <= count * side**2:
            return slide.read_reduced(slide.box, downsample)
        width, height, places = min(side, slide.width), min(side, slide.height), self.solid or [slide.box]
        patches = []
        for index in np.unique(((np.arange(count) + 0.5) * len(places) / count).astype(int)):
            x, y = places[index].center
            left, top = np.clip([x - width / 2, y - height / 2], 0, [slide.width - width, slide.height - height])
            patches.append(slide.read_reduced(Box(int(left), int(top), width, height), downsample))
        return np.concatenate(patches)
