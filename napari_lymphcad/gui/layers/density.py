"""What stands in for the nuclei at low power: a map of where the centroblasts lie."""

import cv2
import numpy as np
from napari.layers import Image
from napari.utils import Colormap

from napari_lymphcad.case.blocks import BLOCK_PX
from napari_lymphcad.case.tallies import DENSITY_PX
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.units import HPF_MM2
from napari_lymphcad.gui.session import Document

FULL_COLOR_PER_HPF = 60.0
_SMOOTHING_UM = 50.0
_COLORS = Colormap(
    [(1, 0.83, 0, 0), (1, 0.83, 0, 0), (1, 0.83, 0, 0.35), (1, 0.95, 0.4, 0.8)],
    "centroblasts",
    controls=[0, 0.1, 0.45, 1],
)


class DensityMap:
    """Values are centroblasts per high-power field, confirmed or not, which napari shows under the cursor."""

    def __init__(self, document: Document) -> None:
        self._document, self._box = document, document.slide.box.snapped(BLOCK_PX)
        self._grid = self._box.reduced(DENSITY_PX)
        self._counts = np.zeros((self._grid.height, self._grid.width), np.float32)
        self._outdated: Box | None = self._box
        self.layer = Image(
            self._within_slide(self._counts),
            name="Centroblast density",
            colormap=_COLORS,
            contrast_limits=(0, FULL_COLOR_PER_HPF),
            interpolation2d="linear",
            **document.frame.placement(downsample=DENSITY_PX),
        )

    def outdate(self, box: Box) -> None:
        self._outdated = self._outdated.joined(box) if self._outdated else box

    def update(self) -> None:
        if self._outdated:
            box, mpp = (
                self._outdated.padded(BLOCK_PX).snapped(BLOCK_PX).clipped(self._box),
                self._document.frame.mpp or 1,
            )
            self._counts[box.reduced(DENSITY_PX).within(self._grid)] = self._document.case.density(box)[1]
            self._outdated, side_um = None, DENSITY_PX * mpp
            smooth = cv2.GaussianBlur(self._counts, (0, 0), _SMOOTHING_UM / side_um)
            self.layer.data = self._within_slide(smooth) * (HPF_MM2 * 1e6 / side_um**2)
            self._document.frame.place(self.layer, downsample=DENSITY_PX)

    def _within_slide(self, grid: np.ndarray) -> np.ndarray:
        slide = self._document.slide
        return grid[: max(round(slide.height / DENSITY_PX), 1), : max(round(slide.width / DENSITY_PX), 1)]
