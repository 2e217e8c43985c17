"""The values that a case gives and takes, besides batches of nuclei."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import shapely

from napari_lymphcad.core.arrays import Ints
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.records import CALL_SCORE


class CellClass(NamedTuple):
    name: str
    color: str
    """As #rrggbb."""


CENTROBLAST, NON_CENTROBLAST = 1, 2
BUILT_IN_CLASSES = {
    CENTROBLAST: CellClass("Centroblast", "#ffd400"),
    NON_CENTROBLAST: CellClass("Non-centroblast", "#56d4ff"),
}
"""Yellow and sky blue differ for every common kind of color blindness, and both stand out on H&E."""


UNSURE = "Unsure"
REVIEW_CLASSES = {
    UNSURE: "#ffffff",
    "Centrocyte": "#0072b2",
    "Dendritic cell": "#d55e00",
    "Macrophage": "#009e73",
    "Endothelium": "#e69f00",
}
"""With their colors. A case gets each when a reader first gives it."""


def classes_of(nuclei: Nuclei) -> Ints:
    """The reader's class where there is one, and otherwise the suggested one."""
    return np.where(nuclei["chosen_class"] > 0, nuclei["chosen_class"], suggested_classes(nuclei))


def suggested_classes(nuclei: Nuclei) -> Ints:
    called = np.where(nuclei["score"] >= CALL_SCORE, CENTROBLAST, NON_CENTROBLAST)
    return np.where(nuclei["suggested_class"] > 0, nuclei["suggested_class"], called)


class RegionKind(StrEnum):
    FOLLICLE = "Follicle"
    REGION = "Region"
    EXCLUDED = "Excluded"
    """Nuclei centered in it, and follicles that lie mostly in it, are not counted."""
    REVIEWED = "Reviewed"
    CORRECTED = "Fully corrected"
    """Every nucleus in it is outlined rightly, so the network may learn from it."""
    COMPONENT = "Component"
    """A part of the tumor that is graded on its own."""
    TISSUE = "Tissue"
    """An area that a tissue classifier gave the class in its name."""
    METASTASIS = "Metastasis"
    NODE = "Node"
    """One of several lymph nodes on a slide."""
    MITOSIS = "Mitosis"


FOUND_KINDS = (RegionKind.FOLLICLE, RegionKind.TISSUE, RegionKind.METASTASIS, RegionKind.MITOSIS)
"""Those that the machine finds."""
CONFIRMED, REJECTED = "confirmed", "rejected"


REGION_COLORS = {
    RegionKind.FOLLICLE: "#00e5a0",
    RegionKind.REGION: "#ffffff",
    RegionKind.EXCLUDED: "#222222",
    RegionKind.REVIEWED: "#009e73",
    RegionKind.CORRECTED: "#0072b2",
    RegionKind.COMPONENT: "#d55e00",
    RegionKind.TISSUE: "#e69f00",
    RegionKind.METASTASIS: "#ff3b30",
    RegionKind.NODE: "#56d4ff",
    RegionKind.MITOSIS: "#ff7f2a",
}


@dataclass(frozen=True)
class Region:
    id: int
    kind: RegionKind
    outline: shapely.Polygon
    name: str = ""
    corrected: bool = False
    """A reader drew or changed it."""
    excluded: bool = False
    left_out: str = ""
    """Why a follicle is not graded: `REACTIVE` or `NOT_GRADED`."""
    imported: str = ""
    """JSON of what the file that it came from said about it; empty for one made here."""
    score: float | None = None
    verdict: str = ""
    """A reader's, on a deposit or a mitosis: `CONFIRMED` or `REJECTED`."""


REACTIVE, NOT_GRADED = "reactive", "excluded"
FIRST_READ, SECOND_READ = 1, 2


class Scribble(NamedTuple):
    """A line through tissue that is, or is not, what is looked for: a follicle center, or a nucleus."""

    path: list[list[float]]
    is_wanted: bool


class Statement(NamedTuple):
    """A result as it stood at some time. No edit or undo changes it."""

    time: str
    reader: str
    content: dict[str, Any]


class Counts(NamedTuple):
    """Nothing in an excluded region counts, except under `excluded_nuclei`."""

    nuclei: int
    centroblasts: int
    """The sum of the next two."""
    centroblasts_confirmed: int
    centroblasts_unreviewed: int
    corrected_nuclei: int
    excluded_nuclei: int
    follicles: int


@dataclass(frozen=True)
class Run:
    id: int
    started: str
    finished: str | None
    reader: str
    request: dict[str, Any]
    """Steps, settings, region, pixel size and versions."""
    fitted: dict[str, Any]
    """What was measured once for the slide."""


class Change(NamedTuple):
    """What an edit, undo or redo touched."""

    summary: str
    box: Box | None
    """Around the nuclei that changed."""
    regions: bool
    """Whether anything else changed: regions, classes or the pixel size."""


class Event(NamedTuple):
    """A line of the audit trail."""

    time: str
    reader: str
    action: str
    summary: str
    objects: str
    x: float | None
    y: float | None
