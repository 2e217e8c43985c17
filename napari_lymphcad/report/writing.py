"""Write a grading result as one self-contained page, as JSON, or as a paragraph."""

import json
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import slide_of
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.exporting import output_of
from napari_lymphcad.report import counts, pictures, wording
from napari_lymphcad.report.pages import rendered
from napari_lymphcad.report.summary import counts_centroblasts
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.grading.result import Result, result_of
from napari_lymphcad.workflows.tasks.jobs import other_results

_GALLERY_SIZE = 180


def write_report(
    case: Case,
    path: Path,
    *,
    slide: Slide | None = None,
    version: int | None = None,
    overwrite: bool = False,
    result: Result | None = None,
) -> None:
    """The extension picks the kind. Of the slide's name, label and metadata, only the pixel size is written."""

    def page(result: Result) -> str:
        with nullcontext(slide) if slide else slide_of(case) as opened:
            return _page(result, opened)

    kinds: dict[str, Callable[[Result], str]] = {
        ".html": page,
        ".htm": page,
        ".json": lambda result: json.dumps(figures(result), indent=1),
        ".txt": _paragraph,
    }
    if path.suffix.lower() not in kinds:
        raise InputError(f"The name {path.name} does not say which report to write. End it in .html, .json or .txt.")
    with output_of(case, path, overwrite=overwrite) as draft:
        result = result or result_of(case, version) | {"tasks": {} if version else other_results(case)}
        draft.write_text(kinds[path.suffix.lower()](result) + "\n", encoding="utf-8")


def figures(result: Result) -> Result:
    return {key: value for key, value in result.items() if key not in ("drawing", "digest")}


def _paragraph(result: Result) -> str:
    others = [
        line for part in counts.parts_of(result["tasks"]).values() for line in (*counts.sentences_of(part), part.method)
    ]
    if counts_centroblasts(result, result["tasks"]):
        return " ".join([wording.paragraph(result), *others])
    return " ".join(
        [
            *[f"Case {result['identifier']}."] * bool(result["identifier"]),
            *others,
            f"LymphCAD {result['lymphcad']}, for research use.",
        ]
    )


def _page(result: Result, slide: Slide) -> str:
    cells, mpp = result["drawing"]["counted"], result["mpp"]
    shown = [cells[at] for at in np.unique(np.linspace(0, len(cells) - 1, min(len(cells), _GALLERY_SIZE)).astype(int))]
    bar_um = max(
        length
        for length in (1, 10, 50, 100, 200, 500, 1000, 2000, 5000)
        if length == 1 or length < slide.width * mpp / 4
    )
    return rendered(
        "report",
        r=result,
        w=wording,
        graded=counts_centroblasts(result, result["tasks"]),
        parts=counts.parts_of(result["tasks"]),
        shown=pictures.of_tasks(slide, mpp, result["tasks"]),
        size=slide.box,
        unit=max(slide.width, slide.height) / 100,
        bar_um=bar_um,
        overview=pictures.data_uri(slide.thumbnail(1400)),
        heat=pictures.heat_picture(slide.box, result),
        scale=pictures.data_uri(pictures.heat_colors(np.linspace(0, pictures.HOTTEST, 128)[None]), "png"),
        hottest=pictures.HOTTEST,
        crop_um=pictures.CROP_UM,
        gallery=[(pictures.cell_picture(slide, mpp, cell["x"], cell["y"]), cell) for cell in shown],
    )
