"""Run several ways to find nuclei on corrected tissue, and search one's settings against it."""

import dataclasses
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import Step
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.evaluate.instances import Overlap
from napari_lymphcad.exchange.selection import context_of
from napari_lymphcad.nuclei.classic import CLASSIC_STEPS
from napari_lymphcad.nuclei.segmenters import NUCLEI, NetworkSegmenter, NetworkSettings
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows import sides
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.evaluation import defined, like
from napari_lymphcad.workflows.recipe import NUCLEI_STEPS, Recipe
from napari_lymphcad.workflows.recipe_files import PRESETS, recipe_of
from napari_lymphcad.workflows.tuning import Corrected, corrected_parts, in_a_row, mostly_within, require_enough

USUAL = ("network", "watershed", "threshold=otsu", "threshold=k-means", "threshold=level-set", "split=ellipses")
SECONDS = 20.0
_SEARCHED_PX, _LARGEST_PX = 400_000, 16_000_000
_STEPS = {step.name: step for step in NUCLEI_STEPS}


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    recipe: Recipe
    overlap: Overlap
    seconds: float
    shown: Corrected
    found: Labels
    """In `shown`."""

    def values(self, mpp: float) -> dict[str, Any]:
        scores, hausdorff = self.overlap.scores()._asdict(), self.overlap.distances()[0] * mpp
        return dict(defined({"method": self.name, **scores, "hausdorff_um": hausdorff, "seconds": self.seconds}))

    @property
    def quality(self) -> float:
        return float(np.nan_to_num(self.overlap.scores().panoptic_quality))


def candidates(names: Iterable[str], base: Recipe) -> dict[str, Recipe]:
    """A name is a way to find nuclei, STEP=METHOD, a step for all its methods, a preset, "presets", or a file."""
    found: dict[str, Recipe] = {}
    for name in names:
        step, _, method = (part.strip() for part in name.lower().partition("="))
        if step in NUCLEI.methods:
            found[step] = base.updated({NUCLEI.name: {"method": step}})
        elif "." in step and method:
            found[name] = base.assigned(name.split())
        elif method:
            found[f"{step}={method}"] = base.assigned([f"{step}.method={method}"])
        elif step in _STEPS:
            chosen = candidates((f"{step}={method}" for method in _STEPS[step].methods), base)
            found |= {
                key: one
                for key, one in chosen.items()
                if step == NUCLEI.name or getattr(one[_STEPS[step]], "model", True)
            }
        elif step == "presets":
            found |= {key: one for key in PRESETS if (one := recipe_of(key))[NUCLEI] != NUCLEI.settings()}
        else:
            found[Path(name).name] = recipe_of(name)
    return found


def parts_of(case: Case, slide: Slide, reference: Path | None = None) -> list[Corrected]:
    """The fully corrected regions, or the rectangle around the nuclei that a file outlines."""
    if reference is None:
        parts = corrected_parts(case, slide)
    else:
        objects = sides.in_file(reference, context_of(case))
        shapes = like(objects, objects, case.mpp).shapes
        if not shapely.area(shapes.geometries()).any():
            raise InputError(f"{reference.name} outlines no nuclei. Give a label image, or a file of outlines.")
        box = Box.around(*shapes.bounds[:, :2].min(0), *shapes.bounds[:, 2:].max(0)).clipped(slide.box)
        if not 0 < box.area <= _LARGEST_PX:
            raise InputError(f"The nuclei of {reference.name} must lie within 4,000 by 4,000 pixels of this slide.")
        shapes.paint(labels := np.zeros((box.height, box.width), np.int32), box, np.arange(len(shapes)) + 1)
        parts = [Corrected(slide.read(*box), labels, labels >= 0)]
    if not any(part.labels.any() for part in parts):
        raise InputError("Nothing is marked as fully corrected. Correct every nucleus in a view, then mark it.")
    return parts


def compare(analyzer: Analyzer, parts: Sequence[Corrected], recipes: dict[str, Recipe]) -> Work[list[Trial]]:
    """The best first. Each method is fitted to the slide, as in an analysis, and that is not in its time."""
    trials = []
    for done, (name, recipe) in enumerate(recipes.items()):
        yield Progress("Comparing", done, len(recipes))
        analyzer.segmenter(recipe)(parts[0].rgb[:64, :64])  # the first use compiles and imports
        trials.append(_trial(name, recipe, analyzer, parts))
    return sorted(trials, key=lambda trial: -trial.quality)


def search(
    analyzer: Analyzer, parts: Sequence[Corrected], recipe: Recipe, seconds: float = SECONDS
) -> Work[tuple[Trial, Trial]]:
    """Before and after, both on a part that the search never saw."""
    end, rng = time.monotonic() + seconds, np.random.default_rng(0)
    require_enough(parts)
    learned, held = zip(*(part.parted() for part in parts), strict=True)
    learned = tuple(part.cropped(_SEARCHED_PX // len(parts)) for part in learned)
    steps: Sequence[Step[Any]] = [NUCLEI] if isinstance(recipe[NUCLEI], NetworkSettings) else CLASSIC_STEPS
    knobs = [
        (step, name, control)
        for step in steps
        for name, control in recipe[step].controls().items()
        if type(getattr(recipe[step], name)) in (int, float)
    ]
    maps: dict[int, np.ndarray] = {}
    yield Progress("Tuning")
    best = _trial("", recipe, analyzer, learned, maps)
    for turn in range(40 * len(knobs)):
        if (left := end - time.monotonic()) <= 0:
            break
        yield Progress("Tuning", round(100 * (1 - left / seconds)), 100)
        step, name, control = knobs[turn % len(knobs)]
        old, reach = getattr(best.recipe[step], name), 0.3 * (control.high - control.low) / (1 + turn // len(knobs) / 6)
        new = np.clip(old + rng.normal(0, reach), control.low, control.high)
        settings = dataclasses.replace(best.recipe[step], **{name: type(old)(round(new, 2 * isinstance(old, float)))})
        trial = _trial("", best.recipe.replaced(step, settings), analyzer, learned, maps)
        best = trial if trial.quality > best.quality + 0.001 else best
    held = tuple(part.cropped(4 * _SEARCHED_PX // len(parts)) for part in held)
    return _trial("before", recipe, analyzer, held), _trial("tuned", best.recipe, analyzer, held)


def _trial(
    name: str, recipe: Recipe, analyzer: Analyzer, parts: Sequence[Corrected], maps: dict[int, np.ndarray] | None = None
) -> Trial:
    segmenter, found = analyzer.segmenter(recipe), []
    started = time.perf_counter()
    for at, part in enumerate(parts):
        if maps is not None and isinstance(segmenter, NetworkSegmenter):
            maps[at] = maps[at] if at in maps else segmenter.maps(part.rgb)
            found.append(segmenter.labels(maps[at], *part.known.shape))
        else:
            found.append(segmenter(part.rgb))
    seconds = time.perf_counter() - started
    found = [mostly_within(labels, part.known) for labels, part in zip(found, parts, strict=True)]
    overlap, shown = (
        Overlap.of(in_a_row([part.labels for part in parts]), in_a_row(found)),
        int(np.argmax([p.known.sum() for p in parts])),
    )
    return Trial(name, recipe, overlap, seconds, parts[shown], found[shown])
