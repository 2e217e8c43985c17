"""Scores in words, and as a page."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.report import plots
from napari_lymphcad.report.pages import rendered
from napari_lymphcad.report.pictures import data_uri
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.comparison import Trial
from napari_lymphcad.workflows.evaluation import Evaluation

_TITLES = {
    "reference": "In the reference",
    "found": "In the result",
    "panoptic_quality": "Panoptic quality",
    "aggregated_jaccard": "Aggregated Jaccard",
    "recall_of_largest_tenth": "Recall, largest tenth",
    "accuracy_with_images_split_at_random": "Accuracy, images split",
    "balanced_with_images_split_at_random": "Balanced, images split",
    "f1": "F1",
    "ppv": "PPV",
    "npv": "NPV",
}
TRIAL_COLUMNS = {
    "method": "Method",
    "panoptic_quality": "PQ",
    "dice": "Dice",
    "hausdorff_um": "Hausdorff (µm)",
    "seconds": "Seconds",
}
Table = Sequence[Sequence[str]]


def title_of(key: str) -> str:
    name, _, unit = key.rpartition("_")
    if unit in ("um", "px"):
        return f"{title_of(name)} ({'µm' if unit == 'um' else 'pixels'})"
    return _TITLES.get(key, key.replace("_", " ").capitalize())


def figure(value: object) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else str(value)


def score_lines(values: Mapping[str, Any]) -> dict[str, str]:
    lines = {title_of(key): figure(value) for key, value in values.items() if not isinstance(value, dict | list)}
    return lines | {title.replace("ROC,", "AUC,"): figure(score) for title, score in values["curves"].items()}


def class_table(values: Mapping[str, Any]) -> Table:
    rows = values.get("by_class") or {}
    header = [["Class", *map(title_of, scores)] for scores in list(rows.values())[:1]]
    return [*header, *([name, *map(figure, scores.values())] for name, scores in rows.items())]


def confusion_table(values: Mapping[str, Any]) -> Table:
    rows = zip(values["classes"], values["confusion"], strict=True)
    return [["Taken for", *values["classes"]], *([name, *map(figure, counts)] for name, counts in rows)]


def trial_table(trials: Iterable[Trial], mpp: float) -> Table:
    rows = (trial.values(mpp) for trial in trials)
    return [list(TRIAL_COLUMNS.values()), *([figure(row[key]) for key in TRIAL_COLUMNS] for row in rows)]


def plots_of(evaluation: Evaluation) -> list[tuple[Rgb, str]]:
    drawn = plots.curves_plot(evaluation.curves), plots.confusion_plot(evaluation.confusion)
    return [(rgb, title) for rgb, title in zip(drawn, ("Curves", "Confusion matrix"), strict=True) if rgb is not None]


def write_evaluation(
    evaluation: Evaluation,
    path: Path,
    slide: Slide | None = None,
    *,
    overwrite: bool,
    more: Sequence[tuple[Rgb, str]] = (),
) -> None:
    values, overlay = evaluation.values(), plots.overlay(evaluation.drawn, slide)
    tables = [[["Score", "Value"], *score_lines(values).items()], class_table(values)]
    wide = [(overlay[0], plots.LEGEND)] if overlay else []
    write_page(path, "Evaluation", evaluation.notes, tables, [*plots_of(evaluation), *more], wide, overwrite=overwrite)


def write_comparison(trials: Sequence[Trial], mpp: float, path: Path, *, overwrite: bool) -> None:
    pictures = [(plots.fates_picture(trial.shown, trial.found, 480, round(60 / mpp)), trial.name) for trial in trials]
    write_page(path, "Comparison", [plots.LEGEND], [trial_table(trials, mpp)], pictures, overwrite=overwrite)


def write_page(
    path: Path,
    title: str,
    notes: Sequence[str],
    tables: Sequence[Table],
    pictures: Sequence[tuple[Rgb, str]],
    wide: Sequence[tuple[Rgb, str]] = (),
    *,
    overwrite: bool,
) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page is written as HTML, and {path.name} is not named so. End it in .html.")
    small, large = ([(data_uri(rgb), caption) for rgb, caption in group] for group in (pictures, wide))
    with replacing(path, overwrite=overwrite) as draft:
        draft.write_text(rendered("scores", title=title, notes=notes, tables=tables, small=small, large=large), "utf-8")
