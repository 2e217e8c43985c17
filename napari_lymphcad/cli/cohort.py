"""The command on many slides."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import napari_lymphcad as lc
from napari_lymphcad.cli.options import DiagnosisOption, RecipeOption, SetOption, TaskOption, WorkersOption, recipe_from
from napari_lymphcad.cli.output import progress_bar, warn


def batch(
    source: Annotated[
        Path, Argument(help="A folder of slides, or a table of slide, patient and pixel size.", metavar="INPUT")
    ],
    output: Annotated[Path, Option("--output", "-o", help="The folder for cases, reports, the table and the index.")],
    mpp: Annotated[float | None, Option(help="Pixel size in µm of the slides that record none.")] = None,
    tasks: TaskOption = None,
    recipe: RecipeOption = None,
    settings: SetOption = None,
    diagnosis: DiagnosisOption = None,
    workers: WorkersOption = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Of your own Dask cluster.")] = None,
) -> None:
    """Analyze a cohort. Running it again skips what is done, and keeps every correction."""
    from napari_lymphcad.cohort.order import INDEX, TABLE
    from napari_lymphcad.workflows.runs import TASKS

    with progress_bar() as advance:
        table = lc.batch(
            source,
            output,
            mpp,
            settings=recipe_from(recipe, settings),
            tasks=tasks or TASKS,
            diagnosis=diagnosis,
            workers=workers,
            scheduler=scheduler,
            progress=advance,
        )
    failed = table[table.error != ""]
    warn(f"Failed: {row.slide}: {row.error}" for row in failed.itertuples())
    print(f"Slides done: {len(table) - len(failed):,} of {len(table):,}.")
    print(*(output.absolute() / name for name in (TABLE, INDEX)), sep="\n")
    if len(failed):
        raise Exit(1)
