"""What a button or a key does at once, as opposed to a tool, which waits for the mouse."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.tools import TOOLS
from napari_lymphcad.workflows import region_editor

if TYPE_CHECKING:
    from napari_lymphcad.gui.workspace import Workspace


@dataclass(frozen=True)
class Command:
    title: str
    keys: tuple[str, ...]
    help: str
    run: Callable[["Workspace"], object]


def classify_by_number(workspace: "Workspace", number: int) -> None:
    session = workspace.session
    if number in session.require().classes:
        session.current_class = number
        workspace.state_changed.emit()
        if len(nuclei := session.selection):
            session.attempt(lambda document: document.editor.classify([nuclei], number))


def delete_selection(workspace: "Workspace") -> None:
    session = workspace.session
    if region := session.selected_region:
        session.attempt(lambda document: region_editor.delete(document.case, [region]))
    else:
        session.attempt(lambda document: document.editor.delete([session.selection]))


def _toggle_hidden(workspace: "Workspace") -> None:
    if overlays := workspace.overlays:
        overlays.set_hidden(not overlays.hidden)
        overlays.restore()
        workspace.state_changed.emit()


def _toggle_filled(workspace: "Workspace") -> None:
    if overlays := workspace.overlays:
        overlays.set_filled(not overlays.filled)
        workspace.state_changed.emit()


def _mark_reviewed(workspace: "Workspace") -> None:
    workspace.session.attempt(lambda document: region_editor.mark_reviewed(document.case, document.frame.view))


def _run_again(workspace: "Workspace") -> None:
    workspace.show_dock("Nuclei").use_drawn_region()


def key_rows() -> list[tuple[str, str, str]]:
    """Key, name and meaning of everything that has a key."""
    return [
        *((tool.key, tool.title, tool.help) for tool in TOOLS),
        ("1 to 9", "Class", "Choose that class, and give it to the selected nuclei. 1 is Centroblast and 2 is not."),
        ("Del", "Delete selection", "Delete the selected nuclei, follicle or region."),
        ("Space", "Pan for a moment", "Hold it, or drag with the right button, to move about with a tool in hand."),
        *((" or ".join(command.keys), command.title, command.help) for command in COMMANDS),
    ]


UNDO = Command(
    "Undo", ("Ctrl+Z",), "Take back the last correction, even from before closing.", lambda w: w.session.undo()
)
REDO = Command("Redo", ("Ctrl+Shift+Z", "Ctrl+Y"), "Make the undone correction again.", lambda w: w.session.redo())
HIDE = Command("Hide", ("H",), "Hide or show all overlays, to see the plain slide.", _toggle_hidden)
FILLED = Command("Solid", ("Y",), "Show nuclei filled, or as outlines.", _toggle_filled)
NOTE = Command(
    "Note",
    ("N",),
    "Note on the selected nuclei, or name the selected follicle or region.",
    lambda w: dialogs.describe(w.session, w.window),
)
RERUN = Command("Re-run", ("Shift+A",), "Analyze the selected region again, with other settings.", _run_again)
REVIEWED = Command("Reviewed", ("Shift+R",), "Mark what is in view as reviewed, on the overview map.", _mark_reviewed)
TABLE = Command(
    "Table", ("Shift+T",), "Measurements of the nuclei in view, with plots.", lambda w: w.show_dock("Measurements")
)
HISTORY = Command(
    "History", ("Shift+H",), "Who changed what, and when.", lambda w: dialogs.history(w.session, w.window)
)
KEYS = Command(
    "Keys",
    ("?",),
    "List the keys.",
    lambda w: dialogs.table(w.window, "Keys", ["Key", "Tool", "What it does"], key_rows()),
)

COMMANDS = [UNDO, REDO, HIDE, FILLED, NOTE, RERUN, REVIEWED, TABLE, HISTORY, KEYS]
