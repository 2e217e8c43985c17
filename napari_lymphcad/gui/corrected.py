"""The button that marks a view as fully corrected, which learning, comparing and evaluating all rest on."""

import shapely
from qtpy.QtWidgets import QPushButton

from napari_lymphcad.case.objects import Change, RegionKind
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.gui.controls import button
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.workflows import region_editor


def mark_button(session: Session) -> QPushButton:
    def mark(document: Document) -> Change | None:
        if not session.shows_nuclei:
            raise InputError("Zoom in until single nuclei show, and correct them, before marking the view.")
        return region_editor.draw(document.case, RegionKind.CORRECTED, shapely.box(*session.view.bounds))

    tip = "Every nucleus in view is outlined rightly, and nothing else is."
    return button("Mark this view as fully corrected", tip, lambda: session.attempt(mark))
