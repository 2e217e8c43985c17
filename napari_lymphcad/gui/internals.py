"""All that the plugin needs of napari's private interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Labels, Layer, Points
from qtpy import compat
from qtpy.QtWidgets import QMainWindow, QWidget

from napari_lymphcad.core.jit import kernel


def unwrapped(viewer: Viewer) -> Viewer:
    """Plugin widgets are handed a proxy, a new one each."""
    return getattr(viewer, "__wrapped__", viewer)


def main_window(viewer: Viewer) -> QMainWindow:
    return viewer.window._qt_window


def canvas_widget(viewer: Viewer) -> QWidget:
    return viewer.window._qt_viewer.canvas.native


def is_deleted(widget: QWidget) -> bool:
    """napari's events, unlike Qt's signals, go on calling a widget that Qt has deleted."""
    return not compat.isalive(widget)


def one_refresh(layer: Layer) -> Any:
    """A context in which changes to a layer are not drawn one by one. Call `refresh` after it."""
    return layer._block_refresh()


@contextmanager
def points_replaced(layer: Points) -> Iterator[None]:
    """Set the data, sizes and colors of points in here, and they are drawn once, when all agree again."""
    with (
        one_refresh(layer),
        layer.events.blocker_all(),
        layer._face.events.blocker_all(),
        layer._border.events.blocker_all(),
    ):
        yield
    layer.refresh(thumbnail=False)


def read_again(layer: Layer) -> None:
    """Refresh a multiscale layer, whose coarsest level napari keeps."""
    if kept := getattr(layer, "_level_materializer", None):
        kept.cache_clear()
    layer.refresh()


def is_drawing_polygon(layer: Labels) -> bool:
    return bool(layer._overlays["polygon"].points)


def speed_up_contours(layer: Labels) -> None:
    """napari's own contours take longer than a whole pan may."""

    def contours(labels: np.ndarray, where: tuple[slice, slice]) -> np.ndarray | None:
        if layer.contour < 1:
            return None
        out = np.zeros(labels[where].shape, labels.dtype)
        inner_edges(np.ascontiguousarray(labels), where[0].start, where[1].start, int(layer.contour), out)
        return out

    layer._calculate_contour = contours


@kernel
def inner_edges(labels: np.ndarray, top: int, left: int, width: int, out: np.ndarray) -> None:
    rows, columns = labels.shape
    for y in range(out.shape[0]):
        here, above, below = labels[top + y], labels[max(top + y - width, 0)], labels[min(top + y + width, rows - 1)]
        for x in range(left, left + out.shape[1]):
            label = here[x]
            inside = (label == above[x]) & (label == below[x])
            inside &= (label == here[max(x - width, 0)]) & (label == here[min(x + width, columns - 1)])
            out[y, x - left] = 0 if inside else label
