"""Write the case for other tools."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.formats import FORMATS, export_case
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, choice, column, text
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.report.html import write_report

_SUBSETS = {
    "Everything": [],
    "Follicles and centroblasts": ["follicles", "centroblasts"],
    "Centroblasts": ["centroblasts"],
    "Follicles": ["follicles"],
    "Nuclei": ["nuclei"],
}
_TIPS = {
    "geojson": "In QuPath, open the slide and drag this file onto it.",
    "csv": "A row for each nucleus and follicle, for a spreadsheet.",
    "tiff": "A picture the size of the slide, in which each object has its own number.",
    "audit": "Who changed what, and when.",
    "script": "Runs the analysis again with the same settings.",
}


def suggested_path(document: Document, ending: str) -> Path:
    slide = document.slide
    folder = slide.path.parent if slide.path and os.access(slide.path.parent, os.W_OK) else Path.home()
    return folder / f"{Path(slide.name).stem.removesuffix('.ome')}{ending}"


class ExportTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = workspace.session
        self.subset = choice("Which objects to write.", list(_SUBSETS))
        self.formats = {
            name: button(f"{entry.title}…", _TIPS[name], partial(self._export, name)) for name, entry in FORMATS.items()
        }
        self.report = button(
            "Report (HTML)…", "One page with the counts, an overview and the centroblasts.", self._report
        )
        objects, records = list(self.formats.values())[:3], list(self.formats.values())[3:]
        self.setLayout(
            column(
                text("Objects", bold=True),
                self.subset,
                *objects,
                text("Records", bold=True),
                self.report,
                *records,
                None,
            )
        )

    def _export(self, name: str) -> None:
        only, entry = _SUBSETS[self.subset.currentText()], FORMATS[name]
        ending = {"tiff": "-labels", "audit": "-audit"}.get(name, "") + entry.suffixes[0]
        self._write(
            ending, lambda document, path: export_case(document.case, path, format=name, only=only, overwrite=True)
        )

    def _report(self) -> None:
        def job(document: Document, path: Path) -> Job:
            yield Progress("Writing the report")
            write_report(document.case, document.slide, path, overwrite=True)

        self._write(".html", job)

    def _write(self, ending: str, job: Callable[[Document, Path], Job]) -> None:
        session = self._session

        def start(path: Path) -> None:
            session.start(
                lambda document: job(document, path),
                lambda complete: session.tell(f"Wrote {path.name}." if complete else "Stopped. Nothing was written."),
            )

        path = suggested_path(session.require(), ending)
        dialogs.choose_file(self, "Export", path, f"*{path.suffix}", start, save=True)
