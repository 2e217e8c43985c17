"""The mouse on the canvas. A tool's gestures are taken before napari sees them, so they work on any active layer."""

from collections.abc import Callable

import numpy as np
from qtpy.QtCore import QEvent, QObject, QPointF, Qt, Signal
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_lymphcad.core.arrays import Doubles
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

    def paintEvent(self, event: QPaintEvent) -> None:
        document, tool = self._session.document, self.tool
        path = np.array(self._path) if self._path and tool and tool.act else self.ruler
        if document is None or path is None:
            return
        is_ruler = tool is RULER or path is self.ruler
        points = [QPointF(*point) for point in document.frame.to_canvas(path[[0, -1]] if is_ruler else path)]
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for color, width in (("black", 4), ("white", 2)):
            painter.setPen(QPen(QColor(color), width))
            painter.drawPolyline(QPolygonF(points + points[:1] * bool(tool and tool.lasso)))
        if is_ruler:
            text = ruler_text(path, document.frame.mpp)
            plate = painter.fontMetrics().boundingRect(text).adjusted(-5, -2, 5, 2)
            plate.moveCenter(((points[0] + points[1]) / 2 - QPointF(0, 18)).toPoint())
            painter.fillRect(plate, QColor(0, 0, 0, 200))
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
        painter.end()
