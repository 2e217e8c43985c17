"""CSV: a row per object, and the audit trail."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from napari_lymphcad.case.objects import Event, classes_of
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.selection import Selection, author
from napari_lymphcad.measure.table import TITLES, measurements

COLUMNS = ["id", "object", "class", "class_by", "outline_by", "excluded", "name", "note", "x", "y", "score", *TITLES]


def as_text(value: str) -> str:
    """Keep a spreadsheet from running what a user typed as a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


@contextmanager
def _table(path: Path, header: list[str]) -> Iterator[Any]:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # without the mark, Excel misreads accents
        writer = csv.writer(file)
        writer.writerow(header)
        yield writer


def write_objects(selection: Selection, path: Path) -> Job:
    notes = {key: as_text(note) for key, note in selection.notes.items()}
    names = {number: as_text(definition.name) for number, definition in selection.classes.items()}
    with _table(path, COLUMNS) as table:
        for region in selection.regions:
            by, outline = author(region.corrected), region.outline
            sizes = [
                outline.centroid.x,
                outline.centroid.y,
                outline.area * selection.mpp**2,
                outline.length * selection.mpp,
            ]
            x, y, area, perimeter = np.round(sizes, 2).tolist()
            row = [
                region.id,
                "region",
                region.kind,
                by,
                by,
                region.excluded,
                as_text(region.name),
                notes.get(region.id),
            ]
            table.writerow([*row, x, y, "", area, perimeter, *[""] * (len(TITLES) - 2)])
        for done, part in enumerate(selection.parts, 1):
            nuclei = selection.nuclei(part).centered_in(part)
            numbers = np.array(
                [nuclei["x"], nuclei["y"], nuclei["score"], *measurements(nuclei, selection.mpp).values()]
            )
            flags = (nuclei[name].tolist() for name in ("id", "chosen_class", "corrected", "excluded"))
            rows = zip(*flags, classes_of(nuclei).tolist(), numbers.T.round(4).tolist(), strict=True)
            table.writerows(
                [
                    key,
                    "nucleus",
                    names[number],
                    author(chosen),
                    author(corrected),
                    excluded,
                    "",
                    notes.get(key),
                    *values,
                ]
                for key, chosen, corrected, excluded, number, values in rows
            )
            yield Progress("Exporting", done, len(selection.parts))


def write_audit_trail(selection: Selection, path: Path) -> Job:
    yield Progress("Exporting")
    with _table(path, list(Event._fields)) as table:
        for event in selection.case.audit_trail():
            table.writerow([as_text(value) if isinstance(value, str) else value for value in event])
