"""Cut an image or a slide into the squares that a tissue classifier takes."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import UncalibratedSlideError
from napari_lymphcad.core.polygons import box_of, rasterize
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.estimate import white_point
from napari_lymphcad.tissue.detect import tissue_mask, without_unscanned

SIDE_PX = 224
_SPOTS, _LEAST_TISSUE = 8, 0.25
FEW = 36
"""Up to this many tiles make an image, and more make a slide."""


class Tiling(NamedTuple):
    mpp: float | None
    """None takes each image's pixels as they are."""
    side_px: int = SIDE_PX

    def step(self, slide: Slide, mpp: float | None) -> float:
        """Slide pixels per tile pixel."""
        if self.mpp and not mpp:
            raise UncalibratedSlideError(
                f"The pixel size of {slide.name} is unknown, and the model works at {self.mpp:g} µm. Give it with "
                "--mpp."
            )
        return self.mpp / mpp if self.mpp and mpp else 1.0

    def boxes(self, slide: Slide, mpp: float | None, area: shapely.Geometry | None = None) -> list[Box]:
        """An image is covered from edge to edge. A slide gets a grid, less the squares of glass."""
        side = max(round(self.side_px * self.step(slide, mpp)), 1)
        whole = (slide.scanned if area is None else box_of(area)).clipped(slide.box)
        across, down = (max(math.ceil(length / side - 0.2), 1) for length in whole[2:])
        if across * down <= FEW:
            xs, ys = (
                np.linspace(0, max(length - side, 0), count)
                for length, count in zip(whole[2:], (across, down), strict=True)
            )
            boxes = [Box(whole.x + int(x), whole.y + int(y), side, side).clipped(whole) for y in ys for x in xs]
        else:
            boxes = [square.clipped(slide.box) for square in whole.grid(side)]
        if len(boxes) == 1:
            return boxes
        step = side / _SPOTS
        rgb = without_unscanned(slide.read_reduced(whole, step))
        tissue = tissue_mask(rgb, white_point(rgb))
        if area is not None:
            tissue &= rasterize([shapely.transform(area, lambda xy: (xy - whole[:2]) / step)], Box.of(rgb)) > 0
        spots = (Box(box.x - whole.x, box.y - whole.y, *box[2:]).reduced(step).clipped(Box.of(rgb)) for box in boxes)
        shares = np.array([tissue[spot.within(Box.of(rgb))].sum() / _SPOTS**2 for spot in spots])
        least = min(_LEAST_TISSUE if area is None else 0.7, shares.max())
        return [
            box for box, share in zip(boxes, shares, strict=True) if share >= least and (share or len(boxes) <= FEW)
        ]

    def read(self, slide: Slide, mpp: float | None, box: Box) -> Rgb:
        """What falls short of a whole tile is mirrored."""
        rgb = slide.read_reduced(box, self.step(slide, mpp))[: self.side_px, : self.side_px]
        below, beside = (self.side_px - length for length in rgb.shape[:2])
        return np.asarray(cv2.copyMakeBorder(rgb, 0, below, 0, beside, cv2.BORDER_REFLECT))
