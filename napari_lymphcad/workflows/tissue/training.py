"""Train a tissue classifier, and validate it with cases kept apart."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Doubles, Ints, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, SlideError
from napari_lymphcad.core.methods import known
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.learn.fitted import method_values
from napari_lymphcad.measure.features import FEATURES
from napari_lymphcad.slide.slide import open_slide
from napari_lymphcad.stains.normalize import NORMALIZE
from napari_lymphcad.tissue import describe
from napari_lymphcad.tissue.heads import Bag, ByTile, Trainer, temperature_for
from napari_lymphcad.tissue.model import ATTENTION, BY_TILE, FINE_TUNED, TissueModel
from napari_lymphcad.tissue.novelty import Familiar
from napari_lymphcad.tissue.tiles import FEW, SIDE_PX, Tiling
from napari_lymphcad.workflows.evaluation import Evaluation, evaluate_classes
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.tissue.bags import CHUNK, Bagger, joined
from napari_lymphcad.workflows.tissue.examples import Example
from napari_lymphcad.workflows.tissue.validation import figures_of, held_out_logits

LEVELS = {"embeddings": "facebook/dinov2-small", "features": "", "fine-tune": "timm/resnet18.a1_in1k"}
"""With the backbone that each takes unless another is named."""
RESERVED = ("file", "label", "unfamiliar")
_MOST_TILES, _MOST_KEPT_TILES, _MISTAKES = 256, 6000, 8


@dataclass(frozen=True)
class Plan:
    level: str | None = None
    backbone: str | None = None
    recipe: Recipe = dataclasses.field(default_factory=Recipe)
    mpp: float | None = None
    """Of the images that state none."""
    attention: bool | None = None
    """None uses it where the examples are whole slides."""
    steps: int = 200

    @property
    def chosen_level(self) -> str:
        """Embeddings carry over to new cases far better, so they are the default where they can be had."""
        if self.level:
            return known(self.level.lower(), LEVELS, "level")
        by_features = self.recipe[FEATURES] != FEATURES.settings() or not find_spec("transformers")
        return "features" if by_features and not self.backbone else "embeddings"

    def describer(self, mpp: float | None) -> describe.Describer:
        level, features = self.chosen_level, FEATURES.values(self.recipe[FEATURES])
        if self.recipe[FEATURES] == FEATURES.settings():
            features["families"] = describe.FAMILIES
        if (normalize := NORMALIZE.values(self.recipe[NORMALIZE])).get("target"):
            raise InputError("A tissue model normalizes to the built-in reference only. Leave normalize.target empty.")
        return describe.Describer(
            "" if level == "features" else self.backbone or LEVELS[level], features, normalize, mpp or 1.0
        )


class Trained(NamedTuple):
    model: TissueModel
    evaluation: Evaluation
    mistakes: list[tuple[Rgb, str]]


class _Seen(NamedTuple):
    example: Example
    size: tuple[int, int]
    digest: str


def train(examples: Sequence[Example], plan: Plan) -> Work[Trained]:
    notes: list[str] = []
    _require_classes(examples)
    seen = yield from _readable(examples, plan.mpp, notes)
    tiling, are_slides = _tiling(seen, notes)
    level = plan.chosen_level
    attention = (
        are_slides and all(one.example.area is None for one in seen) if plan.attention is None else plan.attention
    )
    kind = FINE_TUNED if level == "fine-tune" else ATTENTION if attention else BY_TILE
    bagger, examples = Bagger(tiling, plan.describer(tiling.mpp), kind), [one.example for one in seen]
    _cases_of(examples, are_slides, [])
    yield Progress("Loading the backbone")
    _ = bagger.describer.digest
    most, read = min(_MOST_TILES, max(_MOST_KEPT_TILES // len(seen), 1)) if kind == FINE_TUNED else _MOST_TILES, []
    for done, (example, found) in enumerate(
        zip(examples, in_order(partial(_bag, bagger, most), examples), strict=True), 1
    ):
        if isinstance(found, str):
            notes.append(f"Skipped: {found}")
        else:
            read.append((example, *found))
        yield Progress("Describing tiles", done, len(examples))
    names = _require_classes(examples := [example for example, *_ in read])
    bags, cases = [bag for _, bag, _ in read], _cases_of(examples, are_slides, notes)
    classes = np.array([[name.casefold() for name in names].index(example.label.casefold()) for example in examples])
    trainer = _trainer(kind, len(names), plan, bagger.describer.backbone)
    repeats, by_image = yield from held_out_logits(trainer, bags, classes, cases, thorough=kind != FINE_TUNED)
    temperature = temperature_for(repeats.reshape(-1, len(names)), np.tile(classes, len(repeats)))
    chances = special.softmax(temperature * repeats, 2)
    figures = figures_of(chances, by_image, classes, cases)
    first = evaluate_classes(
        [names[at] for at in classes],
        [names[at] for at in chances[0].argmax(1)],
        dict(zip(names, chances[0].T, strict=True)),
    )
    evaluation = dataclasses.replace(first, figures={"level": level, **figures}, notes=notes)
    head = yield from trainer(bags, classes)
    familiar = Familiar.of(joined(bags).looks, np.repeat(cases, [len(bag.looks) for bag in bags]))
    # The file may be shared, so it names none of the images.
    validation = evaluation.values() | {"notes": [note for note in notes if not note.startswith("Skipped")]}
    model = TissueModel(names, tiling, bagger.describer, kind, head, temperature, familiar, validation)
    return Trained(model, evaluation, _mistakes(read, tiling, names, classes, chances.mean(0)))


def _require_classes(examples: Sequence[Example]) -> list[str]:
    names = sorted({example.label.casefold(): example.label for example in reversed(examples)}.values())
    if len(names) < 2:
        found = f"only the class {names[0]!r}" if names else "no labelled image"
        raise InputError(
            f"There is {found}. Give at least two classes: a folder for each, a label column, or named regions."
        )
    if taken := [name for name in names if name.casefold() in RESERVED]:
        raise InputError(f"A class cannot be named {taken[0]!r}, which is a column of the scores. Rename it.")
    return names


def _readable(examples: Sequence[Example], mpp: float | None, notes: list[str]) -> Work[list[_Seen]]:
    def look(example: Example) -> _Seen | str:
        try:
            with open_slide(example.path) as slide:
                middle = slide.read(*Box(slide.width // 2, slide.height // 2, 0, 0).padded(512).clipped(slide.box))
        except SlideError as error:
            return str(error)
        content = middle.tobytes() if slide.box.area <= 1 << 20 else slide.fingerprint.encode()
        digest = hashlib.sha256(content + (example.area.wkb if example.area else b"")).hexdigest()
        return _Seen(example._replace(mpp=example.mpp or mpp or slide.mpp), slide.box[2:], digest)

    first: dict[str, _Seen] = {}
    for done, seen in enumerate(in_order(look, examples), 1):
        if isinstance(seen, str):
            notes.append(f"Skipped: {seen}")
        elif (earlier := first.setdefault(seen.digest, seen)) is not seen:
            notes.append(
                f"Skipped: {seen.example.path} is a duplicate of {earlier.example.path}, and would have leaked "
                "across folds."
            )
        yield Progress("Opening images", done, len(examples))
    if not first:
        raise InputError(f"None of the images can be read. {notes[0]}")
    _require_classes([one.example for one in first.values()])
    return list(first.values())


def _tiling(seen: Sequence[_Seen], notes: list[str]) -> tuple[Tiling, bool]:
    """And whether the examples are slides."""
    sizes, known_sizes = (
        np.array([one.size for one in seen], float),
        [one.example.mpp for one in seen if one.example.mpp],
    )
    are_slides, mpp = bool(np.median(sizes.prod(1)) > 4 * FEW * SIDE_PX**2), None
    if len(known_sizes) == len(seen):
        mpp = max(float(f"{np.median(known_sizes):.4g}"), 1.0 if are_slides else 0.5)
        sizes *= np.array(known_sizes)[:, None] / mpp
    else:
        notes.append(
            "Not every image has a pixel size, so the model takes pixels as they are. Use it at this magnification."
        )
    return Tiling(mpp, int(np.clip(np.median(sizes.min(1)), 16, SIDE_PX))), are_slides


def _cases_of(examples: Sequence[Example], are_slides: bool, notes: list[str]) -> Ints:
    keys = [example.case.casefold() or str(example.path) for example in examples]
    if len(set(keys)) == 1:  # regions of one slide
        keys = list(map(str, range(len(examples))))
        notes.append("All regions are from one slide, so the score is likely too high for other slides.")
    elif missing := sum(not example.case for example in examples):
        each = "slide" if are_slides else "image"
        notes.append(
            f"{missing:,} of {len(examples):,} have no case id, so each {each} counted as a case. If several are "
            "from one "
            "patient, the score is likely too high. Give a table with a case column."
        )
    counts = Counter(
        label for label, _ in {(example.label.casefold(), key) for example, key in zip(examples, keys, strict=True)}
    )
    if few := [label for label, count in counts.items() if count < 2]:
        raise InputError(
            f"There are too few cases to validate: the class {few[0]!r} has one. Each class needs at least two, "
            "and better ten."
        )
    return np.asarray(np.unique(keys, return_inverse=True)[1])


def _bag(bagger: Bagger, most: int, example: Example) -> tuple[Bag, Box] | str:
    try:
        with open_slide(example.path) as slide:
            if not (boxes := bagger.tiling.boxes(slide, example.mpp, example.area)):
                return f"{example.path.name} shows no tissue."
            boxes = [boxes[at] for at in np.unique(np.linspace(0, len(boxes) - 1, min(len(boxes), most)).astype(int))]
            bags = [bagger.chunk(slide, example.mpp, boxes[at : at + CHUNK]) for at in range(0, len(boxes), CHUNK)]
    except SlideError as error:
        return str(error)
    return joined(bags), boxes[len(boxes) // 2]


def _trainer(kind: str, count: int, plan: Plan, backbone: str) -> Trainer:
    if kind == BY_TILE:
        return partial(ByTile.trained, count, method_values(plan.recipe))
    from napari_lymphcad.tissue.networks import ByAttention, FineTuned  # torch takes a second to import

    return (
        partial(ByAttention.trained, count)
        if kind == ATTENTION
        else partial(FineTuned.trained, backbone, count, plan.steps)
    )


def _mistakes(
    read: Sequence[tuple[Example, Bag, Box]], tiling: Tiling, names: list[str], classes: Ints, chances: Doubles
) -> list[tuple[Rgb, str]]:
    pictures = []
    for at in np.argsort(chances[np.arange(len(classes)), classes])[:_MISTAKES]:
        if (given := chances[at].argmax()) != classes[at]:
            example, _, box = read[at]
            with open_slide(example.path) as slide:
                caption = f"{example.path.name}: {example.label}, taken for {names[given]} ({chances[at, given]:.0%})"
                pictures.append((tiling.read(slide, example.mpp, box), caption))
    return pictures
