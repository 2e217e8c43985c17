"""Long work is a generator of `Progress`; closing the generator cancels it."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias

from napari_lymphcad.core.box import Box


class Progress(NamedTuple):
    task: str
    done: int = 0
    total: int = 0
    """0 when unknown."""
    changed: Box | None = None
    """The part of the case that has just been saved."""


Job: TypeAlias = Generator[Progress, None, None]


def finish(job: Job) -> None:
    for _ in job:
        pass
