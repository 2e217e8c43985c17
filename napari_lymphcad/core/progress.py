"""Long work is a generator of `Progress`; closing the generator cancels it."""

from collections.abc import Generator
from typing import NamedTuple, TypeAlias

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


Job: TypeAlias = Generator[Progress, None, None]


def finish(job: Job) -> None:
    for _ in job:
        pass
