"""Feature tables, and the slide colored by any feature."""

from functools import partial
from pathlib import Path

import numpy as np
import shapely
from napari import Viewer

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.progress import Job, Progress, Work
from napari_lymphcad.gui.controls import button, caption, choice, fill, main_button, row, table_view, text
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.panel.export_tab import write_file
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.form import StepForm
from napari_lymphcad.measure.features import FEATURES
from napari_lymphcad.workflows.feature_tables import KINDS, FeatureTable, feature_table


class Features(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.result: FeatureTable | None = None
        self.kind = choice("Tiles are squares of 200 µm.", [kind.capitalize() for kind in KINDS])
        self.where = choice("Objects count where their centers lie.", ["In view", "Selected region", "Whole slide"])
        self.form = StepForm(self.session, FEATURES, brief=True)
        self.run = main_button("Measure", "A row per object, with the chosen families of features.", self._measure)
        self.color = choice("The slide is colored by this, from its 2nd to its 98th percentile.")
        self.color.currentTextChanged.connect(self._paint)
        self.table, self.scale = table_view([], "Click a row to go there."), text()
        self.table.setFixedHeight(150)
        self.table.horizontalHeader().setResizeContentsPrecision(3)
        self.table.clicked.connect(lambda index: self._go_to(index.row()))
        self.save = button("Save the table…", "As CSV; end the name in .parquet for Parquet.", self._save)
        self.arrange(
            row(self.kind, self.where),
            self.form,
            self.run,
            row(caption("Color by"), self.color),
            self.scale,
            self.table,
            self.save,
        )
        self.session.opened.connect(self._opened)
        self._opened()

    def _opened(self) -> None:
        self._present(None)

    def _measure(self) -> None:
        def work(document: Document) -> Work[FeatureTable]:
            region, where = self.session.selected_region, self.where.currentIndex()
            if where == 1 and region is None:
                raise InputError("No region is selected. Click inside one on the slide first.")
            area = [shapely.box(*self.session.view.bounds), region and region.outline, None][where]
            return feature_table(
                document.calibrated(), document.case, self.kind.currentText(), self.session.recipe, area
            )

        self.session.compute(work, self._present)

    def _present(self, table: FeatureTable | None) -> None:
        self.result, chosen = table, self.color.currentText()
        self.color.blockSignals(True)
        self.color.clear()
        self.color.addItems(table.features if table else [])
        self.color.setCurrentText(chosen)
        self.color.blockSignals(False)
        fill(self.table, [list(table.rows)] if table else [])
        self.save.setEnabled(table is not None)
        self.scale.clear()
        if table:
            cells = table.rows.iat
            self.table.model().show(len(table.rows), lambda r, c: f"{cells[r, c]:.5g}" if c > 1 else cells[r, c])
            self.table.resizeColumnsToContents()
            self._paint(self.color.currentText())

    def _paint(self, feature: str) -> None:
        if (table := self.result) and (values := table.rows[feature].dropna()).size:
            low, high = np.percentile(values, [2, 98])
            self.scale.setText(f"{len(table.rows):,} {table.kind}. Purple is {low:.3g}, and yellow {high:.3g}.")
            show = partial(self.workspace.show_heat, feature, limits=(low, high))
            self.session.previews.request(partial(table.picture, feature), lambda drawn: show(*drawn))

    def _go_to(self, at: int) -> None:
        if self.result:
            self.session.require().frame.look_at(self.result.rows.x[at], self.result.rows.y[at])

    def _save(self) -> None:
        def job(document: Document, path: Path) -> Job:
            yield Progress("Writing")
            if self.result:
                self.result.save(document.case, path, overwrite=True)

        write_file(self.session, self, "-features.csv", job)
