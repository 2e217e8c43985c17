"""What a tissue classifier learns from: folders, tables, or regions drawn on slides."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX, open_case, slide_of
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.image_tables import read_listed
from napari_lymphcad.exchange.selection import imported_as
from napari_lymphcad.slide.formats import slides_in

_CASE_IN_NAME = re.compile(r"SOB_[BM]_[A-Z]+-\d+-(\d+)|(sj-\d+-\d+)|(\d+)_idx\d+_x\d+_y\d+", re.IGNORECASE)
"""BreakHis, IICBU, and the IDC patches."""


class Example(NamedTuple):
    path: Path
    label: str
    case: str
    """Empty when unknown."""
    mpp: float | None = None
    area: shapely.Geometry | None = None


def examples_in(source: Path) -> list[Example]:
    source = source.expanduser()
    if source.suffix.lower() == SUFFIX:
        with open_case(source) as case:
            return drawn_in(case)
    if source.is_dir():
        return list(_by_folder(source))
    if not source.is_file():
        raise InputError(f"There is nothing at {source}. Give a folder with a folder per class, a table, or a case.")
    rows = read_listed(source)
    if not any(row.label for row in rows):
        raise InputError(f"{source.name} gives no labels. Add a column named label.")
    return [Example(row.path, row.label, row.case or _case_in(row.path), row.mpp) for row in rows if row.label]


def drawn_in(case: Case) -> list[Example]:
    """A region's name is its class. The machine's own regions count only once a reader has touched them."""
    with slide_of(case) as slide:
        path = slide.path or Path()
    regions = (
        r for r in case.regions() if r.kind in (RegionKind.REGION, RegionKind.TISSUE) and (r.corrected or r.imported)
    )
    named = ((imported_as(region).about.class_name or region.name, region) for region in regions)
    return [Example(path, label, case.fingerprint, case.mpp, region.outline) for label, region in named if label]


def drawn_in_folder(folder: Path) -> list[Example]:
    return [example for path in sorted(folder.rglob(f"*{SUFFIX}")) for example in examples_in(path)]


def _by_folder(folder: Path) -> Iterator[Example]:
    """A folder within a class's folder is a case."""
    for path in slides_in(folder):
        if len(parts := path.relative_to(folder).parts) > 1:
            yield Example(path, parts[0], _case_in(path) or parts[1] * (len(parts) > 2))


def _case_in(path: Path) -> str:
    return match[match.lastindex or 0].lower() if (match := _CASE_IN_NAME.match(path.name)) else ""
