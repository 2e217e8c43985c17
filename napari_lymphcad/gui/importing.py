"""Annotation files in the viewer: importing one, and drawing the points and lines that it brought."""

from pathlib import Path

import numpy as np
import shapely
from qtpy.QtGui import QPainter

from napari_lymphcad.core.box import Box
from napari_lymphcad.exchange.selection import context_of
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.gestures import draw_line
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.workflows.importing import import_file

_MOST_DRAWN = 2000


def import_into(session: Session, path: Path) -> None:
    with session.guarded():
        document = session.require()
        context = context_of(document.case)

        def then(complete: bool) -> None:
            session.refresh()
            done = " ".join([f"Objects imported: {context.objects:,}.", *context.notes()])
            session.tell(done if complete else "Stopped. Nothing was imported.")

        session.run(import_file(document.case, document.slide, path, context), then)


def draw_marks(painter: QPainter, frame: Frame, document: Document) -> None:
    view: Box = frame.view
    for marks in document.marks:
        bounds = marks.shapes.bounds
        rows = np.flatnonzero((bounds[:, :2] < view.bounds[2:]).all(1) & (bounds[:, 2:] > view[:2]).all(1))
        for geometry, about, _ in marks.take(rows[: _MOST_DRAWN // len(document.marks) + 1]).items():
            for part in shapely.get_parts(geometry.boundary if geometry.area else geometry):
                draw_line(painter, frame, shapely.get_coordinates(part), about.shown_color or "white")
