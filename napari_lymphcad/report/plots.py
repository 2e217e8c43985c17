"""Plots and overlays of an evaluation, as pictures that both a page and a widget can show."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Labels, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.evaluate.classes import Confusion, Curve
from napari_lymphcad.evaluate.instances import FATES, Overlap
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.tuning import Corrected

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FATE_COLORS = dict(zip(FATES, ("#00e5a0", "#ffd400", "#ff3b30", "#56d4ff", "#ffffff"), strict=True))
LEGEND = "Green is matched, yellow missed, red extra, blue merged with a neighbor, and white split."
_LONGEST_PX, _MOST_CLASSES = 1600, 12


def _axes() -> "Axes":
    from matplotlib.figure import Figure

    return Figure((3.2, 2.7), dpi=150, layout="constrained").subplots()


def _drawn(axes: "Axes") -> Rgb:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    axes.tick_params(labelsize=8)
    canvas = FigureCanvasAgg(axes.figure)  # type: ignore[arg-type]
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]


def _plain(name: str) -> str:
    return (name if len(name) <= 22 else f"{name[:21]}…").replace("$", r"\$")


def curves_plot(curves: Mapping[str, Curve]) -> Rgb | None:
    if not (drawn := {title: curve for title, curve in curves.items() if len(curve.false)}):
        return None
    axes, counts_calls = _axes(), next(iter(drawn)).startswith("FROC")
    for title, curve in drawn.items():
        style = "steps-post" if counts_calls else "default"
        axes.plot(curve.false, curve.sensitivity, drawstyle=style, label=f"{_plain(title)}: {curve.score:.3f}")
    axes.set(xlabel="False calls" if counts_calls else "1 − specificity", ylabel="Sensitivity", ylim=(-0.02, 1.02))
    axes.legend(fontsize=7, loc="lower right")
    return _drawn(axes)


def confusion_plot(confusion: Confusion | None) -> Rgb | None:
    if confusion is None or not 0 < len(confusion.classes) <= _MOST_CLASSES:
        return None
    axes, counts, names = _axes(), confusion.counts, list(map(_plain, confusion.classes))
    axes.imshow(shares := counts / counts.sum(1, keepdims=True).clip(1), "Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=color, fontsize=8)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Result", ylabel="Reference")
    return _drawn(axes)


def overlay(drawn: Mapping[str, np.ndarray], slide: Slide | None) -> tuple[Rgb, Box] | None:
    """With no slide, on a clear ground."""
    if not len(everything := np.concatenate([np.empty(0, object), *drawn.values()])):
        return None
    box = Box.around(*shapely.total_bounds(everything)).padded(12)
    box = box.clipped(slide.box) if slide and box.clipped(slide.box).area else box
    step = max(max(box[2:]) / _LONGEST_PX, 1)
    shape = max(round(box.height / step), 1), max(round(box.width / step), 1), 3
    rgb = (
        slide.read_reduced(box, step).copy() if slide and slide.box.covers(box) else np.zeros((*shape[:2], 4), np.uint8)
    )
    for fate, shapes in drawn.items():
        shapes = np.where(
            shapely.area(shapes) > 0, shapes, shapely.buffer(shapely.centroid(shapes), 5 * step, quad_segs=4)
        )
        rings = shapely.get_rings(shapely.get_parts(shapes))
        lines = [np.rint((np.array(ring.coords) - box[:2]) / step - 0.5).astype(np.int32) for ring in rings]
        cv2.polylines(rgb, lines, True, (*_color(fate), 255), 1 + (max(shape) > 500))
    return rgb, box


def fates_picture(part: Corrected, found: Labels, side_px: int, reach_px: int) -> Rgb:
    """The middle of a corrected part, with the outlines that were found, and the reference's where they missed it."""
    y, x = np.argwhere(part.known).mean(0)
    whole, (true_fates, found_fates) = Box.of(found), Overlap.of(part.labels, found).fates()
    where = Box(int(x), int(y), 0, 0).padded(reach_px).clipped(whole).within(whole)
    zoom = side_px / max(found[where].shape)
    rgb = cv2.resize(part.rgb[where], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    colors = np.array([_color(fate) for fate in FATES], np.uint8)
    for labels, fates in ((part.labels, np.where(true_fates == 1, 1, -1)), (found, found_fates)):
        scaled = cv2.resize(labels[where], rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        edges = (cv2.erode(scaled.astype(np.float32), None) < scaled) & (fates[scaled] >= 0)
        rgb[edges] = colors[fates[scaled[edges]]]
    return np.asarray(rgb)


def _color(fate: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(FATE_COLORS[fate][1:]))
