"""What a run is asked to do, and what earlier runs say about a case."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from napari_lymphcad import __version__
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import SECOND_READ, Run, Scribble
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.classifier import Verdicts
from napari_lymphcad.cells.lymphocyte import PLAUSIBLE_UM, Lymphocyte
from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.core.methods import Settings, known
from napari_lymphcad.core.units import COARSEST_MPP_FOR_NUCLEI
from napari_lymphcad.follicles import network
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.nuclei import segmenters
from napari_lymphcad.nuclei.segmenters import NUCLEI
from napari_lymphcad.stains.density import Stains
from napari_lymphcad.workflows.analyzer import GivenMask
from napari_lymphcad.workflows.recipe import ANALYSIS_STEPS, Recipe

PIXEL_SIZE_QUESTION = "Is the pixel size right?"
TASKS = ("nuclei", "follicles", "centroblasts")
"""Finding nuclei also classifies them; "centroblasts" alone classifies those already found."""


@dataclass(frozen=True)
class Request:
    recipe: Recipe = field(default_factory=Recipe)
    tasks: tuple[str, ...] = TASKS
    region: shapely.Geometry | None = None
    """None for the whole slide."""
    mask: GivenMask | None = None
    """To split in place of the thresholded stain."""

    def __post_init__(self) -> None:
        for task in self.tasks:
            known(task, TASKS, "task")

    @property
    def summary(self) -> str:
        return f"{', '.join(self.tasks)} on {'the whole slide' if self.region is None else 'a region'}"

    def stored(self, mpp: float, scribbles: Sequence[Scribble] = ()) -> dict[str, Any]:
        """As the case keeps it. Two runs with equal values here give equal results."""
        values = {
            "tasks": sorted(self.tasks),
            "settings": self.recipe.values(ANALYSIS_STEPS),
            "region": None if self.region is None else shapely.to_wkt(self.region, -1),
            "mask": self.mask and _digest(np.packbits(self.mask.pixels).tobytes()),
            "mpp": mpp,
            "lymphcad": __version__,
            "network": _digest(segmenters.WEIGHTS.read_bytes()),
            "follicle network": _digest(network.WEIGHTS.read_bytes()),
            "scribbles": _scribbles_digest(scribbles),
        }
        return dict(json.loads(json.dumps(values)))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _scribbles_digest(scribbles: Sequence[Scribble]) -> str | None:
    return _digest(json.dumps(scribbles).encode()) if scribbles else None


@dataclass(frozen=True)
class Yardstick:
    """How a case's nuclei were measured and scored; a corrected nucleus is treated the same way."""

    stains: Stains
    lymphocyte: Lymphocyte
    settings: Settings
    numbers: Mapping[str, int] = field(default_factory=dict)
    """The case's classes, by their names in lower case."""

    @classmethod
    def of(cls, case: Case, mpp: float) -> "Yardstick":
        """That of the last run on nuclei, or the defaults before there is one."""
        for run in reversed(case.runs()):
            if run.fitted:
                stains = {key: tuple(v) if isinstance(v, list) else v for key, v in run.fitted["stains"].items()}
                settings = CENTROBLASTS.settings(run.request["settings"][CENTROBLASTS.name])
                settings = CENTROBLASTS.settings() if case.read == SECOND_READ else settings
                return cls(Stains(**stains), Lymphocyte(**run.fitted["lymphocyte"]), settings).for_case(case)  # type: ignore[arg-type]
        return cls(Stains(), Lymphocyte.among(Nuclei.joined(), mpp), CENTROBLASTS.settings())

    def stored(self) -> dict[str, Any]:
        return {"stains": dataclasses.asdict(self.stains), "lymphocyte": dataclasses.asdict(self.lymphocyte)}

    def for_case(self, case: Case) -> "Yardstick":
        return dataclasses.replace(self, numbers={known.name.casefold(): key for key, known in case.classes().items()})

    def verdicts(self, nuclei: Nuclei) -> Verdicts:
        return CENTROBLASTS.run(nuclei, self.lymphocyte, settings=self.settings)

    def judge(self, nuclei: Nuclei, which: Mask | bool = True) -> None:
        """Fill in the score and the suggested class. A class that came from a file stays."""
        verdicts = self.verdicts(nuclei)
        # The first two classes follow from the score.
        numbers = np.array([0, 0, *(self.numbers.get(name.casefold(), 0) for name in list(verdicts.classes)[2:])])
        np.copyto(nuclei["score"], verdicts.score, where=which)
        suggested = 0 if verdicts.which is None else numbers[verdicts.which]
        np.copyto(nuclei["suggested_class"], suggested, "unsafe", which & ~nuclei["imported"])


def last_recipe(case: Case) -> Recipe:
    runs = case.runs()
    return Recipe(runs[-1].request["settings"] if runs and case.read != SECOND_READ else None)


def usual_recipe(case: Case) -> Recipe:
    """The defaults, with any classifier that the case has been given. Analyzing again must not quietly drop those."""
    last = last_recipe(case).values([NUCLEI, CENTROBLASTS])
    return Recipe(
        {step: values for step, values in last.items() if values.get("model") or values["method"] == "infiltrate"}
    )


def caveats(case: Case) -> list[str]:
    """Why the counts of a case may not be what they seem. They belong wherever the counts are shown."""
    runs, mpp, notes = case.runs(), case.mpp, []
    if not runs:
        return ["Not analyzed yet." if not case.has_findings else "Nuclei and follicles have not been searched for."]
    if sizes := _other_sizes(runs, mpp):
        notes.append(f"Stale: the results were found at {min(sizes):g} µm per pixel, not {mpp:g}. Analyze again.")
    elif doubt := doubt_about_pixel_size(case):
        notes.append(doubt)
    for task in ("nuclei", "follicles"):
        if not is_complete(runs, task):
            notes.append(f"Incomplete: {task} have not been searched for on the whole slide.")
    if any(
        run.request.get("scribbles") != _scribbles_digest(case.scribbles()) for run in _in_force(runs, "follicles")[-1:]
    ):
        notes.append("The follicles do not follow the present scribbles. Apply Follicle segmentation again.")
    if runs[-1].finished is None:
        notes.append("The last analysis has not finished. Run it again to resume.")
    if mpp and mpp > COARSEST_MPP_FOR_NUCLEI:
        notes.append(f"At {mpp:g} µm per pixel nuclei cannot be resolved, so only follicles were found.")
    elif mpp:
        yardstick = Yardstick.of(case, mpp)
        if yardstick.stains.is_fallback:
            notes.append(yardstick.stains.note)
        if not yardstick.lymphocyte.measured_on and case.counts().nuclei:
            notes.append("Too few small lymphocytes to measure: centroblasts were judged against a usual size.")
    return notes


def doubt_about_pixel_size(case: Case) -> str | None:
    """A pixel size that is 2× off makes the lymphocytes look so, and the count 4× wrong."""
    lymphocyte, mpp = case.lymphocyte, case.mpp
    if not (lymphocyte and lymphocyte.darkest_px and mpp):
        return None
    across = (4 * lymphocyte.darkest_px / math.pi) ** 0.5 * mpp
    if PLAUSIBLE_UM[0] <= across <= PLAUSIBLE_UM[1]:
        return None
    return (
        f"{PIXEL_SIZE_QUESTION} At {mpp:g} µm the small dark nuclei measure {across:.1f} µm across, and lymphocytes "
        f"are 4 to 6. If this is lymphoid tissue, try {mpp * (0.5 if across > PLAUSIBLE_UM[1] else 2):g} µm."
    )


def is_complete(runs: list[Run], task: str) -> bool:
    return any(run.finished and run.request["region"] is None for run in _in_force(runs, task)[:1])


def is_stale(case: Case) -> bool:
    return bool(_other_sizes(case.runs(), case.mpp))


def _other_sizes(runs: list[Run], mpp: float | None) -> set[float]:
    return {run.request["mpp"] for task in ("nuclei", "follicles") for run in _in_force(runs, task)} - {mpp}


def _in_force(runs: list[Run], task: str) -> list[Run]:
    """The runs of a task from its last finished one on the whole slide."""
    own = [run for run in runs if task in run.request["tasks"]]
    whole = [index for index, run in enumerate(own) if run.finished and run.request["region"] is None]
    return own[max(whole, default=0) :]
