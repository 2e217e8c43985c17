"""Functions on whole slides and their cases."""

from collections.abc import Iterable
from pathlib import Path

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.core.progress import OnProgress, finish, ignore
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.exchange.selection import area_of
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.grading.entries import chosen, enter
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.recipe_files import RecipeLike, recipe_of
from napari_lymphcad.workflows.runs import TASKS, Request, usual_recipe
from napari_lymphcad.workflows.tasks.jobs import run_tasks, tasks_named


def analyze(
    path: PathLike,
    mpp: float | None = None,
    *,
    case: PathLike | None = None,
    settings: RecipeLike = None,
    tasks: Iterable[str] = TASKS,
    region: shapely.Geometry | str | None = None,
    diagnosis: str | None = None,
    workers: int | None = None,
    progress: OnProgress = ignore,
) -> Case:
    """Find the nuclei, follicles and centroblasts of a slide, and give its open case. Corrections are kept.

    `mpp` gives or replaces the pixel size, and `case` names the case file. `settings` are values, a recipe file or a
    preset. `region` limits the work: a geometry or its WKT in level-0 pixels, or the name of a drawn one. An
    interrupted analysis resumes. `diagnosis="fl"` states that this is follicular lymphoma, which a grade needs.
    `tasks` may also be "ihc", "lymphocytes", "mitoses" or "metastasis"; `other_counts` gives their results.
    """
    recipe, diagnosis = recipe_of(settings), diagnosis and chosen("diagnosis", diagnosis)
    named = tasks_named(tasks)
    slide, opened = open_slide_and_case(Path(path), mpp, Path(case) if case else None, calibrated=True)
    with slide:
        try:
            if diagnosis is not None:
                enter(opened, diagnosis=diagnosis)
            recipe = recipe if settings else usual_recipe(opened)
            request = Request(recipe, region=area_of(opened, region))
            finish(run_tasks(Analyzer(slide, checked_mpp(opened.mpp)), opened, named, request, workers), progress)
        except BaseException:
            opened.close()
            raise
    return opened
