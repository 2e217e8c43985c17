"""Learn from the reader: a classifier from their decisions, and the nuclei network from their outlines."""

from functools import partial
from pathlib import Path
from typing import Any

from napari import Viewer
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QLabel

from napari_lymphcad.case.objects import SECOND_READ, Change
from napari_lymphcad.cells.centroblasts import CENTROBLASTS, TrainedSettings
from napari_lymphcad.cells.classifier import classifier_from
from napari_lymphcad.core import models
from napari_lymphcad.core.methods import Settings, Step
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, main_button, pixmap_of, row, text, tipped
from napari_lymphcad.gui.corrected import mark_button
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.panel.export_tab import suggested_path
from napari_lymphcad.gui.review.decks import DoubtDeck
from napari_lymphcad.gui.session import Document
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.nuclei.segmenters import NUCLEI, NetworkSettings
from napari_lymphcad.report import plots
from napari_lymphcad.workflows import learning, tuning
from napari_lymphcad.workflows.runs import Request

_KINDS = "Models (*.safetensors)"
_PICTURE_PX, _PICTURE_UM = 150, 50.0


class Learn(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        session, self._learner = self.session, self.workspace.learner
        self._tuned: tuning.Tuned | None = None
        self.agreement, self.tuning = text(), text()
        self.ask = main_button(
            "Ask me the hardest cells", "The cells that it is least sure of teach it the most.", self._ask
        )
        self.use = button(
            "Use for this slide", "Classify every nucleus again. Your decisions are kept.", self._use_classifier
        )
        self.save = button(
            "Save…", "Save the classifier, to share it or use it on other slides.", self._save_classifier
        )
        self.load = button("Load…", "Classify this slide with a saved classifier.", self._load_classifier)
        self.revert = button(
            "Revert",
            "Classify by the built-in criteria again.",
            partial(self._apply, CENTROBLASTS, CENTROBLASTS.settings()),
        )
        self.mark = mark_button(session)
        self.tune = main_button(
            "Learn from my corrections",
            "Fine-tunes the network in about a minute. Nothing changes until you use it.",
            self._tune,
        )
        self.pictures = [tipped(QLabel(), f"{when}. {plots.LEGEND}") for when in ("Before", "After")]
        self.use_network = button(
            "Use for this slide",
            "Find the nuclei again with the new network. Your corrections are kept.",
            self._use_network,
        )
        self.save_network = button(
            "Save…", "Save the network, to choose it under Nuclei on other slides.", self._save_network
        )
        self.revert_network = button(
            "Revert",
            "Find the nuclei with the built-in network again.",
            partial(self._apply, NUCLEI, NetworkSettings()),
        )
        self._body = self.arrange(
            text("Classes, from your decisions", bold=True),
            self.agreement,
            self.ask,
            row(self.use, self.save, self.load, self.revert),
            text("Outlines, from your corrections", bold=True),
            self.mark,
            self.tune,
            self.tuning,
            row(*self.pictures),
            row(self.use_network, self.save_network, self.revert_network),
        )
        session.changed.connect(self._changed)
        session.opened.connect(self._opened)
        for signal in (self._learner.learned, session.recipe_changed, session.jobs.running_changed):
            signal.connect(self._show)
        self._opened()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._learner.learn()

    def _opened(self) -> None:
        self._tuned = None
        self._learner.learn()
        self._show()

    def _changed(self, change: Change) -> None:
        if change.summary and not (self.visibleRegion().isEmpty() or self.workspace.sheet.isVisible()):
            self._learner.learn()

    def _model(self, step: Step[Any]) -> str:
        return getattr(self.session.recipe[step], "model", "")

    def _show(self, *_: object) -> None:
        document, classifier, tuned = self.session.document, self._learner.classifier, self._tuned
        self._body.setEnabled(bool(document and document.analyzer and document.case.read != SECOND_READ))
        if classifier is None:
            state = "It learns as you classify nuclei, with any classes. Give two classes to begin."
        elif classifier.agreement.is_better:
            state = f"{classifier.agreement} So it now ranks the candidates in review."
        else:
            state = f"{classifier.agreement} That is not yet enough to replace them."
        self.agreement.setText(state + " A trained classifier is in use." * bool(self._model(CENTROBLASTS)))
        self.use.setEnabled(bool(classifier and classifier.agreement.is_better))
        self.save.setEnabled(bool(classifier or self._model(CENTROBLASTS)))
        self.revert.setEnabled(bool(self._model(CENTROBLASTS)))
        self.use_network.setEnabled(tuned is not None and tuned.settings.model != self._model(NUCLEI))
        self.save_network.setEnabled(bool(tuned or self._model(NUCLEI)))
        self.revert_network.setEnabled(bool(self._model(NUCLEI)))
        state = "Correct every nucleus in a few views at 40×, and mark each."
        if tuned and document:
            before, after = tuned.before.panoptic_quality, tuned.after.panoptic_quality
            state = (
                f"On {tuned.held_back} nuclei held back, outlines match yours at {before:.2f} before (left) and "
                f"{after:.2f} "
                f"after (right); 1 is perfect. {'It improved.' if after > before else 'It did not improve.'}"
            )
            for label, found in zip(self.pictures, tuned.found, strict=True):
                reach = round(_PICTURE_UM / 2 / document.calibrated().mpp)
                label.setPixmap(pixmap_of(plots.fates_picture(tuned.shown, found, _PICTURE_PX, reach)))
        self.tuning.setText(state + " A fine-tuned network is in use." * bool(self._model(NUCLEI)))
        for label in self.pictures:
            label.setVisible(tuned is not None)

    def _apply(self, step: Step[Any], settings: Settings) -> None:
        recipe = self.session.recipe.replaced(step, settings)
        self.session.analyze(Request(recipe, (step.name,)))
        if self.session.jobs.running:
            self.session.set_recipe(recipe)

    def _save(self, ending: str, content: bytes) -> None:
        def write(path: Path) -> None:
            with self.session.guarded():
                learning.save_model(content, path, overwrite=True)
                self.session.tell(f"Wrote {path.name}.")

        dialogs.choose_file(
            self, "Save", suggested_path(self.session.require(), f"{ending}.safetensors"), _KINDS, write, save=True
        )

    # Classes

    def _ask(self) -> None:
        def work(document: Document) -> Work[Nuclei]:
            yield Progress("Looking for hard cells")
            pool, lymphocyte = learning.pool_of(document.case), learning.lymphocyte_of(document.case)
            return learning.ranked(pool, lymphocyte, self._learner.classifier, by_doubt=True)

        self.session.compute(work, lambda pool: self.workspace.review_deck(partial(DoubtDeck, pool=pool)))

    def _use_classifier(self) -> None:
        if classifier := self._learner.classifier:
            self._apply(CENTROBLASTS, TrainedSettings(model=models.hold(classifier.to_bytes())))

    def _save_classifier(self) -> None:
        with self.session.guarded():
            classifier = self._learner.classifier
            self._save(
                "-classifier", classifier.to_bytes() if classifier else models.content_of(self._model(CENTROBLASTS))
            )

    def _load_classifier(self) -> None:
        def use(path: Path) -> None:
            with self.session.guarded():
                classifier_from(content := models.content_of(str(path)))
                self._apply(CENTROBLASTS, TrainedSettings(model=models.hold(content)))

        dialogs.choose_file(self, "Load a classifier", self.session.folder, _KINDS, use, save=False)

    # Outlines

    def _tune(self) -> None:
        def work(document: Document) -> Work[tuning.Tuned]:
            return tuning.tune(tuning.corrected_parts(document.case, document.slide), document.calibrated().mpp)

        def show(tuned: tuning.Tuned) -> None:
            self._tuned = tuned
            self.session.tell("Compare before and after, then use it or not.")
            self._show()

        self.session.compute(work, show)

    def _use_network(self) -> None:
        if self._tuned:
            self._apply(NUCLEI, self._tuned.settings)

    def _save_network(self) -> None:
        with self.session.guarded():
            self._save("-nuclei", models.content_of(self._tuned.settings.model if self._tuned else self._model(NUCLEI)))
