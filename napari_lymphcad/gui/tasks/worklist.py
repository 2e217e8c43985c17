"""A cohort's slides, how far each has come, and the next one."""

from pathlib import Path

from napari import Viewer
from qtpy.QtCore import QTimer
from qtpy.QtGui import QShowEvent

from napari_lymphcad.cohort import worklist
from napari_lymphcad.cohort.worklist import Entry
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, fill, main_button, row, table_view, text
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.workflows.stages import Stage, mark_done, stage_of


class Worklist(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.entries: list[Entry] = []
        self._at = -1
        self.choose = button(
            "Open a cohort…",
            "The folder that `lymphcad batch` wrote, or any folder of slides.",
            lambda: dialogs.choose_folder(self, "The cohort", self.session.folder, self.load),
        )
        self.summary, self.table = text(), table_view([], "Double-click a slide to open it.")
        self.table.doubleClicked.connect(lambda index: self._open(index.row()))
        self.next = main_button("Open the next", "The next slide that is not done.", self._open_next)
        self.done = button(
            "Mark as done",
            "Signing off does this too. A later correction reopens the slide.",
            lambda: self.session.attempt(lambda document: mark_done(document.case)),
        )
        body = self.arrange(self.choose, self.summary, self.table, row(self.done, self.next), None)
        body.layout().setStretchFactor(self.table, 1000)
        self._timer = QTimer(self, singleShot=True, interval=150)
        self._timer.timeout.connect(self._follow)
        self.session.changed.connect(self._follow_soon)
        self.session.closing.connect(self._follow)
        self.session.opened.connect(self._follow)
        self._show()

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._follow()

    def load(self, folder: Path) -> None:
        def use(entries: list[Entry]) -> None:
            self.entries, self._at = entries, -1
            self._follow()

        self.session.perform(worklist.entries_in(folder), use)

    def _follow_soon(self, *_: object) -> None:
        if self.isVisible():
            self._timer.start()

    def _follow(self) -> None:
        """The open slide's state."""
        document = self.session.document
        for at, entry in enumerate(self.entries):
            if document and (entry.case == document.case.path if entry.case else entry.slide == document.slide.path):
                with self.session.guarded(quietly=True):
                    self._at, self.entries[at] = at, entry._replace(stage=stage_of(document.case))
        self._show()

    def _show(self) -> None:
        fill(self.table, [("State", "Patient", "Slide"), *((e.stage, e.patient, e.slide.name) for e in self.entries)])
        self.table.selectRow(self._at)
        done = sum(entry.stage == Stage.DONE for entry in self.entries)
        self.summary.setText(f"{done:,} of {len(self.entries):,} done." * bool(self.entries))
        self.next.setEnabled(done < len(self.entries))
        self.done.setEnabled(self.session.document is not None)

    def _open_next(self) -> None:
        self._follow()
        order = [*range(self._at + 1, len(self.entries)), *range(self._at)]
        if (at := next((at for at in order if self.entries[at].stage != Stage.DONE), None)) is None:
            self.session.report(InputError("No other slide is waiting."))
        else:
            self._open(at)

    def _open(self, at: int) -> None:
        self._at, entry = at, self.entries[at]
        self.session.open(entry.slide if entry.slide.exists() or not entry.case else entry.case, entry.case)
        self._at = at  # so that one that cannot be opened does not block the rest
