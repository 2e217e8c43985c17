"""What is to be done to each slide of a cohort, and where its results go."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from napari_lymphcad import __version__
from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.core import models
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.image_tables import Listed, read_listed
from napari_lymphcad.slide.formats import slides_in
from napari_lymphcad.workflows.recipe import Recipe

TABLE, INDEX, CASES, REPORTS = "cohort.csv", "index.html", "cases", "reports"
MARK = 12
"""How much of a slide's fingerprint is in the name of its case."""


@dataclass(frozen=True)
class Order:
    """It travels to the workers, so it carries the models that its settings name."""

    folder: Path
    tasks: tuple[str, ...]
    settings: Mapping[str, Any] | None
    models: tuple[bytes, ...]
    mpp: float | None
    """Of the slides that record none."""
    diagnosis: str | None
    reader: str

    @property
    def recipe(self) -> Recipe | None:
        for content in self.models:
            models.hold(content)
        return None if self.settings is None else Recipe(self.settings)

    def digest(self, slide: Listed) -> str:
        asked = [__version__, sorted(self.tasks), self.settings, slide.mpp, self.mpp, self.diagnosis]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:16]


class Sighting(NamedTuple):
    fingerprint: str
    pixels: int
    corrected_case: Path | None
    """One outside the cohort that a reader has worked on."""


class Assignment(NamedTuple):
    slide: Listed
    name: str
    """Of its report, and of its case unless it has one elsewhere."""
    case: Path
    pixels: int


def slides_of(source: Path) -> list[Listed]:
    """From a folder or a manifest. A slide that is listed twice counts once."""
    if source.is_dir():
        slides = [Listed(path) for path in slides_in(source)]
    elif source.is_file():
        slides = read_listed(source)
    else:
        raise InputError(
            f"There is nothing at {source}. Give a folder of slides, or a table with a column named slide."
        )
    if not slides:
        raise InputError(f"{source} holds no slides. Give a folder of slides, or a table that lists them.")
    first: dict[Path, Listed] = {}
    for slide in slides:
        earlier = first.setdefault(slide.path.resolve(), slide)
        if (earlier.case, earlier.mpp) != (slide.case, slide.mpp):
            raise InputError(f"{slide.path.name} is listed twice, with other patients or pixel sizes. Keep one line.")
    return list(first.values())


def prepare(folder: Path, source: Path) -> None:
    """Only what an earlier run wrote is ever replaced."""
    is_ours = (folder / CASES).is_dir() and (folder / REPORTS).is_dir()
    for path in (folder / TABLE, folder / INDEX):
        if path.exists() and (not is_ours or path.samefile(source)):
            raise InputError(f"{path} would be replaced. Choose another folder for the results.")
    try:
        for name in (CASES, REPORTS):
            (folder / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made ({error.strerror}). Choose another.") from None


def assigned(seen: Sequence[tuple[Listed, Sighting]], folder: Path) -> list[Assignment]:
    """A case is named after its slide's content too, so names do not collide and a moved slide keeps its case."""
    earlier = {path.stem.casefold(): path.stem for path in sorted((folder / CASES).glob(f"*{SUFFIX}"))}
    names, taken = [], set[str]()
    for slide, sighting in seen:
        stem = slide.path.stem.encode(errors="replace")[:100].decode(errors="ignore")
        copies = (f"{stem}{f'-{copy}' * (copy > 1)}-{sighting.fingerprint[-MARK:]}" for copy in range(1, len(seen) + 1))
        names.append(next(name for name in copies if name.casefold() not in taken))
        taken.add(names[-1].casefold())
    spare = [name for key, name in earlier.items() if key not in taken]
    assignments, used = [], set[Path]()
    for (slide, sighting), name in zip(seen, names, strict=True):
        renamed = [old for old in spare if old.endswith(name[-MARK:]) and name.casefold() not in earlier][:1]
        spare = [old for old in spare if old not in renamed] if renamed else spare
        name = renamed[0] if renamed else earlier.get(name.casefold(), name)
        elsewhere = None if sighting.corrected_case in used else sighting.corrected_case
        used |= {elsewhere} if elsewhere else set()
        assignments.append(Assignment(slide, name, elsewhere or folder / CASES / f"{name}{SUFFIX}", sighting.pixels))
    return assignments
