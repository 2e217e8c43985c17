"""A classifier that learns any classes from a reader's decisions, as a correction to the published criteria."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from napari_lymphcad.cells import features
from napari_lymphcad.cells.criteria import CriteriaSettings, criteria_score
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Floats, Ints, Mask
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.learn.fitted import Fitted, Methods
from napari_lymphcad.learn.kernel import KernelModel, fit_kernel
from napari_lymphcad.measure.nuclei import Nuclei

FIRST_CLASSES = ("Centroblast", "Non-centroblast")
FEWEST_EXAMPLES = 10
"""Agreement on fewer says nothing, so they never replace the criteria."""
_KIND, _FOLDS, _STEEPNESS = "cell classifier", 5, 4.0


class Cells(NamedTuple):
    """Nuclei as a classifier takes them."""

    features: Floats
    criteria: Floats
    size: Floats

    @classmethod
    def of(cls, nuclei: Nuclei, lymphocyte: Lymphocyte) -> "Cells":
        score = criteria_score(nuclei, lymphocyte, CriteriaSettings())
        return cls(features.features_of(nuclei, lymphocyte), score, nuclei["area"] / lymphocyte.area_px)

    def prior(self, classes: int) -> Floats:
        return np.pad(np.c_[self.criteria, 1 - self.criteria], ((0, 0), (0, classes - 2))).astype(np.float32)


class Examples(NamedTuple):
    """From one slide."""

    cells: Cells
    classes: Sequence[str]


class Agreement(NamedTuple):
    """How many decisions the classifier matches when trained without them, and how many the criteria match."""

    decisions: int
    learned: int
    criteria: int
    learned_on_centroblasts: int
    """Counting only whether a cell is a centroblast."""
    criteria_on_centroblasts: int
    slides: int
    """With several, each is judged by a classifier that saw none of its cells."""

    @property
    def is_better(self) -> bool:
        enough = self.decisions >= FEWEST_EXAMPLES
        return enough and self.learned > self.criteria and self.learned_on_centroblasts >= self.criteria_on_centroblasts

    def __str__(self) -> str:
        how = f"leaving out whole slides, of {self.slides}" if self.slides > 1 else "leaving each out"
        return (
            f"Agrees with {self.learned / self.decisions:.0%} of {self.decisions:,} decisions ({how}); "
            f"the built-in criteria agree with {self.criteria / self.decisions:.0%}."
        )


class Verdicts(NamedTuple):
    score: Floats
    """Of being a centroblast, from 0 to 1."""
    which: Ints | None = None
    """Each cell's place among `classes`, from a classifier that has classes of its own."""
    classes: Mapping[str, str] = {}
    """Names and colors."""
    doubt: Floats | None = None


@dataclass(frozen=True, eq=False)
class CellClassifier:
    classes: Mapping[str, str]
    """Names and colors, beginning with `FIRST_CLASSES`."""
    model: KernelModel | Fitted
    smallest_blast: float
    """Times a lymphocyte. Readers are shown large cells, so their decisions say little about small ones."""
    agreement: Agreement

    @classmethod
    def trained(
        cls, slides: Sequence[Examples], colors: Mapping[str, str], methods: Methods | None = None
    ) -> "CellClassifier":
        """With `methods`, a workbench classifier takes the place of the correction."""
        slides = [slide for slide in slides if len(slide.classes)]
        named = [name for slide in slides for name in slide.classes]
        if len(set(named)) < 2:
            raise InputError("There is too little to learn from. Give at least two classes to some nuclei first.")
        names = [*FIRST_CLASSES, *sorted(set(named) - set(FIRST_CLASSES))]
        cells = Cells(*(np.concatenate(parts) for parts in zip(*(slide.cells for slide in slides), strict=True)))
        truth, prior = np.array([names.index(name) for name in named]), cells.prior(len(names))
        model: KernelModel | Fitted
        model, left_out = fit_kernel(cells.features, truth, prior)

        def fit(rows: Mask) -> KernelModel | Fitted:
            if methods and len(set(truth[rows])) > 1:
                return Fitted(cells.features[rows], truth[rows], len(names), methods)
            return fit_kernel(cells.features[rows], truth[rows], prior[rows])[0]

        if len(slides) > 1 or methods:
            sizes = [len(slide.classes) for slide in slides] if len(slides) > 1 else [1] * len(truth)
            folds = np.repeat(np.arange(len(sizes)) % _FOLDS, sizes)
            for out in (folds == fold for fold in np.unique(folds)):
                left_out[out] = _support(fit(~out), Cells(*(part[out] for part in cells)), len(names))
            model = fit(folds >= 0)
        guesses = left_out.argmax(1), prior.argmax(1)
        matches = [*(guess == truth for guess in guesses), *((guess == 0) == (truth == 0) for guess in guesses)]
        learned, criteria, on_blasts, criteria_on_blasts = (int(match.sum()) for match in matches)
        agreement = Agreement(len(truth), learned, criteria, on_blasts, criteria_on_blasts, len(slides))
        smallest = 0.85 * float(np.percentile(cells.size[truth == 0], 5)) if (truth == 0).any() else 0.0
        return cls({name: colors.get(name, "#ffffff") for name in names}, model, smallest, agreement)

    def __call__(self, cells: Cells) -> Verdicts:
        support = _support(self.model, cells, len(self.classes))
        support[cells.size < self.smallest_blast, 0] = -1
        runner_up, best = np.partition(support, -2, axis=1)[:, -2:].T
        score = 0.5 + 0.5 * np.tanh(_STEEPNESS / 2 * (support[:, 0] - support[:, 1:].max(1, initial=-9)))
        return Verdicts(score.astype(np.float32), support.argmax(1), self.classes, 1 - (best - runner_up))

    def to_bytes(self) -> bytes:
        facts: dict[str, object] = {
            "classes": self.classes,
            "smallest_blast": self.smallest_blast,
            "agreement": self.agreement._asdict(),
        }
        if isinstance(model := self.model, Fitted):
            return models.packed(
                _KIND, {"features": model.features, "classes": model.classes}, facts | {"methods": model.methods}
            )
        return models.packed(_KIND, {"landmarks": model.landmarks, "weights": model.weights}, facts)


def _support(model: KernelModel | Fitted, cells: Cells, classes: int) -> np.ndarray:
    return model(cells.features) if isinstance(model, Fitted) else model(cells.features, cells.prior(classes))


@lru_cache(4)
def classifier_from(content: bytes) -> CellClassifier:
    arrays, facts = models.unpacked(_KIND, content)
    try:
        classes = {str(name): str(color) for name, color in facts["classes"].items()}
        model: KernelModel | Fitted
        if "methods" in facts:
            model = Fitted(arrays["features"], arrays["classes"], len(classes), facts["methods"])
        else:
            model = KernelModel(**arrays)
        _support(model, Cells(np.zeros((1, features.COUNT), np.float32), *np.ones((2, 1), np.float32)), len(classes))
        colors = all(len(bytes.fromhex(color.removeprefix("#"))) == 3 for color in classes.values())
        if (
            tuple(classes)[:2] == FIRST_CLASSES
            and colors
            and arrays.get("weights", np.empty((0, len(classes)))).shape[1] == len(classes)
        ):
            return CellClassifier(classes, model, float(facts["smallest_blast"]), Agreement(**facts["agreement"]))
    except (LookupError, TypeError, ValueError, AttributeError):
        pass
    raise models.not_a(_KIND)
