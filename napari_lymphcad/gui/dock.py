"""The base of the plugin's dock widgets, and the strip that shows messages and progress."""

from napari import Viewer
from qtpy.QtCore import QSize, QTimer
from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QDockWidget, QLayout, QProgressBar, QPushButton, QSizePolicy, QWidget

from napari_lymphcad.core.progress import Progress
from napari_lymphcad.gui.controls import PROBLEM_STYLE, button, column, row, scrolling, text, tipped
from napari_lymphcad.gui.session import Session
from napari_lymphcad.gui.workspace import PANEL, Workspace

_WIDTH_PX, _PROGRESS_MS = 330, 250


class Dock(QWidget):
    """Opens as a tab beside the plugin's other widgets, since a laptop's screen has no room to stack them."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.workspace = Workspace.of(napari_viewer)
        self.session = self.workspace.session
        self.setMinimumWidth(_WIDTH_PX)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._stacking = QTimer(self, singleShot=True, interval=0)
        self._stacking.timeout.connect(self._stack)

    def back_button(self) -> QPushButton:
        return button("‹ Back", "Return to the LymphCAD panel.", lambda: self.workspace.show_dock(PANEL))

    def arrange(self, *items: QWidget | QLayout | None) -> QWidget:
        """One below the other, between the Back button and the messages. Gives what holds them."""
        body, self.status = QWidget(), Status(self.session)
        body.setLayout(column(row(self.back_button(), None), *items, *[None] * (None not in items)))
        self.setLayout(column(scrolling(body), self.status))
        self.layout().setContentsMargins(4, 2, 4, 2)
        return body

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH_PX, 2000)

    def showEvent(self, event: QShowEvent) -> None:
        self._stacking.start()

    def _stack(self) -> None:
        if isinstance(dock := self.parentWidget(), QDockWidget) and not dock.property("lymphcad"):
            self.workspace.stack(dock)


class Status(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.message = text()
        self.progress = tipped(QProgressBar(), "Results are saved as they come, so you can start reviewing.")
        self.cancel = button("Cancel", "Stop. What is done so far is kept.", session.jobs.cancel)
        self.setLayout(column(row(self.progress, self.cancel), self.message))
        self._drawing = QTimer(self, singleShot=True, interval=_PROGRESS_MS)
        self._drawing.timeout.connect(self._show_progress)
        session.told.connect(self._tell)
        session.jobs.progressed.connect(self._progressed)
        session.jobs.running_changed.connect(self._set_running)
        self._set_running(session.jobs.running)
        self.message.setMinimumHeight(2 * self.fontMetrics().lineSpacing())

    def _tell(self, message: str, problem: bool) -> None:
        self.message.setText(message)
        if bool(self.message.styleSheet()) != problem:
            self.message.setStyleSheet(PROBLEM_STYLE if problem else "")

    def _set_running(self, running: bool) -> None:
        self._latest = Progress("Working")
        self._show_progress()
        self.progress.setVisible(running)
        self.cancel.setVisible(running)

    def _progressed(self, progress: Progress) -> None:
        self._latest = progress
        if not self._drawing.isActive():
            self._drawing.start()

    def _show_progress(self) -> None:
        """Seldom, and with no animation: each change redraws the whole window, which is slow without a GPU."""
        task, done, total, *_ = self._latest
        self.progress.setRange(0, total or 1)
        self.progress.setValue(done if total else 0)
        self.progress.setFormat(f"{task} %p%" if total else f"{task}…")
