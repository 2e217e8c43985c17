"""The three ways in which the sheet shows tissue: one cell, a gallery, and a part of a field."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely
from qtpy.QtCore import QPointF, QRectF, Qt, Signal
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.gui.controls import outlined, picture_of
from napari_lymphcad.gui.session import Document
from napari_lymphcad.measure.nuclei import Nuclei

YELLOW = "#ffd400"
_NEIGHBORHOOD_UM, _SURROUNDINGS_UM, _THUMBNAIL_UM, _THUMBNAIL_PX = 80.0, 200.0, 24.0, 104


def tissue(document: Document, center: Doubles | tuple[float, float], width: int, height: int, zoom: float) -> QImage:
    """`zoom` is screen pixels per slide pixel."""
    half = np.array([width, height]) / 2 / zoom
    box = Box.around(*(center - half), *(center + half)).padded(2)
    if zoom < 0.35:  # a large deposit comes from the pyramid
        box = box.clipped(document.slide.box)
    rgb = document.slide.for_display(document.slide.read_reduced(box, 1 if zoom >= 0.35 else 1 / zoom))
    scale = zoom * box.width / rgb.shape[1]
    shift = (np.array(box[:2]) - center + half) * zoom + (scale - 1) / 2
    rgb = cv2.GaussianBlur(rgb, (0, 0), 0.4 / scale) if scale < 0.7 else rgb
    return picture_of(
        cv2.warpAffine(
            rgb, np.c_[scale * np.eye(2), shift], (width, height), flags=cv2.INTER_CUBIC, borderValue=(255,) * 3
        )
    )


class Subject(NamedTuple):
    center: tuple[float, float]
    radius: float = 0.0
    outline: shapely.Polygon | None = None
    """Of something larger than a cell."""


class View(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.document: Document | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.document and self.document.frame.mpp:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self.draw(painter, self.document, self.document.frame.mpp)

    def draw(self, painter: QPainter, document: Document, mpp: float) -> None:
        raise NotImplementedError

    def draw_scale(self, painter: QPainter, document: Document, zoom: float, mpp: float, bar_um: int) -> None:
        """A bar, and a circle the size of this slide's small lymphocytes."""
        radius = (document.yardstick.lymphocyte.area_px / np.pi) ** 0.5 * zoom if document.yardstick else 0
        bar, tall = bar_um / mpp * zoom, max(2 * radius + 12, 36)
        plate = QRectF(0, self.height() - tall, bar + 2 * radius + 115, tall)
        painter.fillRect(plate, QColor(0, 0, 0, 190))
        painter.setPen(QPen(QColor("white"), 2))
        middle = plate.center().y()
        painter.drawLine(QPointF(8, middle + 9), QPointF(8 + bar, middle + 9))
        painter.drawText(QRectF(8, middle - 12, bar, 18), Qt.AlignmentFlag.AlignCenter, f"{bar_um} µm")
        if radius:
            painter.drawEllipse(QPointF(bar + 24 + radius, middle), radius, radius)
            painter.drawText(QPointF(bar + 30 + 2 * radius, middle + 4), "lymphocyte")


class CellView(View):
    """One cell among its neighbors. Ticks point at it from outside, so that nothing is drawn on it."""

    subject = Subject((0.0, 0.0))

    def draw(self, painter: QPainter, document: Document, mpp: float) -> None:
        center, radius, outline = self.subject
        side_um = _NEIGHBORHOOD_UM if outline is None else max(_SURROUNDINGS_UM, 2.6 * radius * mpp)
        zoom, middle = min(self.width(), self.height()) * mpp / side_um, QRectF(self.rect()).center()
        painter.drawImage(0, 0, tissue(document, center, self.width(), self.height(), zoom))
        gap = max(radius * zoom, 4 / mpp * zoom) + 8

        def ticks() -> None:
            for way in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
                painter.drawLine(middle + way * gap, middle + way * (gap + 16))

        if outline is None:
            outlined(painter, "white", ticks)
        else:
            ring = QPolygonF(
                [middle + QPointF(*point) for point in (np.array(outline.exterior.coords) - center) * zoom]
            )
            outlined(painter, YELLOW, lambda: painter.drawPolyline(ring), 1)
        self.draw_scale(painter, document, zoom, mpp, 10 if outline is None else 50 if side_um < 1000 else 500)


class GalleryView(View):
    marks_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.cells, self.marked = Nuclei.joined(), np.zeros(0, bool)

    @property
    def _columns(self) -> int:
        return max(self.width() // _THUMBNAIL_PX, 1)

    @property
    def capacity(self) -> int:
        return self._columns * max(self.height() // _THUMBNAIL_PX, 1)

    def frame_of(self, index: int) -> QRectF:
        row, column = divmod(index, self._columns)
        return QRectF(column * _THUMBNAIL_PX + 2, row * _THUMBNAIL_PX + 2, _THUMBNAIL_PX - 4, _THUMBNAIL_PX - 4)

    def draw(self, painter: QPainter, document: Document, mpp: float) -> None:
        side = _THUMBNAIL_PX - 4
        for index, cell in enumerate(self.cells.records):
            frame = self.frame_of(index)
            painter.drawImage(frame, tissue(document, (cell["x"], cell["y"]), side, side, side * mpp / _THUMBNAIL_UM))
            if self.marked[index]:
                painter.setPen(QPen(QColor(YELLOW), 4))
                painter.drawRect(frame.adjusted(1, 1, -1, -1))
            if known := document.classes.get(int(cell["chosen_class"])):
                strip = QRectF(frame.left(), frame.bottom() - 15, side, 15)
                painter.fillRect(strip, QColor(0, 0, 0, 190))
                painter.setPen(QColor("white"))
                painter.drawText(
                    strip,
                    Qt.AlignmentFlag.AlignCenter,
                    painter.fontMetrics().elidedText(known.name, Qt.TextElideMode.ElideRight, side),
                )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for index in range(len(self.cells)):
            if self.frame_of(index).contains(QPointF(event.pos())):
                if event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
                    self.marked = np.arange(len(self.cells)) <= index
                else:
                    self.marked[index] ^= True
                self.marks_changed.emit()


class SweepView(View):
    """A part of a field, with the counted cells ringed and whatever is not counted dimmed."""

    clicked = Signal(float, float)

    def __init__(self) -> None:
        super().__init__()
        self.box, self.area, self.counted = Box(0, 0, 1, 1), shapely.Polygon(), Nuclei.joined()

    def _zoom(self, mpp: float) -> float:
        return min(min(self.width() / self.box.width, self.height() / self.box.height) / 1.06, mpp / 0.2)

    def to_view(self, points: Doubles, mpp: float) -> Doubles:
        return (points - self.box.center) * self._zoom(mpp) + (self.width() / 2, self.height() / 2)

    def draw(self, painter: QPainter, document: Document, mpp: float) -> None:
        zoom, shade = self._zoom(mpp), QPainterPath()
        painter.drawImage(0, 0, tissue(document, self.box.center, self.width(), self.height(), zoom))
        shade.addRect(QRectF(self.rect()))
        for ring in shapely.get_rings(polygon_parts(self.area & shapely.box(*self.box.bounds))):
            shade.addPolygon(QPolygonF([QPointF(*point) for point in self.to_view(np.array(ring.coords), mpp)]))
        painter.fillPath(shade, QColor(0, 0, 0, 90))

        def rings() -> None:
            for (x, y), cell in zip(
                self.to_view(np.c_[self.counted["x"], self.counted["y"]], mpp), self.counted.records, strict=True
            ):
                painter.drawEllipse(QPointF(x, y), *[float(cell["major_axis"] / 2 + 2 / mpp) * zoom] * 2)

        outlined(painter, YELLOW, rings)
        self.draw_scale(painter, document, zoom, mpp, 20)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.document and (mpp := self.document.frame.mpp) and event.button() == Qt.MouseButton.LeftButton:
            offset = np.array([event.pos().x() - self.width() / 2, event.pos().y() - self.height() / 2])
            self.clicked.emit(*(offset / self._zoom(mpp) + self.box.center))
