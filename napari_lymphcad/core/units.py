"""Lengths and areas."""

from napari_lymphcad.core.errors import InputError, UncalibratedSlideError

HPF_MM2 = 0.159
"""The standard high-power field."""
MPP_RANGE = (0.05, 20.0)
"""Pixel sizes in µm that a microscope or an overview can have."""
COARSEST_MPP_FOR_NUCLEI = 1.25
"""Beyond this a lymphocyte is under four pixels across."""


def is_plausible(mpp: float) -> bool:
    return MPP_RANGE[0] <= mpp <= MPP_RANGE[1]


def checked_mpp(mpp: float | None) -> float:
    """A pixel size that somebody gave, or an error."""
    if mpp is None:
        raise UncalibratedSlideError("The pixel size is unknown. Give one with mpp= (about 0.25 for a 40x scan).")
    if not is_plausible(mpp):
        raise InputError(
            f"{mpp:g} µm is not a plausible pixel size. Give one from {MPP_RANGE[0]:g} to {MPP_RANGE[1]:g} "
            "(about 0.25 for a 40x scan, 0.5 for 20x)."
        )
    return float(mpp)
