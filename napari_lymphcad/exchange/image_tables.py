"""Tables with a row per image: labels to train on, scores, and the manifest of a cohort."""

import csv
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.exchange.sheets import Sheet, find_sheet
from napari_lymphcad.exchange.tables import from_text

_ALIASES = {
    **dict.fromkeys(("filename", "file name", "path", "file path", "image", "slide", "slide file"), "file"),
    **dict.fromkeys(("class", "diagnosis"), "label"),
    **dict.fromkeys(("case id", "patient", "patient id"), "case"),
    **dict.fromkeys(
        ("pixel size", "pixel size µm", "pixel size μm", "pixel size um", "µm/px", "μm/px", "um/px"), "mpp"
    ),
}
_MISSING = ("", "nan", "na", "n/a", "null", "none", "-", "#n/a", "unknown")


class Listed(NamedTuple):
    """Empty text is "not given"."""

    path: Path
    label: str = ""
    case: str = ""
    mpp: float | None = None
    cells: dict[str, str] = {}
    """The whole row, by title."""


def _sheet(path: Path) -> Sheet | None:
    return find_sheet(path, lambda key: _ALIASES.get(key, key), lambda found: "file" in found and "x" not in found)


def lists_images(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".txt") and path.is_file() and _sheet(path) is not None


def read_listed(path: Path) -> list[Listed]:
    """Files are named from the table's own folder."""
    try:
        if (sheet := _sheet(path)) is None:
            raise InputError("None of its first lines is a header with a column named file or slide. Add one.")
        return [row for line, cells in sheet.rows() if (row := _listed(sheet, line, list(map(from_text, cells))))]
    except (InputError, OSError, csv.Error) as error:
        raise InputError(f"{path.name} cannot be used. {error}") from None


def _listed(sheet: Sheet, line: int, cells: list[str]) -> Listed | None:
    file, label, case, mpp = (
        cells[sheet.columns[key]] if key in sheet.columns else "" for key in ("file", "label", "case", "mpp")
    )
    if not file:
        raise InputError(f"Line {line} names no file. Mend or delete it.")
    path = sheet.path.absolute().parent / Path(PureWindowsPath(file).as_posix()).expanduser()
    is_footer = file.casefold().rstrip(":") in ("total", "sum") or (
        len(sheet.titles) > 1 and sum(map(bool, cells)) == 1
    )
    if is_footer and not (path.suffix.strip(". ").isalnum() or path.exists()):
        return None
    try:
        size = None if mpp.casefold() in _MISSING else checked_mpp(float(mpp.replace(",", ".").rstrip("uµμm ")))
    except ValueError:
        raise InputError(f"Line {line} has {mpp!r} as its pixel size. Give µm per pixel, such as 0.25.") from None
    return Listed(
        path, label, "" if case.casefold() in _MISSING else case, size, dict(zip(sheet.titles, cells, strict=False))
    )
