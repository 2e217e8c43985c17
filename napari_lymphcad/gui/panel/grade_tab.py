"""The fields, their review, and the result."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import Qt, QTimer
from qtpy.QtGui import QPainter, QShowEvent
from qtpy.QtWidgets import QApplication, QCheckBox, QHeaderView, QPlainTextEdit, QWidget

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.decisions import FIELD
from napari_lymphcad.case.objects import SECOND_READ, Change
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.gui.controls import button, column, main_button, row, table_view, text, tipped
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.jobs import Background
from napari_lymphcad.gui.panel import grade_dialogs
from napari_lymphcad.gui.panel.export_tab import write_report_of
from napari_lymphcad.gui.panel.grade_tools import GRADE_TOOLS, draw_fields
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.tools import PAN, Tool
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.report import wording
from napari_lymphcad.workflows.grading import field_editor
from napari_lymphcad.workflows.grading.entries import enter
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.result import Grading, Result, field_row, result_of, sign_off
from napari_lymphcad.workflows.grading.review import State, count_fields

_SETTLE_MS = 120
_COLUMNS = {"number": "Field", "state": "State", "area_mm2": "mm²", "machine": "Machine", "confirmed": "Reader"}


class GradeTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        session = self._session
        self.result: Result | None = None
        self.rows: list[Result] = []
        self._plan: Plan | None = None
        self.diagnosis = tipped(
            QCheckBox("This is follicular lymphoma"),
            "Only then is a grade given: a reactive follicle would count as grade 3.",
        )
        self.diagnosis.clicked.connect(lambda on: self._edit(partial(enter, diagnosis="fl" if on else "")))
        self.entries = button(
            "Entries…", "The case identifier, 3A or 3B, and the pattern.", lambda: grade_dialogs.entries(session, self)
        )
        self.grade, self.details = (
            text(bold=True),
            tipped(QPlainTextEdit(readOnly=True), "CB/HPF is centroblasts per 0.159 mm² of follicle."),
        )
        self.details.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table = table_view(
            list(_COLUMNS.values()), "Centroblasts by field. Click one to go there; double-click to review it."
        )
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(False)
        self.table.clicked.connect(lambda index: self._look_at(self.rows[index.row()]))
        self.table.doubleClicked.connect(lambda index: workspace.review_fields(self.rows[index.row()]["number"]))
        for widget in (self.details, self.table):
            widget.setMinimumHeight(70)
            widget.setSizePolicy(widget.sizePolicy().Policy.Expanding, widget.sizePolicy().Policy.Ignored)
        self.tools = {
            tool.title: button(tool.title, tool.help, partial(self._choose, tool), checkable=True)
            for tool in GRADE_TOOLS
        }
        self.replace = button(
            "Replace",
            "Draw another field in place of the chosen one.",
            lambda: self._edit(lambda case: field_editor.replace(case, self._chosen()["number"])),
        )
        self.exclude = button(
            "Exclude", "Leave the chosen field out, or take it back in.", lambda: self._edit(self._exclude)
        )
        self.more = button(
            "More",
            f"Add {field_editor.MORE} fields, to narrow the interval.",
            lambda: self._edit(field_editor.add_more),
        )
        self.review = main_button(
            "Review the fields",
            "Decide each candidate with one key. It resumes where you stopped.",
            workspace.review_fields,
        )
        self.whole = button(
            "Whole slide…",
            "Every follicle, the hot spots, and places that a mean would hide.",
            lambda: self._with_result(partial(grade_dialogs.whole_slide, session, self)),
        )
        self.second = button("Second reader", "A blind second read of the same fields.", lambda: None)
        self.second.setMenu(grade_dialogs.second_reader_menu(workspace, self))
        self.sign = button(
            "Sign off", "Freeze this result. Later changes make a new version beside it.", lambda: self._edit(sign_off)
        )
        self.report = button("Report…", "One page to print, as HTML.", lambda: write_report_of(session, self))
        self.copy = button(
            "Copy text",
            "The result as a paragraph, to paste into the laboratory system.",
            lambda: self._with_result(self._copy),
        )
        self.leave = button(
            "End the blind read",
            "Show the first reader's calls and the grade again.",
            lambda: grade_dialogs.switch_reader(session, None),
        )
        place, *follicle_tools = self.tools.values()
        self._first_reader_only = [
            self.diagnosis,
            self.entries,
            place,
            self.replace,
            self.exclude,
            self.more,
            *follicle_tools,
            self.whole,
            self.second,
            self.sign,
            self.report,
            self.copy,
        ]
        self.setLayout(
            column(
                row(self.diagnosis, None, self.entries),
                self.grade,
                self.details,
                self.table,
                row(place, self.replace, self.exclude, self.more),
                row(*follicle_tools),
                self.review,
                row(self.whole, self.second),
                row(self.sign, self.report, self.copy),
                self.leave,
            )
        )
        self.layout().setStretchFactor(self.details, 4)
        self.layout().setStretchFactor(self.table, 5)
        self._thread, self._timer = Background(self), QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._count)
        self._thread.failed.connect(session.report)
        session.closing.connect(self._thread.stop)
        session.opened.connect(self._opened)
        session.changed.connect(self._changed)
        workspace.state_changed.connect(self._show_tool)
        workspace.gestures.add_painter(self, self._paint)
        self._opened()

    def showEvent(self, event: QShowEvent) -> None:
        self._count()

    def _opened(self) -> None:
        document = self._session.document
        blind = bool(document and document.case.read == SECOND_READ)
        for widget in self._first_reader_only:
            widget.setVisible(not blind)
        self.leave.setVisible(bool(blind and document and not document.case.is_blind_copy))
        self._show((None, [], None))
        self._timer.start()

    def _changed(self, change: Change) -> None:
        self.sign.setEnabled(False)  # until what is shown is what would be signed
        if self.isVisible() or change.regions:
            self._timer.start()

    def _count(self) -> None:
        document = self._session.document
        if not (document and document.analyzer):
            return

        def compute(case: Case, in_front: bool) -> tuple[Plan | None, list[Result], Result | None]:
            if not (in_front or case.values(FIELD)):
                return None, [], None
            if case.read == SECOND_READ:
                plan = Plan(case)
                return plan, [field_row(count) | {"machine": None} for count in count_fields(case, plan)], None
            result = (grading := Grading(case)).of_fields()
            return grading.plan, result["fields"], result

        self._thread.request(partial(compute, document.case, self.isVisible()), self._show)

    def _show(self, counted: tuple[Plan | None, list[Result], Result | None]) -> None:
        chosen = self.table.currentIndex().row()
        self._plan, self.rows, self.result = plan, rows, result = counted
        self.table.model().show(len(rows), lambda at, column: _cell(rows[at][list(_COLUMNS)[column]]))
        if 0 <= chosen < len(rows):
            self.table.selectRow(chosen)
        waiting = [field for field in rows if field["state"] in (State.WAITING, State.REOPENED)]
        self.review.setEnabled(bool(waiting))
        self.sign.setEnabled(bool(result and not result["provisional"] and not result["signed"]))
        self.more.setStyleSheet("font-weight: bold" if result and result["spans_cut_off"] else "")
        if result:
            self.diagnosis.setChecked(result["diagnosis"] == "fl")
            self.grade.setText(wording.headline(result))
            self.details.setPlainText("\n".join(wording.detail_lines(result)))
        else:
            blind = f"Blind second read by {self._session.require().case.reader}" if plan else ""
            self.grade.setText(blind)
            self.details.setPlainText(
                f"The first reader's calls and the grade are hidden. Fields left: {len(waiting)}." * bool(plan)
            )
        self._workspace.gestures.update()

    def _paint(self, painter: QPainter, frame: Frame) -> None:
        overlays = self._workspace.overlays
        if self._plan and (self._plan.is_stored or self.isVisible()) and overlays and not overlays.hidden:
            draw_fields(painter, frame, self._plan, {field["number"]: field["state"] for field in self.rows})

    def _choose(self, tool: Tool) -> None:
        self._workspace.choose(PAN if self._workspace.tool is tool else tool)

    def _show_tool(self) -> None:
        for tool in GRADE_TOOLS:
            self.tools[tool.title].setChecked(self._workspace.tool is tool)

    def _edit(self, edit: Callable[[Case], Change | None]) -> None:
        self._session.attempt(lambda document: edit(document.case))
        self._count()

    def _chosen(self) -> Result:
        if not self.table.selectionModel().hasSelection():
            raise InputError("Choose a field in the list first.")
        return self.rows[self.table.selectionModel().selectedRows()[0].row()]

    def _exclude(self, case: Case) -> Change | None:
        field = self._chosen()
        return field_editor.set_excluded(case, field["number"], field["state"] != State.EXCLUDED)

    def _look_at(self, field: Result) -> None:
        frame = self._session.require().frame
        frame.magnify(10)
        frame.look_at(field["x"], field["y"])

    def _with_result(self, use: Callable[[Result], None]) -> None:
        def work(document: Document) -> Work[Result]:
            yield Progress("Counting every follicle")
            return result_of(document.case)

        self._session.compute(work, use)

    def _copy(self, result: Result) -> None:
        QApplication.clipboard().setText(wording.paragraph(result))
        self._session.tell("Copied the result as a paragraph.")


def _cell(value: Any) -> str:
    return "–" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
