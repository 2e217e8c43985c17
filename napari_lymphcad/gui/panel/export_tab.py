"""Write the case for other tools."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QCheckBox, QWidget

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.exporting import export_case
from napari_lymphcad.exchange.formats import FORMATS, READERS
from napari_lymphcad.exchange.selection import context_of
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import button, caption, choice, column, main_button, row, text, tipped
from napari_lymphcad.gui.importing import import_into
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.report.writing import write_report

_SUBSETS = {
    "Everything": [],
    "Follicles and centroblasts": ["follicles", "centroblasts"],
    "Centroblasts": ["centroblasts"],
    "Follicles": ["follicles"],
    "Nuclei": ["nuclei"],
}


def suggested_path(document: Document, ending: str) -> Path:
    slide = document.slide
    folder = slide.path.parent if slide.path and os.access(slide.path.parent, os.W_OK) else Path.home()
    return folder / f"{Path(slide.name).stem.removesuffix('.ome')}{ending}"


class ExportTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._session = session = workspace.session
        self.subset = choice("Which objects to write.")
        self.where = choice("A region is selected by clicking in it with Pan.", ["Whole slide", "Selected region"])
        self.confirmed = tipped(
            QCheckBox("Only what a reader confirmed or drew"), "Leaves out the machine's and imported objects."
        )
        self.format = choice("Afterwards you are told of anything that the format could not hold.")
        for name, entry in FORMATS.items():
            self.format.addItem(entry.title, name)
        self.export = main_button(
            "Export…", "In QuPath, open the slide and drag the GeoJSON file onto it.", self._export
        )
        self.report = button(
            "Report (HTML)…", "The result of the Grade tab, as one page.", partial(write_report_of, session, self)
        )
        self.records = {
            name: button(title, tip, partial(self._write, ending, format=name))
            for name, title, ending, tip in (
                ("audit", "Audit trail (CSV)…", "-audit.csv", "Who changed what, and when."),
                ("script", "Script that repeats the runs…", ".py", "Runs the analysis again with the same settings."),
            )
        }
        self.bring_in = button(
            "Import annotations…",
            "From QuPath, ASAP, ImageScope, HALO, NDP.view, ImageJ, COCO, a table or a label image.",
            self._import,
        )
        self.setLayout(
            column(
                text("Objects", bold=True),
                row(caption("Which"), self.subset),
                row(caption("Where"), self.where),
                self.confirmed,
                row(caption("As"), self.format),
                self.export,
                text("Records", bold=True),
                self.report,
                *self.records.values(),
                None,
                self.bring_in,
            )
        )
        self._subsets: dict[str, list[str]] = {}
        for signal in (session.opened, session.changed):
            signal.connect(self._list_classes)
        self._list_classes()

    def _list_classes(self, *_: object) -> None:
        classes = list(self._session.document.classes.values())[1:] if self._session.document else []
        if self._subsets != (subsets := _SUBSETS | {f"Class: {known.name}": [known.name] for known in classes}):
            self._subsets, chosen = subsets, self.subset.currentText()
            self.subset.clear()
            self.subset.addItems(list(subsets))
            self.subset.setCurrentText(chosen)

    def _export(self) -> None:
        with self._session.guarded():
            name, region = self.format.currentData(), self._session.selected_region
            if self.where.currentIndex() and region is None:
                raise InputError("No region is selected. Click inside one on the slide first.")
            # No name is offered that the slide itself might have.
            ending = "-labels" * (name in ("tiff", "ome-tiff", "png")) + next(iter(FORMATS[name].suffixes), f"-{name}")
            within = region.outline if region and self.where.currentIndex() else None
            self._write(
                ending,
                format=name,
                only=self._subsets[self.subset.currentText()],
                within=within,
                confirmed=self.confirmed.isChecked(),
            )

    def _write(self, ending: str, **options: Any) -> None:
        context = context_of(self._session.require().case)

        def job(document: Document, path: Path) -> Job:
            return export_case(document.case, path, overwrite=True, slide=document.slide, context=context, **options)

        write_file(self._session, self, ending, job, context.notes)

    def _import(self) -> None:
        kinds = f"Annotations ({' '.join(f'*{suffix}' for suffix in READERS)});;All files (*)"
        start = self._session.folder
        dialogs.choose_file(self, "Import annotations", start, kinds, partial(import_into, self._session), save=False)


def write_report_of(session: Session, parent: QWidget) -> None:
    def job(document: Document, path: Path) -> Job:
        yield Progress("Writing the report")
        write_report(document.case, path, slide=document.slide, overwrite=True)

    write_file(session, parent, ".html", job)


def write_file(
    session: Session,
    parent: QWidget,
    ending: str,
    job: Callable[[Document, Path], Job],
    notes: Callable[[], list[str]] = list,
) -> None:
    def start(path: Path) -> None:
        session.start(
            lambda document: job(document, path),
            lambda complete: session.tell(
                " ".join([f"Wrote {path.name}.", *notes()]) if complete else "Stopped. Nothing was written."
            ),
        )

    path = suggested_path(session.require(), ending)
    dialogs.choose_file(parent, "Export", path, f"*{path.suffix}" if ending.count(".") else "*", start, save=True)
