"""The correction tools, and what is known of the cell in hand."""

from functools import partial

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QPushButton, QWidget

from napari_lymphcad.case.census import follicle_row
from napari_lymphcad.case.objects import CENTROBLAST, RegionKind
from napari_lymphcad.gui import commands, dialogs
from napari_lymphcad.gui.commands import Command
from napari_lymphcad.gui.controls import button, choice, column, grid, row, text, tipped
from napari_lymphcad.gui.panel.overview_map import OverviewMap
from napari_lymphcad.gui.tools import NUCLEUS_TOOLS, REGION_TOOLS, Tool
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.report.descriptions import describe_nuclei, describe_region

_COLUMNS = 4


class ReviewTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self.tools = {tool.title: self._tool_button(tool) for tool in (*NUCLEUS_TOOLS, *REGION_TOOLS)}
        self.commands = {command.title: self._command_button(command) for command in commands.COMMANDS}
        self.classes = choice("The class that Classify and new points give. Its number is its key.")
        self.classes.activated.connect(self._choose_class)
        self.new_class = button(
            "New…", "Add a class of your own.", lambda: dialogs.define_class(self._session, self, None)
        )
        self.edit_class = button(
            "Edit…",
            "Rename or recolor this class.",
            lambda: dialogs.define_class(self._session, self, self._session.current_class),
        )
        self.overview = OverviewMap(workspace)
        self.details = tipped(text(), "The nucleus under the pointer, or else what is selected.")
        self.details.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.details.setFixedHeight(self.overview.height() + 28)
        self.commands[commands.REVIEWED.title].setFixedWidth(self.overview.width())
        general = [
            self.commands[command.title]
            for command in commands.COMMANDS
            if command not in (commands.RERUN, commands.REVIEWED)
        ]
        self.setLayout(
            column(
                text("Nuclei", bold=True),
                grid([self.tools[tool.title] for tool in NUCLEUS_TOOLS], _COLUMNS),
                row(self.classes, self.new_class, self.edit_class),
                text("Follicles and regions", bold=True),
                grid(
                    [*(self.tools[tool.title] for tool in REGION_TOOLS), self.commands[commands.RERUN.title]], _COLUMNS
                ),
                row(column(self.overview, self.commands[commands.REVIEWED.title]), self.details),
                None,
                grid(general, _COLUMNS),
            )
        )
        self._listed: object = None
        self._census: tuple[object, dict[str, float] | None] = None, None
        for signal in (workspace.state_changed, self._session.changed):
            signal.connect(self._show_state)
        for signal in (workspace.hover_changed, workspace.moved, self._session.selection_changed):
            signal.connect(self._show_details)
        self._show_state()
        self._show_details()

    def _tool_button(self, tool: Tool) -> QPushButton:
        return button(tool.title, f"{tool.help} Key: {tool.key}", partial(self._workspace.choose, tool), checkable=True)

    def _command_button(self, command: Command) -> QPushButton:
        is_switch = command in (commands.HIDE, commands.FILLED)
        tip = f"{command.help} Key: {command.keys[0]}"
        return button(command.title, tip, partial(command.run, self._workspace), checkable=is_switch)

    def _choose_class(self) -> None:
        self._session.current_class = self.classes.currentData()

    def _show_state(self, *_: object) -> None:
        session, overlays, tool = self._session, self._workspace.overlays, self._workspace.tool
        if not (session.document and overlays):
            return
        document = session.document
        for title, tool_button in self.tools.items():
            tool_button.setChecked(tool is not None and tool.title == title)
        self.commands[commands.HIDE.title].setChecked(overlays.hidden)
        self.commands[commands.FILLED.title].setChecked(overlays.filled)
        for command, step in ((commands.UNDO, document.undo), (commands.REDO, document.redo)):
            what = f"{command.title}: {step.summary}." if step else command.help
            tipped(self.commands[command.title], f"{what} Key: {command.keys[0]}").setEnabled(step is not None)
        if self._listed != document.classes:
            self._listed = document.classes
            self.classes.clear()
            for number, definition in document.classes.items():
                swatch = QPixmap(12, 12)
                swatch.fill(QColor(definition.color))
                self.classes.addItem(QIcon(swatch), f"{number}  {definition.name}", number)
        if session.current_class not in document.classes:
            session.current_class = CENTROBLAST
        self.classes.setCurrentIndex(self.classes.findData(session.current_class))

    def _show_details(self) -> None:
        session = self._session
        document, hovered = session.document, self._workspace.hovered
        if not (document and document.frame.mpp):
            self.details.clear()
        elif len(nuclei := hovered if len(hovered) else session.selection):
            self.details.setText(
                describe_nuclei(nuclei, document.frame.mpp, document.yardstick, document.classes, document.notes)
            )
        elif region := session.selected_region:
            if self._census[0] != (state := (region, document.counts)):
                with session.guarded(quietly=True):
                    self._census = (
                        state,
                        follicle_row(document.case, region) if region.kind == RegionKind.FOLLICLE else None,
                    )
            self.details.setText(describe_region(region, document.frame.mpp, document.notes, self._census[1]))
        elif session.shows_nuclei:
            self.details.setText(
                "Yellow rings are centroblasts: thin if suggested, bold once confirmed.\n\n"
                "Point at a nucleus for its measurements."
            )
        else:
            self.details.setText(
                "Green outlines are follicle centers. A yellow glow shows where centroblasts are dense.\n\n"
                "Zoom to 20× to see single nuclei."
            )
