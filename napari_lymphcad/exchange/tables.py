"""Write tables: a row per object as CSV or Parquet, QuPath's points, and the audit trail."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Event
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.objects import CELL, DETECTION, Context, Objects
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.exchange.spool import Spool
from napari_lymphcad.measure.table import SCORE_TITLE, TITLES

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

TEXT_COLUMNS = ("id", "object", "class", "class_by", "outline_by", "excluded", "name", "note", "color", "left_out")
HOLDS = ("classes", "colors", "names", "notes", "who decided", "measurements", "holes", "the grouping of parts")
_FORMULA_STARTS = ("=", "+", "-", "@")
MEASURED_COLUMNS = {**TITLES, "score": SCORE_TITLE}
_KEYS = {title: key for key, title in MEASURED_COLUMNS.items()}


def as_text(value: str) -> str:
    """Keep a spreadsheet from running what a user typed as a formula."""
    return f"'{value}" if value.lstrip().startswith(_FORMULA_STARTS) else value


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and as_text(cell[1:]) == cell else cell


def _tables(batches: Iterable[Objects], *, for_spreadsheet: bool, outlines: bool) -> Iterator["pa.Table"]:
    """All with the same columns, for which every batch has to be seen first."""
    import pyarrow as pa

    names, text = dict[str, None](), as_text if for_spreadsheet else str
    with Spool() as spool:
        for batch in batches:
            names |= dict.fromkeys(batch.names)
            spool.put(0, batch.to_bytes())
        for batch in spool.objects(0) if spool.spans else [Objects.of(Shapes.none(0), [])]:
            geometries = batch.shapes.geometries()
            rows = [
                (
                    "nucleus" if a.role in (DETECTION, CELL) else "region",
                    a.class_name,
                    a.class_by,
                    a.outline_by,
                    a.excluded,
                    a.name,
                    a.note,
                    a.shown_color,
                    a.left_out,
                )
                for a in batch.abouts
            ]
            columns = {"id": pa.array(batch.ids, mask=batch.ids == 0)}
            for place, name in enumerate(TEXT_COLUMNS[1:]):
                cells = (
                    pa.array([row[place] for row in rows], pa.bool_())
                    if name == "excluded"
                    else pa.array([text(str(row[place])) for row in rows], pa.string())
                )
                columns[name] = cells.take(batch.which)
            columns |= dict(zip("xy", shapely.get_coordinates(shapely.centroid(geometries)).round(2).T, strict=True))
            for name, values in zip(names, batch.columns(list(names)).T, strict=True):
                title = text(_KEYS.get(name, name))
                columns[f"{title} (measured)" if title in (*columns, "geometry") else title] = pa.array(
                    values, from_pandas=True
                )
            if outlines:
                columns["geometry"] = (
                    pa.array(shapely.to_wkt(geometries, 2), pa.string())
                    if for_spreadsheet
                    else pa.array(shapely.to_wkb(geometries), pa.binary())
                )
            yield pa.table(columns)


def write_csv(batches: Iterable[Objects], path: Path, context: Context, *, outlines: bool = False) -> None:
    from pyarrow import csv as arrow_csv

    with path.open("wb") as file:
        file.write(b"\xef\xbb\xbf")  # without the mark, Excel misreads accents
        for index, table in enumerate(_tables(batches, for_spreadsheet=True, outlines=outlines)):
            arrow_csv.write_csv(table, file, arrow_csv.WriteOptions(include_header=index == 0))


def write_parquet(batches: Iterable[Objects], path: Path, context: Context) -> None:
    """The outlines are WKB."""
    from pyarrow import parquet

    tables = _tables(batches, for_spreadsheet=False, outlines=True)
    with path.open("wb") as file, parquet.ParquetWriter(file, (first := next(tables)).schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def write_qupath_points(batches: Iterable[Objects], path: Path, context: Context) -> None:
    """An outline becomes its center. QuPath knows no quoting, so a tab or a line break becomes a space."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("x\ty\tclass\tname\tcolor\t\n")
        for geometry, about, _ in (item for batch in batches for item in batch.items()):
            color = int(about.shown_color[1:], 16) - (1 << 24) if about.shown_color else ""
            texts = "\t".join(
                as_text(" ".join(text.split()).replace('"', "'")) for text in (about.shown_class, about.name)
            )
            points = shapely.get_coordinates(
                shapely.centroid(geometry) if shapely.get_dimensions(geometry) else geometry
            )
            file.writelines(f"{x}\t{y}\t{texts}\t{color}\n" for x, y in (points - context.origin).round(2).tolist())


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise InputError("A table is written as CSV or Parquet. End its name in .csv or .parquet.")


def write_frame(frame: "pd.DataFrame", path: Path) -> None:
    """As CSV or Parquet, by the ending."""
    check_table_name(path)
    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
    else:
        texts = {
            name: frame[name].map(lambda cell: as_text(cell) if isinstance(cell, str) else cell)
            for name in frame.select_dtypes(exclude="number")
        }
        frame.assign(**texts).rename(columns=as_text).to_csv(path, index=False, encoding="utf-8", float_format="%.7g")


def write_audit_trail(case: Case, path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = (
            [as_text(value) if isinstance(value, str) else value for value in event] for event in case.audit_trail()
        )
        csv.writer(file).writerows(chain([Event._fields], rows))
