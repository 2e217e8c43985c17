"""The commands. Each imports what it needs when it runs, so `--help` and `info` start at once."""

import json
import logging
import os
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import napari_lymphcad as lc
from napari_lymphcad.cli.output import progress_bar, show
from napari_lymphcad.core.errors import InputError, LymphCADError

app = typer.Typer(
    help="Nuclei, follicles and centroblasts in lymph-node slides. For research use.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

SlideArgument = Annotated[Path, Argument(help="A TIFF, OME-TIFF, SVS, PNG, JPEG or BMP file.", metavar="SLIDE")]
CaseArgument = Annotated[Path, Argument(help="A .lymphcad file, or its slide.", metavar="CASE")]
MppOption = Annotated[float | None, Option(help="Pixel size in µm: about 0.25 at 40x, 0.5 at 20x.")]
CaseOption = Annotated[Path | None, Option(help="The case file, if not the slide's own.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
OutputOption = Annotated[Path, Option("--output", "-o", help="The file to write.")]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]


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
        report(slide, next(name for name in names if not name.exists()))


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
    settings: Annotated[
        list[str] | None, Option("--set", metavar="STEP.NAME=VALUE", help="Change a setting; see `lymphcad methods`.")
    ] = None,
    workers: Annotated[int | None, Option(min=1, help="How many cores to use.")] = None,
) -> None:
    """Find nuclei, follicles and centroblasts. Corrections are kept, and an interrupted run resumes."""
    from napari_lymphcad.report.summary import count_lines, summary
    from napari_lymphcad.workflows.recipe import Recipe

    recipe = Recipe.parse(settings or [])
    with progress_bar() as advance:
        analyzed = lc.analyze(slide, mpp, case=case, settings=recipe, workers=workers, progress=advance)
    with analyzed:
        values = summary(analyzed)
        if as_json:
            print(json.dumps(values))
        else:
            show({**count_lines(analyzed.counts()), "Case": analyzed.path})
    for caveat in values["caveats"]:
        print(caveat, file=sys.stderr)


@app.command()
def export(
    case: CaseArgument,
    output: OutputOption,
    only: Annotated[str, Option(help="Classes to keep, such as follicles,centroblasts.", show_default=False)] = "",
    format: Annotated[str | None, Option(help="geojson, csv, tiff, audit or script, if not by the extension.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write outlines, measurements, a label image, the audit trail, or a script that repeats the runs."""
    from napari_lymphcad.exchange.formats import export_case
    from napari_lymphcad.workflows.runs import caveats

    with lc.open_case(case) as opened:
        with progress_bar() as advance:
            for step in export_case(opened, output, format=format, only=only.split(","), overwrite=overwrite):
                advance(step)
        for caveat in caveats(opened):
            print(caveat, file=sys.stderr)
    print(output.absolute())


@app.command()
def report(case: CaseArgument, output: OutputOption, overwrite: OverwriteOption = False) -> None:
    """Write one HTML page with the counts, an overview and the centroblasts."""
    from napari_lymphcad.case.locate import slide_of
    from napari_lymphcad.report.html import write_report

    with lc.open_case(case) as opened, slide_of(opened) as slide:
        write_report(opened, slide, output, overwrite=overwrite)
    print(output.absolute())


@app.command()
def methods() -> None:
    """List the methods and settings that `analyze --set` takes."""
    from napari_lymphcad.report.methods import methods_reference

    print(methods_reference())


def _obstacle_to_viewing() -> str | None:
    if sys.platform not in ("win32", "darwin") and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        return "There is no display to open a window on."
    if not any(map(find_spec, ("PyQt6", "PyQt5", "PySide6"))):
        return "The viewer needs Qt; install it with `pip install PyQt6`."
    return None


def main() -> None:
    logging.getLogger("tifffile").addHandler(logging.NullHandler())  # a damaged file gets one message: ours
    try:
        app()
    except LymphCADError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
