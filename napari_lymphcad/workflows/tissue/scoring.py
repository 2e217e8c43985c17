"""Classify many files, into one table."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from napari_lymphcad.case.locate import SUFFIX, existing_case
from napari_lymphcad.core.errors import InputError, SlideError
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.exchange.image_tables import lists_images, read_listed
from napari_lymphcad.slide.formats import slides_in
from napari_lymphcad.slide.slide import open_slide
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.tissue.prediction import Prediction, Predictor

if TYPE_CHECKING:
    import pandas as pd


def predict_files(predictor: Predictor, paths: Sequence[Path], mpp: float | None) -> Work["pd.DataFrame"]:
    """Of images, folders and tables."""
    import pandas as pd

    files = list[tuple[Path, float | None]]()
    for path in paths:
        if lists_images(path):
            files += [(row.path, mpp or row.mpp) for row in read_listed(path)]
        else:
            files += [(one, mpp) for one in (slides_in(path) if path.is_dir() else [path])]

    def of_image(item: tuple[Path, float | None]) -> Prediction | SlideError | None:
        """None for a slide, which needs its case."""
        try:
            if item[0].suffix.lower() == SUFFIX:
                return None
            with open_slide(*item) as slide:
                has_case = slide.mpp is None and existing_case(slide)
                return (
                    None if has_case or predictor.is_slide(slide, slide.mpp) else predictor.of_image(slide, slide.mpp)
                )
        except SlideError as error:
            return error

    rows, skipped = [], []
    with closing(in_order(of_image, files)) as results:
        for done, ((path, size), result) in enumerate(zip(files, results, strict=True), 1):
            result = result or (yield from _of_slide(predictor, path, size))
            if isinstance(result, SlideError):
                skipped.append(f"Skipped: {result}")
            else:
                rows.append([str(path), result.label, *result.chances.values(), result.is_unfamiliar])
            yield Progress("Classifying", done, len(files))
    if not rows:
        raise InputError(" ".join(["There is no image to classify.", *skipped[:1]]))
    table = pd.DataFrame(rows, columns=["file", "label", *predictor.classes, "unfamiliar"])
    table.attrs["skipped"] = skipped
    return table


def _of_slide(predictor: Predictor, path: Path, mpp: float | None) -> Work[Prediction | SlideError]:
    try:
        slide, case = open_slide_and_case(path, mpp)
        with slide, case:
            if not predictor.is_slide(slide, case.mpp):
                return predictor.of_image(slide, case.mpp)
            return (yield from predictor.of_slide(slide, case))
    except SlideError as error:
        return error
