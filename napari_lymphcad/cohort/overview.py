"""A cohort's table and its index page."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from napari_lymphcad import __version__
from napari_lymphcad.cohort.order import INDEX, TABLE, Assignment
from napari_lymphcad.cohort.slides import Outcome
from napari_lymphcad.core.files import replacing
from napari_lymphcad.exchange.image_tables import Listed
from napari_lymphcad.exchange.tables import write_frame
from napari_lymphcad.report.pages import rendered
from napari_lymphcad.workflows.stages import Stage

_LAST = ("caveats", "error", "case_file", "report")


class Overview:
    """A row per slide, in the order in which they were listed."""

    def __init__(self, folder: Path, slides: Sequence[Listed]) -> None:
        self._folder, self._rows = folder, dict[Path, Outcome]()
        for slide in slides:
            cells = {"slide": _text(slide.path), "patient": slide.case, "state": str(Stage.NEW)}
            self._rows[slide.path] = Outcome(cells | dict.fromkeys(_LAST, ""))

    def add(self, slide: Listed, outcome: Outcome) -> None:
        self._rows[slide.path] = outcome._replace(cells=self._rows[slide.path].cells | outcome.cells)

    def fail(self, slide: Listed, reason: str) -> None:
        self.add(slide, Outcome({"state": "failed", "error": _text(reason)}))

    def expect(self, jobs: Sequence[Assignment]) -> None:
        for job in jobs:
            case = job.case.relative_to(self._folder) if job.case.is_relative_to(self._folder) else job.case
            self.add(job.slide, Outcome({"case_file": _text(case.as_posix())}))

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame([row.cells for row in self._rows.values()]).convert_dtypes()
        return table[[*(name for name in table if name not in _LAST), *_LAST]]

    def write(self) -> None:
        with replacing(self._folder / TABLE, overwrite=True) as draft:
            write_frame(self.table, draft)
        with replacing(self._folder / INDEX, overwrite=True) as draft:
            draft.write_text(rendered("cohort", rows=self._rows, table=TABLE, version=__version__), "utf-8", "replace")


def _text(value: object) -> str:
    """A file's name may not be valid text."""
    return str(value).encode(errors="replace").decode()
