"""What a run is asked to do, and what earlier runs say about a case."""

import dataclasses
import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from napari_lymphcad import __version__
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Run
from napari_lymphcad.cells.centroblasts import CENTROBLASTS, Lymphocyte
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.methods import Settings, known
from napari_lymphcad.core.units import COARSEST_MPP_FOR_NUCLEI
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.nuclei.segmenters import network_version
from napari_lymphcad.stains.density import Stains
from napari_lymphcad.workflows.analyzer import GivenMask
from napari_lymphcad.workflows.recipe import Recipe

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

    def stored(self, mpp: float) -> dict[str, Any]:
        """As the case keeps it. Two runs with equal values here give equal results."""
        values = {
            "tasks": sorted(self.tasks),
            "settings": self.recipe.values(),
            "region": None if self.region is None else shapely.to_wkt(self.region, -1),
            "mask": self.mask and hashlib.sha256(np.packbits(self.mask.pixels).tobytes()).hexdigest()[:12],
            "mpp": mpp,
            "lymphcad": __version__,
            "network": network_version(),
        }
        return dict(json.loads(json.dumps(values)))


@dataclass(frozen=True)
class Yardstick:
    """How a case's nuclei were measured and scored; a corrected nucleus is treated the same way."""

    stains: Stains
    lymphocyte: Lymphocyte
    settings: Settings

    @classmethod
    def of(cls, case: Case, mpp: float) -> "Yardstick":
        """That of the last run on nuclei, or the defaults before there is one."""
        for run in reversed(case.runs()):
            if run.fitted:
                stains = {key: tuple(v) if isinstance(v, list) else v for key, v in run.fitted["stains"].items()}
                settings = CENTROBLASTS.settings(run.request["settings"][CENTROBLASTS.name])
                return cls(Stains(**stains), Lymphocyte(**run.fitted["lymphocyte"]), settings)  # type: ignore[arg-type]
        return cls(Stains(), Lymphocyte.among(Nuclei.joined(), mpp), CENTROBLASTS.settings())

    def stored(self) -> dict[str, Any]:
        return {"stains": dataclasses.asdict(self.stains), "lymphocyte": dataclasses.asdict(self.lymphocyte)}

    def score(self, nuclei: Nuclei) -> Floats:
        return CENTROBLASTS.run(nuclei, self.lymphocyte, settings=self.settings)


def last_recipe(case: Case) -> Recipe:
    runs = case.runs()
    return Recipe(runs[-1].request["settings"] if runs else None)


def caveats(case: Case) -> list[str]:
    """Why the counts of a case may not be what they seem. They belong wherever the counts are shown."""
    runs, mpp, notes = case.runs(), case.mpp, []
    if not runs:
        return ["Not analyzed yet."]
    in_force = {task: _in_force(runs, task) for task in ("nuclei", "follicles")}
    if sizes := {run.request["mpp"] for group in in_force.values() for run in group} - {mpp}:
        notes.append(f"Stale: the results were found at {min(sizes):g} µm per pixel, not {mpp:g}. Analyze again.")
    for task, group in in_force.items():
        if not (group and group[0].finished and group[0].request["region"] is None):
            notes.append(f"Incomplete: {task} have not been searched for on the whole slide.")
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


def _in_force(runs: list[Run], task: str) -> list[Run]:
    """The runs of a task from its last finished one on the whole slide."""
    own = [run for run in runs if task in run.request["tasks"]]
    whole = [index for index, run in enumerate(own) if run.finished and run.request["region"] is None]
    return own[max(whole, default=0) :]
