"""One button for the whole job, and the steps behind it."""

from functools import partial
from pathlib import Path

from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QWidget

from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, choice, column, main_button, row, text
from napari_lymphcad.gui.panel.export_tab import write_file
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.nuclei.segmenters import NUCLEI
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.recipe_files import PRESETS, recipe_of, remarks_on, save_recipe
from napari_lymphcad.workflows.runs import Request

_STEPS = {
    "Color deconvolution": "Separate hematoxylin from eosin or DAB.",
    "Stain normalization": "Give the slide the colors of a reference.",
    "Nuclei": "Choose how nuclei are found, and how sure the network must be.",
    "Channel and filters": "Choose and filter what is thresholded.",
    "Thresholding": "Find nuclei by their stain alone, in place of the network.",
    "Watershed splitting": "Part the touching nuclei of a thresholded mask or any Labels layer.",
    "Follicle segmentation": "Find follicle centers at low power.",
    "Centroblast classification": "Set how large, round and pale a centroblast must be.",
}


class AnalyzeTab(QWidget):
    started = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self.slide = text()
        self.analyze = main_button(
            "Analyze", "Starts with what is in view. Your corrections are always kept.", self._analyze
        )
        self.settings = text()
        self.reset = button("Use the default settings", "Forget the changes made in the steps below.", self._reset)
        self.recipes = choice(
            "A published pipeline, or settings saved earlier.", ["Use a recipe…", "From a file…", *PRESETS]
        )
        for at, name in enumerate(PRESETS, 2):
            self.recipes.setItemData(at, "<p>{} {}</p>".format(*remarks_on(name)), Qt.ItemDataRole.ToolTipRole)
        self.recipes.activated.connect(self._choose_recipe)
        self.save = button("Save…", "Save these settings as a recipe, to share or to run on a folder.", self._save)
        self.steps = {name: button(f"{name}…", tip, partial(workspace.show_dock, name)) for name, tip in _STEPS.items()}
        self.setLayout(
            column(
                self.slide,
                self.analyze,
                self.settings,
                self.reset,
                row(self.recipes, self.save),
                None,
                text("Adjust a step, with a preview", bold=True),
                *self.steps.values(),
            )
        )
        for signal in (self._session.recipe_changed, self._session.rescaled, self._session.jobs.running_changed):
            signal.connect(self._show)
        self._show()

    def _analyze(self) -> None:
        if self._workspace.overlays:
            self._workspace.overlays.restore()
        self._session.analyze(Request(self._session.recipe))
        self.started.emit()

    def _choose_recipe(self, index: int) -> None:
        name = self.recipes.currentText()
        self.recipes.setCurrentIndex(0)
        if index == 1:
            start = self._session.folder
            dialogs.choose_file(self, "Use a recipe", start, "Recipes (*.toml)", self._use, save=False)
        elif index:
            self._use(name)
            self._session.tell(" ".join(remarks_on(name)))

    def _use(self, recipe: Path | str) -> None:
        with self._session.guarded():
            self._session.set_recipe(recipe_of(recipe))

    def _save(self) -> None:
        def job(_: Document, path: Path) -> Job:
            yield Progress("Saving")
            save_recipe(self._session.recipe, path, overwrite=True)

        write_file(self._session, self, "-recipe.toml", job)

    def _reset(self) -> None:
        self._session.set_recipe(Recipe())

    def _show(self, *_: object) -> None:
        recipe, document = self._session.recipe, self._session.document
        changed = bool(recipe.changes())
        method = NUCLEI.method_of(recipe[NUCLEI]).title.lower()
        self.slide.setText(f"{document.slide.name}\nPixel size: {document.pixel_size}" if document else "")
        self.settings.setText(
            f"Outlines every nucleus (by {method}) and follicle, and suggests centroblasts, "
            f"with {'your' if changed else 'the default'} settings."
        )
        self.reset.setVisible(changed)
        self.analyze.setEnabled(not self._session.jobs.running)
