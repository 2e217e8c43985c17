"""Results and reports."""

from pathlib import Path
from typing import Any

from napari_lymphcad.case.case import Case
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.report import writing
from napari_lymphcad.workflows.grading.entries import enter
from napari_lymphcad.workflows.grading.result import result_of
from napari_lymphcad.workflows.tasks.jobs import other_results


def grade(case: Case, *, version: int | None = None, **entries: Any) -> dict[str, Any]:
    """The counts per field, the grade or why there is none, and the whole slide's figures.

    `entries` are saved first: `diagnosis="fl"`, `subtype`, `pattern`, `identifier` and `seed`. `version` gives a
    result as it was signed off.
    """
    if entries:
        enter(case, **entries)
    return writing.figures(result_of(case, version))


def other_counts(case: Case) -> dict[str, Any]:
    """The results of "ihc", "lymphocytes", "mitoses", "metastasis", "tissue" and "section", for those that were run."""
    return other_results(case)


def write_report(case: Case, path: PathLike, *, version: int | None = None, overwrite: bool = False) -> None:
    """Write the result as .html, .json or .txt."""
    writing.write_report(case, Path(path), version=version, overwrite=overwrite)
