"""What the widgets of the other counts share: a result that follows the case, and marks on the slide."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari import Viewer
from qtpy.QtCore import QPointF, QTimer
from qtpy.QtGui import QPainter, QShowEvent
from qtpy.QtWidgets import QLayout, QPushButton, QSizePolicy, QWidget

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import SECOND_READ, Change
from napari_lymphcad.gui.controls import button, column, fill, main_button, outlined, table_view, text
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.jobs import Background
from napari_lymphcad.gui.panel.export_tab import write_report_of
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.tools import PAN, Tool
from napari_lymphcad.report.counts import Part
from napari_lymphcad.workflows.runs import Request
from napari_lymphcad.workflows.tasks.jobs import run_tasks

_SETTLE_MS = 60


class TaskDock(Dock):
    """A subclass says how to `count` and how to `present` that. It is counted only while the widget is in sight."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.headline, self.lines, self.table = text(bold=True), text(), table_view([], "As in the report.")
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.table.setMinimumHeight(60)
        self.report = button("Report…", "One page to print, as HTML.", partial(write_report_of, self.session, self))
        self.is_current = False
        """Whether what is shown is what the case holds."""
        self._tools: dict[Tool, QPushButton] = {}
        self._needs_result: list[QWidget] = [self.report]
        self._thread, self._timer = Background(self), QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._timer.timeout.connect(self._count)
        self._thread.failed.connect(self.session.report)
        self.session.closing.connect(self._thread.stop)
        self.session.opened.connect(self._opened)
        self.session.changed.connect(self.outdate)
        self.session.jobs.running_changed.connect(self.recount)
        self.workspace.state_changed.connect(self._show_tool)
        self.workspace.gestures.add_painter(self, self._paint)

    def count(self, document: Document) -> Any:
        """Off the main thread. None while there is no result."""
        raise NotImplementedError

    def present(self, counted: Any) -> Part | None:
        raise NotImplementedError

    def draw(self, painter: QPainter, frame: Frame) -> None:
        pass

    def lay_out(self, start: list[QWidget | QLayout], rest: list[QWidget | QLayout]) -> None:
        """The `rest` works only once there is a result."""
        (results := QWidget()).setLayout(column(*rest))
        self._needs_result.append(results)
        self.body = self.arrange(*start, self.headline, self.lines, self.table, results, self.report, None)
        self.body.layout().setStretchFactor(self.table, 1000)
        self._opened()

    def start_button(self, title: str, tip: str, task: str) -> QPushButton:
        def job(document: Document) -> Any:
            return run_tasks(document.calibrated(), document.case, (task,), Request(self.session.recipe))

        return main_button(title, tip, lambda: self.session.start(job, self.finished))

    def finished(self, complete: bool) -> None:
        self.session.refresh()
        self.session.tell("Finished and saved." if complete else "Stopped.")

    def tool_button(self, tool: Tool) -> QPushButton:
        def choose() -> None:
            self.workspace.choose(PAN if self.workspace.tool is tool else tool)

        self._tools[tool] = button(tool.title, tool.help, choose, checkable=True)
        return self._tools[tool]

    def edit(self, edit: Callable[[Case], Change | None]) -> None:
        self.session.attempt(lambda document: edit(document.case))

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self.recount()

    def outdate(self, change: Change) -> None:
        self.recount()

    def recount(self, *_: object) -> None:
        self.is_current = False
        self._thread.drop()
        if not self._timer.isActive():
            self._timer.start()

    def _opened(self) -> None:
        self._show(None)
        self.outdate(Change("", None, True))

    def _count(self) -> None:
        document = self.session.document
        usable = bool(document and document.case.read != SECOND_READ)
        for widget in self.body.children()[2:]:  # all but its layout and the Back button
            widget.setEnabled(usable and (widget.isEnabled() or widget not in self._needs_result))
        if document and document.analyzer and usable and self.isVisible() and not self.session.jobs.running:
            self._thread.request(partial(self.count, document), self._show)

    def _show(self, counted: Any) -> None:
        part, self.is_current = self.present(counted), counted is not None
        self.headline.setText(part.headline if part else "" if self.session.document else "Open a slide first.")
        self.lines.setText(" ".join(part.lines) if part else "")
        self.lines.setToolTip(f"<p>{part.method}</p>" if part else "")
        fill(self.table, part.table if part else [])
        self.table.setVisible(bool(part and part.table))
        for widget in self._needs_result:
            widget.setEnabled(part is not None)
        self.workspace.gestures.update()

    def _show_tool(self) -> None:
        for tool, made in self._tools.items():
            made.setChecked(self.workspace.tool is tool)

    def _paint(self, painter: QPainter, frame: Frame) -> None:
        if not self.visibleRegion().isEmpty() and self.workspace.overlays and not self.workspace.overlays.hidden:
            self.draw(painter, frame)


def draw_ring(painter: QPainter, frame: Frame, center: tuple[float, float], radius: float, color: str) -> None:
    reach = max(radius * frame.screen_per_pixel, 3)
    outlined(painter, color, lambda: painter.drawEllipse(QPointF(*frame.to_canvas(center)), reach, reach))
