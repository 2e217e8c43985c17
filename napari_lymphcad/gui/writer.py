"""File > Save Selected Layers."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from napari.utils.notifications import show_info

from napari_lymphcad.core.box import Box
from napari_lymphcad.core.progress import finish
from napari_lymphcad.exchange import exporting
from napari_lymphcad.exchange.label_reader import outline_labels
from napari_lymphcad.exchange.objects import About, Context, Item, Objects, batched, color_of
from napari_lymphcad.exchange.selection import context_of
from napari_lymphcad.gui.frame import from_data
from napari_lymphcad.gui.layers.regions import area_of
from napari_lymphcad.gui.reader import LayerData, current_session
from napari_lymphcad.gui.workspace import HOLDS


def write(path: str, layers: list[LayerData]) -> list[str]:
    """One of LymphCAD's layers stands for the whole slide's objects, not only those in view.

    Any other is written in its own pixels. napari's dialog has already asked about replacing the file.
    """
    session, held = current_session(), [name for _, state, _ in layers for name in state["metadata"].get(HOLDS, ())]
    if session and held:
        session.settling.emit()
        case = session.require().case
        finish(
            exporting.export_case(case, Path(path), only=held, overwrite=True, context=(context := context_of(case)))
        )
        context.lost["layers that are not LymphCAD's"] += sum(HOLDS not in state["metadata"] for _, state, _ in layers)
    else:
        exporting.protect(Path(path), session.require().slide.fingerprint if session else "")
        batches = (objects for layer in layers for objects in _objects(*layer, context))
        context = Context()
        finish(exporting.write_objects(batches, Path(path), context, overwrite=True))
    if notes := context.notes():
        show_info(" ".join(notes))
    return [path]


def _objects(data: Any, state: dict[str, Any], kind: str, context: Context) -> Iterator[Objects]:
    if kind == "labels":
        labels = data[0] if state.get("multiscale") else data
        whole = Box.of(labels)
        return outline_labels(whole, lambda box: np.asarray(labels[box.within(whole)]), context)
    if kind == "points":
        geometries, colors = shapely.points(from_data(data[:, -2:])), state["face_color"]
    else:
        outlines = zip((from_data(vertices[:, -2:]) for vertices in data), state["shape_type"], strict=True)
        geometries = [
            shapely.LineString(xy) if shape in ("line", "path") else area_of(xy, shape) for xy, shape in outlines
        ]
        colors = state["edge_color"]
    names = state["features"]["class"] if "class" in state["features"] else [state["name"]] * len(data)
    abouts = (
        About(str(name), color_of(np.rint(255 * color).tolist())) for name, color in zip(names, colors, strict=True)
    )
    return batched(map(Item, geometries, abouts), context)
