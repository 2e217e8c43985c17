"""Prepare the nuclear stain for thresholding, and tidy the mask afterwards."""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Mask, Rgb
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.stains.density import Stains, optical_density

CLEAN: Step[Mask] = Step("clean", "Cleaning")
"""Methods take a mask, the image and its pixel size."""

_SMOOTHING_UM = 0.25
_MEMBRANE_GAP_UM = 0.6


@dataclass(frozen=True, kw_only=True)
class CleanSettings(Settings):
    remove_red_cells: bool = setting(True, "Remove red cells", "Leave out anything as red as an erythrocyte.")
    largest_hole_um2: float = setting(
        120.0, "Fill holes up to (µm²)", "Fills the pale middle of vesicular nuclei. 0 fills nothing.", 0, 300
    )
    opening_um: float = setting(0.75, "Trim strands (µm)", "Shaves off fibers and spurs up to twice this wide.", 0, 2)
    smallest_um2: float = setting(9.0, "Minimum size (µm²)", "Smaller specks are dropped as debris.", 0, 60)


def nuclear_stain(rgb: Rgb, stains: Stains, mpp: float) -> Floats:
    """Smoothed optical density of hematoxylin, plus DAB where that is the second stain."""
    unmix = np.linalg.inv(stains.vectors)
    weights = unmix[:, 0] + (unmix[:, 1] if stains.names[1] == "DAB" else 0)
    stain = cv2.transform(optical_density(rgb, stains.white), weights[None])
    return blurred(stain, _SMOOTHING_UM / mpp)


@CLEAN.method("standard", "Standard")
def clean(mask: Mask, rgb: Rgb, mpp: float, settings: CleanSettings) -> Mask:
    """Removes red cells, fills the holes of pale nuclei and drops specks."""
    if settings.remove_red_cells:
        mask = mask & ~red_cells(rgb)
    if settings.largest_hole_um2:
        sealed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disk(_MEMBRANE_GAP_UM / 2 / mpp))
        mask = fill_holes(sealed.view(bool), settings.largest_hole_um2 / mpp**2)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk(settings.opening_um / mpp))
    _, pieces = cv2.connectedComponents(opened, connectivity=4)
    inside = opened.view(bool)
    piece = pieces[inside]
    inside[inside.copy()] = (np.bincount(piece) >= settings.smallest_um2 / mpp**2)[piece]
    return np.asarray(inside)


def blurred(image: Floats, sigma_px: float) -> Floats:
    """A Gaussian blur in place, cut off at two and a half deviations."""
    side = 2 * int(2.5 * sigma_px + 0.49) + 1
    return np.asarray(cv2.GaussianBlur(image, (side, side), sigma_px, image))


def disk(radius_px: float) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(radius_px) + 1,) * 2)


def red_cells(rgb: Rgb) -> Mask:
    """Pixels far redder than blue, unless they are brown like DAB (green above blue)."""
    red, green, blue = cv2.split(rgb)
    return np.asarray((red > cv2.convertScaleAbs(blue, alpha=1.35)) & (blue > green))


def fill_holes(mask: Mask, largest_px: float) -> Mask:
    """Fill the holes that could be the inside of a nucleus: not the ragged gaps between crowded ones."""
    filled = np.array(mask, np.uint8)
    contours, nesting = cv2.findContours(filled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index in np.flatnonzero(nesting[0, :, 3] >= 0) if contours else ():
        area = cv2.contourArea(contours[index])
        if area <= largest_px and area >= 0.75 * cv2.contourArea(cv2.convexHull(contours[index])):
            cv2.fillPoly(filled, [contours[index]], (1,))
    return filled.view(bool)
