"""Small Qt pieces that every widget uses. Each control must be given a tooltip."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import Any, TypeVar

from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QImage, QPainter, QPen, QPixmap
from qtpy.QtWidgets import (
    QComboBox,
    QFrame,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QLayout,
    QListView,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QTableView,
    QVBoxLayout,
    QWidget,
)

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.errors import InputError

W = TypeVar("W", bound=QWidget)

PROBLEM_STYLE = "background: #e69f00; color: black; padding: 3px; border-radius: 3px"


def tipped(widget: W, tip: str) -> W:
    widget.setToolTip(f"<p>{escape(tip)}</p>")  # rich text wraps
    return widget


def button(title: str, tip: str, action: Callable[[], object], *, checkable: bool = False) -> QPushButton:
    made = tipped(QPushButton(title), tip)
    made.setCheckable(checkable)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # so that Space, which pans, does not press it again
    made.setStyleSheet("QPushButton:checked { background: #0072b2; color: white }")
    made.clicked.connect(lambda: action())
    return made


def main_button(title: str, tip: str, action: Callable[[], object]) -> QPushButton:
    made = button(title, tip, action)
    made.setStyleSheet(
        "QPushButton { padding: 8px; font-weight: bold } QPushButton:enabled { background: #0072b2; color: white }"
    )
    return made


def choice(tip: str, items: Sequence[str] = ()) -> QComboBox:
    made = tipped(QComboBox(), tip)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
    made.addItems(items)
    return made


def text(content: str = "", *, bold: bool = False) -> QLabel:
    """Wrapped, and never read as markup, since it may hold what a user typed."""
    made = QLabel(content)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(True)
    made.setMinimumWidth(40)
    if bold:
        made.setStyleSheet("font-weight: bold")
    return made


def caption(content: str) -> QLabel:
    """The name of the control beside it."""
    made = QLabel(content)
    made.setMinimumWidth(62)
    return made


def _filled(layout: Any, items: Sequence[QWidget | QLayout | None], spacing: int) -> Any:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


def row(*items: QWidget | QLayout | None) -> QHBoxLayout:
    """None is empty room."""
    return _filled(QHBoxLayout(), items, 3)


def column(*items: QWidget | QLayout | None) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, 5)


def scrolling(content: QWidget) -> QScrollArea:
    """For screens smaller than the content."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    area.setWidget(content)
    return area


def picture_of(rgb: Rgb) -> QImage:
    return QImage(rgb.tobytes(), rgb.shape[1], rgb.shape[0], 3 * rgb.shape[1], QImage.Format.Format_RGB888).copy()


def pixmap_of(rgb: Rgb, width: int | None = None) -> QPixmap:
    pixmap = QPixmap.fromImage(picture_of(rgb))
    return pixmap.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation) if width else pixmap


def grid(widgets: Sequence[QWidget], columns: int) -> QGridLayout:
    layout = QGridLayout()
    layout.setSpacing(3)
    for index, widget in enumerate(widgets):
        layout.addWidget(widget, *divmod(index, columns))
    return layout


def outlined(painter: QPainter, color: str, draw: Callable[[], object], width: int = 2) -> None:
    """Draw with a dark edge, so that it shows on any stain."""
    for shade, thickness in (("black", width + 2), (color, width)):
        painter.setPen(QPen(QColor(shade), thickness))
        draw()


class Rows(QAbstractTableModel):
    """A read-only table that asks for each cell only when it is on screen."""

    def __init__(self, header: Sequence[str], parent: QWidget) -> None:
        super().__init__(parent)
        self._header, self._count = list(header), 0
        self._cell: Callable[[int, int], object] = lambda row, column: None

    def show(self, count: int, cell: Callable[[int, int], object]) -> None:
        self.beginResetModel()
        self._count, self._cell = count, cell
        self.endResetModel()

    def show_rows(self, rows: Sequence[Sequence[object]]) -> None:
        """The first is the header."""
        self._header = list(map(str, rows[0])) if rows else []
        self.show(max(len(rows) - 1, 0), lambda row, column: rows[row + 1][column])

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return self._count

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self._header)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        value = self._cell(index.row(), index.column()) if role == Qt.ItemDataRole.DisplayRole else None
        return None if value is None else str(value)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole
    ) -> str | None:
        wanted = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self._header[section] if wanted else None


def table_view(header: Sequence[str], tip: str) -> QTableView:
    view = tipped(QTableView(), tip)
    view.setModel(Rows(header, view))
    view.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
    view.verticalHeader().hide()
    view.verticalHeader().setDefaultSectionSize(22)
    view.horizontalHeader().setStretchLastSection(True)
    return view


def fill(view: QTableView, rows: Sequence[Sequence[object]]) -> None:
    view.model().show_rows(rows)
    view.resizeColumnsToContents()


def typed_microns(typed: str) -> float:
    """A decimal comma and the unit are accepted. "1,250" could be one or a thousand, so it is not."""
    match = re.fullmatch(r"\s*(?![1-9]\d{0,2},\d{3}(?!\d))(\d*[.,]?\d+)\s*([uµμ]m|microns?)?\s*", typed, re.IGNORECASE)
    if not match:
        raise InputError(f"{typed!r} is not a clear number of µm. Write it like 0.25 or 1000.")
    return float(match[1].replace(",", "."))


class Gallery(QListWidget):
    """Pictures with captions."""

    def __init__(self, side_px: int, tip: str) -> None:
        super().__init__()
        tipped(self, tip)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setIconSize(QSize(side_px, side_px))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.setMinimumHeight(side_px // 2)

    def add(self, rgb: Rgb, caption: str, tip: str = "") -> None:
        side = self.iconSize().width()
        (icon := QIcon(pixmap := pixmap_of(rgb, side))).addPixmap(pixmap, QIcon.Mode.Selected)
        item = QListWidgetItem(icon, caption, self)
        item.setToolTip(f"<p>{escape(tip or caption)}</p>")
        item.setSizeHint(QSize(side + 4, side + 6 + 18 * len(caption.splitlines())))
