"""Retrain the cell classifier after each decision, off the main thread."""

from collections.abc import Callable

from qtpy.QtCore import QObject, Signal

from napari_lymphcad.cells.classifier import CellClassifier
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.gui.jobs import Background
from napari_lymphcad.gui.session import Session
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.workflows import learning


class Learner(QObject):
    learned = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._thread = session, Background(self)
        self.classifier: CellClassifier | None = None
        """None while there is too little to learn from."""
        self._thread.failed.connect(session.report)
        session.closing.connect(self._forget)

    def _forget(self) -> None:
        self._thread.stop()
        self.classifier = None
        self.learned.emit()

    def learn(
        self, rank: Nuclei | None = None, then: Callable[[Nuclei], None] | None = None, *, by_doubt: bool = False
    ) -> None:
        """`then` is given the nuclei to `rank`, in their new order."""
        if not ((document := self._session.document) and document.analyzer):
            return

        def compute() -> tuple[CellClassifier | None, Nuclei]:
            try:
                classifier = learning.train_on([document.case])
            except InputError:
                classifier = None
            lymphocyte = learning.lymphocyte_of(document.case)
            return classifier, learning.ranked(rank or Nuclei.joined(), lymphocyte, classifier, by_doubt=by_doubt)

        def show(result: tuple[CellClassifier | None, Nuclei]) -> None:
            self.classifier = result[0]
            if then:
                then(result[1])
            self.learned.emit()

        self._thread.request(compute, show)
