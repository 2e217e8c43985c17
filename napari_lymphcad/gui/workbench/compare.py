"""Run several methods side by side on corrected tissue, tune one, and use it."""

from napari import Viewer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from napari_lymphcad.core.progress import Work
from napari_lymphcad.gui.controls import Gallery, button, main_button, row, text, tipped
from napari_lymphcad.gui.corrected import mark_button
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.session import Document
from napari_lymphcad.report import plots
from napari_lymphcad.report.scores import figure
from napari_lymphcad.workflows import comparison
from napari_lymphcad.workflows.comparison import Trial
from napari_lymphcad.workflows.recipe import NUCLEI_STEPS, Recipe
from napari_lymphcad.workflows.runs import Request

_PICTURE_PX, _PICTURE_UM = 140, 50.0


class Compare(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.methods = tipped(QListWidget(), "Each changes one step of your present settings. Presets come last.")
        steps = [step.name for step in NUCLEI_STEPS if step.name != "nuclei"]
        for name in comparison.candidates(["network", "watershed", *steps, "presets"], Recipe()):
            item = QListWidgetItem(name, self.methods)
            item.setCheckState(Qt.CheckState.Checked if name in comparison.USUAL else Qt.CheckState.Unchecked)
        self.methods.setFixedHeight(110)
        self.run = main_button("Compare", "Run the ticked methods where you marked the nuclei as right.", self._compare)
        self.trials: list[Trial] = []
        self.results = Gallery(_PICTURE_PX, f"PQ is panoptic quality, and 1 is perfect. {plots.LEGEND}")
        self.tune = button(
            "Tune", "Search the chosen method's settings for 20 s, and score them on a held-back part.", self._tune
        )
        self.use = button(
            "Use for this slide", "Find the nuclei with the chosen method. Your corrections are kept.", self._use
        )
        hint = text("Scores favor the method whose outlines you corrected.")
        body = self.arrange(
            mark_button(self.session), self.methods, self.run, self.results, hint, row(self.tune, self.use), None
        )
        body.layout().setStretchFactor(self.results, 1000)
        self.session.opened.connect(self._opened)
        self._opened()

    def _opened(self) -> None:
        self._present([])

    def _compare(self) -> None:
        items = map(self.methods.item, range(self.methods.count()))
        names = [item.text() for item in items if item.checkState() == Qt.CheckState.Checked]

        def work(document: Document) -> Work[list[Trial]]:
            parts, recipes = (
                comparison.parts_of(document.case, document.slide),
                comparison.candidates(names, self.session.recipe),
            )
            return comparison.compare(document.calibrated(), parts, recipes)

        self.session.compute(work, self._present)

    def _tune(self) -> None:
        def work(document: Document) -> Work[tuple[Trial, Trial]]:
            parts = comparison.parts_of(document.case, document.slide)
            return comparison.search(document.calibrated(), parts, self.trials[self.results.currentRow()].recipe)

        def show(pair: tuple[Trial, Trial]) -> None:
            self._present(sorted(pair, key=lambda trial: -trial.quality))
            self.session.tell("Both are scored on a part that the search did not see. The better comes first.")

        self.session.compute(work, show)

    def _present(self, trials: list[Trial]) -> None:
        self.trials = trials
        self.results.clear()
        for trial in trials:
            mpp = self.session.require().calibrated().mpp
            values = trial.values(mpp)
            self.results.add(
                plots.fates_picture(trial.shown, trial.found, _PICTURE_PX, round(_PICTURE_UM / 2 / mpp)),
                f"{trial.name}\nPQ {figure(values['panoptic_quality'])}, {trial.seconds:.2f} s",
                f"Dice {figure(values['dice'])}; Hausdorff distance {figure(values['hausdorff_um'])} µm",
            )
        self.results.setCurrentRow(0)
        for control in (self.tune, self.use):
            control.setEnabled(bool(trials))

    def _use(self) -> None:
        self.session.set_recipe(
            self.session.recipe.updated(self.trials[self.results.currentRow()].recipe.values(NUCLEI_STEPS))
        )
        self.session.analyze(Request(self.session.recipe, ("nuclei",)))
