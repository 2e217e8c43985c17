"""Read points, or outlines as WKT, from a table as people and spreadsheets save it."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.objects import ANNOTATION, DETECTION, About, Context, Item, Objects, batched, color_of
from napari_lymphcad.exchange.sheets import Sheet, find_sheet, plain_title
from napari_lymphcad.exchange.tables import MEASURED_COLUMNS, TEXT_COLUMNS, from_text

_AXIS = re.compile(
    r"(?:(?:centroid|center|centre|position|pos|location) ?)?([xy])"
    r"(?: ?(?:centroid|center|coordinate|coord|position))?(?: (px|pixels?|[uµμ]m|microns?))?"
)
_ALIASES = {
    "classification": "class",
    "class name": "class",
    "label": "class",
    "colour": "color",
    "wkt": "geometry",
    "axis 1": "x",
    "axis 0": "y",
}
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
"""Could be a fraction or thousands."""
_SEPARATORS = re.compile(r"[\s'’]")
_MISSING = ("", "nan", "na", "n/a", "null", "none", "-", "#n/a")


def _axis(title: str) -> re.Match[str] | None:
    return _AXIS.fullmatch(plain_title(title))


def _meaning(key: str) -> str:
    return axis[1] if (axis := _axis(key)) else _ALIASES.get(key, key.replace(" ", "_"))


def _in_microns(table: Sheet) -> bool:
    axes = [(title, axis) for title in table.titles if (axis := _axis(title))]
    for name in "xy":
        if len(same := [title for title, axis in axes if axis[1] == name]) > 1:
            raise InputError(f"It has two columns for {name}: {same[0]!r} and {same[1]!r}. Keep one.")
    if len(units := {bool(axis[2] and not axis[2].startswith("p")) for _, axis in axes}) > 1:
        raise InputError("Its x and y are in different units. Give both in pixels.")
    return any(units)


def _decimal_mark(table: Sheet, columns: list[int]) -> str | None:
    """The one that some number leaves no doubt about, since 1,234 alone could be either."""
    for _, cells in table.rows():
        for cell in (_SEPARATORS.sub("", cells[column]) for column in columns):
            if re.fullmatch(r"[-+]?[\d.,]*[.,]\d+", cell) and not _GROUPED.fullmatch(cell):
                mark = max(".,", key=cell.rfind)
                return mark if cell.count(mark) == 1 else ".,".replace(mark, "")
    return None


def _number(cell: str, mark: str | None, delimiter: str) -> float:
    """Raises InputError if it could be two numbers, and ValueError if it is none."""
    if (text := _SEPARATORS.sub("", cell).replace("−", "-")).casefold() in _MISSING:
        return float("nan")
    if mark is None and _GROUPED.fullmatch(text) and ("," in text or delimiter == ";"):
        raise InputError(
            f"{cell!r} could be a fraction or thousands. Save the numbers with two decimals, or no separator."
        )
    other = "." if mark == "," else ","
    if other in text and not re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(\{other}\d{{3}})+([.,]\d+)?", text):
        return float(text.replace(",", "."))
    return float(text.replace(other, "").replace(",", "."))


def read_table(path: Path, context: Context) -> Iterator[Objects]:
    if not (table := find_sheet(path, _meaning, lambda found: "geometry" in found or {"x", "y"} <= found.keys())):
        raise InputError("None of its first lines is a header with x and y. Name the columns x and y, in pixels.")
    if _in_microns(table) and not context.mpp:
        raise InputError("Its positions are in µm, so the slide's pixel size is needed. Give the slide (--slide).")
    # QuPath counts from the scanned area.
    is_qupaths = path.suffix.lower() == ".tsv" or any(title.startswith("Centroid X") for title in table.titles)
    for objects in batched(_items(table, context), context):
        yield objects.shifted(*context.origin) if is_qupaths else objects


def _items(table: Sheet, context: Context) -> Iterator[Item]:
    columns, scale = table.columns, 1 / (context.mpp or 1) if _in_microns(table) else 1.0
    ours = MEASURED_COLUMNS if "area_um2" in columns else {}  # another tool's "score" is no centroblast score
    measured = {
        ours.get(key, from_text(table.titles[column])): column
        for key, column in columns.items()
        if key and key not in (*TEXT_COLUMNS, "x", "y", "geometry", "index")
    }
    mark, texts = (
        _decimal_mark(table, [*(columns[axis] for axis in "xy" if axis in columns), *measured.values()]),
        set(),
    )
    for line, cells in table.rows():
        row = {key: from_text(cells[column]) for key, column in columns.items()}
        try:
            if row.get("geometry"):
                geometry = shapely.from_wkt(row["geometry"])
            else:
                xy = np.array([_number(row[axis], mark, table.delimiter) for axis in "xy"]) * scale
                if np.isnan(xy).all() and sum(map(bool, cells)) == 1:  # a remark below the table
                    continue
                geometry = shapely.Point(xy) if np.isfinite(xy).all() else float("")
        except InputError as error:
            raise InputError(f"Line {line}: {error}") from None
        except (ValueError, KeyError, shapely.errors.GEOSException):
            raise InputError(
                f"Line {line} has no position in {row.get('x', '')[:30]!r} and {row.get('y', '')[:30]!r}. Mend or "
                "delete it."
            ) from None
        values = {}
        for name, column in measured.items():
            try:
                values[name] = _number(cells[column], mark, table.delimiter)
            except ValueError:
                texts.add(name)
        color = row.get("color", "")
        about = About(
            row.get("class", ""),
            color_of(int(color) if re.fullmatch(r"-?\d+", color) else color),
            row.get("name", ""),
            DETECTION if row.get("object", "").casefold() == "nucleus" else ANNOTATION,
            excluded=row.get("excluded", "").casefold() in ("true", "yes", "1"),
            **{key: row.get(key, "") for key in ("note", "outline_by", "class_by", "left_out")},
        )
        yield Item(geometry, about, values)
    context.lost["columns that hold text or unclear numbers"] += len(texts)
