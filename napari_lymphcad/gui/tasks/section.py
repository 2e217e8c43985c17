"""A serial section beside the slide or blended over it, with landmarks."""

import dataclasses
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from napari import Viewer
from napari.layers import Image
from qtpy.QtCore import Signal
from qtpy.QtGui import QMouseEvent, QPainter
from qtpy.QtWidgets import QCheckBox, QLabel, QLineEdit

from napari_lymphcad.case.locate import slide_of
from napari_lymphcad.case.objects import Change
from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, UncalibratedSlideError
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, main_button, pixmap_of, row, tipped, typed_microns
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.jobs import Background
from napari_lymphcad.gui.review.views import YELLOW
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.gui.tasks.base import TaskDock, draw_ring
from napari_lymphcad.gui.tools import Tool
from napari_lymphcad.report import counts
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.tissue.register import UnrelatedError, Warp
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.tasks import sections
from napari_lymphcad.workflows.tasks.sections import Section

_PANE_PX, _BLEND_PX = (312, 250), 900


class _Shown(NamedTuple):
    section: Section
    slide: Slide
    warp: Warp | None


class Pane(QLabel):
    clicked = Signal(float, float)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.clicked.emit(event.pos().x(), event.pos().y())


class SerialSection(TaskDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._shown: _Shown | None = None
        self._here: Doubles | None = None
        self._corner, self._step = np.zeros(2), 1.0
        """Of the pane's picture: on this slide once the two are aligned, and until then on the section."""
        self._pictures = Background(self)
        self.mpp = tipped(QLineEdit(placeholderText="its µm per pixel"), "Needed only if its file does not say.")
        self.choose = main_button("Align a section…", "Another slide from the same block, in any stain.", self._ask)
        self.pane = tipped(Pane(), "The section at the place in view. It follows as you pan and zoom.")
        self.pane.setFixedSize(*_PANE_PX)
        self.pane.clicked.connect(self._placed_there)
        self.blend = tipped(QCheckBox("Blend it over the slide"), "As a layer, whose opacity you can change.")
        self.blend.toggled.connect(self._follow)
        self.landmark = self.tool_button(
            Tool("Landmark", "", "Click a structure on the slide, then the same one in the section.", self._placed_here)
        )
        self.clear = button("Clear landmarks", "Go back to the alignment that was found.", self._clear)
        self.bring, self.send = (
            button(title, tip, partial(self.edit, partial(sections.carry, back=back)))
            for title, tip, back in (
                ("Bring outlines here", "Copy the section's follicles and regions to this slide.", False),
                ("Send outlines there", "Copy this slide's follicles and regions to the section's case.", True),
            )
        )
        self._pictures.failed.connect(self.session.report)
        self.session.closing.connect(self._pictures.stop)
        self.workspace.moved.connect(self._follow)
        self.lay_out(
            [row(self.choose, self.mpp)],
            [self.pane, self.blend, row(self.landmark, self.clear), row(self.bring, self.send)],
        )

    def count(self, document: Document) -> _Shown | None:
        if (section := Section.of(document.case)) is None:
            return None
        if (old := self._shown) and old.section.case == section.case:
            return _Shown(section, old.slide, section.warp)
        with section.opened(document.case) as other:
            return _Shown(section, slide_of(other), section.warp)

    def present(self, counted: _Shown | None) -> counts.Part | None:
        self._shown = counted
        self._follow()
        if counted is None:
            self.pane.clear()
            return None
        if counted.warp is None:
            return counts.Part("", "Not aligned.", ["If both are from one block, place three landmarks."])
        return counts.section_part(counted.section.facts)

    def draw(self, painter: QPainter, frame: Frame) -> None:
        for x, y, *_ in self._shown.section.landmarks if self._shown else ():
            draw_ring(painter, frame, (x, y), 6 / frame.screen_per_pixel, YELLOW)
        if self._here is not None:
            draw_ring(painter, frame, (self._here[0], self._here[1]), 6 / frame.screen_per_pixel, "white")

    def _ask(self) -> None:
        def align(path: Path) -> None:
            with self.session.guarded():
                mpp = typed_microns(self.mpp.text()) if self.mpp.text() else None
                self.session.compute(lambda document: _found(document, path, mpp), keep)

        def keep(section: Section) -> None:
            self.edit(lambda case: sections.keep(case, section, "Chose a serial section"))
            self.mpp.clear()

        dialogs.choose_file(self, "The other section", self.session.folder, "All files (*)", align, save=False)

    def _follow(self, *_: object) -> None:
        shown, document = self._shown, self.session.document
        if not (self.blend.isChecked() and shown and shown.warp):
            self.workspace.remove_working_layer("section")
        if not (shown and document and self.isVisible() and self.session.view.area):
            return
        view, blend = self.session.view if shown.warp else shown.slide.scanned, self.blend.isChecked()
        step = max(np.divide(view[2:], _PANE_PX))
        corner = np.subtract(view.center, np.multiply(_PANE_PX, step / 2))
        square = np.array([(0.0, 0), (1000, 0), (0, 1000)])
        seen = partial(sections.seen_from, shown.warp or Warp(square, square), shown.slide)

        def compute() -> tuple[Rgb, Rgb | None]:
            finer = max(max(view[2:]) / _BLEND_PX, 1)
            shape = max(round(view.height / finer), 1), max(round(view.width / finer), 1)
            over = seen(np.array(view[:2], float), finer, shape) if blend and shown.warp else None
            return seen(corner, step, _PANE_PX[::-1]), over

        def show(pictures: tuple[Rgb, Rgb | None]) -> None:
            self._corner, self._step = corner, step
            self.pane.setPixmap(pixmap_of(pictures[0]))
            if pictures[1] is not None:
                self._show_blended(document, pictures[1], view)

        self._pictures.request(compute, show)

    def _show_blended(self, document: Document, rgb: Rgb, box: Box) -> None:
        layer = self.workspace.working_layers.get("section")
        if layer is None or layer not in self.workspace.viewer.layers:
            layer = Image(rgb, name="Serial section", rgb=True, opacity=0.5, **document.frame.placement())
            self.workspace.add_working_layer("section", layer, below_results=True)
        layer.data, layer.metadata["box"] = rgb, box
        document.frame.place(layer, box, np.divide(box[:1:-1], rgb.shape[:2]))

    def _placed_here(self, session: Session, path: Doubles) -> Change | None:
        self._here = path[0]
        session.tell("Now click the same structure in the section, on the right.")
        return None

    def _placed_there(self, x: float, y: float) -> None:
        if self._shown and (here := self._here) is not None:
            point, warp, self._here = self._corner + np.array([x, y]) * self._step, self._shown.warp, None
            self.edit(lambda case: sections.add_landmark(case, here, warp(point) if warp else point))

    def _clear(self) -> None:
        if shown := self._shown:
            cleared = dataclasses.replace(shown.section, landmarks=[])
            self.edit(lambda case: sections.keep(case, cleared, "Cleared the landmarks"))


def _found(document: Document, path: Path, mpp: float | None) -> Work[Section]:
    """One that is refused is still shown, for placing landmarks."""
    yield Progress("Aligning")
    try:
        slide, other = open_slide_and_case(path, mpp, calibrated=True)
    except UncalibratedSlideError:
        raise InputError(f"The pixel size of {path.name} is unknown. Type it beside the button first.") from None
    with slide, other:
        document.calibrated()
        with suppress(UnrelatedError):
            return sections.found_section(document.case, document.slide, other)
        return Section(str(other.path), [])
