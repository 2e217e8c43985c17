"""IHC scores, with thresholds that move live."""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from napari import Viewer
from qtpy.QtCore import QPointF, Qt, QTimer
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF

from napari_lymphcad.case.objects import Change
from napari_lymphcad.cells.ihc import GRADES, IHC, IhcSettings
from napari_lymphcad.gui.controls import button, tipped
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.plots import Thresholds
from napari_lymphcad.gui.review.decks import Call
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.steps.form import StepForm
from napari_lymphcad.gui.tasks.base import TaskDock, draw_ring
from napari_lymphcad.gui.tasks.decks import review_borderline
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.report import counts
from napari_lymphcad.workflows.tasks import immunostain
from napari_lymphcad.workflows.tasks.immunostain import Scorer
from napari_lymphcad.workflows.tasks.tally import Tally

_THRESHOLDS, _EDGES, _SAVE_MS = ("weak", "moderate", "strong"), np.linspace(0, 1.5, 76), 400
_CALLS = [Call(name, (str(grade),), name, f"Count this cell as {name.lower()}.") for grade, name in enumerate(GRADES)]


class _Scored(NamedTuple):
    scorer: Scorer
    tally: Tally
    values: dict[str, Any]
    bars: np.ndarray


class Immunostain(TaskDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._scored: _Scored | None = None
        self._measured: _Scored | None = None
        """Kept while nothing changes but the thresholds."""
        self.score = self.start_button("Score", "Finds the nuclei if need be, and grades each by its stain.", "ihc")
        self.form = StepForm(self.session, IHC, brief=True)
        self.histogram = tipped(
            Thresholds(),
            "Cells by optical density. Drag a line. On the slide a square marks 1+ in yellow, 2+ in orange and "
            "3+ in red.",
        )
        self.histogram.moved.connect(self._move)
        self.review = button("Review the hardest cells", "Grade those nearest to the first threshold.", self._review)
        self._saving = QTimer(self, singleShot=True, interval=_SAVE_MS)
        self._saving.timeout.connect(self._save)
        self.session.recipe_changed.connect(self._settings_changed)
        self.session.settling.connect(self._settle)
        self.lay_out([self.form, self.score], [self.histogram, self.review])

    @property
    def _settings(self) -> IhcSettings:
        assert isinstance(settings := self.session.recipe[IHC], IhcSettings)
        return settings

    def outdate(self, change: Change) -> None:
        if not change.summary.startswith(immunostain.SCORED):
            self._measured = None
        document = self.session.document
        with self.session.guarded(quietly=True):
            stored = immunostain.stored_settings(document.case) if document else None
            if stored and stored != self._settings and not self._saving.isActive():  # as after an undo
                self.session.set_recipe(self.session.recipe.replaced(IHC, stored))
        super().outdate(change)

    def count(self, document: Document) -> _Scored | None:
        if immunostain.stored_settings(document.case) is None:
            return None
        settings, old = self._settings, self._measured
        thresholds = {name: getattr(settings, name) for name in _THRESHOLDS}
        if old and dataclasses.replace(old.scorer.settings, **thresholds) == settings:
            scorer, tally = old.scorer, old.tally
        else:
            tally = (scorer := Scorer.of(document.case, settings)).tally(document.case)
        bars = np.histogram(tally.values[:, 0].clip(0, _EDGES[-1]), _EDGES)[0]
        return _Scored(scorer, tally, immunostain.ihc_scores(tally, settings), bars)

    def present(self, counted: _Scored | None) -> counts.Part | None:
        self._scored = self._measured = counted
        self._show_histogram()
        return counts.ihc_part(counted.values) if counted else None

    def _show_histogram(self) -> None:
        bars = self._scored.bars if self._scored else np.zeros(len(_EDGES) - 1)
        lines = [getattr(self._settings, name) for name in _THRESHOLDS]
        self.histogram.show_counts(bars, bars * (lines[0] <= _EDGES[:-1]), _EDGES, lines)

    def _grades(self, scorer: Scorer, nuclei: Nuclei) -> np.ndarray:
        return immunostain.grades_of(scorer.density(nuclei), scorer.chosen(nuclei), self._settings)

    def draw(self, painter: QPainter, frame: Frame) -> None:
        if not (self._scored and self.workspace.overlays):
            return
        nuclei = self.workspace.overlays.nuclei.nuclei.centered_in(frame.view)
        grades, points = self._grades(self._scored.scorer, nuclei), frame.to_canvas(np.c_[nuclei["x"], nuclei["y"]])
        size = float(np.clip(2.5 / (frame.mpp or 1) * frame.screen_per_pixel, 4, 12))
        for grade, color in list(enumerate(GRADES.values()))[1:]:
            painter.setPen(QPen(QColor(color), size, cap=Qt.PenCapStyle.SquareCap))
            painter.drawPoints(QPolygonF([QPointF(*point) for point in points[grades == grade].tolist()]))
        for place in self._scored.values["places"]:
            if "radius_px" in place:
                draw_ring(painter, frame, (place["x"], place["y"]), place["radius_px"], "#ff3b30")

    def _move(self, which: int, density: float) -> None:
        value = {_THRESHOLDS[which]: round(float(np.clip(density, 0.02, 1.5)), 2)}
        self.session.set_recipe(self.session.recipe.updated({IHC.name: value}))

    def _settings_changed(self) -> None:
        self._show_histogram()
        self.workspace.gestures.update()
        if self._scored and IHC.values(self._settings) != self._scored.values["settings"] and self.isVisible():
            self._saving.start()
            self.recount()

    def _settle(self) -> None:
        if self._saving.isActive():
            self._saving.stop()
            self._save()

    def _save(self) -> None:
        if not self.session.save(lambda document: immunostain.keep_settings(document.case, self._settings)):
            self.outdate(Change("", None, True))

    def _review(self) -> None:
        if scored := self._scored:
            scorer = scored.scorer

            def about(nucleus: Nuclei) -> str:
                state = "Marked as" if scorer.chosen(nucleus)[0] >= 0 else "Suggested:"
                grade = list(GRADES)[self._grades(scorer, nucleus)[0]]
                return f"{state} {grade}. Optical density {scorer.density(nucleus)[0]:.2f}."

            review_borderline(
                self.workspace, lambda pool: -np.abs(scorer.density(pool) - self._settings.weak), _CALLS, about
            )
