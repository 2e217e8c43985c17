"""Annotation files, in and out. Each function gives sentences on what was repaired or left out."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import slide_of
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.core.progress import OnProgress, ignore
from napari_lymphcad.exchange import exporting
from napari_lymphcad.exchange.objects import Context
from napari_lymphcad.exchange.selection import context_of
from napari_lymphcad.slide.slide import open_slide


def export(
    case: Case,
    path: PathLike,
    *,
    format: str | None = None,
    only: Iterable[str] = (),
    within: shapely.Geometry | str | int | None = None,
    confirmed: bool = False,
    overwrite: bool = False,
    progress: OnProgress = ignore,
) -> list[str]:
    """Write a case's objects, in the format that the extension says.

    `only` names classes, such as "follicles". `within` is a geometry, or a region's name or id. `confirmed` keeps what
    a reader classified or drew.
    """
    context = context_of(case)
    for step in exporting.export_case(
        case,
        Path(path),
        format=format,
        only=only,
        within=within,
        confirmed=confirmed,
        overwrite=overwrite,
        context=context,
    ):
        progress(step)
    return context.notes()


def import_annotations(case: Case, path: PathLike, *, progress: OnProgress = ignore) -> list[str]:
    """Add a file's objects to a case, as one undoable step. The first sentence says how many were new."""
    from napari_lymphcad.workflows.importing import import_file

    context, slide = context_of(case), None
    with ExitStack() as stack:
        with suppress(SlideError):
            slide = stack.enter_context(slide_of(case))
        for step in import_file(case, slide, Path(path), context):
            progress(step)
    unmeasured = ["The slide was not found, so the stain of imported nuclei was not measured."] * (slide is None)
    return [f"Objects imported: {context.objects:,}.", *context.notes(), *unmeasured]


def convert(
    source: PathLike,
    path: PathLike,
    *,
    slide: PathLike | None = None,
    format: str | None = None,
    overwrite: bool = False,
    progress: OnProgress = ignore,
) -> list[str]:
    """From one annotation file to another. NDPA needs the `slide`, and so do the offsets of MRXS and SCN."""
    with ExitStack() as stack:
        opened = stack.enter_context(open_slide(slide)) if slide else None
        context = Context.of(opened)
        for step in exporting.convert(
            Path(source), Path(path), context, format=format, slide=opened, overwrite=overwrite
        ):
            progress(step)
    return context.notes()
