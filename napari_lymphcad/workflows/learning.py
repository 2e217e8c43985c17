"""Learn to classify cells from what readers decided, and find the cells worth asking about."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_lymphcad.case.blocks import square_of
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import UNSURE, classes_of
from napari_lymphcad.cells.classifier import CellClassifier, Cells, Examples
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.learn.fitted import Methods
from napari_lymphcad.learn.kernel import in_turns
from napari_lymphcad.measure.nuclei import Nuclei

MOST_EXAMPLES = 3000
"""From one case; beyond it the commonest classes are thinned out."""
_POOL_BLOCKS, _IMPORTED_BLOCKS = 150, 400


def examples_of(case: Case) -> Examples:
    """The nuclei whose class a reader chose or a file gave, except for "unsure"."""
    squares, classes = (
        _some([square_of(block) for block in case.imports.filled_blocks()], _IMPORTED_BLOCKS),
        case.classes(),
    )
    imported = Nuclei.joined(case.nuclei(square).centered_in(square) for square in squares)
    named = imported["imported"] & (imported["suggested_class"] > 0) & (imported["chosen_class"] == 0)
    own = case.decided_nuclei()
    nuclei = Nuclei.joined([own.take(own["chosen_class"] > 0), imported.take(named)])
    numbers = classes_of(nuclei).astype(int)
    usable = np.isin(numbers, [key for key, known in classes.items() if known.name != UNSURE]) & ~nuclei["excluded"]
    rows = np.flatnonzero(usable)[in_turns(numbers[usable])[:MOST_EXAMPLES]]
    return Examples(
        Cells.of(nuclei.take(rows), lymphocyte_of(case)), [classes[key].name for key in numbers[rows].tolist()]
    )


def _some(squares: list[Box], count: int) -> list[Box]:
    return [squares[at] for at in np.random.default_rng(0).permutation(len(squares))[:count]]


def lymphocyte_of(case: Case) -> Lymphocyte:
    return case.lymphocyte or Lymphocyte.among(
        next(filter(len, case.batches()), Nuclei.joined()), checked_mpp(case.mpp)
    )


def train_on(cases: Sequence[Case], methods: Methods | None = None) -> CellClassifier:
    """Classes of one name, in any letter case, are one class."""
    spelling: dict[str, str] = {}
    colors: dict[str, str] = {}
    for known in (known for case in cases for known in case.classes().values()):
        colors.setdefault(spelling.setdefault(known.name.casefold(), known.name), known.color)
    slides = [
        Examples(cells, [spelling[name.casefold()] for name in names]) for cells, names in map(examples_of, cases)
    ]
    return CellClassifier.trained(slides, colors, methods)


def check_model_name(path: Path) -> None:
    if path.suffix.lower() != ".safetensors":
        raise InputError(f"A model is saved as a .safetensors file, and {path.name} is not named so. Rename it.")


def save_model(content: bytes, path: Path, *, overwrite: bool) -> None:
    check_model_name(path)
    with replacing(path, overwrite=overwrite) as draft:
        draft.write_bytes(content)


def pool_of(case: Case) -> Nuclei:
    """Undecided nuclei from all over the slide, few enough to rank after every decision."""
    squares = _some(sorted(case.analyzed_squares()), _POOL_BLOCKS)
    batches = (case.nuclei(square).centered_in(square) for square in squares)
    return Nuclei.joined(batch.take((batch["chosen_class"] == 0) & ~batch["excluded"]).compact() for batch in batches)


def ranked(nuclei: Nuclei, lymphocyte: Lymphocyte, classifier: CellClassifier | None, *, by_doubt: bool) -> Nuclei:
    """The likeliest centroblasts first, or the cells that are hardest to call.

    The order is the stored scores' until the classifier agrees with the reader better than those do.
    """
    if classifier and (by_doubt or classifier.agreement.is_better):
        verdicts = classifier(Cells.of(nuclei, lymphocyte))
        keys = verdicts.doubt if by_doubt and verdicts.doubt is not None else verdicts.score
    else:
        keys = -np.abs(nuclei["score"] - 0.5) if by_doubt else nuclei["score"]
    return nuclei.take(np.argsort(-keys, kind="stable"))
