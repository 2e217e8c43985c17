"""The steps of the analysis, and a choice of method and settings for each."""

from collections.abc import Iterable, Mapping
from typing import Any

from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Settings, Step, known
from napari_lymphcad.follicles.finders import FOLLICLES
from napari_lymphcad.learn.models import content_of, hold
from napari_lymphcad.nuclei.segmenters import NUCLEI, WatershedSettings
from napari_lymphcad.nuclei.split import SPLIT
from napari_lymphcad.preprocess.clean import CLEAN
from napari_lymphcad.preprocess.threshold import THRESHOLD
from napari_lymphcad.stains.estimate import STAINS

_ALL: list[Step[Any]] = [STAINS, NUCLEI, THRESHOLD, CLEAN, SPLIT, FOLLICLES, CENTROBLASTS]
STEPS = {step.name: step for step in _ALL}


class Recipe:
    """Immutable. Built from `{"step": {"method": name, "setting": value}}`; what is left out is the default."""

    def __init__(self, values: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        values = {known(name, STEPS, "step"): settings for name, settings in (values or {}).items()}
        self._settings = {name: step.settings(values.get(name)) for name, step in STEPS.items()}

    @classmethod
    def parse(cls, assignments: Iterable[str]) -> "Recipe":
        """From texts such as `threshold.method=otsu`."""
        values: dict[str, dict[str, str]] = {}
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            step, dot, name = key.strip().lower().replace("-", "_").partition(".")
            if not (equals and dot):
                raise InputError(
                    f"{assignment!r} is not a setting. Write STEP.NAME=VALUE, as in nuclei.method=watershed."
                )
            values.setdefault(step, {})[name] = value.strip()
        return cls(values)

    def __getitem__(self, step: Step[Any]) -> Settings:
        return self._settings[step.name]

    def replaced(self, step: Step[Any], settings: Settings) -> "Recipe":
        return Recipe({**self.values(), step.name: step.values(settings)})

    def models(self) -> list[str]:
        """The trained models that its settings name."""
        return [values["model"] for values in self.values().values() if values.get("model")]

    def pinned(self) -> "Recipe":
        """With each model named by its content, not by a file that may change."""
        values = self.values()
        for settings in values.values():
            if settings.get("model"):
                settings["model"] = hold(content_of(settings["model"]))
        return Recipe(values)

    def by_watershed(self) -> "Recipe":
        return self.replaced(NUCLEI, WatershedSettings())

    def values(self) -> dict[str, dict[str, Any]]:
        return {name: STEPS[name].values(settings) for name, settings in self._settings.items()}
