"""The nuclei in view, as a real Labels layer."""

import cv2
import numpy as np
from napari.layers import Labels
from napari.utils import CyclicLabelColormap
from qtpy.QtCore import QObject, Signal

from napari_lymphcad.core.box import Box
from napari_lymphcad.gui import internals
from napari_lymphcad.gui.layers.base import EditableView
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.measure.nuclei import Nuclei

_NOWHERE = Box(0, 0, 0, 0)
OUTLINE_COLOR = "#56d4ff"
_FILL_COLORS = ["#56b4e9", "#009e73", "#f0e442", "#0072b2", "#e69f00", "#ffffff", "#d55e00"]
"""Okabe and Ito's palette, to tell neighbors apart."""


def label_colors(*colors: str) -> CyclicLabelColormap:
    """A new one for each layer, because napari keeps the layer's selected label in it."""
    return CyclicLabelColormap([(0, 0, 0, 0), *colors, *colors])


class NucleiWindow(EditableView):
    """Label `n` is row `n - 1` of `rows`. A nucleus keeps its label until the window moves."""

    contents_changed = Signal()

    def __init__(self, session: Session, document: Document, parent: QObject) -> None:
        layer = Labels(np.zeros((1, 1), np.int32), name="Nuclei", **document.frame.placement())
        super().__init__(session, document, layer, parent)
        self.box, self.rows = _NOWHERE, Nuclei.joined()
        self._alive, self._saved = np.zeros(0, bool), np.zeros((1, 1), np.int32)
        internals.speed_up_contours(layer)
        layer.brush_size = max(round(2 / (document.frame.mpp or 0.5)), 2)
        self.set_filled(False)
        # napari's own history would write old pixels into whatever the window shows now.
        layer.undo, layer.redo = session.undo, session.redo
        for event in (layer.events.paint, layer.events.data, layer.events.set_data):
            event.connect(self.touch)

    @property
    def nuclei(self) -> Nuclei:
        return self.rows.take(self._alive)

    @property
    def busy(self) -> bool:
        return self.dragging or internals.is_drawing_polygon(self.layer)

    def at(self, x: float, y: float) -> Nuclei:
        label = self._saved[int(y) - self.box.y, int(x) - self.box.x] if self.box.holds(x, y) else 0
        return self.rows.take([label - 1] if label else [])

    def set_filled(self, filled: bool) -> None:
        with self.filling():
            self.layer.colormap = label_colors(*_FILL_COLORS) if filled else label_colors(OUTLINE_COLOR)
            self.layer.contour = 0 if filled else 1 + ((self.document.frame.mpp or 1) < 0.2)
            self.layer.opacity = 0.5 if filled else 0.9

    def hold(self, nuclei: Nuclei) -> None:
        """Make the brush paint the first of these nuclei, or a new one."""
        rows = np.flatnonzero(np.isin(self.rows["id"], nuclei["id"][:1]))
        self.layer.selected_label = int(rows[0] if len(rows) else len(self.rows)) + 1

    def load(self, box: Box) -> None:
        held = self.rows.take(slice(max(self.layer.selected_label - 1, 0), self.layer.selected_label))
        self.rows = self.document.case.nuclei(box) if box.area else Nuclei.joined()
        self.box, self._alive = box, np.ones(len(self.rows), bool)
        self._saved = self.rows.raster(box if box.area else Box(0, 0, 1, 1))
        with self.filling():
            with internals.one_refresh(self.layer):
                self.document.frame.place(self.layer, box)
                self.layer.data = self._saved.copy()
                self.hold(held)
            self.layer.refresh(thumbnail=False)
        self.contents_changed.emit()

    def update(self, changed: Box) -> None:
        """Read again what lies in a box. The work depends on that box, not on the window."""
        if not (changed := changed.clipped(self.box)).area:
            return
        if changed.area > self.box.area / 4:
            self.load(self.box)
            return
        around = [self.rows.touching(changed), self.document.case.nuclei(changed)]
        dirty = Box.around_all([changed, *(batch.box for batch in around if len(batch))]).clipped(self.box)
        fresh = self.document.case.nuclei(dirty).compact()
        self._alive &= ~self.rows.meets(dirty)
        known, theirs = np.intersect1d(self.rows["id"], fresh["id"], True, return_indices=True)[1:]
        rows = np.full(len(fresh), -1)
        rows[theirs] = known
        rows[rows < 0] = len(self.rows) + np.arange(len(fresh) - len(known))
        order = np.arange(len(self.rows) + len(fresh) - len(known))
        order[rows] = len(self.rows) + np.arange(len(fresh))
        self.rows = Nuclei.joined([self.rows, fresh]).take(order)
        self._alive = np.pad(self._alive, (0, len(order) - len(self._alive)))
        self._alive[rows] = True
        self._saved[dirty.within(self.box)] = fresh.raster(dirty, rows + 1)
        self._show_saved(dirty)
        self.contents_changed.emit()

    def _show_saved(self, box: Box) -> None:
        where = box.within(self.box)
        y, x = np.nonzero(self.layer.data[where] != self._saved[where])
        pixels = (y + where[0].start, x + where[1].start)
        with self.filling():
            self.layer.data_setitem(pixels, self._saved[pixels])

    def _save_edits(self) -> None:
        painted = self.layer.data
        if not self.box.area or painted.shape != self._saved.shape:
            if painted.shape != self._saved.shape or painted.any():
                self.load(self.box)
            return
        x, y, width, height = cv2.boundingRect((painted != self._saved).view(np.uint8))
        if width:
            box = self.box
            stroke = Box(box.x + x, box.y + y, width, height)
            before, after = self._saved[stroke.within(box)].copy(), painted[stroke.within(box)].astype(np.int32)
            after[np.isin(after, np.flatnonzero(~self._alive) + 1)] = len(self.rows) + 1
            self.session.save(lambda document: document.editor.paint(self.rows, stroke, before, after))
            if self.box == box:
                self._show_saved(stroke)
