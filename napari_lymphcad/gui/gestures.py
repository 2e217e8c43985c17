"""The mouse on the canvas. A tool's gestures are taken before napari sees them, so they work on any active layer."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QEvent, QObject, QPointF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.gui.controls import outlined
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.internals import is_deleted
from napari_lymphcad.gui.session import Session
from napari_lymphcad.gui.tools import PAN, RULER, Tool, ruler_text

_CLICK_PX = 4
_PRESSES = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick)


class Gestures(QWidget):
    """A clear sheet over the canvas, on which the line being drawn shows."""

    hovered = Signal(float, float)
    resized = Signal()

    def __init__(self, session: Session, canvas: QWidget, use: Callable[[Tool, Doubles], None]) -> None:
        super().__init__(canvas)
        self._session, self._canvas, self._use = session, canvas, use
        self.tool: Tool | None = PAN
        """None while one of napari's own tools has the mouse."""
        self.ruler: Doubles | None = None
        self.panning_by_key = False
        self._path: list[Doubles] = []
        self._pressed_at: Doubles | None = None
        self._grip: Doubles | None = None
        self._dragged = False
        self._painters: list[tuple[QWidget, Callable[[QPainter, Frame], None]]] = []
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.resize(canvas.size())
        canvas.installEventFilter(self)
        self.show()

    def reset(self) -> None:
        self._path, self._pressed_at, self._grip, self.ruler = [], None, None, None
        self.update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(self._canvas.size())
            self.resized.emit()
        if event.type() == QEvent.Type.Leave:
            self.hovered.emit(-1, -1)
        if not isinstance(event, QMouseEvent) or self._session.document is None:
            return False
        frame, on_canvas = self._session.document.frame, np.array([event.pos().x(), event.pos().y()], float)
        point, drawing = frame.to_slide(on_canvas), bool(self.tool and self.tool.act)
        if event.type() in _PRESSES:
            if drawing and (self.panning_by_key or event.button() != Qt.MouseButton.LeftButton):
                self._grip = point
            elif event.button() == Qt.MouseButton.LeftButton and self.tool:
                self._path, self._pressed_at, self._dragged = [point], on_canvas, False
            return drawing
        if self._grip is not None:
            frame.look_at(*(frame.center + self._grip - point))
            self._grip = None if event.type() == QEvent.Type.MouseButtonRelease else self._grip
            return True
        if self._pressed_at is None:
            self.hovered.emit(*point)
            return False
        self._dragged |= bool(np.abs(on_canvas - self._pressed_at).max() > _CLICK_PX)
        self._path.append(point)
        if event.type() == QEvent.Type.MouseButtonRelease:
            self._finish(np.array(self._path if self._dragged else self._path[:1]))
        if drawing:
            self.update()
        return drawing

    def _finish(self, path: Doubles) -> None:
        self._path, self._pressed_at = [], None
        if self.tool is RULER:
            self.ruler = path[[0, -1]]
        if self.tool and (self.tool.act or len(path) == 1):
            self._use(self.tool, path)

    def add_painter(self, owner: QWidget, paint: Callable[[QPainter, Frame], None]) -> None:
        """For marks that are no layer, such as the fields. They are drawn for as long as their owner lives."""
        self._painters.append((owner, paint))

    def paintEvent(self, event: QPaintEvent) -> None:
        if document := self._session.document:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                for owner, paint in self._painters:
                    if not is_deleted(owner):
                        paint(painter, document.frame)
                self._paint_gesture(painter, document.frame)

    def _paint_gesture(self, painter: QPainter, frame: Frame) -> None:
        tool = self.tool
        path = np.array(self._path) if self._path and tool and tool.act else self.ruler
        if path is None:
            return
        is_ruler, closed = tool is RULER or path is self.ruler, bool(tool and tool.lasso)
        points = path[[0, -1]] if is_ruler else np.vstack([path, path[: int(closed)]])
        draw_line(painter, frame, points, "white")
        if is_ruler:
            label = ruler_text(path, frame.mpp)
            plate = painter.fontMetrics().boundingRect(label).adjusted(-5, -2, 5, 2)
            plate.moveCenter(QPointF(*(frame.to_canvas(points).mean(0) - (0, 18))).toPoint())
            painter.fillRect(plate, QColor(0, 0, 0, 200))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, label)


def draw_line(painter: QPainter, frame: Frame, path: Doubles, color: str) -> None:
    line = QPolygonF([QPointF(*point) for point in frame.to_canvas(path)])
    outlined(
        painter, color, lambda: painter.drawPolyline(line) if len(path) > 1 else painter.drawEllipse(line[0], 2, 2)
    )
