"""Results go to stdout, and progress to stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from napari_lymphcad.core.progress import Progress


def show(lines: Mapping[str, object]) -> None:
    width = max([12, *map(len, lines)]) + 2
    for name, value in lines.items():
        print(f"{name + ':':<{width}}{value}")


def show_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        print(first.ljust(widths[0]), *map(str.rjust, rest, widths[1:]), sep="  ")


@contextmanager
def progress_bar() -> Iterator[Callable[["Progress"], None]]:
    """A bar on a terminal; in a log, a line for every tenth of the work."""
    if not sys.stderr.isatty():
        reached: dict[str, int] = {}

        def log(step: "Progress") -> None:
            if step.total and (tenths := 10 * step.done // step.total) > reached.get(step.task, 0):
                reached[step.task] = tenths
                print(f"{step.task}: {10 * tenths}%", file=sys.stderr, flush=True)

        yield log
        return

    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Opening", total=None)
        yield lambda step: bar.update(task, description=step.task, completed=step.done, total=step.total or None)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)
