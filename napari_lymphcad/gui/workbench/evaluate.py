"""Score the open case against its corrections, its imported annotations, or a file."""

from pathlib import Path

import shapely
from napari import Viewer
from napari.layers import Image
from qtpy.QtWidgets import QCheckBox

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.progress import Job, Progress, Work
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, caption, choice, main_button, row, text, tipped
from napari_lymphcad.gui.corrected import mark_button
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.panel.export_tab import write_file
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.workbench.scores import ScoreView
from napari_lymphcad.report import plots, scores
from napari_lymphcad.workflows import sides
from napari_lymphcad.workflows.evaluation import Evaluation

_CORRECTIONS, _IMPORTED, _FILE = range(3)


class Evaluate(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.reference = choice("What is taken to be right.", ["My corrections", "Imported annotations", "A file…"])
        self.lesions = tipped(QCheckBox("The file outlines metastases"), "Scores the deposits by FROC.")
        self.run = main_button("Evaluate", "Only the selected region is scored, if there is one.", self._choose)
        self.scores, self.legend = ScoreView(), text()
        self.save = button("Save as a page…", "The scores, plots and overlay, as HTML.", self._save)
        self.arrange(
            row(caption("Against"), self.reference),
            self.lesions,
            mark_button(self.session),
            self.run,
            self.scores,
            self.legend,
            self.save,
        )
        self.reference.currentIndexChanged.connect(self._show_state)
        self.session.opened.connect(self._opened)
        self._opened()

    def _opened(self) -> None:
        self.scores.present(None)
        self.legend.clear()
        self._show_state()

    def _show_state(self, *_: object) -> None:
        self.lesions.setVisible(self.reference.currentIndex() == _FILE)
        self.save.setVisible(self.scores.evaluation is not None)

    def _choose(self) -> None:
        with self.session.guarded():
            if self.reference.currentIndex() == _FILE:
                start = self.session.folder
                dialogs.choose_file(self, "The reference", start, "All files (*)", self._evaluate, save=False)
            else:
                self._evaluate(None)

    def _evaluate(self, path: Path | None) -> None:
        area: shapely.Geometry | None = region.outline if (region := self.session.selected_region) else None
        lesions, imported = self.lesions.isChecked(), self.reference.currentIndex() == _IMPORTED

        def work(document: Document) -> Work[tuple[Evaluation, tuple[Rgb, Box] | None]]:
            yield Progress("Scoring")
            if path:
                evaluation = sides.case_against(document.case, path, area=area, lesions=lesions)
            else:
                evaluation = (sides.against_imports if imported else sides.against_corrections)(document.case, area)
            return evaluation, plots.overlay(evaluation.drawn, None)

        self.session.compute(work, lambda result: self._present(*result))

    def _present(self, evaluation: Evaluation, drawn: tuple[Rgb, Box] | None) -> None:
        self.scores.present(evaluation)
        self._show_state()
        frame = self.session.require().frame
        if drawn:
            rgba, box = drawn
            layer = Image(rgba, name="Evaluation", rgb=True, **frame.placement(box, box.width / rgba.shape[1]))
            layer.metadata["box"] = box
            self.workspace.add_working_layer("evaluation", layer)
            frame.show(box)
        self.legend.setText(plots.LEGEND * bool(drawn))

    def _save(self) -> None:
        def job(document: Document, path: Path) -> Job:
            yield Progress("Writing")
            if self.scores.evaluation:
                scores.write_evaluation(self.scores.evaluation, path, document.slide, overwrite=True)

        write_file(self.session, self, "-evaluation.html", job)
