"""Serial sections."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import slide_of
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.core.pixels import as_rgb
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.tissue.register import UnrelatedError, Warp
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.tasks import sections


def register(fixed: ArrayLike, moving: ArrayLike, mpp: float, moving_mpp: float | None = None) -> Warp:
    """A function from (N, 2) x and y in one image to those in the other. Its `inverse()` goes back."""
    first, second = (Slide.from_arrays([as_rgb(rgb)]) for rgb in (fixed, moving))
    pairs, _ = sections.registered(first, checked_mpp(mpp), second, checked_mpp(moving_mpp or mpp))
    return Warp(pairs[:, :2], pairs[:, 2:], 1e-6)


def align(
    case: Case, section: PathLike, mpp: float | None = None, *, landmarks: ArrayLike = (), carry: bool = False
) -> Warp:
    """Register another section to a case's slide, and keep that in the case. `mpp` is the section's.

    `landmarks` are rows of x and y here and on the section; with three, they suffice where the search is refused.
    `carry` brings the section's follicles and regions over.
    """
    placed, (opened, other) = (
        np.reshape(np.asarray(landmarks, float), (-1, 4)).tolist(),
        open_slide_and_case(Path(section), mpp, calibrated=True),
    )
    with opened, other, slide_of(case) as slide:
        try:
            found = sections.found_section(case, slide, other)
        except UnrelatedError:
            if len(placed) < 3:
                raise
            found = sections.Section(str(other.path), [])
    found = sections.Section(found.case, found.pairs, found.agreement, placed or found.landmarks)
    if (warp := found.warp) is None:
        raise InputError("The landmarks lie on one line. Give three that span the tissue.")
    sections.keep(case, found, "Aligned a serial section")
    if carry:
        sections.carry(case)
    return warp
