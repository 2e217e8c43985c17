"""The work on one slide of a cohort, as a worker does it."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX, case_of, known_cases
from napari_lymphcad.cohort.order import CASES, MARK, REPORTS, Assignment, Order, Sighting
from napari_lymphcad.cohort.sharing import HelpedAnalyzer
from napari_lymphcad.core.errors import CaseError, UncalibratedSlideError
from napari_lymphcad.core.progress import finish
from napari_lymphcad.report import counts, wording
from napari_lymphcad.report.pictures import data_uri
from napari_lymphcad.report.summary import summary, table_row
from napari_lymphcad.report.writing import write_report
from napari_lymphcad.slide.slide import Slide, open_slide
from napari_lymphcad.workflows.grading.entries import enter
from napari_lymphcad.workflows.grading.result import result_of
from napari_lymphcad.workflows.runs import Request, usual_recipe
from napari_lymphcad.workflows.stages import has_been_worked_on, stage_of
from napari_lymphcad.workflows.tasks.jobs import run_tasks

_FOR_THE_COHORT = "given for the cohort"


class Outcome(NamedTuple):
    cells: dict[str, Any]
    """Of the cohort's table."""
    lines: list[str] = []
    thumbnail: str = ""


def sight(path: Path, folder: Path) -> Sighting:
    """A reader's work on the slide, wherever it is, outranks a case that nobody has touched."""
    with open_slide(path) as slide:
        own = sorted((folder / CASES).glob(f"*{slide.fingerprint[-MARK:]}{SUFFIX}"))
        for place in (*own, *known_cases(slide)):
            with suppress(CaseError), Case(place) as case:
                if case.fingerprint == slide.fingerprint and has_been_worked_on(case):
                    return Sighting(slide.fingerprint, slide.scanned.area, None if place in own else place)
        return Sighting(slide.fingerprint, slide.scanned.area, None)


def help_folder(job: Assignment, order: Order) -> Path:
    return order.folder / CASES / f".{job.name}.tiles"


def process(job: Assignment, order: Order) -> Outcome:
    with open_slide(job.slide.path) as slide:
        mpp = job.slide.mpp or slide.mpp or order.mpp
        if not (mpp or job.case.exists()):
            raise _uncalibrated(slide)
        with case_of(slide, job.case, in_passing=True) as case:
            case.reader = order.reader
            if case.last_order != order.digest(job.slide) or not case.mpp:
                _carry_out(job, order, slide, case, mpp)
            report = order.folder / REPORTS / f"{job.name}.html"
            values = summary(case, result := result_of(case))
            if not report.exists() or report.stat().st_mtime_ns <= case.path.stat().st_mtime_ns:
                write_report(case, report, slide=slide, overwrite=True, result=result | {"tasks": values["tasks"]})
            lines = [wording.headline(result)] * values["counts_centroblasts"]
            lines += [counts.sentences_of(part)[0] for part in counts.parts_of(values["tasks"]).values()]
            cells = {"state": str(stage_of(case)), **table_row(values), "report": f"{REPORTS}/{report.name}"}
        return Outcome(cells, lines, data_uri(slide.thumbnail(160)))


def _carry_out(job: Assignment, order: Order, slide: Slide, case: Case, mpp: float | None) -> None:
    """A pixel size or a diagnosis that a reader gave is left as it is."""
    if mpp and case.calibration.source in (_FOR_THE_COHORT, slide.calibration.source):
        case.calibrate(mpp, _FOR_THE_COHORT)
    if not case.mpp:
        raise _uncalibrated(slide)
    if order.diagnosis and not case.values(decisions.ENTRY):
        enter(case, diagnosis=order.diagnosis)
    analyzer = HelpedAnalyzer(slide, case.mpp, case, help_folder(job, order))
    try:
        finish(run_tasks(analyzer, case, order.tasks, Request(order.recipe or usual_recipe(case))))
    finally:
        analyzer.dismiss_helpers()
    case.last_order = order.digest(job.slide)


def _uncalibrated(slide: Slide) -> UncalibratedSlideError:
    return UncalibratedSlideError(
        f"The pixel size of {slide.name} is unknown. Give it in the manifest's column mpp, or with --mpp."
    )
