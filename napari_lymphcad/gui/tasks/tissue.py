"""Train a tissue classifier, see how well it does, and apply it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari import Viewer
from qtpy.QtWidgets import QLineEdit

from napari_lymphcad.case.findings import map_of
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.exchange.tables import write_frame
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import Gallery, button, caption, choice, main_button, row, text, tipped
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.form import StepForm
from napari_lymphcad.gui.workbench.scores import ScoreView
from napari_lymphcad.report import counts
from napari_lymphcad.workflows.learning import save_model
from napari_lymphcad.workflows.recipe import LEARNING_STEPS
from napari_lymphcad.workflows.tissue import examples, training
from napari_lymphcad.workflows.tissue.examples import Example
from napari_lymphcad.workflows.tissue.prediction import Prediction, Predictor
from napari_lymphcad.workflows.tissue.scoring import predict_files

_SOURCES = ["A folder per class…", "A table of files…", "Named regions on this slide", "Named regions in many cases…"]
_MODELS = "Models (*.safetensors)"


class TissueClasses(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.predictor: Predictor | None = None
        self._telling: list[Box] = []
        self.source = choice("A table has the columns file, label and case. A region's name is its class.", _SOURCES)
        self.level = choice(
            "Embeddings are best, and download a network once. Features need nothing. Fine-tuning is slow.",
            [level.capitalize() for level in training.LEVELS],
        )
        self.level.setCurrentText(training.Plan().chosen_level.capitalize())
        self.backbone = tipped(QLineEdit(), "A pretrained network: its Hugging Face name, or its folder.")
        self.level.currentTextChanged.connect(self._show_state)
        self.settings = button("Methods…", "The features, the reducer and the classifier.", self._choose_methods)
        self.train = main_button("Train", "It is validated with cases kept apart. Nothing is saved yet.", self._train)
        self.scores = ScoreView()
        self.scores.table.setFixedHeight(116)
        self.save = button("Save…", "Write the model as one file.", self._save)
        self.load = button("Load…", "Use a model that was saved earlier.", self._load)
        self.apply = button("Classify this slide", "Adds a heat map and editable regions to its case.", self._apply)
        self.folder = button("A folder…", "Classify every image in a folder, into a table.", self._apply_to_folder)
        self.result, self.shown = text(), choice("The class whose chance the heat map shows.")
        self.shown.activated.connect(self._show_heat)
        self.tiles = Gallery(68, "The tiles that spoke most for the result. Click one to go there.")
        self.tiles.clicked.connect(lambda index: self.session.require().frame.show(self._telling[index.row()]))
        body = self.arrange(
            row(caption("From"), self.source),
            row(caption("Level"), self.level, self.settings),
            self.backbone,
            self.train,
            self.scores,
            row(self.save, self.load, self.apply, self.folder),
            self.result,
            self.shown,
            self.tiles,
            None,
        )
        body.layout().setStretchFactor(self.tiles, 1000)
        self.session.opened.connect(self._show_result)
        self._show_result()

    def _show_state(self, *_: object) -> None:
        usual = training.LEVELS[self.level.currentText().lower()]
        self.backbone.setPlaceholderText(usual)
        self.backbone.setEnabled(bool(usual))
        self.save.setEnabled(self.scores.evaluation is not None)
        self.folder.setEnabled(self.predictor is not None)
        self.apply.setEnabled(bool(self.predictor and self.session.document))

    def _choose_methods(self) -> None:
        dialogs.window(self, "Methods", *(StepForm(self.session, step, brief=True) for step in LEARNING_STEPS))

    def _train(self) -> None:
        start, source = self.session.folder, self.source.currentIndex()
        if source == 1:
            dialogs.choose_file(self, "The table", start, "Tables (*.csv *.tsv *.txt)", self._from_path, save=False)
        elif source == 2:
            self._train_on(lambda: examples.drawn_in(self.session.require().case))
        else:
            dialogs.choose_folder(self, "The folder", start, self._from_cases if source else self._from_path)

    def _from_path(self, path: Path) -> None:
        self._train_on(lambda: examples.examples_in(path))

    def _from_cases(self, folder: Path) -> None:
        self._train_on(lambda: examples.drawn_in_folder(folder))

    def _train_on(self, find: Callable[[], list[Example]]) -> None:
        plan = training.Plan(self.level.currentText(), self.backbone.text().strip() or None, self.session.recipe)

        def work() -> Work[training.Trained]:
            yield Progress("Listing the images")
            return (yield from training.train(find(), plan))

        def use(trained: training.Trained) -> None:
            self.scores.present(trained.evaluation, trained.mistakes)
            self._use(Predictor(trained.model))

        self.session.perform(work(), use)

    def _use(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.session.tell(f"The model tells {', '.join(predictor.classes)}.")
        self._show_state()

    def _save(self) -> None:
        def write(path: Path) -> None:
            with self.session.guarded():
                if self.predictor and self.predictor.model:
                    save_model(self.predictor.model.to_bytes(), path, overwrite=True)
                    self.session.tell(f"Wrote {path.name}.")

        dialogs.choose_file(self, "Save", self.session.folder / "tissue.safetensors", _MODELS, write, save=True)

    def _load(self) -> None:
        def work(path: Path) -> Work[Predictor]:
            yield Progress("Loading the model")
            return Predictor(str(path), self.backbone.text().strip() or None)

        def use(predictor: Predictor) -> None:
            self.scores.present(None)
            self._use(predictor)

        dialogs.choose_file(
            self, "Load", self.session.folder, _MODELS, lambda path: self.session.perform(work(path), use), save=False
        )

    def _apply(self) -> None:
        def work(document: Document) -> Work[Prediction]:
            if self.predictor is None:
                raise InputError("Train or load a model first.")
            return self.predictor.of_slide(document.slide, document.case)

        def show(prediction: Prediction) -> None:
            self.session.refresh()
            self._show_result()
            self.shown.setCurrentText(prediction.label)
            self._show_heat()

        self.session.compute(work, show)

    def _show_result(self) -> None:
        for widget in (self.result, self.shown, self.tiles):
            widget.clear()
        document = self.session.document
        with self.session.guarded():
            if document and (found := map_of(document.case, RegionKind.TISSUE)):
                part, self._telling = counts.tissue_part(found.facts), [Box(*box) for box in found.facts["telling"]]
                self.result.setText(" ".join([part.headline, *part.lines]))
                self.shown.addItems(found.facts["classes"])
                for box in self._telling:
                    self.tiles.add(document.slide.read_reduced(box, max(box.width / 68, 1)), "")
        for widget in (self.shown, self.tiles):
            widget.setVisible(bool(self.shown.count()))
        self._show_state()

    def _show_heat(self, *_: object) -> None:
        with self.session.guarded():
            if found := map_of(self.session.require().case, RegionKind.TISSUE):
                name, values = f"Chance of {self.shown.currentText()}", found.values[self.shown.currentIndex()]
                self.workspace.show_heat(name, values, found.box, (0, 1))

    def _apply_to_folder(self) -> None:
        def work(predictor: Predictor, folder: Path, path: Path) -> Work[Any]:
            with replacing(path, overwrite=True) as draft:
                write_frame(table := (yield from predict_files(predictor, [folder], None)), draft)
            return [f"Wrote {path.name}.", *counts.unlike_note(table), *table.attrs["skipped"][:3]]

        def ask_where(folder: Path) -> None:
            def run(path: Path) -> None:
                if self.predictor:
                    self.session.perform(
                        work(self.predictor, folder, path), lambda notes: self.session.tell(" ".join(notes))
                    )

            dialogs.choose_file(self, "Save the scores", folder.parent / "scores.csv", "*.csv", run, save=True)

        dialogs.choose_folder(self, "The images", self.session.folder, ask_where)
