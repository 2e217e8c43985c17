"""Prepare the nuclear stain for thresholding, and tidy the mask afterwards."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Mask, Rgb
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.preprocess.filters import SMOOTHING_UM
from napari_lymphcad.preprocess.picture import blurred, disk
from napari_lymphcad.stains.density import Stains, nuclear_density

CLEAN: Step[Mask] = Step("clean", "Cleaning")
"""Methods take a `Thresholded` image."""

_MEMBRANE_GAP_UM = 0.6
_PALE_RADIUS_UM, _PALE_UM2 = 2.5, 160.0


class Tones(NamedTuple):
    """Of one slide."""

    saturation: float = 0.0
    """Otsu's level between its tissue and glass."""
    redness: float = 0.0
    """Red's usual share of its color."""

    @classmethod
    def of(cls, sample: Rgb) -> "Tones":
        values = _saturation(sample := sample[::4])
        glass = np.zeros_like(values)  # a sample is mostly tissue
        level = cv2.threshold(np.vstack([values, glass]), 0, 1, cv2.THRESH_OTSU)[0]
        return cls(float(level), float(np.median(_redness(sample))))


class Thresholded(NamedTuple):
    rgb: Rgb
    mpp: float
    stain: Floats
    level: float
    mask: Mask
    tones: Tones = Tones()
    is_ihc: bool = False
    """Then no eosin colors red cells, and a nucleus dark with both stains would pass for one."""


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
    return blurred(nuclear_density(rgb, stains), SMOOTHING_UM / mpp)


@CLEAN.method("standard", "Standard")
def clean(image: Thresholded, settings: CleanSettings) -> Mask:
    """Removes red cells, fills holes, drops specks, and adds large nuclei that were too pale for the threshold."""
    mpp, allowed = image.mpp, ~red_cells(image.rgb) if settings.remove_red_cells and not image.is_ihc else True
    mask = image.mask & allowed
    if settings.largest_hole_um2:
        sealed = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, disk(_MEMBRANE_GAP_UM / 2 / mpp))
        mask = fill_holes(sealed.view(bool), settings.largest_hole_um2 / mpp**2)
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk(settings.opening_um / mpp))
    inside = _without_specks(opened.view(bool), settings.smallest_um2 / mpp**2)
    if settings.pale_share < 1:
        _add_pale_nuclei(opened, (image.stain > settings.pale_share * image.level) & allowed, mpp)
    return np.asarray(inside)


@dataclass(frozen=True, kw_only=True)
class MorphologySettings(Settings):
    remove_glass: bool = setting(True, "Remove glass and dust", "Leave out whatever is as gray as the slide's glass.")
    reddest: float = setting(
        0.37,
        "Red cells from",
        "Red's share of a pixel's color; on a red slide, at least 0.07 over its usual share.",
        0.34,
        1,
    )
    opening_um: float = setting(0.5, "Opening (µm)", "Removes strands up to twice this wide.", 0, 2)
    closing_um: float = setting(0.25, "Closing (µm)", "Bridges gaps up to twice this wide.", 0, 2)
    largest_hole_um2: float = setting(60.0, "Fill holes up to (µm²)", "0 fills nothing.", 0, 300)
    smallest_um2: float = setting(9.0, "Minimum size (µm²)", "Smaller specks are dropped as debris.", 0, 60)


@CLEAN.method("morphology", "Textbook steps")
def morphology(image: Thresholded, settings: MorphologySettings) -> Mask:
    """To repeat a published pipeline: red cells by their share of red, then opening, closing, holes and specks."""
    mask, mpp = image.mask & (_redness(image.rgb) <= max(settings.reddest, image.tones.redness + 0.07)), image.mpp
    if settings.remove_glass:
        mask &= _saturation(image.rgb) > image.tones.saturation
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk(settings.opening_um / mpp))
    closed = cv2.morphologyEx(opened, cv2.MORPH_CLOSE, disk(settings.closing_um / mpp)).view(bool)
    filled = ~_without_specks(~closed, settings.largest_hole_um2 / mpp**2)
    return _without_specks(filled, settings.smallest_um2 / mpp**2)


@CLEAN.method("none", "None")
def as_found(image: Thresholded, settings: Settings) -> Mask:
    """To see what the threshold alone gives."""
    return image.mask


def _redness(rgb: Rgb) -> Floats:
    red, green, blue = cv2.split(rgb.astype(np.float32))
    return np.asarray(red / (red + green + blue + 1e-3))


def _saturation(rgb: Rgb) -> np.ndarray:
    return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)[..., 1])


def _without_specks(mask: Mask, smallest_px: float) -> Mask:
    """In place."""
    piece = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)[1][mask]
    mask[mask.copy()] = (np.bincount(piece) >= smallest_px)[piece]
    return mask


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
