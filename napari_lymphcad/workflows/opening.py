"""Open a slide together with its case."""

from pathlib import Path

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import SUFFIX, case_of, existing_case, open_case, slide_of
from napari_lymphcad.core.errors import UncalibratedSlideError
from napari_lymphcad.slide.calibration import GIVEN
from napari_lymphcad.slide.slide import Slide, open_slide


def open_slide_and_case(
    path: Path, mpp: float | None = None, case_path: Path | None = None, *, calibrated: bool = False
) -> tuple[Slide, Case]:
    """From the file of either. `mpp` replaces the case's pixel size; with `calibrated`, there must be one."""
    if path.suffix.lower() == SUFFIX:
        with open_case(path) as named, slide_of(named) as found:
            path, case_path = found.path or path, named.path
    slide = open_slide(path, mpp)
    try:
        if calibrated and slide.mpp is None and not _has_calibrated_case(slide, case_path):
            raise UncalibratedSlideError(
                f"The pixel size of {slide.name} is unknown ({slide.calibration.source}). "
                "Give it with --mpp, or mpp= in Python: about 0.25 for a 40x scan, 0.5 for 20x."
            )
        case = case_of(slide, case_path)
        if mpp is not None and mpp != case.mpp:
            case.calibrate(mpp, GIVEN)
    except BaseException:
        slide.close()
        raise
    return slide, case


def _has_calibrated_case(slide: Slide, path: Path | None) -> bool:
    if not existing_case(slide, path):
        return False
    with case_of(slide, path) as case:
        return case.mpp is not None
