"""Work off the main thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any

from qtpy.QtCore import QObject, Signal

from napari_lymphcad.core.errors import LymphCADError
from napari_lymphcad.core.progress import Job

_log = logging.getLogger(__name__)


class Background(QObject):
    """One thread, whose results are handed to callbacks on the main thread."""

    failed = Signal(object)
    _deliver = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread, self._ticket = ThreadPoolExecutor(1), 0
        self._deliver.connect(self._call)

    def request(self, compute: Callable[[], Any], show: Callable[[Any], None]) -> None:
        """Only the latest request is shown; one that is outdated before it starts is skipped."""
        self._ticket = ticket = self._ticket + 1

        def work() -> None:
            if ticket == self._ticket:
                try:
                    result = compute()
                except Exception as error:
                    self._post(ticket, self._fail, error)
                else:
                    self._post(ticket, show, result)

        self._thread.submit(work)

    def drop(self) -> None:
        """Show nothing of what was requested so far."""
        self._ticket += 1

    def stop(self) -> None:
        """Also wait for the thread to be idle."""
        self.drop()
        self._thread.submit(int).result()

    def _post(self, ticket: int, callback: Callable[[Any], None], value: Any) -> None:
        if ticket == self._ticket:
            self._deliver.emit((ticket, callback, value))

    def _call(self, delivery: tuple[int, Callable[[Any], None], Any]) -> None:
        ticket, callback, value = delivery
        if ticket == self._ticket:
            callback(value)

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, LymphCADError):
            _log.error("Unexpected error", exc_info=error)
            error = LymphCADError(f"That failed unexpectedly ({error!r}). What was saved before is safe.")
        self.failed.emit(error)


class JobRunner(Background):
    """Runs one `Job` at a time, with progress and cancel."""

    progressed = Signal(object)
    running_changed = Signal(bool)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running, self._cancelled = False, threading.Event()
        self.failed.connect(self._stopped)

    def start(self, job: Job, then: Callable[[bool], object]) -> None:
        """`then` is told whether the job ran to its end."""
        self._cancelled, ticket = threading.Event(), self._ticket + 1
        cancelled = self._cancelled

        def drive() -> bool:
            with closing(job):
                for progress in job:
                    self._post(ticket, self.progressed.emit, progress)
                    if cancelled.is_set():
                        return False
            return True

        def finish(complete: bool) -> None:
            self._stopped()
            then(complete)

        self.running = True
        self.running_changed.emit(True)
        self.request(drive, finish)

    def cancel(self) -> None:
        self._cancelled.set()

    def stop(self) -> None:
        self.cancel()
        super().stop()
        self._stopped()

    def _stopped(self, *_: object) -> None:
        if self.running:
            self.running = False
            self.running_changed.emit(False)
