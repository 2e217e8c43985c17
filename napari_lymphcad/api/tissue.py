"""Train and apply classifiers, and find like tissue."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari_lymphcad.api.workbench import Place
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import open_case, slide_of
from napari_lymphcad.core.files import PathLike, check_writable
from napari_lymphcad.core.progress import OnProgress, finish, ignore
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.exchange.selection import area_of
from napari_lymphcad.learn.fitted import method_values
from napari_lymphcad.report.scores import write_evaluation
from napari_lymphcad.slide.formats import is_slide_folder
from napari_lymphcad.workflows.learning import check_model_name, save_model, train_on
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.recipe_files import RecipeLike, recipe_of
from napari_lymphcad.workflows.tissue import similar, training
from napari_lymphcad.workflows.tissue.examples import drawn_in_folder, examples_in
from napari_lymphcad.workflows.tissue.prediction import Predictor
from napari_lymphcad.workflows.tissue.scoring import predict_files

if TYPE_CHECKING:
    import pandas as pd


def _paths(given: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))  # type: ignore[arg-type]


def train(
    sources: PathLike | Iterable[PathLike],
    path: PathLike,
    *,
    level: str | None = None,
    backbone: str | None = None,
    settings: RecipeLike = None,
    mpp: float | None = None,
    regions: bool = False,
    attention: bool | None = None,
    steps: int = training.Plan.steps,
    page: PathLike | None = None,
    overwrite: bool = False,
    progress: OnProgress = ignore,
) -> dict[str, Any]:
    """Save a classifier, and give its validation.

    From folders with a folder per class, or tables of file, label and case, it classifies tissue. From cases it
    classifies cells, or with `regions` tissue, by the names of their regions. `level` is "embeddings", "features" or
    "fine-tune"; `settings` choose the features, reducer and classifier.
    """
    paths, recipe = _paths(sources), recipe_of(settings)
    check_model_name(Path(path))
    for output in filter(None, (path, page)):
        check_writable(Path(output), overwrite=overwrite)
    if not (
        regions
        or level
        or backbone
        or any(
            one.is_dir() and not is_slide_folder(one) or one.suffix.lower() in (".csv", ".tsv", ".txt") for one in paths
        )
    ):
        with ExitStack() as stack:
            cases = {(case := stack.enter_context(open_case(name))).path: case for name in paths}
            methods = method_values(recipe)
            classifier = train_on(list(cases.values()), None if methods == method_values(Recipe()) else methods)
        save_model(classifier.to_bytes(), Path(path), overwrite=overwrite)
        agreement = classifier.agreement
        warning = ["It is not shown to be better than the built-in criteria. Review more cells before using it."]
        return {**agreement._asdict(), "summary": str(agreement), "notes": warning * (not agreement.is_better)}
    plan = training.Plan(level, backbone, recipe, mpp and checked_mpp(mpp), attention, steps)
    examples = [
        example for one in paths for example in (drawn_in_folder if regions and one.is_dir() else examples_in)(one)
    ]
    trained = finish(training.train(examples, plan), progress)
    save_model(trained.model.to_bytes(), Path(path), overwrite=overwrite)
    if page:
        write_evaluation(trained.evaluation, Path(page), overwrite=overwrite, more=trained.mistakes)
    return trained.evaluation.values()


def predict(
    model: PathLike,
    images: PathLike | Iterable[PathLike],
    mpp: float | None = None,
    *,
    backbone: str | None = None,
    progress: OnProgress = ignore,
) -> "pd.DataFrame":
    """A row per image: `file`, `label`, a probability per class, and `unfamiliar` for tissue unlike the training data.

    `model` is a file or "metastasis". `images` are files, folders or tables. A slide's case also gets a heat map and
    regions. Unreadable files are left out, and `attrs["skipped"]` says why.
    """
    return finish(predict_files(Predictor(str(model), backbone), _paths(images), mpp), progress)


def find_similar(
    case: Case,
    region: Place,
    folder: PathLike | None = None,
    *,
    backbone: str | None = None,
    count: int = 12,
    progress: OnProgress = ignore,
) -> list[dict[str, Any]]:
    """The tiles most like a region, on its slide or in a folder's cases: `case`, `x`, `y`, `side` and `distance`."""
    plan = training.Plan("embeddings" if backbone else "features", backbone)
    with slide_of(case) as slide:
        work = similar.find_similar(
            slide,
            checked_mpp(case.mpp),
            area_of(case, region),
            Path(folder) if folder else None,
            plan=plan,
            count=count,
        )
        matches, _ = finish(work, progress)
    return [
        {
            "case": str(one.case or case.path),
            "x": one.box.x,
            "y": one.box.y,
            "side": one.box.width,
            "distance": one.distance,
        }
        for one in matches
    ]
