"""The slides of a cohort, and how far each has come."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from napari_lymphcad.case.locate import open_case
from napari_lymphcad.cohort.order import TABLE, slides_of
from napari_lymphcad.core.errors import LymphCADError
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.workflows.stages import Stage, stage_of


class Entry(NamedTuple):
    slide: Path
    patient: str
    case: Path | None
    """None for the slide's own."""
    stage: Stage


def entries_in(folder: Path) -> Work[list[Entry]]:
    """Of a batch's results, or of a plain folder of slides. The stages are read from the cases as they are now."""
    slides, entries = slides_of(folder / TABLE if (folder / TABLE).exists() else folder), []
    for done, slide in enumerate(slides, 1):
        named, stage = slide.cells.get("case_file"), Stage.NEW
        path = (folder / named).absolute() if named else None
        with suppress(LymphCADError), open_case(path or slide.path) as case:
            stage = stage_of(case)
        entries.append(Entry(slide.path, slide.case, path, stage))
        yield Progress("Reading the cases", done, len(slides))
    return entries
