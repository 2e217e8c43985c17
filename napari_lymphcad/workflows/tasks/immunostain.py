"""The IHC scores of a case.

They follow from its nuclei's stored densities, so a threshold can move without a new run.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CellClass, Change
from napari_lymphcad.cells.ihc import GRADES, IHC, IhcSettings, dyes_of, scores_of
from napari_lymphcad.core.arrays import Doubles, Floats, Ints
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.stains.density import Stains
from napari_lymphcad.workflows.runs import Yardstick
from napari_lymphcad.workflows.tasks.tally import Tally

HOT_SPOT_CELLS = 500
SCORED = "Scored IHC"
_KEY, _SAMPLED_BLOCKS = 2, 120


@dataclass(frozen=True, eq=False)
class Scorer:
    settings: IhcSettings
    stains: Stains
    dyes: Floats
    classes: dict[int, CellClass]

    @classmethod
    def of(cls, case: Case, settings: IhcSettings) -> "Scorer":
        squares, stains = sorted(case.analyzed_squares()), Yardstick.of(case, checked_mpp(case.mpp)).stains
        if not len(sample := Nuclei.joined(map(case.machine_nuclei, squares[:: len(squares) // _SAMPLED_BLOCKS + 1]))):
            raise InputError("There are no nuclei to score. Analyze the slide first.")
        return cls(settings, stains, dyes_of(sample, stains, settings), case.classes())

    def density(self, nuclei: Nuclei) -> Floats:
        return IHC.run(nuclei, self.stains, self.dyes, settings=self.settings)

    def chosen(self, nuclei: Nuclei) -> Ints:
        """The grade that a reader gave, or -1."""
        grades, names = np.full(len(nuclei), -1), [name.casefold() for name in GRADES]
        for number, known in self.classes.items():
            if known.name.casefold() in names:
                grades[nuclei["chosen_class"] == number] = names.index(known.name.casefold())
        return grades

    def tally(self, case: Case) -> Tally:
        return Tally.of(case, lambda nuclei: np.c_[self.density(nuclei), self.chosen(nuclei)].astype(np.float32))


def grades_of(density: Floats, chosen: np.ndarray, settings: IhcSettings) -> Ints:
    return np.where(chosen >= 0, chosen, settings.grades(density)).astype(np.int64)


def stored_settings(case: Case) -> IhcSettings | None:
    """None until the slide has been scored."""
    values = case.values(decisions.TASK).get(_KEY)
    return cast(IhcSettings, IHC.settings(values)) if values else None


def keep_settings(case: Case, settings: IhcSettings) -> Change | None:
    Scorer.of(case, settings)
    case.suggest_classes(GRADES)
    with case.edit(f"{SCORED} at {settings.weak:g}, {settings.moderate:g} and {settings.strong:g}") as edit:
        if stored_settings(case) != settings:
            edit.set_value(decisions.TASK, _KEY, IHC.values(settings))
    return edit.change


def ihc_scores(tally: Tally, settings: IhcSettings) -> dict[str, Any]:
    grades = grades_of(tally.values[:, 0], tally.values[:, 1], settings)
    places = [
        {"place": title, **scores_of(np.bincount(grades[cells], minlength=4), area), "area_mm2": area}
        for title, cells, area in tally.places
    ]
    if len(grades) >= HOT_SPOT_CELLS and grades.any():
        center, cells = _hot_spot(tally.points, grades > 0)
        radius = float(np.hypot(*(tally.points[cells] - center).T).max())
        places.append(
            {
                "place": "Hot spot",
                **scores_of(np.bincount(grades[cells], minlength=4)),
                "area_mm2": None,
                "x": center[0],
                "y": center[1],
                "radius_px": radius,
            }
        )
    return {
        "settings": IHC.values(settings),
        "decided_by_reader": int((tally.values[:, 1] >= 0).sum()),
        "places": places,
    }


def _hot_spot(points: Doubles, positive: np.ndarray) -> tuple[list[float], Ints]:
    """The 500 cells around the positive one that has most positives among them."""
    from scipy.spatial import KDTree

    tree, seeds = KDTree(points, balanced_tree=False, compact_nodes=False), points[positive]
    seeds = seeds[:: len(seeds) // 3000 + 1]
    nearest = tree.query(seeds, HOT_SPOT_CELLS)[1]
    best = int(positive[nearest].sum(1).argmax())
    return seeds[best].tolist(), nearest[best]


def immunostain(case: Case) -> dict[str, Any] | None:
    if (settings := stored_settings(case)) is None:
        return None
    try:
        return ihc_scores(Scorer.of(case, settings).tally(case), settings)
    except InputError as error:
        return {"settings": IHC.values(settings), "not_scored_because": str(error), "places": []}
