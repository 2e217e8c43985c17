"""All of LymphCAD in one viewer: the session, its layers, the tool in hand and the keys."""

import string
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer, Points, Shapes
from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal
from qtpy.QtGui import QPainter
from qtpy.QtWidgets import QDockWidget, QMainWindow

from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui import internals
from napari_lymphcad.gui.adoption import adopt, is_rgb_image
from napari_lymphcad.gui.commands import COMMANDS, classify_by_number, delete_selection
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.gestures import Gestures
from napari_lymphcad.gui.importing import draw_marks
from napari_lymphcad.gui.keys import Keys
from napari_lymphcad.gui.layers.overlays import Overlays
from napari_lymphcad.gui.learner import Learner
from napari_lymphcad.gui.pyramid import has_new_tiles, patient_levels, slide_in
from napari_lymphcad.gui.review.cells import CellReview
from napari_lymphcad.gui.review.decks import Deck
from napari_lymphcad.gui.review.fields import FieldReview
from napari_lymphcad.gui.review.sheet import Sheet
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.gui.tools import PAN, TOOLS, ZOOM_IN, Tool, select
from napari_lymphcad.gui.warmup import warm_up_soon
from napari_lymphcad.measure.nuclei import Nuclei

HOLDS = "lymphcad holds"
"""In a layer's metadata: the classes of the case that it is a view of."""
PLUGIN, PANEL = "napari-lymphcad", "LymphCAD"


class Workspace(QObject):
    """It lives as long as the viewer's window, and all dock widgets share it."""

    state_changed = Signal()
    """The tool, the class in hand or the way overlays are drawn."""
    moved = Signal()
    hover_changed = Signal()

    @classmethod
    def of(cls, viewer: Viewer) -> "Workspace":
        viewer = internals.unwrapped(viewer)
        return internals.main_window(viewer).findChild(cls) or cls(viewer)

    def __init__(self, viewer: Viewer) -> None:
        self.window: QMainWindow = internals.main_window(viewer)
        super().__init__(self.window)
        self.viewer, self.canvas = viewer, internals.canvas_widget(viewer)
        session = Session(viewer, self)
        self.session: Session = session
        self.overlays: Overlays | None = None
        self.tool: Tool | None = PAN
        self.hovered = Nuclei.joined()
        self._pointer, self._asked_to_close = (-1.0, -1.0), False
        self.working_layers: dict[str, Layer] = {}
        """Stains and masks of the open slide, which are not part of its case."""
        self.gestures = Gestures(session, self.canvas, self._use)
        self.learner, self.sheet = Learner(session), Sheet(self.canvas)
        self.review: CellReview | None = None
        self.gestures.add_painter(self.canvas, self._paint_marks)
        self.gestures.hovered.connect(self._point_at)
        self.gestures.resized.connect(self._resized)
        Keys(self.window, self.canvas, self._bindings).space_held.connect(
            partial(setattr, self.gestures, "panning_by_key")
        )
        self._adoption = QTimer(self, singleShot=True, interval=0)
        self._adoption.timeout.connect(self._adopt_newest)
        self._tiles = QTimer(self, interval=200)
        self._tiles.timeout.connect(self._show_new_tiles)
        self._tiles.start()
        self._arrived = list(viewer.layers)
        session.closing.connect(self._closing)
        session.opened.connect(self._opened)
        session.rescaled.connect(self._rescaled)
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.selection.events.active.connect(self._follow_napari)
        self.window.installEventFilter(self)
        self._adopt_newest()
        warm_up_soon()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Close:  # which the user may still cancel
            self._asked_to_close = True
            self.session.settling.emit()
        gone = event.type() == QEvent.Type.Hide and self._asked_to_close and not event.spontaneous()
        if gone or event.type() == QEvent.Type.DeferredDelete:
            self._adoption.stop()
            self._tiles.stop()
            self.session.close()
        return False

    def show_dock(self, name: str) -> Any:
        """Bring one of the plugin's widgets to the front."""
        dock, widget = self.viewer.window.add_plugin_dock_widget(PLUGIN, name, tabify=True)
        self.stack(dock)
        return widget

    def stack(self, dock: QDockWidget) -> None:
        """The panel and one other widget share a place as tabs. A widget that the user has moved is left alone."""
        dock.setProperty("lymphcad", True)
        dock.setWindowTitle(dock.windowTitle().removesuffix(f" ({PLUGIN})"))
        for other in self.window.findChildren(QDockWidget):
            shown = other is not dock and other.property("lymphcad") and not (other.isFloating() or other.isHidden())
            if shown and self.window.dockWidgetArea(other) == self.window.dockWidgetArea(dock):
                if other.windowTitle() != PANEL:
                    other.hide()
                elif dock not in self.window.tabifiedDockWidgets(other):
                    self.window.tabifyDockWidget(other, dock)
        dock.show()
        dock.raise_()

    def add_working_layer(self, role: str, layer: Layer, *, below_results: bool = False) -> None:
        """It replaces the last one in that role, and goes when the slide does."""
        layers = self.viewer.layers
        self.remove_working_layer(role)
        self.working_layers[role] = layer
        ours = [layers.index(own) for own in self.overlays.layers if own in layers] if self.overlays else []
        layers.insert(min(ours) if ours and below_results else len(layers), layer)

    def remove_working_layer(self, role: str) -> None:
        if (layer := self.working_layers.pop(role, None)) is not None and layer in self.viewer.layers:
            self.viewer.layers.remove(layer)

    def show_heat(self, name: str, values: np.ndarray, box: Box, limits: tuple[float, float]) -> None:
        """A map of `box`, which is clear where it is NaN. It replaces the last such map."""
        place = self.session.require().frame.placement(box, np.divide((box.height, box.width), values.shape))
        span = limits[0], max(limits[1], limits[0] + 1e-6)
        layer = Image(values, name=name, rgb=False, colormap="viridis", opacity=0.65, contrast_limits=span, **place)
        layer.metadata["box"] = box
        self.add_working_layer("heat", layer, below_results=True)

    def _rescaled(self) -> None:
        for layer in self.working_layers.values():
            box = layer.metadata.get("box")
            self.session.require().frame.place(layer, box, np.divide(box[:1:-1], layer.data.shape[:2]) if box else 1.0)

    # Slides

    def _show_new_tiles(self) -> None:
        with self.session.guarded(quietly=True):
            for layer in filter(has_new_tiles, self.viewer.layers):
                internals.read_again(layer)

    def _inserted(self, event: Any) -> None:
        self._arrived.append(event.value)
        self._adoption.start()

    def _adopt_newest(self) -> None:
        """A slide from our reader replaces what is open; any other picture is taken only when nothing is."""
        images = [layer for layer in self._arrived if layer in self.viewer.layers and is_rgb_image(layer)]
        self._arrived, document = [], self.session.document
        idle = document is None or document.layer not in self.viewer.layers
        current = None if idle or document is None else document.slide
        slides = [layer for layer in images if slide_in(layer) not in (None, current)]
        if chosen := slides or (images if idle else []):
            adopt(self.session, chosen[-1])

    def _pixels_replaced(self, event: Any) -> None:
        """Other pixels are another slide, with a case of their own."""
        self.session.close()
        self._arrived.append(event.source)
        self._adoption.start()

    def _closing(self) -> None:
        self.session.require().layer.events.data.disconnect(self._pixels_replaced)
        for level in patient_levels(self.session.require().layer):
            level.stop()
        self.gestures.reset()
        self.hovered = Nuclei.joined()
        for role in list(self.working_layers):
            self.remove_working_layer(role)
        if self.overlays:
            overlays, self.overlays = self.overlays, None
            overlays.remove()

    def _opened(self) -> None:
        if document := self.session.document:
            self.overlays = overlays = Overlays(self.session, document)
            document.layer.events.data.connect(self._pixels_replaced)
            overlays.nuclei.contents_changed.connect(self._hover)
            overlays.moved.connect(self.moved)
            overlays.moved.connect(self.gestures.update)
            overlays.regions.layer.metadata[HOLDS] = [str(kind) for kind in RegionKind if kind != RegionKind.REVIEWED]
            overlays.nuclei.layer.metadata[HOLDS] = overlays.points.layer.metadata[HOLDS] = ["nuclei"]
            for layer in overlays.layers:
                layer.events.mode.connect(self._follow_napari)
        self._set_tool(PAN)
        self._follow_napari()
        self.moved.emit()

    def _paint_marks(self, painter: QPainter, frame: Frame) -> None:
        if self.overlays and not self.overlays.hidden:
            draw_marks(painter, frame, self.session.require())

    def _resized(self) -> None:
        if self.overlays:
            self.overlays.follow_soon()

    # Keyboard review

    def review_fields(self, number: int | None = None) -> None:
        self._review(lambda: FieldReview(self.session, self.learner, self.sheet, number))

    def review_deck(self, deck: Callable[[Document], Deck]) -> None:
        self._review(lambda: CellReview(self.session, self.learner, self.sheet, deck(self.session.require())))

    def _review(self, make: Callable[[], CellReview]) -> None:
        self.choose(PAN)
        self.session.tell("")
        with self.session.guarded():
            self.review = make()
            self.review.start()

    # Tools

    def choose(self, tool: Tool) -> None:
        if not (overlays := self.overlays):
            return
        if self.review:
            self.review.leave()
        overlays.restore()
        if tool.needs_nuclei:
            overlays.set_hidden(False)
        for layer in overlays.layers:
            layer.mode = "pan_zoom"
        view = getattr(overlays, tool.layer or "nuclei")
        self.viewer.layers.selection.active = view.layer
        if tool.mode:
            overlays.set_hidden(False)
            view.layer.mode = tool.mode
        self.gestures.reset()
        self._set_tool(tool)
        self.canvas.setFocus()
        self.session.tell(ZOOM_IN if tool.needs_nuclei and not self.session.shows_nuclei else tool.help)

    def _set_tool(self, tool: Tool | None) -> None:
        self.tool = tool
        self.gestures.tool = None if tool is None or tool.mode else tool
        if tool and not tool.mode:
            self.canvas.setCursor(Qt.CursorShape.CrossCursor if tool.act else Qt.CursorShape.ArrowCursor)
        self.state_changed.emit()

    def _follow_napari(self, *_: Any) -> None:
        """The user may take one of napari's tools from its own buttons."""
        layer, overlays = self.viewer.layers.selection.active, self.overlays
        if overlays and layer in overlays.layers:
            layer.help = self.viewer.help = ""  # it names napari's keys, which are ours here
        if overlays and layer is not None and layer.mode != "pan_zoom":
            ours = (tool for tool in TOOLS if tool.mode == layer.mode and getattr(overlays, tool.layer).layer is layer)
            self._set_tool(next(ours, None))
        elif self.tool is None or self.tool.mode:
            self._set_tool(PAN)

    def _use(self, tool: Tool, path: Doubles) -> None:
        if not self.session.require().frame.is_upright:
            self.session.told.emit("The view is turned or in 3D. Put it back to use the tools.", True)
        elif tool.needs_nuclei and not self.session.shows_nuclei:
            self.session.told.emit(ZOOM_IN, True)
        else:
            self.session.attempt(lambda document: (tool.act or select)(self.session, path))

    def _point_at(self, x: float, y: float) -> None:
        self._pointer = x, y
        self._hover()

    def _hover(self) -> None:
        hovered = self.overlays.nuclei.at(*self._pointer).compact() if self.overlays else self.hovered
        if hovered.records.tobytes() != self.hovered.records.tobytes():
            self.hovered = hovered
            self.hover_changed.emit()

    def _bindings(self) -> dict[str, Callable[[], object]]:
        """Nothing while the user works on a layer of their own, which keeps napari's keys."""
        active, overlays = self.viewer.layers.selection.active, self.overlays
        if self.sheet.isVisible():
            # A stray key must not reach napari, which would act on the layers under the sheet.
            return {**dict.fromkeys([*string.ascii_uppercase, *string.digits, "Del"], int), **self.sheet.keys}
        if not overlays or (isinstance(active, Labels | Points | Shapes) and active not in overlays.layers):
            return {}
        bindings: dict[str, Callable[[], object]] = {tool.key: partial(self.choose, tool) for tool in TOOLS}
        bindings |= {key: partial(command.run, self) for command in COMMANDS for key in command.keys}
        bindings |= {str(number): partial(classify_by_number, self, number) for number in range(1, 10)}
        in_shapes = active is overlays.regions.layer and active.selected_data
        if (len(self.session.selection) or self.session.selected_region) and not in_shapes:
            bindings["Del"] = partial(delete_selection, self)
        return bindings
