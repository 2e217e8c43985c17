"""The commands on annotation files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import napari_lymphcad as lc
from napari_lymphcad.cli.options import CaseArgument, MppOption, OutputOption, OverwriteOption, WithinOption
from napari_lymphcad.cli.output import progress_bar, warn

_FORMATS = "geojson, csv, wkt, parquet, points, asap, imagescope, imagej, coco, tiff, ome-tiff, png, tiles, crops"
FileArgument = Annotated[
    Path, Argument(help="QuPath, ASAP, ImageScope, HALO, NDPA, ImageJ, COCO, CSV, or a label image.", metavar="FILE")
]


def export(
    case: CaseArgument,
    output: OutputOption,
    only: Annotated[str, Option(help="Classes to keep, such as follicles,centroblasts.", show_default=False)] = "",
    within: WithinOption = None,
    confirmed: Annotated[bool, Option("--confirmed", help="Keep only what a reader classified or drew.")] = False,
    format: Annotated[str | None, Option(help=f"If not by the extension: {_FORMATS}, audit or script.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write outlines, measurements, a label image, training data, the audit trail, or a script of the runs."""
    from napari_lymphcad.workflows.runs import caveats

    with lc.open_case(case) as opened, progress_bar() as advance:
        notes = lc.export(
            opened,
            output,
            format=format,
            only=only.split(","),
            within=within,
            confirmed=confirmed,
            overwrite=overwrite,
            progress=advance,
        )
        notes += caveats(opened)
    _finish(output.absolute(), notes)


def import_(case: CaseArgument, file: FileArgument, mpp: MppOption = None) -> None:
    """Add a file's objects to a case. They outlast analyses, but are not confirmed."""
    from napari_lymphcad.case.locate import SUFFIX
    from napari_lymphcad.workflows.opening import open_slide_and_case

    is_case = case.suffix.lower() == SUFFIX and case.exists() and mpp is None  # a slide may have no case yet
    with lc.open_case(case) if is_case else open_slide_and_case(case, mpp)[1] as opened, progress_bar() as advance:
        result, *notes = lc.import_annotations(opened, file, progress=advance)
    _finish(result, notes)


def convert(
    source: FileArgument,
    output: Annotated[Path, Argument(help="The file to write.", metavar="OUT")],
    slide: Annotated[Path | None, Option(help="Their slide, for NDPA and for the offsets of MRXS and SCN.")] = None,
    format: Annotated[str | None, Option(help=f"Of OUT, if not by the extension: {_FORMATS}.")] = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write an annotation file in another format."""
    with progress_bar() as advance:
        notes = lc.convert(source, output, slide=slide, format=format, overwrite=overwrite, progress=advance)
    _finish(output.absolute(), notes)


def _finish(result: object, notes: list[str]) -> None:
    warn(notes)
    print(result)
