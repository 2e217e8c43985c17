"""Each feature as the command line, Python and the viewer ask for it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import napari_lymphcad as lc
from benchmarks.common import mosaic
from napari_lymphcad.case.case import Case
from training.datasets import data_folder, read_rgb

REGION = "0,0,600,600"


class Inputs(NamedTuple):
    """The last is a folder for this run's output."""

    slide: Path
    ihc: Path
    section: Path
    classes: Path
    annotations: Path
    model: Path
    out: Path


class Feature(NamedTuple):
    command: str
    """With the names of `Inputs` in braces."""
    python: Callable[[Inputs, Case], object]
    widget: str
    press: Callable[[Any], object]
    answer: str = ""
    """To the file dialog."""
    needs_analysis: bool = True


def slides_of(folder: Path, area_mm2: float) -> tuple[Path, Path]:
    """Mosaics of a Hodgkin lymphoma and of a Ki-67 tile, which the analysis was not trained or tuned on."""
    ki67 = min((data_folder() / "nuclei/deepliif-ki67/images").iterdir())
    pieces = {"hodgkin": (data_folder() / "lymphoid/slides/hodgkin-detail.jpg", 0.5), "ki67": (ki67, 0.25)}
    first, second = (mosaic(folder, area_mm2, name, (read_rgb(path), mpp)) for name, (path, mpp) in pieces.items())
    return first, second


def _task(name: str, widget: str, button: str) -> Feature:
    slide = "ihc" if name == "ihc" else "slide"

    def python(given: Inputs, _: Case) -> None:
        with lc.analyze(getattr(given, slide), tasks=[name]) as case:
            lc.other_counts(case)

    return Feature(
        f"analyze {{{slide}}} --task {name}", python, widget, lambda w: getattr(w, button).click(), "", False
    )


def _train(widget: Any) -> None:
    widget.level.setCurrentText("Features")
    widget.train.click()


def _predict(widget: Any) -> None:
    from benchmarks.viewer import idle

    widget.load.click()
    while widget.session.jobs.running:
        idle(10)
    widget.apply.click()


def _on_whole_slide(widget: Any) -> None:
    widget.where.setCurrentText("Whole slide")
    widget.run.click()


def _normalize(widget: Any) -> None:
    widget.forms["normalize"].method.setCurrentText("Macenko")
    widget.export.click()


def _evaluate(widget: Any) -> None:
    widget.reference.setCurrentIndex(2)
    widget.run.click()


def _similar(widget: Any) -> None:
    widget.session.require().frame.magnify(40)
    widget.here.click()


PANEL = "LymphCAD"
FEATURES = {
    "Analyze": Feature(
        "analyze {slide}",
        lambda i, _: lc.analyze(i.slide).close(),
        PANEL,
        lambda w: w.analyze_tab.analyze.click(),
        "",
        False,
    ),
    "IHC, with its analysis": _task("ihc", "Immunostain", "score"),
    "Lymphocytes, with their analysis": _task("lymphocytes", "Lymphocytes", "run"),
    "Mitoses": _task("mitoses", "Mitoses", "search"),
    "Metastasis": _task("metastasis", "Metastasis", "search"),
    "Report": Feature(
        "report {slide} -o {out}/r.html",
        lambda i, case: lc.write_report(case, i.out / "r.html"),
        PANEL,
        lambda w: w.export_tab.report.click(),
        "{out}/r.html",
    ),
    "Export": Feature(
        "export {slide} -o {out}/a.geojson",
        lambda i, case: lc.export(case, i.out / "a.geojson"),
        PANEL,
        lambda w: w.export_tab.export.click(),
        "{out}/a.geojson",
    ),
    "Import": Feature(
        "import {slide} {annotations}",
        lambda i, case: lc.import_annotations(case, i.annotations),
        PANEL,
        lambda w: w.export_tab.bring_in.click(),
        "{annotations}",
    ),
    "Evaluate": Feature(
        "evaluate {slide} {annotations}",
        lambda i, case: lc.evaluate_result(case, i.annotations),
        "Evaluate",
        _evaluate,
        "{annotations}",
    ),
    "Feature table": Feature(
        "features {slide} -o {out}/f.parquet", lambda _, case: lc.feature_table(case), "Features", _on_whole_slide
    ),
    "Normalize": Feature(
        "normalize {slide} -o {out}/n.ome.tif",
        lambda i, _: lc.normalize_slide(i.slide, i.out / "n.ome.tif"),
        "Stain normalization",
        _normalize,
        "{out}/n.ome.tif",
    ),
    "Align": Feature(
        "align {slide} {section}",
        lambda i, case: lc.align(case, i.section),
        "Serial section",
        lambda w: w.choose.click(),
        "{section}",
    ),
    "Train on features": Feature(
        "train {classes} --level features -o {out}/m.safetensors",
        lambda i, _: lc.train(i.classes, i.out / "m.safetensors", level="features"),
        "Tissue classes",
        _train,
        "{classes}",
    ),
    "Predict": Feature(
        "predict {model} {slide} -o {out}/s.csv",
        lambda i, _: lc.predict(i.model, i.slide),
        "Tissue classes",
        _predict,
        "{model}",
    ),
    "Find similar": Feature(
        f"similar {{slide}} {REGION}", lambda _, case: lc.find_similar(case, REGION), "Find similar", _similar
    ),
}
