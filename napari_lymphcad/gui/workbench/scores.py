"""An evaluation's figures and plots."""

from collections.abc import Sequence

from qtpy.QtWidgets import QLabel, QWidget

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import Gallery, button, column, fill, pixmap_of, row, table_view, text
from napari_lymphcad.report import scores
from napari_lymphcad.workflows.evaluation import Evaluation


class ScoreView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.evaluation: Evaluation | None = None
        self.table, self.notes = table_view([], "A score is undefined where there is nothing to divide by."), text()
        self.table.horizontalHeader().hide()
        self.table.setFixedHeight(200)
        self.plots = button(
            "Plots and classes…", "The ROC curves, the confusion matrix, and scores by class.", self._plot
        )
        self.setLayout(column(self.table, self.notes, self.plots))
        self.present(None)

    def present(self, evaluation: Evaluation | None, mistakes: Sequence[tuple[Rgb, str]] = ()) -> None:
        self.evaluation, self._mistakes = evaluation, mistakes
        self.setVisible(evaluation is not None)
        if evaluation:
            fill(self.table, [("", ""), *scores.score_lines(evaluation.values()).items()])
            self.table.setColumnWidth(0, min(self.table.columnWidth(0), 205))
            self.notes.setText(" ".join(evaluation.notes))
            self.plots.setEnabled(bool(evaluation.confusion or evaluation.curves))

    def _plot(self) -> None:
        if self.evaluation:
            pictures, labels = QWidget(), []
            for rgb, _ in scores.plots_of(self.evaluation):
                labels.append(QLabel())
                labels[-1].setPixmap(pixmap_of(rgb, 400))
            pictures.setLayout(row(*labels))
            fill(
                table := table_view([], "Each class against all the others."),
                scores.class_table(self.evaluation.values()),
            )
            gallery = Gallery(96, "The worst mistakes. Point at one for its file and class.")
            gallery.setFixedHeight(130)
            gallery.setSizePolicy(table.sizePolicy())
            for rgb, caption in self._mistakes:
                gallery.add(rgb, caption.rpartition(": ")[2], caption)
            table.setFixedHeight(120)
            dialogs.window(self, "Plots and classes", pictures, table, *[gallery] * bool(self._mistakes))
