"""Functions on whole slides and their cases."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.core.progress import OnProgress, ignore
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.grading.entries import chosen, enter
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import TASKS, Request, usual_recipe

PathLike = str | os.PathLike[str]


def analyze(
    path: PathLike,
    mpp: float | None = None,
    *,
    case: PathLike | None = None,
    settings: Mapping[str, Mapping[str, Any]] | Recipe | None = None,
    tasks: Iterable[str] = TASKS,
    region: shapely.Geometry | str | None = None,
    diagnosis: str | None = None,
    workers: int | None = None,
    progress: OnProgress = ignore,
) -> Case:
    """Find the nuclei, follicles and centroblasts of a slide, and give its open case. Corrections are kept.

    `mpp` gives or replaces the pixel size, `case` names the case file, and `region` (a geometry or its WKT, in
    level-0 pixels) limits the work. An interrupted analysis resumes. `diagnosis="fl"` states that this is follicular
    lymphoma, without which no grade is given.
    """
    recipe, diagnosis = (
        settings if isinstance(settings, Recipe) else Recipe(settings),
        diagnosis and chosen("diagnosis", diagnosis),
    )
    request = Request(recipe, tuple(tasks), shapely.from_wkt(region) if isinstance(region, str) else region)
    slide, opened = open_slide_and_case(Path(path), mpp, Path(case) if case else None, calibrated=True)
    with slide:
        try:
            if diagnosis is not None:
                enter(opened, diagnosis=diagnosis)
            request = request if settings else dataclasses.replace(request, recipe=usual_recipe(opened))
            for step in run_analysis(Analyzer(slide, checked_mpp(opened.mpp)), opened, request, workers=workers):
                progress(step)
        except BaseException:
            opened.close()
            raise
    return opened
