"""A small map of the slide: where you are, and what has been reviewed."""

import numpy as np
from qtpy.QtCore import QRectF, Qt
from qtpy.QtGui import QColor, QImage, QMouseEvent, QPainter, QPainterPath, QPaintEvent
from qtpy.QtWidgets import QWidget

from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.gui.controls import outlined, picture_of, tipped
from napari_lymphcad.gui.jobs import Background
from napari_lymphcad.gui.workspace import Workspace

_SIDE_PX = 124


class OverviewMap(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session, self._picture = workspace.session, QImage()
        self._loader = Background(self)
        self.setFixedSize(_SIDE_PX, _SIDE_PX)
        tipped(self, "The frame is your view, and green areas are marked as reviewed. Click to go there.")
        self._session.closing.connect(self._loader.stop)
        self._session.opened.connect(self._load)
        workspace.moved.connect(self.update)
        self._load()

    def _load(self) -> None:
        self._picture = QImage()
        if document := self._session.document:
            self._loader.request(lambda: document.slide.thumbnail(2 * _SIDE_PX), self._show)

    def _show(self, rgb: Rgb) -> None:
        self._picture = picture_of(rgb)
        self.update()

    def _scale(self) -> float:
        return _SIDE_PX / max(self._session.require().slide.box[2:])

    def _rectangle(self, box: Box) -> QRectF:
        return QRectF(*(np.array(box) * self._scale()))

    def paintEvent(self, event: QPaintEvent) -> None:
        if not (document := self._session.document):
            return
        painter, reviewed = QPainter(self), QPainterPath()
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(self._rectangle(document.slide.box), self._picture)
        reviewed.setFillRule(Qt.FillRule.WindingFill)
        for region in document.regions:
            if region.kind == RegionKind.REVIEWED:
                reviewed.addRect(self._rectangle(box_of(region.outline)))
        painter.fillPath(reviewed, QColor(0, 229, 160, 170))
        outlined(
            painter, "white", lambda: painter.drawRect(self._rectangle(self._session.view).adjusted(0, 0, -1, -1)), 1
        )
        painter.end()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if document := self._session.document:
            point = np.array([event.pos().x(), event.pos().y()]) / self._scale()
            document.frame.look_at(*point.clip(0, document.slide.box[2:]))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
