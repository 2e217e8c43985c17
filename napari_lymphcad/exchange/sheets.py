"""Find the header and the rows of a table, as people and spreadsheets save it."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from napari_lymphcad.core.errors import InputError

_LINES_SEARCHED, _LONGEST_LINE = 50, 1 << 25


@dataclass(frozen=True)
class Sheet:
    path: Path
    delimiter: str
    header_line: int
    titles: list[str]
    columns: dict[str, int]
    """By what each holds."""

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """With their line numbers. Empty rows, comments and repeats of the header are passed over."""
        reader = csv.reader(
            islice(_lines(self.path), self.header_line, None),
            delimiter=self.delimiter,
            skipinitialspace=self.delimiter != "\t",
        )
        for row in reader:
            cells, line = [cell.strip() for cell in row], self.header_line + reader.line_num
            if any(cells[len(self.titles) :]):
                raise InputError(
                    f"Line {line} has more cells than the header. Quote any number or text that holds a "
                    f"{self.delimiter!r}."
                )
            if any(cells) and cells != self.titles and not cells[0].startswith("# "):
                yield line, cells + [""] * (len(self.titles) - len(cells))


def _lines(path: Path) -> Iterator[str]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            while line := file.readline(_LONGEST_LINE):
                yield line
    except UnicodeDecodeError:
        raise InputError('It is not UTF-8 text. In Excel, save it as "CSV UTF-8".') from None


def plain_title(title: str) -> str:
    return " ".join(re.sub(r"[-_()\[\].]", " ", title.casefold()).split())


def find_sheet(
    path: Path, meaning_of: Callable[[str], str], is_header: Callable[[dict[str, int]], bool]
) -> Sheet | None:
    """`meaning_of` takes a `plain_title`. Of two columns with one meaning, the one named just so counts."""
    csv.field_size_limit(_LONGEST_LINE)
    for number, line in enumerate(islice(_lines(path), _LINES_SEARCHED), 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != "\t"), [])
            columns: dict[str, int] = {}
            for column, key in enumerate(map(plain_title, cells)):
                if (meaning := meaning_of(key)) == key or meaning not in columns:
                    columns[meaning] = column
            if is_header(columns):
                return Sheet(path, delimiter, number, [cell.strip() for cell in cells], columns)
    return None
