"""Open napari with the panel."""

from typing import Any

import napari

from napari_lymphcad.case.case import Case
from napari_lymphcad.gui.workspace import PANEL, Workspace
from napari_lymphcad.slide.slide import Slide


def show_panel(viewer: napari.Viewer) -> Any:
    return Workspace.of(viewer).show_dock(PANEL)


def run_viewer(opened: tuple[Slide, Case] | None) -> None:
    viewer = napari.Viewer(title="LymphCAD")
    show_panel(viewer)
    if opened:
        Workspace.of(viewer).session.show(*opened)
    napari.run()
