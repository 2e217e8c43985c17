"""Open a slide, and check or give its pixel size."""

from pathlib import Path

import numpy as np
from qtpy.QtCore import QSettings
from qtpy.QtWidgets import QLineEdit, QWidget

from napari_lymphcad.case.journal import default_reader
from napari_lymphcad.case.locate import SUFFIX, data_folder
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import (
    PROBLEM_STYLE,
    button,
    caption,
    column,
    main_button,
    row,
    text,
    tipped,
    typed_microns,
)
from napari_lymphcad.gui.tools import PAN, RULER
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.slide.calibration import GIVEN
from napari_lymphcad.slide.formats import SUFFIXES
from napari_lymphcad.workflows.runs import PIXEL_SIZE_QUESTION
from napari_lymphcad.workflows.sample import sample_slide

_PATTERNS = [*(f"*{end} *{end.upper()}" for end in (*SUFFIXES, SUFFIX)), "zarr.json", ".zattrs"]
_FILES = f"Slides and cases ({' '.join(_PATTERNS)});;All files (*)"


class OpenTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self._preferences = QSettings(str(data_folder() / "preferences.ini"), QSettings.Format.IniFormat)
        self.open_button = main_button(
            "Open a slide…", "A slide opens with all earlier results and corrections.", self._ask
        )
        self.sample_button = button(
            "Try the synthetic sample", "A computer-drawn follicular lymphoma, to practice on.", self._sample
        )
        self.name, self.pixel_size = text(bold=True), text()
        self.case_place = tipped(text(), "Results and corrections are saved in this file as you work.")
        self.mpp = tipped(QLineEdit(), "Microns per pixel: about 0.25 for a 40× scan and 0.5 for 20×.")
        self.mpp.setPlaceholderText("µm per pixel")
        self.mpp.returnPressed.connect(self._set_typed)
        self.length = tipped(QLineEdit(), "The true length of the line that you drew with the ruler.")
        self.length.setPlaceholderText("its length in µm")
        self.length.returnPressed.connect(self._set_from_line)
        self.set_typed = button("Set", "Use this pixel size for the slide.", self._set_typed)
        self.measure = button(
            "Draw a line", "Drag along a scale bar or anything of known length.", lambda: workspace.choose(RULER)
        )
        self.set_from_line = button("Set", "Work out the pixel size from the line and its length.", self._set_from_line)
        self.reader = tipped(
            QLineEdit(self._preferences.value("reader", default_reader())), "Recorded with each of your corrections."
        )
        self.reader.editingFinished.connect(self._set_reader)
        self._session.reader = self.reader.text()
        self._details = QWidget()
        self._details.setLayout(
            column(
                self.name,
                self.pixel_size,
                row(self.mpp, self.set_typed),
                text("Or measure something of known length:"),
                row(self.measure, self.length, self.set_from_line),
                self.case_place,
            )
        )
        notice = text("For research use. LymphCAD suggests; it does not diagnose.")
        self.setLayout(
            column(
                self.open_button,
                self.sample_button,
                self._details,
                None,
                row(caption("Your name"), self.reader),
                notice,
            )
        )
        self._session.opened.connect(self._show)
        self._session.changed.connect(self._show)
        self._set_reader(remember=False)
        self._show()

    def _ask(self) -> None:
        start = Path(self._preferences.value("folder", str(Path.home())))
        dialogs.choose_file(self, "Open a slide", start, _FILES, self._open, save=False)

    def _open(self, path: Path) -> None:
        self._preferences.setValue("folder", str(path.parent))
        self._session.open(path)

    def _sample(self) -> None:
        self._session.open(sample_slide())

    def _set_reader(self, *, remember: bool = True) -> None:
        self._session.reader = name = self.reader.text().strip() or default_reader()
        if self._session.document and not self._session.document.case.second_reader:
            self._session.document.case.reader = name
        if remember:
            self._preferences.setValue("reader", name)

    def _set_typed(self) -> None:
        if self._session.attempt(lambda document: document.case.calibrate(typed_microns(self.mpp.text()), GIVEN)):
            self.mpp.clear()

    def _set_from_line(self) -> None:
        with self._session.guarded():
            line = self._workspace.gestures.ruler
            if line is None or not (pixels := float(np.linalg.norm(line[1] - line[0]))):
                raise InputError("First press Draw a line, and drag along something of known length.")
            microns = typed_microns(self.length.text())
            source = f"a line of {microns:g} µm, measured as {pixels:.0f} pixels"
            if self._session.attempt(lambda document: document.case.calibrate(microns / pixels, source)):
                self.length.clear()
                self._workspace.choose(PAN)

    def _show(self, *_: object) -> None:
        document = self._session.document
        self._details.setVisible(document is not None)
        if document:
            self.name.setText(f"{document.slide.name}\n{document.slide.width:,} × {document.slide.height:,} pixels")
            request = "" if document.analyzer else " Sizes and counts depend on it, so please give it:"
            request += "".join(f" {caveat}" for caveat in document.caveats if caveat.startswith(PIXEL_SIZE_QUESTION))
            self.pixel_size.setText(f"Pixel size: {document.pixel_size}.{request}")
            if bool(self.pixel_size.styleSheet()) != bool(request):
                self.pixel_size.setStyleSheet(PROBLEM_STYLE if request else "")
            beside = document.slide.path and document.case.path.parent == document.slide.path.parent
            place = "beside the slide" if beside else f"in {document.case.path.parent}"
            self.case_place.setText(f"Saved as you work, {place}.")
