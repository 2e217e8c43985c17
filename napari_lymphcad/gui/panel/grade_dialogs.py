"""What the Grade tab opens: the reader's entries, the whole slide's figures, and the second read."""

from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QDialog, QLineEdit, QMenu, QWidget

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.case.objects import SECOND_READ
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, choice, table_view, text, tipped
from napari_lymphcad.gui.panel.export_tab import suggested_path
from napari_lymphcad.gui.pyramid import slide_in
from napari_lymphcad.gui.review.decks import DisagreementDeck
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.report import wording
from napari_lymphcad.workflows.grading import second_reader
from napari_lymphcad.workflows.grading.entries import CHOICES, Entries, enter
from napari_lymphcad.workflows.grading.field_editor import fix_fields
from napari_lymphcad.workflows.grading.result import Result


def entries(session: Session, parent: QWidget) -> None:
    old = Entries.of(session.require().case)
    identifier = tipped(QLineEdit(old.identifier), "Printed on the report, which holds nothing else about the patient.")
    boxes = {
        "subtype": choice("A count cannot tell 3A from 3B. It is used only if the grade is 3."),
        "pattern": choice("The share of follicles in the tissue is not the pattern, so it is your entry."),
    }
    for name, box in boxes.items():
        for value, title in {"": "Not stated", **CHOICES[name]}.items():
            box.addItem(title, value)
        box.setCurrentIndex(box.findData(getattr(old, name)))

    def accept() -> None:
        values = {name: box.currentData() for name, box in boxes.items()}
        session.attempt(lambda document: enter(document.case, identifier=identifier.text().strip(), **values))

    dialogs.form(
        parent,
        "Your entries",
        {"Case identifier": identifier, "If grade 3": boxes["subtype"], "Pattern": boxes["pattern"]},
        accept,
    )


def whole_slide(session: Session, parent: QWidget, result: Result) -> None:
    whole, document = result["whole_slide"], session.require()
    worst_first = sorted(whole["per_follicle"], key=lambda row: -row["centroblasts_per_hpf"])
    places = [
        *wording.places_to_look(whole),
        *((f"Hot spot {number}", spot) for number, spot in enumerate(whole["hot_spots"], 1)),
        *((f"Follicle {row['left_out']}", row) for row in worst_first),
    ]
    columns = {
        "area_mm2": "{:.3f}",
        "circularity": "{:.2f}",
        "nuclei": "{:,}",
        "centroblasts": "{:,}",
        "centroblasts_per_hpf": "{:.1f}",
    }
    view = table_view(["Place", "mm²", "Circularity", "Nuclei", "CB", "CB/HPF"], "Click a row to go there.")
    rows = [
        [title, *(form.format(place[key]) if key in place else "" for key, form in columns.items())]
        for title, place in places
    ]
    view.model().show(len(rows), lambda row, column: rows[row][column])
    view.resizeColumnsToContents()

    def go_to(row: int) -> None:
        if session.document is document:
            document.frame.magnify(10)
            document.frame.look_at(places[row][1]["x"], places[row][1]["y"])

    view.clicked.connect(lambda index: go_to(index.row()))
    lines = "\n".join(f"{title}: {value}." for title, value in wording.whole_slide_lines(whole).items())
    dialogs.window(parent, "Whole slide", text(lines), view).resize(760, 420)


def second_reader_menu(workspace: Workspace, parent: QWidget) -> QMenu:
    menu, session = QMenu(parent), workspace.session
    for title, action in (
        ("Start or resume a blind read here…", partial(_ask_name, session, parent)),
        ("Save a blind copy to hand over…", partial(_hand_over, session, parent)),
        ("Merge a copy back…", partial(_take_back, session, parent)),
        ("Compare the two reads…", partial(compare, workspace, parent)),
    ):
        menu.addAction(title).triggered.connect(lambda _=False, action=action: action())
    return menu


def switch_reader(session: Session, name: str | None) -> None:
    """To the second reader of this name, or back to the first. The case opens that way until it is switched again."""
    with session.guarded():
        document = session.require()
        if session.jobs.running:
            raise InputError("Something is still running. Wait for it, or cancel it.")
        if name is not None:
            if name.casefold() in ("", document.case.reader.casefold()):
                raise InputError("Give the second reader's own name.")
            fix_fields(document.case)
        document.case.second_reader = name
        session.show(document.slide, Case(document.case.path), None if slide_in(document.layer) else document.layer)


def _ask_name(session: Session, parent: QWidget) -> None:
    earlier = session.require().case.as_read(SECOND_READ).audit_trail()
    name = tipped(
        QLineEdit(earlier[-1].reader if earlier else ""),
        "From here on the first reader's calls and the grade are hidden.",
    )
    dialogs.form(parent, "Second reader", {"Name": name}, lambda: switch_reader(session, name.text().strip()))


def _hand_over(session: Session, parent: QWidget) -> None:
    def write(path: Path) -> None:
        def job(document: Document) -> Job:
            yield Progress("Copying")
            second_reader.hand_over(document.case, path)

        def written(_: object) -> None:
            session.refresh()
            session.tell(f"Wrote {path.name}. Hand it over with the slide.")

        session.start(job, written)

    start = suggested_path(session.require(), f"-second-read{SUFFIX}")
    dialogs.choose_file(parent, "Save a blind copy", start, f"*{SUFFIX}", write, save=True)


def _take_back(session: Session, parent: QWidget) -> None:
    def merge(path: Path) -> None:
        session.attempt(lambda document: second_reader.take_back(document.case, path))

    dialogs.choose_file(
        parent, "Merge a copy back", session.require().case.path.parent, f"*{SUFFIX}", merge, save=False
    )


def compare(workspace: Workspace, parent: QWidget) -> None:
    session = workspace.session
    last = second_reader.last_comparison(session.require().case)
    if not (last and last["is_current"]) and not session.attempt(lambda document: second_reader.compare(document.case)):
        return
    comparison = second_reader.last_comparison(session.require().case) or {}
    view, fields = table_view(["Field", "First reader", "Second reader"], "Centroblasts counted."), comparison["fields"]
    view.model().show(len(fields), lambda row, column: fields[row][("number", "first", "second")[column]])

    def settle() -> None:
        dialog.close()
        workspace.review_deck(DisagreementDeck)

    onward = button("Settle the disagreements", "Decide each disputed cell together. Both reads are kept.", settle)
    onward.setEnabled(any(not cell["settled"] for cell in comparison["disagreements"]))
    dialog: QDialog = dialogs.window(parent, "The two reads", text(wording.second_read_text(comparison)), view, onward)
    dialog.resize(460, 420)
