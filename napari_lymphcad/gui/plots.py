"""A histogram and a scatter plot, light enough to redraw at every pan."""

from collections.abc import Sequence

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from qtpy.QtWidgets import QWidget

from napari_lymphcad.core.arrays import Doubles, Mask

_PLAIN, _MARKED = QColor("#56b4e9"), QColor("#ffd400")
_AXIS_PX = 14


class Plot(QWidget):
    """Dragging over it picks a range of values."""

    picked = Signal(object)
    """(2, 2): the lowest x and y, then the highest."""

    def __init__(self, height: int, *, y_axis: bool) -> None:
        super().__init__()
        self.setFixedHeight(height)
        self._y_axis, self._limits = y_axis, np.array([[0.0, 0.0], [1.0, 1.0]])
        self._band: list[QPointF] = []

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(34 if self._y_axis else 2, 2, -2, -_AXIS_PX)

    def _set_limits(self, low: tuple[float, float], high: tuple[float, float]) -> None:
        self._limits = np.array([low, np.maximum(high, np.add(low, 1e-6))])
        self.update()

    def to_screen(self, values: Doubles) -> Doubles:
        area, share = self._area, (values - self._limits[0]) / np.ptp(self._limits, axis=0)
        return share * (area.width(), -area.height()) + (area.left(), area.bottom())

    def _to_values(self, point: QPointF) -> Doubles:
        area = self._area
        share = (point.x() - area.left()) / area.width(), (area.bottom() - point.y()) / area.height()
        return self._limits[0] + share * np.ptp(self._limits, axis=0)

    def _draw(self, painter: QPainter) -> None:
        raise NotImplementedError

    def paintEvent(self, event: QPaintEvent) -> None:
        painter, area, align = QPainter(self), self._area, Qt.AlignmentFlag
        painter.fillRect(area, QColor("#14171c"))
        self._draw(painter)
        painter.setPen(self.palette().text().color())
        font = painter.font()
        font.setPixelSize(10)
        painter.setFont(font)
        (left, bottom), (right, top) = self._limits
        below, beside = (
            QRectF(area.left(), area.bottom(), area.width(), _AXIS_PX),
            QRectF(0, area.top(), 31, area.height()),
        )
        for value, where in (
            (left, align.AlignLeft),
            ((left + right) / 2, align.AlignHCenter),
            (right, align.AlignRight),
        ):
            painter.drawText(below, where, f"{value:.3g}")
        for value, where in ((bottom, align.AlignBottom), (top, align.AlignTop)) if self._y_axis else ():
            painter.drawText(beside, where | align.AlignRight, f"{value:.2g}")
        if self._band:
            painter.fillRect(QRectF(self._band[0], self._band[-1]).normalized(), QColor(255, 255, 255, 70))
        painter.end()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._band = [QPointF(event.pos())]

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._band[1:] = [QPointF(event.pos())]
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        corners, self._band = [*self._band[:1], QPointF(event.pos())], []
        self.picked.emit(np.sort([self._to_values(corners[0]), self._to_values(corners[-1])], axis=0))
        self.update()


class Histogram(Plot):
    def __init__(self) -> None:
        super().__init__(84, y_axis=False)
        self.show_counts(np.zeros(1), np.zeros(1), np.arange(2.0))

    def show_counts(
        self, counts: np.ndarray, marked: np.ndarray, edges: np.ndarray, lines: Sequence[float] = ()
    ) -> None:
        """Heights are square roots, so that a few large cells still show."""
        self._bars, self._edges, self._lines = np.sqrt([counts, marked]), edges, lines
        self._set_limits((edges[0], 0), (edges[-1], self._bars.max()))

    def _draw(self, painter: QPainter) -> None:
        for heights, color in zip(self._bars, (_PLAIN, _MARKED), strict=True):
            tops, feet = (
                self.to_screen(np.c_[self._edges[:-1], heights]),
                self.to_screen(np.c_[self._edges[1:], 0 * heights]),
            )
            for top, foot in zip(tops.tolist(), feet.tolist(), strict=True):
                painter.fillRect(QRectF(QPointF(*top), QPointF(*foot)), color)
        for line in self._lines:
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawLine(*(QPointF(*end) for end in self.to_screen(np.c_[[line] * 2, self._limits[:, 1]])))


class Thresholds(Histogram):
    """Its lines can be dragged."""

    moved = Signal(int, float)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        distances = np.abs(np.subtract(self._lines, self._to_values(QPointF(event.pos()))[0]))
        self._held = int(distances.argmin()) if len(distances) else None
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is not None:
            self.moved.emit(self._held, float(self._to_values(QPointF(event.pos()))[0]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None


class Scatter(Plot):
    def __init__(self) -> None:
        super().__init__(140, y_axis=True)
        self.show_points(np.empty((0, 2)), np.empty(0, bool))

    def show_points(self, points: Doubles, marked: Mask) -> None:
        self._points, self._marked = points, marked
        self._set_limits(*((points.min(0), points.max(0)) if len(points) else ((0, 0), (1, 1))))

    def _draw(self, painter: QPainter) -> None:
        pixels = np.zeros((self.height(), self.width()), np.uint32)
        x, y = self.to_screen(self._points).astype(int).T
        for chosen, color, size in ((~self._marked, _PLAIN, 2), (self._marked, _MARKED, 4)):
            for dy, dx in np.ndindex(size, size):
                rows, columns = y[chosen] + dy - size // 2, x[chosen] + dx - size // 2
                pixels[rows.clip(0, self.height() - 1), columns.clip(0, self.width() - 1)] = color.rgba()
        painter.drawImage(
            0, 0, QImage(pixels.tobytes(), self.width(), self.height(), QImage.Format.Format_ARGB32).copy()
        )
