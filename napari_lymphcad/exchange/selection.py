"""The part of a case that an export holds."""

from collections.abc import Iterable

import numpy as np

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import RegionKind, classes_of
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.methods import known
from napari_lymphcad.measure.nuclei import Nuclei

_PART_PX = 2048


class Selection:
    """`only` names classes or kinds of region, singular or plural and in any case, or "nuclei". Empty means all.

    Whatever lies in an excluded region is in no class, so it is left out when classes are named.
    """

    def __init__(self, case: Case, only: Iterable[str] = ()) -> None:
        self.case, self.classes, self.notes = case, case.classes(), case.notes()
        self.mpp = case.mpp or float("nan")
        kinds = [kind for kind in RegionKind if kind != RegionKind.REVIEWED]
        groups: dict[str, list[int | str]] = {"nuclei": list(self.classes)}
        groups |= {kind.casefold(): [kind] for kind in kinds}
        groups |= {definition.name.casefold(): [number] for number, definition in self.classes.items()}
        names = [name.strip().casefold() for name in ([only] if isinstance(only, str) else only) if name.strip()]
        singular = [name if name in groups else name.removesuffix("s") for name in names]
        chosen = {member for name in singular or groups for member in groups[known(name, groups, "class")]}
        self._everything = not names
        self._numbers = [number for number in self.classes if number in chosen]
        self.regions = [r for r in case.regions() if r.kind in chosen and (self._everything or not r.excluded)]
        self.has_nuclei = bool(self._numbers)
        self.parts = list(case.box.grid(_PART_PX)) if self.has_nuclei else []
        """Boxes that share out the nuclei, to write a bounded number at a time."""

    def nuclei(self, box: Box) -> Nuclei:
        """The chosen ones that touch a box."""
        nuclei = self.case.nuclei(box)
        return nuclei.take(np.isin(classes_of(nuclei), self._numbers) & (self._everything | ~nuclei["excluded"]))


def author(by_reader: bool) -> str:
    return "reader" if by_reader else "machine"
