"""Open napari with the panel."""

from typing import Any

import napari
from qtpy.QtWidgets import QApplication

from napari_lymphcad.case.case import Case
from napari_lymphcad.gui.workspace import PANEL, Workspace
from napari_lymphcad.slide.slide import Slide

_NARROWEST_PX = 1300


def show_panel(viewer: napari.Viewer) -> Any:
    return Workspace.of(viewer).show_dock(PANEL)


def run_viewer(opened: tuple[Slide, Case] | None) -> None:
    viewer = napari.Viewer(title="LymphCAD")
    show_panel(viewer)
    if (window := Workspace.of(viewer).window).width() < _NARROWEST_PX:
        window.setGeometry(window.screen().availableGeometry())
        window.showMaximized()
        QApplication.processEvents()  # so that the slide is fitted to the new size
    if opened:
        Workspace.of(viewer).session.show(*opened)
    napari.run()
