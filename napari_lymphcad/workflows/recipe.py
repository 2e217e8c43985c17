"""The steps of the analysis, and a choice of method and settings for each."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.ihc import IHC
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Control, Settings, Step, known
from napari_lymphcad.core.models import hold
from napari_lymphcad.follicles.finders import FOLLICLES
from napari_lymphcad.learn.estimators import CLASSIFY, REDUCE
from napari_lymphcad.measure.features import FEATURES
from napari_lymphcad.nuclei.classic import CLASSIC_STEPS
from napari_lymphcad.nuclei.segmenters import NUCLEI, WatershedSettings
from napari_lymphcad.stains.estimate import STAINS
from napari_lymphcad.stains.normalize import NORMALIZE

NUCLEI_STEPS: list[Step[Any]] = [STAINS, NORMALIZE, NUCLEI, *CLASSIC_STEPS]
ANALYSIS_STEPS: list[Step[Any]] = [*NUCLEI_STEPS, FOLLICLES, CENTROBLASTS]
LEARNING_STEPS: list[Step[Any]] = [FEATURES, REDUCE, CLASSIFY]
STEPS = {step.name: step for step in (*ANALYSIS_STEPS, IHC, *LEARNING_STEPS)}
Values = Mapping[str, Mapping[str, Any]]


class Recipe:
    """Immutable. Built from `{"step": {"method": name, "setting": value}}`; what is left out is the default."""

    def __init__(self, values: Values | None = None) -> None:
        values = {known(_plain(name), STEPS, "step"): settings for name, settings in (values or {}).items()}
        values = _with_nuclei(values)
        self._settings = {name: step.settings(_given(values.get(name, {}))) for name, step in STEPS.items()}

    def __getitem__(self, step: Step[Any]) -> Settings:
        return self._settings[step.name]

    def replaced(self, step: Step[Any], settings: Settings) -> "Recipe":
        return Recipe({**self.values(), step.name: step.values(settings)})

    def updated(self, values: Values) -> "Recipe":
        """A step keeps its other settings, unless these name another method or fit only another."""
        merged = self.values()
        for name, new in values.items():
            old, new = merged[known(_plain(name), STEPS, "step")], _given(new)
            stays = new.keys() <= old.keys() and new.get("method", old["method"]) == old["method"]
            merged[_plain(name)] = old | new if stays else new
        return Recipe(merged)

    def assigned(self, assignments: Iterable[str]) -> "Recipe":
        """From texts such as `threshold.method=otsu`."""
        values: dict[str, dict[str, str]] = {}
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            step, dot, name = key.partition(".")
            if not (equals and dot):
                raise InputError(
                    f"{assignment!r} is not a setting. Write STEP.NAME=VALUE, as in nuclei.method=watershed."
                )
            values.setdefault(_plain(step), {})[name] = value.strip()
        return self.updated(_with_nuclei(values))

    def files(self) -> Iterator[tuple[str, str, str, Control]]:
        """Step, setting and value of each model or reference that it names."""
        for step, settings in self._settings.items():
            for name, control in settings.controls().items():
                if control.files and (reference := getattr(settings, name)):
                    yield step, name, reference, control

    def pinned(self) -> "Recipe":
        """With each model named by its content, not by a file that may change."""
        return self.updated({step: {name: hold(kind.content_of(file))} for step, name, file, kind in self.files()})

    def by_watershed(self) -> "Recipe":
        return self.replaced(NUCLEI, WatershedSettings())

    def values(self, steps: Iterable[Step[Any]] = STEPS.values()) -> dict[str, dict[str, Any]]:
        return {step.name: step.values(self[step]) for step in steps}

    def changes(self) -> dict[str, dict[str, Any]]:
        """Only what differs from the defaults."""
        changed = {}
        for name, values in self.values().items():
            usual = STEPS[name].values(STEPS[name].settings({"method": values["method"]}))
            if self._settings[name] != STEPS[name].settings():
                changed[name] = {key: value for key, value in values.items() if key == "method" or value != usual[key]}
        return changed | {NUCLEI.name: {"method": "network"}} if _with_nuclei(changed) != changed else changed


def _with_nuclei(values: Values) -> Values:
    """Whoever sets a step of thresholding, and does not say how nuclei are found, means it to be used."""
    return (
        {NUCLEI.name: {"method": "watershed"}, **values}
        if any(step.name in values for step in CLASSIC_STEPS)
        else values
    )


def _plain(name: str) -> str:
    return name.strip().lower().replace("-", "_")


def _given(values: Mapping[str, Any] | str) -> dict[str, Any]:
    """A step's value may be just the name of its method."""
    return {_plain(key): value for key, value in values.items()} if isinstance(values, Mapping) else {"method": values}
