"""What the step widgets share: the image, the settings, a live preview, and Apply."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
import shapely
from napari import Viewer
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QTimer
from qtpy.QtGui import QHideEvent, QShowEvent
from qtpy.QtWidgets import QCheckBox, QComboBox, QDockWidget, QLayout, QWidget

from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Step
from napari_lymphcad.gui import internals
from napari_lymphcad.gui.adoption import adopt, is_rgb_image
from napari_lymphcad.gui.controls import button, caption, choice, column, main_button, row, scrolling, text, tipped
from napari_lymphcad.gui.dock import Dock, Status
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.layers.nuclei import label_colors
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.form import StepForm
from napari_lymphcad.gui.tools import DRAW_REGION
from napari_lymphcad.workflows.previews import Previews
from napari_lymphcad.workflows.recipe import Recipe

_PREVIEW_COLOR = "#00e5a0"


def list_layers(box: QComboBox, layers: Sequence[Layer], chosen: Layer | None, first: Sequence[str] = ()) -> None:
    box.clear()
    box.addItems([*first, *(layer.name for layer in layers)])
    box.setCurrentIndex(len(first) + layers.index(chosen) if chosen in layers else 0 if first else -1)


class StepWidget(Dock):
    """Subclasses name their `steps`, and say how to preview and apply them."""

    steps: ClassVar[list[Step[Any]]]

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        session, self.viewer = self.session, self.workspace.viewer
        self.image = choice("The slide, or any color image in the viewer.")
        self.image.activated.connect(self._choose_image)
        self.forms = {step.name: StepForm(session, step, brief=at > 0) for at, step in enumerate(self.steps)}
        self.previewing = tipped(QCheckBox("Preview"), "Show the effect on what is in view, without saving anything.")
        self.previewing.setChecked(True)
        self.note = text()
        self.where = choice(
            "The drawn region is the selected outline, or else the last region drawn.", ["Whole slide", "Drawn region"]
        )
        self.draw = button("Draw", DRAW_REGION.help, self._draw)
        self.apply_button = main_button("Apply", "Run this step. Your corrections are kept.", self._apply)
        self.status, body = Status(session), QWidget()
        body.setLayout(
            column(row(self.back_button(), self.image), *self.forms.values(), *self.extras(), self.note, None)
        )
        self.setLayout(
            column(
                scrolling(body),
                self.previewing,
                row(caption("Apply to"), self.where, self.draw),
                self.apply_button,
                self.status,
            )
        )
        self.layout().setContentsMargins(4, 2, 4, 2)
        self.layout().setStretch(0, 1)

        self.preview_layer: Layer | None = None
        self._previewed: object = None
        self._timer = QTimer(self, singleShot=True, interval=0)
        self._timer.timeout.connect(self._preview)
        for signal in (session.recipe_changed, self.previewing.toggled, self.workspace.moved):
            signal.connect(self.preview_soon)
        session.recipe_changed.connect(self._resume_preview)
        session.closing.connect(self.end_preview)
        session.opened.connect(self.list_sources)
        session.jobs.running_changed.connect(self.apply_button.setDisabled)
        self._listing = QTimer(self, singleShot=True, interval=0)
        self._listing.timeout.connect(self.list_sources)
        for event in (self.viewer.layers.events.inserted, self.viewer.layers.events.removed):
            event.connect(self._layers_changed)
        self._in_front = False
        self._frame: QDockWidget | None = None
        self.list_sources()

    # For subclasses

    def extras(self) -> list[QWidget | QLayout]:
        """Controls to add below the settings."""
        return []

    def computation(self, previews: Previews, recipe: Recipe) -> Callable[[], Any]:
        """The preview's work, which runs off the main thread."""
        raise NotImplementedError

    def show_result(self, document: Document, result: Any) -> None:
        raise NotImplementedError

    def apply(self, region: shapely.Geometry | None) -> None:
        raise NotImplementedError

    def show_labels(self, frame: Frame, labels: np.ndarray, box: Box, *, contour: int) -> None:
        downsample = (box.height / labels.shape[0], box.width / labels.shape[1])
        if self.preview_layer is None:
            layer = Labels(
                labels,
                colormap=label_colors(_PREVIEW_COLOR),
                opacity=1 if contour else 0.55,
                **frame.placement(box, downsample),
            )
            internals.speed_up_contours(layer)
            layer.contour, layer.editable = contour, False
            self.add_preview(layer)
        else:
            self.preview_layer.data = labels
            frame.place(self.preview_layer, box, downsample)

    def show_image(self, frame: Frame, image: np.ndarray, box: Box, **look: Any) -> Layer:
        downsample = np.divide((box.height, box.width), image.shape[:2])
        if self.preview_layer is None:
            self.add_preview(Image(image, rgb=image.ndim == 3, **look, **frame.placement(box, downsample)))
        assert self.preview_layer is not None
        self.preview_layer.data = image
        frame.place(self.preview_layer, box, downsample)
        return self.preview_layer

    def show_nuclei(self, frame: Frame, box: Box, labels: np.ndarray) -> None:
        self.show_labels(frame, labels, box, contour=1)
        count = np.count_nonzero(np.bincount(labels.ravel())[1:])
        self.note.setText(f"{count:,} nuclei in the preview.{self.zoom_hint(box)}")

    def zoom_hint(self, box: Box) -> str:
        return " It covers only the middle of the view; zoom in to 40×." * (box.area < 0.5 * self.session.view.area)

    def add_preview(self, layer: Layer) -> None:
        self.preview_layer, layer.name, active = layer, "Preview", self.viewer.layers.selection.active
        self.viewer.add_layer(layer)
        self.viewer.layers.selection.active = active
        if self.workspace.overlays:
            self.workspace.overlays.set_previewing(True)

    def region(self) -> shapely.Geometry:
        document = self.session.require()
        drawn = [region for region in document.regions if region.kind == RegionKind.REGION]
        region = self.session.selected_region or max(drawn, key=lambda region: region.id, default=None)
        if region is None:
            raise InputError("No region is drawn. Press Draw, and drag around an area.")
        return region.outline

    def list_sources(self) -> None:
        document = self.session.document
        list_layers(self.image, self._images(), document.layer if document else None)

    # Wiring

    def _layers_changed(self, _: Any) -> None:
        if not internals.is_deleted(self):
            self._listing.start()

    def _images(self) -> list[Layer]:
        return [
            layer
            for layer in self.viewer.layers
            if is_rgb_image(layer)
            and layer is not self.preview_layer
            and layer not in self.workspace.working_layers.values()
        ]

    def _choose_image(self, index: int) -> None:
        adopt(self.session, self._images()[index])

    def use_drawn_region(self) -> None:
        self.where.setCurrentIndex(1)

    def _draw(self) -> None:
        self.use_drawn_region()
        self.session.select()
        self.workspace.choose(DRAW_REGION)

    def _apply(self) -> None:
        with self.session.guarded():
            region = self.region() if self.where.currentIndex() else None
            self.end_preview()
            if self.workspace.overlays:
                self.workspace.overlays.restore()
            self.apply(region)
            self.previewing.setChecked(False)

    def _resume_preview(self) -> None:
        if self._in_front and not self.session.jobs.running:
            self.previewing.setChecked(True)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        # A dock that goes behind another tab gets no hide event; only its frame knows.
        if isinstance(frame := self.parentWidget(), QDockWidget) and frame is not self._frame:
            self._frame = frame
            frame.visibilityChanged.connect(self._visibility_changed)
        self._visibility_changed(True)

    def hideEvent(self, event: QHideEvent) -> None:
        self._visibility_changed(False)

    def _visibility_changed(self, visible: bool) -> None:
        self._in_front = visible
        if visible:
            self.preview_soon()
        else:
            self.end_preview()

    def preview_soon(self, *_: object) -> None:
        self._timer.start()

    def preview_again(self, *_: object) -> None:
        """For a control that is not part of the recipe."""
        self._previewed = None
        self.preview_soon()

    def end_preview(self) -> None:
        if self._previewed is not None:
            self.session.previews.drop()
        self._previewed = None
        if (layer := self.preview_layer) is not None:
            self.preview_layer = None
            if layer in self.viewer.layers:
                self.viewer.layers.remove(layer)
            if self.workspace.overlays:
                self.workspace.overlays.set_previewing(False)

    def _preview(self) -> None:
        document, recipe = self.session.document, self.session.recipe
        if not (self._in_front and self.previewing.isChecked() and document and self.session.view.area):
            self.end_preview()
        elif document.analyzer is None:
            self.note.setText("The pixel size is unknown. Set it under Open in the LymphCAD panel.")
        elif self._previewed != (state := (self.session.view, recipe, document.analyzer)):
            self._previewed = state
            previews = Previews(
                document.analyzer, document.case, self.session.view, 1 / document.frame.screen_per_pixel
            )
            with self.session.guarded():
                self.session.previews.request(
                    self.computation(previews, recipe), lambda result: self.show_result(document, result)
                )
