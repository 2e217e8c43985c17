"""Many slides at once."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from napari_lymphcad.case.journal import default_reader
from napari_lymphcad.cohort.batch import run_batch
from napari_lymphcad.cohort.cluster import connected
from napari_lymphcad.cohort.order import Order, prepare, slides_of
from napari_lymphcad.cohort.overview import Overview
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.core.models import content_of
from napari_lymphcad.core.parallel import default_workers
from napari_lymphcad.core.progress import OnProgress, finish, ignore
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.workflows.grading.entries import chosen
from napari_lymphcad.workflows.recipe_files import RecipeLike, recipe_of
from napari_lymphcad.workflows.runs import TASKS
from napari_lymphcad.workflows.tasks.jobs import tasks_named


def batch(
    source: PathLike,
    folder: PathLike,
    mpp: float | None = None,
    *,
    settings: RecipeLike = None,
    tasks: Iterable[str] = TASKS,
    diagnosis: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: OnProgress = ignore,
) -> pd.DataFrame:
    """Analyze a folder of slides or a manifest, and give the cohort's table. A slide that failed has an `error`.

    `mpp` serves slides that record none. Without a `scheduler`, this starts processes: in a script, call it under
    `if __name__ == "__main__":`.
    """
    source, folder = Path(source).expanduser().absolute(), Path(folder).expanduser().absolute()
    recipe, slides = recipe_of(settings).pinned(), slides_of(source)
    order = Order(
        folder,
        tasks_named(tasks),
        recipe.values() if settings else None,
        tuple(content_of(reference) for _, _, reference, _ in recipe.files()),
        None if mpp is None else checked_mpp(mpp),
        diagnosis and chosen("diagnosis", diagnosis),
        default_reader(),
    )
    prepare(folder, source)
    with connected(scheduler, workers or default_workers()) as client:
        finish(run_batch(client, slides, order, overview := Overview(folder, slides)), progress)
    return overview.table
