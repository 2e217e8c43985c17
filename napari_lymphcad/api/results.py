"""Grading results, reports and trained classifiers."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import open_case
from napari_lymphcad.cells.classifier import Agreement
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.report import writing
from napari_lymphcad.workflows.grading.entries import enter
from napari_lymphcad.workflows.grading.result import result_of
from napari_lymphcad.workflows.learning import save_model, train_on


def grade(case: Case, *, version: int | None = None, **entries: Any) -> dict[str, Any]:
    """The counts per field, the grade or why there is none, and the whole slide's figures.

    `entries` are saved first: `diagnosis="fl"`, `subtype`, `pattern`, `identifier` and `seed`. `version` gives a
    result as it was signed off.
    """
    if entries:
        enter(case, **entries)
    return writing.figures(result_of(case, version))


def write_report(case: Case, path: PathLike, *, version: int | None = None, overwrite: bool = False) -> None:
    """Write the result as .html, .json or .txt."""
    writing.write_report(case, Path(path), version=version, overwrite=overwrite)


def train(cases: Iterable[PathLike], path: PathLike, *, overwrite: bool = False) -> Agreement:
    """Save a cell classifier trained on the classes that readers gave, or files brought, in these cases."""
    with ExitStack() as stack:
        opened = {(case := stack.enter_context(open_case(name))).path: case for name in cases}
        classifier = train_on(list(opened.values()))
    save_model(classifier.to_bytes(), Path(path), overwrite=overwrite)
    return classifier.agreement
