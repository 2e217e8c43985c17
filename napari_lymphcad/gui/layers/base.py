"""What the layers that write through to the case have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from napari.layers import Layer
from qtpy.QtCore import QObject, QTimer, Signal

from napari_lymphcad.gui.session import Document, Session


class EditableView(QObject):
    """Finds a user's edits by comparing the layer with what was put in it, since napari's events do not tell all."""

    released = Signal()

    def __init__(self, session: Session, document: Document, layer: Layer, parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.document, self.layer = session, document, layer
        self.dragging = self._filling = self._touched = False
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self.flush)
        layer.mouse_drag_callbacks.append(self._follow_drag)

    def touch(self, *_: Any) -> None:
        """The user may have changed the layer. Some events come before the change, so look after they are over."""
        if not self._filling:
            self._touched = True
            self._timer.start()

    def flush(self) -> None:
        if self._touched and not self.dragging and self.session.document is self.document:
            self._touched = False
            self._save_edits()

    def _save_edits(self) -> None:
        """Save what differs, and leave the layer showing only what is saved."""
        raise NotImplementedError

    @contextmanager
    def filling(self) -> Iterator[None]:
        """Changes made in here are ours, not the user's."""
        before, self._filling = self._filling, True
        try:
            yield
        finally:
            self._filling = before

    def _follow_drag(self, layer: Layer, event: Any) -> Iterator[None]:
        if layer.mode == "pan_zoom":
            return
        self.dragging = True
        try:
            yield
            while event.type == "mouse_move":
                yield
        finally:
            self.dragging = False
            self._timer.start()
            self.released.emit()
