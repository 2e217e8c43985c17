"""A point per nucleus in view, which shows its class. A nucleus and its point are one object."""

from typing import Any

import numpy as np
from napari.layers import Points
from napari.utils.colormaps.standardize_color import transform_color
from qtpy.QtCore import QObject

from napari_lymphcad.case.objects import NON_CENTROBLAST, classes_of
from napari_lymphcad.gui import internals
from napari_lymphcad.gui.frame import from_data, to_data
from napari_lymphcad.gui.layers.base import EditableView
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.measure.nuclei import Nuclei

_DOT_UM, _CONFIRMED_DOT_UM, _RING_GAP_UM = 1.1, 2.2, 4.0
_GRAY = (0.6, 0.6, 0.6, 1.0)


def ring_sizes(nuclei: Nuclei, mpp: float) -> np.ndarray:
    """Rings clear the nucleus, to leave its chromatin in sight."""
    return np.maximum(nuclei["width"], nuclei["height"]) + _RING_GAP_UM / mpp


class CellPoints(EditableView):
    """Non-centroblasts are dots and other classes are rings; a reader's choice is drawn bolder than the machine's."""

    def __init__(self, session: Session, document: Document, parent: QObject) -> None:
        features = {"id": np.zeros(0, np.int64), "class": np.zeros(0, object)}
        layer = Points(
            ndim=2, name="Cells", features=features, canvas_size_limits=(2, 10000), **document.frame.placement()
        )
        super().__init__(session, document, layer, parent)
        self._shown = Nuclei.joined()
        for event in (
            layer.events.data,
            layer.events.features,
            layer.events.properties,
            layer.events.current_properties,
        ):
            event.connect(self.touch)
        layer.selected_data.events.items_changed.connect(self._selected_in_layer)

    def show(self, nuclei: Nuclei) -> None:
        self._shown, layer, mpp = nuclei, self.layer, self.document.frame.mpp or 1.0
        classes, numbers = self.document.classes, classes_of(nuclei)
        defined = [
            classes.get(number, classes[NON_CENTROBLAST]) for number in range(numbers.max(initial=max(classes)) + 1)
        ]
        colors = transform_color([definition.color for definition in defined])[numbers]
        colors[nuclei["excluded"]] = _GRAY
        selected, chosen = np.isin(nuclei["id"], self.session.selection["id"]), nuclei["chosen_class"] > 0
        ring = ((numbers != NON_CENTROBLAST) & ~nuclei["excluded"]) | selected
        faces = colors * ~ring[:, None]
        colors[selected] = 1
        names = np.array([definition.name for definition in defined], object)
        with self.filling(), internals.points_replaced(layer):
            layer.selected_data = set()
            layer.data = to_data(np.c_[nuclei["x"], nuclei["y"]])
            if len(nuclei):
                layer.features = {"id": nuclei["id"].copy(), "class": names[numbers]}
                layer.size = np.where(ring, ring_sizes(nuclei, mpp), np.where(chosen, _CONFIRMED_DOT_UM, _DOT_UM) / mpp)
                layer.border_width = ring * np.where(chosen, 0.1, 0.04)
                layer.face_color, layer.border_color = faces, colors
            if layer.mode == "select":
                layer.selected_data = set(np.flatnonzero(selected).tolist())

    def _selected_in_layer(self, *_: Any) -> None:
        if not self._filling and self.layer.mode == "select":
            self.touch()

    def _classify(self, nuclei: Nuclei, number: int) -> None:
        self.session.save(lambda document: document.editor.classify([nuclei], number))

    def _add(self, x: float, y: float) -> None:
        self.session.save(lambda document: document.editor.add(x, y, self.session.current_class))

    def _save_edits(self) -> None:
        shown, layer, session = self._shown, self.layer, self.session
        ids, xy = layer.features["id"].to_numpy(), from_data(layer.data)
        # A new point copies the id of some other point, so only the first of each id is the original.
        _, here, there = np.intersect1d(ids, shown["id"], return_indices=True)
        kept, picked = shown.take(there), ids[np.intersect1d(list(layer.selected_data), here).astype(int)]
        shifts = np.rint(xy[here] - np.c_[kept["x"], kept["y"]]).astype(int)
        numbers = {definition.name: number for number, definition in self.document.classes.items()}
        classes = layer.features["class"].map(numbers).fillna(0).to_numpy(int)[here]
        reclassed = (classes != classes_of(kept)) & (classes > 0)

        if len(gone := shown.take(np.delete(np.arange(len(shown)), there))):
            session.save(lambda document: document.editor.delete([gone]))
        for number in np.unique(classes[reclassed]).tolist():
            self._classify(kept.take(reclassed & (classes == number)), number)
        if (moved := shifts.any(1)).any():
            session.save(lambda document: document.editor.move(kept.take(moved), shifts[moved]))
        for x, y in np.delete(xy, here, axis=0).tolist():
            self._add(x, y)
        if layer.mode == "select" and set(picked.tolist()) != set(session.selection["id"].tolist()):
            session.select(self._shown.with_ids(picked))
        else:
            self.show(self._shown)
