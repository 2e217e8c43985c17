"""Dialogs. None blocks the event loop, so analysis goes on showing its progress."""

from collections.abc import Callable, Sequence
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFileDialog, QFormLayout, QLineEdit, QVBoxLayout, QWidget
from superqt import QColorComboBox

from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.gui.controls import choice, fill, table_view, tipped
from napari_lymphcad.gui.session import Session
from napari_lymphcad.workflows import region_editor

_NEW_CLASS_COLORS = ["#d55e00", "#009e73", "#ffffff", "#0072b2", "#e69f00", "#000000", "#cc79a7"]
"""Okabe and Ito's palette, less the built-in classes' colors."""


def _dialog(parent: QWidget, title: str) -> QDialog:
    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return dialog


def form(parent: QWidget, title: str, fields: dict[str, QWidget], accept: Callable[[], object]) -> None:
    dialog = _dialog(parent, title)
    layout = QFormLayout(dialog)
    for label, field in fields.items():
        layout.addRow(label, field)
    buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
    buttons.accepted.connect(lambda: (accept(), dialog.accept()))
    buttons.rejected.connect(dialog.reject)
    layout.addRow(buttons)
    dialog.setMinimumWidth(380)
    dialog.open()


def table(parent: QWidget, title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    fill(view := table_view(header, title), [header, *rows])
    window(parent, title, view).resize(900, 640)


def window(parent: QWidget, title: str, *widgets: QWidget) -> QDialog:
    """It stays open beside the viewer."""
    dialog = _dialog(parent, title)
    layout = QVBoxLayout(dialog)
    for widget in widgets:
        layout.addWidget(widget)
    dialog.show()
    return dialog


def choose_file(
    parent: QWidget, title: str, start: Path, kinds: str, then: Callable[[Path], object], *, save: bool
) -> None:
    """When saving, the dialog itself asks before replacing a file."""
    dialog = QFileDialog(parent, title, str(start), kinds)
    dialog.setOption(QFileDialog.Option.HideNameFilterDetails, not save)
    if save:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(start.suffix)
    else:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    _open(dialog, then)


def choose_folder(parent: QWidget, title: str, start: Path, then: Callable[[Path], object]) -> None:
    dialog = QFileDialog(parent, title, str(start))
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    _open(dialog, then)


def _open(dialog: QFileDialog, then: Callable[[Path], object]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.accepted.connect(lambda: then(Path(dialog.selectedFiles()[0])))
    dialog.open()


def history(session: Session, parent: QWidget) -> None:
    with session.guarded():
        events = session.require().case.audit_trail()[::-1]
        rows = [(e.time.replace("T", " "), e.reader, e.action, e.summary, e.objects) for e in events]
        table(parent, "History", ["When", "Who", "Action", "What", "Object ids"], rows)


def describe(session: Session, parent: QWidget) -> None:
    """Edit the note of the selected nuclei, or the name, kind and note of the selected region."""
    with session.guarded():
        document, nuclei, region = session.require(), session.selection, session.selected_region
        if not (region or len(nuclei)):
            raise InputError("Click a nucleus, follicle or region first.")
        note = tipped(QLineEdit(document.notes.get(region.id if region else int(nuclei["id"][0]), "")), "Any remark.")
        if region is None:
            form(parent, "Note", {"Note": note}, lambda: session.attempt(lambda d: d.editor.note(nuclei, note.text())))
            return
        name = tipped(QLineEdit(region.name), "Shown on the slide and in exports.")
        kinds = [str(kind) for kind in RegionKind if kind not in (RegionKind.REVIEWED, RegionKind.MITOSIS)]
        kind = choice("Nothing in an excluded area is counted.", kinds)
        kind.setCurrentText(str(region.kind))

        def accept() -> None:
            chosen = RegionKind(kind.currentText())
            session.attempt(
                lambda d: region_editor.describe(d.case, region, name=name.text(), note=note.text(), kind=chosen)
            )

        form(parent, str(region.kind), {"Name": name, "Kind": kind, "Note": note}, accept)


def define_class(session: Session, parent: QWidget, number: int | None) -> None:
    """Add a class, or change the one with this number."""
    with session.guarded():
        classes = session.require().classes
        spare = _NEW_CLASS_COLORS[(len(classes) - 2) % len(_NEW_CLASS_COLORS)]
        title, current = classes[number] if number else ("", spare)
        name = tipped(QLineEdit(title), "For example: Dendritic cell.")
        color = tipped(QColorComboBox(allow_user_colors=True), "The colors offered are safe for color-blind readers.")
        color.addColors(list(dict.fromkeys([current, *_NEW_CLASS_COLORS])))
        color.setCurrentColor(QColor(current))

        def accept() -> None:
            session.attempt(
                lambda d: region_editor.define_class(d.case, name.text(), color.currentColor().name(), number)
            )

        form(parent, "Class of cells", {"Name": name, "Color": color}, accept)
