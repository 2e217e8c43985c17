"""One button for the whole job, and the steps behind it."""

from functools import partial

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_lymphcad.gui.controls import button, column, main_button, text
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.nuclei.segmenters import NUCLEI
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request

_STEPS = {
    "Color deconvolution": "Separate hematoxylin from eosin or DAB.",
    "Nuclei": "Choose how nuclei are found, and how sure the network must be.",
    "Thresholding": "Find nuclei by their stain alone, in place of the network.",
    "Watershed splitting": "Part the touching nuclei of a thresholded mask or any Labels layer.",
    "Follicle segmentation": "Find follicle centers at low power.",
    "Centroblast classification": "Set how large, round and pale a centroblast must be.",
    "Learn": "Teach the classifier and the nuclei network from your own decisions.",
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
        self.steps = {name: button(f"{name}…", tip, partial(workspace.show_dock, name)) for name, tip in _STEPS.items()}
        self.setLayout(
            column(
                self.slide,
                self.analyze,
                self.settings,
                self.reset,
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

    def _reset(self) -> None:
        self._session.set_recipe(Recipe())

    def _show(self, *_: object) -> None:
        recipe, document = self._session.recipe, self._session.document
        changed = recipe.values() != Recipe().values()
        method = NUCLEI.method_of(recipe[NUCLEI]).title.lower()
        self.slide.setText(f"{document.slide.name}\nPixel size: {document.pixel_size}" if document else "")
        self.settings.setText(
            f"Outlines every nucleus (by {method}) and follicle, and suggests centroblasts, "
            f"with {'your' if changed else 'the default'} settings."
        )
        self.reset.setVisible(changed)
        self.analyze.setEnabled(not self._session.jobs.running)
