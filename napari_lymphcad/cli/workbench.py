"""The commands that score, compare, tune and measure."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import napari_lymphcad as lc
from napari_lymphcad.cli.options import (
    CaseArgument,
    JsonOption,
    MppOption,
    OutputOption,
    OverwriteOption,
    PageOption,
    RecipeOption,
    SetOption,
    SlideArgument,
    WithinOption,
    recipe_from,
)
from napari_lymphcad.cli.output import progress_bar, show, show_table, warn


def evaluate(
    result: Annotated[Path, Argument(help="A case, an annotation file, a label image, or the table of `predict`.")],
    reference: Annotated[Path | None, Argument(help="The same kinds. Without it, a case's own corrections.")] = None,
    mpp: MppOption = None,
    slide: Annotated[Path | None, Option(help="Their slide, for its pixel size and the overlay.")] = None,
    only: Annotated[str, Option(help="Classes to score, such as centroblasts.", show_default=False)] = "",
    within: WithinOption = None,
    radius: Annotated[float | None, Option(help="How near points must be: 5 µm, or 20 pixels if uncalibrated.")] = None,
    lesions: Annotated[bool, Option("--lesions", help="Score deposits against outlined lesions, by FROC.")] = False,
    output: PageOption = None,
    as_json: JsonOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Score a result against a reference."""
    from napari_lymphcad.report.scores import class_table, score_lines

    values = lc.evaluate_result(
        result,
        reference,
        mpp=mpp,
        slide=slide,
        only=only.split(","),
        within=within,
        radius=radius,
        lesions=lesions,
        page=output,
        overwrite=overwrite,
    )
    if as_json:
        print(json.dumps(values))
    else:
        show(score_lines(values))
        show_table(class_table(values))
    warn(values["notes"])


def compare(
    case: CaseArgument,
    methods: Annotated[
        list[str] | None,
        Argument(help="network, watershed, STEP=METHOD, a STEP for all its methods, a preset, presets, or a recipe."),
    ] = None,
    reference: Annotated[Path | None, Option(help="Outlined nuclei, in place of the case's corrections.")] = None,
    tune: Annotated[bool, Option("--tune", help="Then search the best method's settings.")] = False,
    save: Annotated[Path | None, Option(help="Write the winner as a recipe (.toml).")] = None,
    mpp: MppOption = None,
    output: PageOption = None,
    as_json: JsonOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Run several ways to find nuclei on fully corrected tissue, with the score and time of each."""
    from napari_lymphcad.report.scores import TRIAL_COLUMNS, figure
    from napari_lymphcad.workflows.comparison import USUAL
    from napari_lymphcad.workflows.opening import open_slide_and_case

    with open_slide_and_case(case, mpp, calibrated=True)[1] as opened, progress_bar() as advance:
        rows = lc.compare(
            opened, methods or USUAL, reference=reference, tune=tune, page=output, overwrite=overwrite, progress=advance
        )
    if as_json:
        print(json.dumps(rows))
    else:
        show_table([list(TRIAL_COLUMNS.values()), *([figure(row[key]) for key in TRIAL_COLUMNS] for row in rows)])
    if save:
        winner = max(rows[-2:], key=lambda row: row["panoptic_quality"] or 0) if tune else rows[0]
        lc.save_recipe(winner["recipe"], save, overwrite=overwrite)


def features(
    case: CaseArgument,
    output: OutputOption,
    of: Annotated[str, Option(help="nuclei, follicles, regions or tiles.")] = "nuclei",
    families: Annotated[str | None, Option(help="Such as shape,haralick; or all. See `lymphcad methods`.")] = None,
    within: WithinOption = None,
    recipe: RecipeOption = None,
    settings: SetOption = None,
    mpp: MppOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write a table of features, as .csv or .parquet."""
    from napari_lymphcad.exchange.exporting import output_of
    from napari_lymphcad.exchange.tables import write_frame
    from napari_lymphcad.workflows.opening import open_slide_and_case

    chosen = recipe_from(recipe, [*(settings or ()), *[f"features.families={families}"] * bool(families)])
    opened = open_slide_and_case(case, mpp, calibrated=True)[1]
    with opened, output_of(opened, output, overwrite=overwrite) as draft, progress_bar() as advance:
        write_frame(lc.feature_table(opened, of, chosen, within=within, progress=advance), draft)
    print(output.absolute())


def normalize(
    slide: SlideArgument,
    output: OutputOption,
    method: Annotated[str, Option(help="macenko, vahadane, reinhard, histogram or white.")] = "macenko",
    target: Annotated[Path | None, Option(help="An image with the colors to aim for, if not the built-in.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write a slide in normalized colors, as OME-TIFF."""
    with progress_bar() as advance:
        lc.normalize_slide(slide, output, method, target, overwrite=overwrite, progress=advance)
    print(output.absolute())


def recipe(
    output: OutputOption, start: RecipeOption = None, settings: SetOption = None, overwrite: OverwriteOption = False
) -> None:
    """Write settings, or a preset to edit, as a recipe file (.toml)."""
    lc.save_recipe(recipe_from(start, settings), output, overwrite=overwrite)
    print(output.absolute())


def methods() -> None:
    """List the methods, settings and presets."""
    from napari_lymphcad.report.methods import methods_reference

    print(methods_reference())
