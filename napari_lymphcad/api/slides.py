"""Functions on whole slides and their cases."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.core.progress import Progress, finish
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.exchange.formats import export_case
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import TASKS, Request

PathLike = str | os.PathLike[str]


def analyze(
    path: PathLike,
    mpp: float | None = None,
    *,
    case: PathLike | None = None,
    settings: Mapping[str, Mapping[str, Any]] | Recipe | None = None,
    tasks: Iterable[str] = TASKS,
    region: shapely.Geometry | str | None = None,
    workers: int | None = None,
    progress: Callable[[Progress], None] = lambda progress: None,
) -> Case:
    """Find the nuclei, follicles and centroblasts of a slide, and give its open case. Corrections are kept.

    `mpp` gives or replaces the pixel size, `case` names the case file, and `region` (a geometry or its WKT, in
    level-0 pixels) limits the work. An interrupted analysis resumes.
    """
    recipe = settings if isinstance(settings, Recipe) else Recipe(settings)
    request = Request(recipe, tuple(tasks), shapely.from_wkt(region) if isinstance(region, str) else region)
    slide, opened = open_slide_and_case(Path(path), mpp, Path(case) if case else None, calibrated=True)
    with slide:
        try:
            for step in run_analysis(Analyzer(slide, checked_mpp(opened.mpp)), opened, request, workers=workers):
                progress(step)
        except BaseException:
            opened.close()
            raise
    return opened


def export(
    case: Case, path: PathLike, *, format: str | None = None, only: Iterable[str] = (), overwrite: bool = False
) -> None:
    """Write a case's objects. The format follows the extension; `only` names classes, such as "follicles"."""
    finish(export_case(case, Path(path), format=format, only=only, overwrite=overwrite))
