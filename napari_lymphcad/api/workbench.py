"""Score, compare, tune and measure."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import ArrayLike

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX, open_case, slide_of
from napari_lymphcad.core.errors import CaseError, InputError, SlideError
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.core.pixels import as_labels
from napari_lymphcad.core.progress import OnProgress, finish, ignore
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.exchange.image_tables import lists_images
from napari_lymphcad.exchange.label_reader import size_of_labels
from napari_lymphcad.exchange.objects import Context, Objects
from napari_lymphcad.exchange.selection import area_of, context_of
from napari_lymphcad.report import scores
from napari_lymphcad.slide.formats import SUFFIXES
from napari_lymphcad.slide.slide import open_slide
from napari_lymphcad.workflows import comparison, recipe_files, sides
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.normalizing import write_normalized
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.recipe_files import RecipeLike, recipe_of
from napari_lymphcad.workflows.runs import last_recipe

if TYPE_CHECKING:
    import pandas as pd

Side = Case | PathLike | ArrayLike
Place: TypeAlias = shapely.Geometry | str | None
_SAMPLING_MPP = 0.5
"""Sets only how much of an uncalibrated image is sampled for its colors."""


def evaluate_result(
    result: Side,
    reference: Side | None = None,
    *,
    mpp: float | None = None,
    slide: PathLike | None = None,
    only: Iterable[str] = (),
    within: Place = None,
    radius: float | None = None,
    lesions: bool = False,
    page: PathLike | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Scores, with None for those that are undefined. `page` also gets plots and an overlay.

    Each side is a case, an annotation file or a label image, or both are tables of files and labels. With no
    `reference`, a case's machine results are scored against its corrections.
    """
    with ExitStack() as stack:
        opened = stack.enter_context(open_slide(slide)) if slide else None
        mpp = opened.mpp if opened and mpp is None else mpp if mpp is None else checked_mpp(mpp)
        if radius is not None and not radius > 0:
            raise InputError(f"A radius cannot be {radius:g}. Give one above 0.")
        first, second = (_opened(side, stack) for side in (result, reference))
        if case := next((side for side in (first, second) if isinstance(side, Case)), None):
            with suppress(SlideError):
                opened = opened or (stack.enter_context(slide_of(case)) if page else None)
        area, context = area_of(case, within), context_of(case) if case else Context.of(opened, mpp)
        if isinstance(second, Case):
            second = sides.in_case(second, area, cells=not lesions and "follicle" not in ",".join(only).lower())
        if second is None and isinstance(first, Case):
            evaluation = sides.against_corrections(first, area)
        elif first is None or second is None:
            raise InputError("Only a case can be scored without a reference. Give the reference too.")
        elif isinstance(first, Case):
            evaluation = sides.case_against(first, second, only=only, area=area, radius=radius, lesions=lesions)
        elif isinstance(first, Path) and isinstance(second, Path) and lists_images(first):
            evaluation = sides.of_tables(first, second)
        else:
            both = (sides.in_file(side, context) if isinstance(side, Path) else side for side in (first, second))
            found, true = (sides.narrowed(objects, only, area) for objects in both)
            evaluation = sides.scored(found, true, context.mpp, radius, lesions)
        if page:
            scores.write_evaluation(evaluation, Path(page), opened, overwrite=overwrite)
    return evaluation.values()


def _opened(side: Side | None, stack: ExitStack) -> Case | Path | Objects | None:
    if side is None or isinstance(side, Case):
        return side
    if isinstance(side, str | Path):
        suffix = (path := Path(side)).suffix.lower()
        is_slide = suffix in SUFFIXES and path.exists() and size_of_labels(path) is None
        with suppress(*[CaseError] * is_slide):  # with no case, it is refused as a label image
            if is_slide or suffix == SUFFIX:
                return stack.enter_context(open_case(path))
        return path
    return sides.in_labels(as_labels(side, np.shape(side)))  # type: ignore[arg-type]


def compare(
    case: Case,
    methods: Iterable[str] = comparison.USUAL,
    *,
    reference: PathLike | None = None,
    tune: bool = False,
    page: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress = ignore,
) -> list[dict[str, Any]]:
    """A row per method, the best first, with its scores, its time and its `recipe`.

    They run on the fully corrected regions, or where the file `reference` outlines nuclei. A method is "network",
    "watershed", "STEP=METHOD", a step for all its methods, a preset, "presets", or a recipe file. With `tune`, the best
    one's settings are then searched, and two more rows score it before and after on a held-back part.
    """
    recipes, mpp = (
        comparison.candidates([methods] if isinstance(methods, str) else methods, last_recipe(case)),
        checked_mpp(case.mpp),
    )
    with slide_of(case) as slide:
        analyzer, parts = Analyzer(slide, mpp), comparison.parts_of(case, slide, Path(reference) if reference else None)
        trials = finish(comparison.compare(analyzer, parts, recipes), progress)
        if tune:
            trials += finish(comparison.search(analyzer, parts, trials[0].recipe), progress)
    if page:
        scores.write_comparison(trials, mpp, Path(page), overwrite=overwrite)
    return [trial.values(mpp) | {"recipe": trial.recipe.changes()} for trial in trials]


def save_recipe(settings: RecipeLike, path: PathLike, *, overwrite: bool = False) -> None:
    """Write settings, or a preset, as a .toml file."""
    recipe_files.save_recipe(recipe_of(settings), Path(path), overwrite=overwrite)


def feature_table(
    case: Case, of: str = "nuclei", settings: RecipeLike = None, *, within: Place = None, progress: OnProgress = ignore
) -> "pd.DataFrame":
    """A row for each of a case's "nuclei", "follicles", "regions" or "tiles", with the families of `settings`."""
    from napari_lymphcad.workflows import feature_tables

    recipe = last_recipe(case).updated(recipe_of(settings).changes())
    with slide_of(case) as slide:
        work = feature_tables.feature_table(
            Analyzer(slide, checked_mpp(case.mpp)), case, of, recipe, area_of(case, within)
        )
        return finish(work, progress).rows


def normalize_slide(
    slide: PathLike,
    path: PathLike,
    method: str = "macenko",
    target: PathLike | None = None,
    *,
    overwrite: bool = False,
    progress: OnProgress = ignore,
) -> None:
    """Write a slide as OME-TIFF, in the colors of the image `target` or of the built-in H&E."""
    recipe = Recipe({"normalize": {"method": method, **({"target": target} if target else {})}})
    with open_slide(slide) as opened:
        analyzer = Analyzer(opened, opened.mpp or _SAMPLING_MPP)
        finish(write_normalized(analyzer, opened.mpp, recipe, Path(path), overwrite=overwrite), progress)
