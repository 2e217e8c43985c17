"""Between level-0 pixels and napari's coordinates. The only place that knows of napari's half-pixel offset."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Layer
from numpy.typing import ArrayLike

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.internals import canvas_widget

_MPP_AT_1X = 10.0
"""By scanners' convention, 40x shows 0.25 µm per screen pixel."""


def to_data(xy: ArrayLike) -> Doubles:
    """(N, 2) x and y as the rows and columns of a layer that lies on the slide; napari counts from pixel centers."""
    return np.reshape(xy, (-1, 2))[:, ::-1] - 0.5


def from_data(rows_and_columns: ArrayLike) -> Doubles:
    return np.reshape(rows_and_columns, (-1, 2))[:, ::-1] + 0.5


def placement(mpp: float | None, box: Box | None = None, downsample: ArrayLike = 1.0, origin: ArrayLike = 0.0) -> dict:
    """The arguments that put a layer on the slide: as a picture of `box`, or with the slide's own pixels."""
    step, corner = np.broadcast_to(downsample, 2), (box.y, box.x) if box else (0, 0)
    return {
        "scale": tuple(step * (mpp or 1.0)),
        "translate": tuple(origin + (corner + (step - 1) / 2) * (mpp or 1.0)),
        "units": ("um", "um") if mpp else ("pixel", "pixel"),
    }


@dataclass(frozen=True)
class Frame:
    """A slide as one viewer shows it."""

    viewer: Viewer
    mpp: float | None = None
    origin: tuple[float, float] = (0.0, 0.0)
    """Where napari has the center of the first pixel."""

    def placement(self, box: Box | None = None, downsample: ArrayLike = 1.0) -> dict[str, Any]:
        return placement(self.mpp, box, downsample, self.origin)

    def place(self, layer: Layer, box: Box | None = None, downsample: ArrayLike = 1.0) -> None:
        wanted = self.placement(box, downsample)
        for name in ("scale", "translate"):
            if not np.array_equal(getattr(layer, name), wanted[name]):
                setattr(layer, name, wanted[name])
        if (str(layer.units[0]) == "micrometer") != bool(self.mpp):
            layer.units = wanted["units"]

    @property
    def screen_per_pixel(self) -> float:
        return float(self.viewer.scene.camera.zoom * (self.mpp or 1.0))

    @property
    def center(self) -> Doubles:
        return from_data((np.array(self.viewer.scene.camera.center[-2:]) - self.origin) / (self.mpp or 1.0))[0]

    @property
    def _canvas_size(self) -> Doubles:
        canvas = canvas_widget(self.viewer)
        return np.array([canvas.width(), canvas.height()], float)

    def to_slide(self, on_canvas: ArrayLike) -> Doubles:
        return self.center + (np.asarray(on_canvas) - self._canvas_size / 2) / self.screen_per_pixel

    def to_canvas(self, xy: ArrayLike) -> Doubles:
        return (np.asarray(xy) - self.center) * self.screen_per_pixel + self._canvas_size / 2

    @property
    def is_upright(self) -> bool:
        """Whether the viewer shows the slide flat and unturned, as `to_slide` assumes."""
        dims, orientation = self.viewer.dims, self.viewer.scene.camera.orientation2d
        return tuple(dims.displayed) == (dims.ndim - 2, dims.ndim - 1) and tuple(map(str, orientation)) == (
            "down",
            "right",
        )

    @property
    def view(self) -> Box:
        return Box.around(*self.to_slide((0, 0)), *self.to_slide(self._canvas_size))

    @property
    def magnification(self) -> float | None:
        return self.viewer.scene.camera.zoom * _MPP_AT_1X if self.mpp else None

    def magnify(self, magnification: float) -> None:
        self.viewer.scene.camera.zoom = magnification / _MPP_AT_1X

    def look_at(self, x: float, y: float) -> None:
        self.viewer.scene.camera.center = (0, *(to_data((x, y))[0] * (self.mpp or 1.0) + self.origin))

    def show(self, box: Box) -> None:
        self.viewer.scene.camera.zoom = 0.96 * min(self._canvas_size / box[2:]) / (self.mpp or 1.0)
        self.look_at(*box.center)
