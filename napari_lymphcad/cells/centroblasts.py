"""The ways to classify nuclei."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.cells import infiltrate
from napari_lymphcad.cells.classifier import FIRST_CLASSES, Cells, Verdicts, classifier_from
from napari_lymphcad.cells.criteria import CriteriaSettings, criteria_score
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Settings, Step, file_setting
from napari_lymphcad.core.models import content_of
from napari_lymphcad.measure.nuclei import Nuclei

CENTROBLASTS: Step[Verdicts] = Step("centroblasts", "Centroblast classification")
"""Methods take nuclei and the slide's `Lymphocyte`."""


@dataclass(frozen=True, kw_only=True)
class TrainedSettings(Settings):
    model: str = file_setting("Classifier", "A file saved from the Learn widget, or by `lymphcad train`.")


@CENTROBLASTS.method("criteria", "Published criteria")
def by_criteria(nuclei: Nuclei, lymphocyte: Lymphocyte, settings: CriteriaSettings) -> Verdicts:
    """Calls large, round, vesicular nuclei with nucleoli at the membrane, and rejects clumps and look-alikes."""
    return Verdicts(criteria_score(nuclei, lymphocyte, settings))


@CENTROBLASTS.method("trained", "Trained classifier")
def by_training(nuclei: Nuclei, lymphocyte: Lymphocyte, settings: TrainedSettings) -> Verdicts:
    """Uses a classifier that learned from readers' decisions, with whatever classes they gave."""
    if not settings.model:
        raise InputError("No classifier is chosen. Give its file as centroblasts.model, or choose it under Classifier.")
    return classifier_from(content_of(settings.model))(Cells.of(nuclei, lymphocyte))


@CENTROBLASTS.method("infiltrate", "Lymphocyte, tumor or stromal")
def as_infiltrate(nuclei: Nuclei, lymphocyte: Lymphocyte, settings: Settings) -> Verdicts:
    """For carcinomas: the built-in classifier of the infiltrate, which calls no centroblasts."""
    if not lymphocyte.mpp:
        raise InputError("These nuclei were measured by an earlier LymphCAD. Analyze the slide again.")
    points, classes = np.c_[nuclei["x"], nuclei["y"]] * lymphocyte.mpp, dict.fromkeys(FIRST_CLASSES, "#ffffff")
    chances = infiltrate.chances(infiltrate.in_context(infiltrate.traits_of(nuclei, lymphocyte), points))
    return Verdicts(
        np.zeros(len(nuclei), np.float32), 2 + chances.argmax(1), classes | infiltrate.CLASSES, 1 - chances.max(1)
    )
