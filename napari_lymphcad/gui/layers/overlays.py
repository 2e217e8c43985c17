"""Keep the layers of an open case in step with the case and with the camera."""

import math
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer, Signal

from napari_lymphcad.case.objects import Change
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.layers.density import DensityMap
from napari_lymphcad.gui.layers.nuclei import NucleiWindow
from napari_lymphcad.gui.layers.points import CellPoints
from napari_lymphcad.gui.layers.regions import RegionShapes
from napari_lymphcad.gui.session import Document, Session

_WHOLE_IMAGE_PX = 2048**2
"""An image up to this size is one window at any zoom."""
_WIDEST_VIEW_PX, _WIDEST_VIEW_MM2 = 9e6, 0.7
_MARGIN = 0.08
_FOLLOW_MS = 25


class Overlays(QObject):
    moved = Signal()
    """The view has changed, and the layers have followed it."""

    def __init__(self, session: Session, document: Document) -> None:
        super().__init__(session)
        self._session, self._document = session, document
        self.density = DensityMap(document)
        self.nuclei = NucleiWindow(session, document, self)
        self.points = CellPoints(session, document, self)
        self.regions = RegionShapes(session, document, self)
        self.layers: list[Layer] = [self.density.layer, self.regions.layer, self.nuclei.layer, self.points.layer]
        self.hidden = self.filled = self.previewing = False
        self._outdated: Box | None = None
        self._timer = QTimer(self, singleShot=True, interval=_FOLLOW_MS)
        self._timer.timeout.connect(self.follow)
        self.nuclei.contents_changed.connect(self._show_points)
        for view in (self.nuclei, self.points, self.regions):
            view.released.connect(self.follow_soon)
        session.settling.connect(self.flush)
        session.changed.connect(self._changed)
        session.rescaled.connect(self._rescaled)
        session.selection_changed.connect(self._selection_changed)
        session.viewer.scene.camera.events.connect(self.follow_soon)
        self.follow()
        self.regions.show()
        self.restore()

    def restore(self) -> None:
        """Put back any layer that was deleted from the viewer."""
        layers = self._session.viewer.layers
        if self._document.layer not in layers:
            layers.insert(0, self._document.layer)
        for layer in self.layers:
            if layer not in layers:
                layers.append(layer)

    def remove(self) -> None:
        session = self._session
        self._timer.stop()
        session.settling.disconnect(self.flush)
        session.changed.disconnect(self._changed)
        session.rescaled.disconnect(self._rescaled)
        session.selection_changed.disconnect(self._selection_changed)
        session.viewer.scene.camera.events.disconnect(self.follow_soon)
        for layer in self.layers:
            if layer in session.viewer.layers:
                session.viewer.layers.remove(layer)
        self.deleteLater()

    def flush(self) -> None:
        for view in (self.nuclei, self.points, self.regions):
            view.flush()

    def set_hidden(self, hidden: bool) -> None:
        self.hidden = hidden
        self._apply_visibility()

    def set_previewing(self, previewing: bool) -> None:
        """Saved results step aside for a preview."""
        self.previewing = previewing
        self._apply_visibility()

    def _apply_visibility(self) -> None:
        wanted = dict.fromkeys(self.layers, not (self.hidden or self.previewing))
        wanted[self.regions.layer] = not self.hidden
        wanted[self.density.layer] &= not self.nuclei.box.area
        for layer, visible in wanted.items():
            if layer.visible != visible:
                layer.visible = visible

    def set_filled(self, filled: bool) -> None:
        self.filled = filled
        self.nuclei.set_filled(filled)

    def follow_soon(self, *_: Any) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def follow(self) -> None:
        """Load the nuclei in view if the window lacks them, and catch up with changes to the case."""
        if self.nuclei.busy or self.points.dragging:
            return
        self.flush()
        window, frame, slide = self.nuclei, self._document.frame, self._document.slide.box
        view = slide if slide.area <= _WHOLE_IMAGE_PX else frame.view.clipped(slide)
        close = view == slide and slide.area <= _WHOLE_IMAGE_PX
        close |= 0 < view.area <= min(_WIDEST_VIEW_PX, _WIDEST_VIEW_MM2 * 1e6 / (frame.mpp or 0.25) ** 2)
        was_close, outdated, self._outdated = bool(window.box.area), self._outdated, None
        with self._session.guarded(quietly=True):
            if close and not (window.box.area and window.box.covers(view)):
                window.load(view.padded(round(_MARGIN * math.sqrt(view.area))).clipped(slide))
            elif was_close and not close:
                window.load(Box(0, 0, 0, 0))
            elif outdated:
                window.update(outdated)
            if not close:
                self.density.update()
        self._session.shows_nuclei = close
        if close != was_close:
            self.density.layer.visible = not (close or self.hidden or self.previewing)
        # napari's lines have a width in slide pixels, and changing it is slow, so it follows the zoom in steps.
        self.regions.set_line_width(3.0 * 3.0 ** round(math.log(1 / frame.screen_per_pixel, 3)))
        self.moved.emit()

    def _changed(self, change: Change) -> None:
        if change.box:
            self._outdated = self._outdated.joined(change.box) if self._outdated else change.box
            self.density.outdate(change.box)
        if change.regions:
            self.regions.show()
        self.follow()
        if change.regions:
            self._show_points()

    def _show_points(self) -> None:
        if not self.points.dragging:
            self.points.show(self.nuclei.nuclei)

    def _selection_changed(self) -> None:
        if self._session.document is self._document:
            self.nuclei.hold(self._session.selection)
            self._show_points()

    def _rescaled(self) -> None:
        frame = self._document.frame
        for layer in (self.regions.layer, self.points.layer):
            frame.place(layer)
        frame.place(self.nuclei.layer, self.nuclei.box)
        self.density.outdate(self._document.slide.box)
        with self._session.guarded(quietly=True):
            self.density.update()
