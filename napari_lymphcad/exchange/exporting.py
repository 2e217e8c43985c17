"""Write objects to a file, from a case or from another file: whole or not at all."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX, slide_of
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.parallel import aside, in_order
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.formats import FORMATS, format_of, read_objects
from napari_lymphcad.exchange.losses import count_lost
from napari_lymphcad.exchange.objects import Context, Objects
from napari_lymphcad.exchange.script import write_script
from napari_lymphcad.exchange.selection import Selection, context_of
from napari_lymphcad.exchange.tables import write_audit_trail
from napari_lymphcad.slide import fingerprint
from napari_lymphcad.slide.slide import Slide

RECORDS = {"audit": write_audit_trail, "script": write_script}
"""What is written of the case itself, and not of its objects."""


def export_case(
    case: Case,
    path: Path,
    *,
    format: str | None = None,
    only: Iterable[str] = (),
    within: shapely.Geometry | str | int | None = None,
    confirmed: bool = False,
    overwrite: bool = False,
    slide: Slide | None = None,
    context: Context | None = None,
) -> Job:
    """Pass `context_of(case)` to learn what was written and what was left out."""
    name = format_of(path, format or ("script" if path.suffix.lower() == ".py" else None), RECORDS)
    with output_of(case, path, overwrite=overwrite) as draft:
        if name in RECORDS:
            RECORDS[name](case, draft)
            return
        selection, done = Selection(case, only, within, confirmed), 0

        def nuclei() -> Iterator[Objects]:
            nonlocal done
            for objects in in_order(selection.nuclei, selection.parts, 1):
                done += 1
                yield objects

        with nullcontext(slide) if slide or FORMATS[name].suffixes else slide_of(case) as pixels:
            batches = chain(selection.regions(), nuclei())
            yield from _write(
                name,
                batches,
                draft,
                context or context_of(case),
                pixels,
                lambda: Progress("Exporting", done, len(selection.parts)),
            )


def convert(
    source: Path,
    path: Path,
    context: Context,
    *,
    format: str | None = None,
    slide: Slide | None = None,
    overwrite: bool = False,
) -> Job:
    protect(path, slide.fingerprint if slide else "")
    if path.expanduser().exists() and source.expanduser().exists() and path.expanduser().samefile(source.expanduser()):
        raise InputError(f"{path.name} is the file being converted, and is never written over. Choose another name.")
    yield from write_objects(
        read_objects(source, context), path, context, format=format, slide=slide, overwrite=overwrite
    )


def write_objects(
    batches: Iterable[Objects],
    path: Path,
    context: Context,
    *,
    format: str | None = None,
    slide: Slide | None = None,
    overwrite: bool = False,
) -> Job:
    if not (FORMATS[name := format_of(path, format)].suffixes or slide):
        raise InputError(f"The format {name} holds pixels, so it needs the slide. Give it with --slide.")
    with replacing(path, overwrite=overwrite) as draft:
        yield from _write(name, batches, draft, context, slide, lambda: Progress("Converting"))


def _write(
    name: str,
    batches: Iterable[Objects],
    draft: Path,
    context: Context,
    slide: Slide | None,
    progress: Callable[[], Progress],
) -> Job:
    entry = FORMATS[name]

    def counted() -> Iterator[Objects]:
        for objects in filter(len, batches):
            context.tick()
            context.objects += len(objects)
            count_lost(objects, context, entry.holds)
            yield objects

    write = partial(entry.write, counted(), draft, context, *([] if entry.suffixes else [slide]))
    yield from aside(write, progress, partial(setattr, context, "is_cancelled", True))


def protect(path: Path, slide_fingerprint: str, case: Path | None = None) -> None:
    path = path.expanduser()
    is_case = path.suffix.lower() == SUFFIX or (case and path.exists() and case.exists() and path.samefile(case))
    if is_case or fingerprint.matches(path, slide_fingerprint):
        raise InputError(f"{path.name} is the slide or a case, and is never written over. Choose another name.")


@contextmanager
def output_of(case: Case, path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A draft for a file made from a case. It never replaces the slide or a case."""
    protect(path, case.fingerprint, case.path)
    with replacing(path, overwrite=overwrite) as draft:
        yield draft
