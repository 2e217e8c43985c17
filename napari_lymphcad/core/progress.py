"""Long work is a generator of `Progress`; closing the generator cancels it."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeAlias, TypeVar, cast

from napari_lymphcad.core.box import Box


class Progress(NamedTuple):
    task: str
    done: int = 0
    total: int = 0
    """0 when unknown."""
    saved: bool = False
    """Whether the case has just changed."""
    changed: Box | None = None
    """Where its nuclei did; None if only its follicles did."""


T = TypeVar("T")
Work: TypeAlias = Generator[Progress, None, T]
"""It ends with a value."""
Job: TypeAlias = Work[None]
OnProgress: TypeAlias = Callable[[Progress], None]


def ignore(progress: Progress) -> None:
    pass


def finish(work: Work[T], progress: OnProgress = ignore) -> T:
    with closing(work):
        while True:
            try:
                step = next(work)
            except StopIteration as end:
                return cast(T, end.value)
            progress(step)
