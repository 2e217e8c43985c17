"""A table, a histogram and a scatter plot of the nuclei in view, all linked to the selection on the slide."""

import numpy as np
from napari import Viewer
from qtpy.QtCore import QItemSelection, QItemSelectionModel, Qt, QTimer
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QSizePolicy

from napari_lymphcad.case.objects import classes_of
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.gui.controls import caption, choice, column, row, table_view, text, tipped
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.plots import Histogram, Scatter
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.table import TITLES, measurements

_NUMBERS = ["Score", *TITLES.values()]


class Measurements(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._nuclei, self._values = Nuclei.joined(), np.empty((0, len(_NUMBERS)))
        self._syncing = False
        self.summary = text()
        self.table = table_view(["Class", *_NUMBERS], "Click a row to select its nucleus, or a heading to sort.")
        self.across = choice("What the histogram counts, and the scatter plot shows from left to right.", _NUMBERS)
        self.up = choice("What the scatter plot shows from bottom to top.", _NUMBERS)
        self.across.setCurrentText(TITLES["area_um2"])
        self.up.setCurrentText(TITLES["chromatin_center"])
        self.histogram = tipped(Histogram(), "Drag across a range to select those nuclei on the slide.")
        self.scatter = tipped(Scatter(), "Drag a box to select those nuclei on the slide.")
        self.setLayout(
            column(
                row(self.back_button(), self.summary),
                self.table,
                row(caption("Across"), self.across),
                self.histogram,
                row(caption("Up"), self.up),
                self.scatter,
            )
        )
        self.summary.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.layout().setContentsMargins(4, 2, 4, 2)
        header = self.table.horizontalHeader()
        header.setSortIndicatorShown(True)
        header.setSortIndicator(1, Qt.SortOrder.DescendingOrder)
        header.sortIndicatorChanged.connect(self._reload)
        self.table.resizeColumnsToContents()
        self.table.setColumnWidth(0, 115)
        self.table.selectionModel().selectionChanged.connect(self._picked_rows)
        self.histogram.picked.connect(self._picked_range)
        self.scatter.picked.connect(self._picked_box)
        self._timer = QTimer(self, singleShot=True, interval=30)
        self._timer.timeout.connect(self._reload)
        for signal in (self.workspace.moved, self.session.opened):
            signal.connect(self._timer.start)
        for signal in (self.session.selection_changed, self.across.currentIndexChanged, self.up.currentIndexChanged):
            signal.connect(self._show_selection)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._timer.start()

    def _reload(self, *_: object) -> None:
        document, overlays = self.session.document, self.workspace.overlays
        if document and self.visibleRegion().isEmpty():
            return
        nuclei = overlays.nuclei.nuclei.centered_in(self.session.view) if overlays else Nuclei.joined()
        mpp = document.frame.mpp or 1.0 if document else 1.0
        values = np.nan_to_num([nuclei["score"], *measurements(nuclei, mpp).values()]).T
        names = {number: definition.name for number, definition in document.classes.items()} if document else {}
        header, classes = self.table.horizontalHeader(), classes_of(nuclei)
        keys = np.c_[classes, values][:, header.sortIndicatorSection()]
        order = np.argsort(keys if header.sortIndicatorOrder() == Qt.SortOrder.AscendingOrder else -keys, kind="stable")
        self._nuclei, self._values, classes = nuclei.take(order), values[order], classes[order]
        self._syncing, shown = True, self._values
        self.table.model().show(len(order), lambda r, c: f"{shown[r, c - 1]:.3g}" if c else names.get(int(classes[r])))
        self._syncing = False
        self._show_selection()

    @property
    def _plotted(self) -> Doubles:
        return self._values[:, [self.across.currentIndex(), self.up.currentIndex()]]

    def _show_selection(self, *_: object) -> None:
        marked, points = np.isin(self._nuclei["id"], self.session.selection["id"]), self._plotted
        count = len(self._nuclei)
        self.summary.setText(
            f"{count:,} nuclei in view, {marked.sum():,} selected"
            if count
            else "Zoom in on analyzed tissue to list its nuclei."
        )
        counts, edges = np.histogram(points[:, 0], 48)
        self.histogram.show_counts(counts, np.histogram(points[marked, 0], edges)[0], edges)
        self.scatter.show_points(points, marked)
        if not self._syncing:
            model, selection = self.table.model(), QItemSelection()
            runs = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2).tolist()
            for first, end in runs:
                selection.select(model.index(first, 0), model.index(end - 1, len(_NUMBERS)))
            self._syncing = True
            self.table.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            self._syncing = False
            if runs:
                self.table.scrollTo(model.index(runs[0][0], 0))

    def _picked_rows(self, *_: object) -> None:
        if not self._syncing:
            self._syncing = True
            spans = self.table.selectionModel().selection()
            self.session.select(
                self._nuclei.take([at for span in spans for at in range(span.top(), span.bottom() + 1)])
            )
            self._syncing = False

    def _picked_range(self, corners: Doubles) -> None:
        self._picked_box(np.c_[corners[:, 0], (-np.inf, np.inf)])

    def _picked_box(self, corners: Doubles) -> None:
        self.session.select(self._nuclei.take(((self._plotted >= corners[0]) & (self._plotted <= corners[1])).all(1)))
