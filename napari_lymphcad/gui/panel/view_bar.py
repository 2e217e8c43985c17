"""Objectives, the ruler and the snapshot."""

from functools import partial
from pathlib import Path

from PIL import Image
from qtpy.QtWidgets import QWidget

from napari_lymphcad.exchange.exporting import output_of
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, row
from napari_lymphcad.gui.panel.export_tab import suggested_path
from napari_lymphcad.gui.tools import PAN, RULER
from napari_lymphcad.gui.workspace import Workspace

OBJECTIVES = (2, 4, 10, 20, 40)


class ViewBar(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._session = workspace, workspace.session
        self.objectives = {
            power: button(
                f"{power}×", f"The view through a {power}× objective.", partial(self._magnify, power), checkable=True
            )
            for power in OBJECTIVES
        }
        self.fit = button("All", "Show the whole slide.", self._fit)
        self.ruler = button("Ruler", f"{RULER.help} Key: {RULER.key}", self._toggle_ruler, checkable=True)
        self.snapshot = button("Snapshot", "Save what is in view as a picture, with its scale bar.", self._ask_where)
        self.setLayout(row(self.fit, *self.objectives.values(), self.ruler, self.snapshot))
        for signal in (workspace.moved, workspace.state_changed):
            signal.connect(self._show_state)
        self._show_state()

    def _magnify(self, power: int) -> None:
        self._session.require().frame.magnify(power)
        self._show_state()

    def _fit(self) -> None:
        document = self._session.require()
        document.frame.show(document.slide.scanned)

    def _toggle_ruler(self) -> None:
        self._workspace.choose(PAN if self._workspace.tool is RULER else RULER)

    def _show_state(self) -> None:
        document = self._session.document
        current = document.frame.magnification if document else None
        self.setEnabled(document is not None)
        for power, objective in self.objectives.items():
            objective.setEnabled(current is not None)
            objective.setChecked(current is not None and abs(current / power - 1) < 0.02)
        self.ruler.setChecked(self._workspace.tool is RULER)

    def _ask_where(self) -> None:
        start = suggested_path(self._session.require(), "-snapshot.png")
        dialogs.choose_file(self, "Save a snapshot", start, "Pictures (*.png)", self.save_snapshot, save=True)

    def save_snapshot(self, path: Path) -> None:
        viewer = self._workspace.viewer
        viewer.canvas.overlays.scale_bar.visible = True
        with self._session.guarded():
            with output_of(self._session.require().case, path, overwrite=True) as draft:
                Image.fromarray(viewer.screenshot(canvas_only=True, flash=False)[..., :3]).save(draft, "PNG")
            self._session.tell(f"Wrote {path.name}.")
