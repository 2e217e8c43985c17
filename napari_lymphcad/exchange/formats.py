"""The formats that a case can be written in. To add one, write its module and list it here."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.methods import known
from napari_lymphcad.core.progress import Job
from napari_lymphcad.exchange.geojson import write_geojson
from napari_lymphcad.exchange.label_tiff import write_label_tiff
from napari_lymphcad.exchange.script import write_script
from napari_lymphcad.exchange.selection import Selection
from napari_lymphcad.exchange.tables import write_audit_trail, write_objects
from napari_lymphcad.slide import fingerprint


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    write: Callable[[Selection, Path], Job]


FORMATS = {
    "geojson": Format("Outlines for QuPath (GeoJSON)", (".geojson", ".json"), write_geojson),
    "csv": Format("Measurements (CSV)", (".csv",), write_objects),
    "tiff": Format("Label image (TIFF)", (".tif", ".tiff"), write_label_tiff),
    "audit": Format("Audit trail (CSV)", (".csv",), write_audit_trail),
    "script": Format("Script that repeats the runs (Python)", (".py",), write_script),
}
"""The first with a suffix is the one that the suffix picks."""


def export_case(
    case: Case, path: Path, *, format: str | None = None, only: Iterable[str] = (), overwrite: bool = False
) -> Job:
    by_suffix = (name for name, entry in FORMATS.items() if path.suffix.lower() in entry.suffixes)
    name = format.lower() if format else next(by_suffix, None)
    if name is None:
        raise InputError(
            f"The name {path.name} does not say which format to write. End it in .geojson, .csv, .tif or .py, "
            f"or give --format ({', '.join(FORMATS)})."
        )
    write, selection = FORMATS[known(name, FORMATS, "format")].write, Selection(case, only)
    with output_of(case, path, overwrite=overwrite) as draft:
        yield from write(selection, draft)


@contextmanager
def output_of(case: Case, path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A draft for a file made from a case. It never replaces the slide or a case."""
    path = path.expanduser()
    is_case = path.suffix.lower() == SUFFIX or (path.exists() and case.path.exists() and path.samefile(case.path))
    if is_case or fingerprint.matches(path, case.fingerprint):
        raise InputError(f"{path.name} is the slide or a case, and is never written over. Choose another name.")
    with replacing(path, overwrite=overwrite) as draft:
        yield draft
