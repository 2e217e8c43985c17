"""The commands. Each imports what it needs when it runs, so `--help` and `info` start at once."""

import atexit
import gc
import io
import json
import logging
import os
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import napari_lymphcad as lc
from napari_lymphcad.cli import annotations, cohort, tissue, workbench
from napari_lymphcad.cli.options import (
    CaseArgument,
    CaseOption,
    DiagnosisOption,
    JsonOption,
    MppOption,
    OutputOption,
    OverwriteOption,
    RecipeOption,
    SetOption,
    SlideArgument,
    TaskOption,
    WithinOption,
    WorkersOption,
    recipe_from,
)
from napari_lymphcad.cli.output import progress_bar, show, show_table, warn
from napari_lymphcad.core.errors import InputError, LymphCADError

app = typer.Typer(
    help="Nuclei, follicles and centroblasts in lymph-node slides. For research use.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(lc.__version__)
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def demo() -> None:
    """Analyze the synthetic sample and show it. With no display, write its report."""
    from napari_lymphcad.workflows.sample import sample_slide

    slide = sample_slide()
    analyze(slide)
    if not (obstacle := _obstacle_to_viewing()):
        view(slide)
    else:
        print(obstacle, file=sys.stderr)
        names = (Path(f"lymphcad-demo{f'-{number}' * (number > 1)}.html") for number in count(1))
        report(slide, next(name for name in names if not name.exists()), "the synthetic sample")


@app.command()
def view(
    slide: Annotated[Path | None, Argument(help="A slide or a case.", metavar="[SLIDE]")] = None,
    mpp: MppOption = None,
    case: CaseOption = None,
) -> None:
    """Open napari with the LymphCAD panel."""
    from napari_lymphcad.workflows.opening import open_slide_and_case

    if obstacle := _obstacle_to_viewing():
        raise InputError(f"{obstacle} `lymphcad analyze` and `lymphcad report` need no window.")
    opened = open_slide_and_case(slide, mpp, case) if slide else None
    from napari_lymphcad.gui.launch import run_viewer

    run_viewer(opened)


@app.command()
def info(slide: SlideArgument, as_json: JsonOption = False) -> None:
    """Print a slide's size, levels and pixel size."""
    with lc.open_slide(slide) as opened:
        size = {"width": opened.width, "height": opened.height, "levels": len(opened.levels)}
    if as_json:
        print(json.dumps({**size, "mpp": opened.mpp, "mpp_source": opened.calibration.source}))
    else:
        show({**{name.title(): value for name, value in size.items()}, "Pixel size": opened.calibration})


@app.command()
def analyze(
    slide: SlideArgument,
    mpp: MppOption = None,
    case: CaseOption = None,
    as_json: JsonOption = False,
    tasks: TaskOption = None,
    recipe: RecipeOption = None,
    settings: SetOption = None,
    within: WithinOption = None,
    workers: WorkersOption = None,
    diagnosis: DiagnosisOption = None,
    seed: Annotated[int | None, Option(min=0, help="Draw the fields from this seed, not the slide's own.")] = None,
) -> None:
    """Find nuclei, follicles and centroblasts, and count ten fields. Corrections are kept; a stopped run resumes."""
    from napari_lymphcad.report import counts
    from napari_lymphcad.report.summary import count_lines, summary
    from napari_lymphcad.report.wording import part_lines
    from napari_lymphcad.workflows.runs import TASKS

    with progress_bar() as advance:
        analyzed = lc.analyze(
            slide,
            mpp,
            case=case,
            settings=recipe_from(recipe, settings),
            region=within,
            tasks=tasks or TASKS,
            workers=workers,
            diagnosis=diagnosis,
            progress=advance,
        )
    with analyzed:
        result = lc.grade(analyzed, **_given(seed=seed))
        values = summary(analyzed, result)
        if as_json:
            print(json.dumps(values))
        else:
            show({**count_lines(analyzed.counts()), "Case": analyzed.path})
            if values["counts_centroblasts"]:
                print(*part_lines(result, result["subtype"]), sep="\n")
            for part in counts.parts_of(values["tasks"]).values():
                print(*counts.sentences_of(part), sep="\n")
                show_table(part.table)
    warn(values["caveats"])


app.command()(annotations.export)
app.command("import")(annotations.import_)
app.command()(annotations.convert)


@app.command()
def report(
    case: CaseArgument,
    output: OutputOption,
    identifier: Annotated[str | None, Option(help="The case identifier to print. It is saved in the case.")] = None,
    diagnosis: DiagnosisOption = None,
    nodes: Annotated[
        list[Path] | None,
        Option("--node", help="The case of another of the patient's nodes, for the pN stage. It is remembered."),
    ] = None,
    version: Annotated[int | None, Option(help="A signed-off version, in place of the present state.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write the result: a page to print (.html), its figures (.json), or a paragraph to paste (.txt)."""
    from napari_lymphcad.workflows.grading.entries import enter
    from napari_lymphcad.workflows.tasks.nodes import set_other_slides

    with lc.open_case(case) as opened:
        if entries := _given(identifier=identifier, diagnosis=diagnosis):
            enter(opened, **entries)
        if nodes:
            set_other_slides(opened, nodes)
        lc.write_report(opened, output, version=version, overwrite=overwrite)
    print(output.absolute())


@app.command()
def copy(case: CaseArgument, output: OutputOption) -> None:
    """Write a copy of a case for a second reader: the same fields, and none of the first reader's calls."""
    from napari_lymphcad.workflows.grading.second_reader import hand_over

    with lc.open_case(case) as opened:
        hand_over(opened, output)
    print(output.absolute())


@app.command()
def merge(
    case: CaseArgument, copy: Annotated[Path, Argument(help="The copy that the second reader worked in.")]
) -> None:
    """Bring a second reader's work back into the case, and compare the reads if both are finished."""
    from napari_lymphcad.report.wording import second_read_text
    from napari_lymphcad.workflows.grading import second_reader

    with lc.open_case(case) as opened:
        print(f"{second_reader.take_back(opened, copy).summary}.")
        try:
            second_reader.compare(opened)
        except InputError as unfinished:
            print(unfinished, file=sys.stderr)
        else:
            print(second_read_text(second_reader.last_comparison(opened) or {}))


app.command()(cohort.batch)
app.command()(tissue.train)
app.command()(tissue.predict)
app.command()(tissue.similar)
app.command()(tissue.align)
for _command in (
    workbench.evaluate,
    workbench.compare,
    workbench.features,
    workbench.normalize,
    workbench.recipe,
    workbench.methods,
):
    app.command()(_command)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _obstacle_to_viewing() -> str | None:
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        return "There is no display to open a window on."
    if not any(map(find_spec, ("PyQt6", "PyQt5", "PySide6"))):
        return "The viewer needs Qt; install it with `pip install PyQt6`."
    return None


def main() -> None:
    # Collecting garbage while the libraries load, and again at exit, would take a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe cannot take every letter of a file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    for library in ("tifffile", "roifile"):  # a damaged file gets one message: ours
        logging.getLogger(library).addHandler(logging.NullHandler())
    try:
        app()
    except LymphCADError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
