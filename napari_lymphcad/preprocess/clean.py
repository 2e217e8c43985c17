"""Prepare the nuclear stain for thresholding, and tidy the mask afterwards."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Mask, Rgb
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.stains.density import Stains, summed

CLEAN: Step[Mask] = Step("clean", "Cleaning")
"""Methods take a `Thresholded` image."""

_SMOOTHING_UM = 0.25
_MEMBRANE_GAP_UM = 0.6
_PALE_RADIUS_UM, _PALE_UM2 = 2.5, 160.0


class Thresholded(NamedTuple):
    rgb: Rgb
    mpp: float
    stain: Floats
    level: float
    mask: Mask


@dataclass(frozen=True, kw_only=True)
class CleanSettings(Settings):
    remove_red_cells: bool = setting(True, "Remove red cells", "Leave out anything as red as an erythrocyte.")
    largest_hole_um2: float = setting(
        120.0, "Fill holes up to (µm²)", "Fills the pale middle of vesicular nuclei. 0 fills nothing.", 0, 300
    )
    pale_share: float = setting(
        0.48, "Palest large nucleus", "As a share of the threshold. It keeps centroblasts; 1 turns it off.", 0.2, 1
    )
    opening_um: float = setting(0.75, "Trim strands (µm)", "Shaves off fibers and spurs up to twice this wide.", 0, 2)
    smallest_um2: float = setting(9.0, "Minimum size (µm²)", "Smaller specks are dropped as debris.", 0, 60)


def nuclear_stain(rgb: Rgb, stains: Stains, mpp: float) -> Floats:
    """Smoothed optical density of hematoxylin, plus DAB where that is the second stain."""
    stain = summed(rgb, stains, (1, stains.names[1] == "DAB", 0))
    return blurred(stain, _SMOOTHING_UM / mpp)


@CLEAN.method("standard", "Standard")
def clean(image: Thresholded, settings: CleanSettings) -> Mask:
    """Removes red cells, fills holes, drops specks, and adds large nuclei that were too pale for the threshold."""
    mpp, allowed = image.mpp, ~red_cells(image.rgb) if settings.remove_red_cells else True
    mask = image.mask & allowed
    if settings.largest_hole_um2:
        sealed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disk(_MEMBRANE_GAP_UM / 2 / mpp))
        mask = fill_holes(sealed.view(bool), settings.largest_hole_um2 / mpp**2)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk(settings.opening_um / mpp))
    _, pieces = cv2.connectedComponents(opened, connectivity=4)
    inside = opened.view(bool)
    piece = pieces[inside]
    inside[inside.copy()] = (np.bincount(piece) >= settings.smallest_um2 / mpp**2)[piece]
    if settings.pale_share < 1:
        _add_pale_nuclei(opened, (image.stain > settings.pale_share * image.level) & allowed, mpp)
    return np.asarray(inside)


def _add_pale_nuclei(mask: np.ndarray, faint: Mask, mpp: float) -> None:
    """Draw in the round, faintly stained patches that are too wide to be the fringe of a dark nucleus."""
    free, radius = (fill_holes(faint, _PALE_UM2 / mpp**2) & (mask == 0)).view(np.uint8), _PALE_RADIUS_UM / mpp
    cores = (cv2.distanceTransform(free, cv2.DIST_L2, 3) > radius).view(np.uint8)
    for core in cv2.findContours(cores, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        _, _, width, height = cv2.boundingRect(core)
        area = cv2.contourArea(core) + radius * cv2.arcLength(core, True) + np.pi * radius**2  # once grown back
        if 0.62 * (width + 2 * radius) * (height + 2 * radius) < area < _PALE_UM2 / mpp**2:
            cv2.fillPoly(mask, [core], (1,))
            cv2.polylines(mask, [np.vstack([core, core[:1]])], False, (1,), round(2 * radius))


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
