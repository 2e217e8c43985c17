"""Scanners' own formats, through OpenSlide. Coordinates are those of its canvas."""

import ctypes
import math
from pathlib import Path

import numpy as np
import openslide

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.pixels import as_rgb
from napari_lymphcad.slide.calibration import Calibration
from napari_lymphcad.slide.source import Source


class VendorLevel:
    def __init__(self, slide: openslide.OpenSlide, index: int, name: str) -> None:
        self._slide, self._index, self._name = slide, index, name
        self.box, self._downsample = Box(0, 0, *slide.level_dimensions[index]), slide.level_downsamples[index]

    def read(self, box: Box) -> Rgb:
        corner = math.ceil(box.x * self._downsample), math.ceil(box.y * self._downsample)
        try:
            return as_rgb(np.asarray(self._slide.read_region(corner, self._index, (box.width, box.height))))
        except (openslide.OpenSlideError, ctypes.ArgumentError) as error:
            raise SlideError(f"Part of {self._name} cannot be read ({error}). Copy the file again.") from error


def vendor_of(path: Path) -> str | None:
    return openslide.OpenSlide.detect_format(path)


def open_vendor(path: Path) -> Source:
    try:
        slide = openslide.OpenSlide(path)
    except openslide.OpenSlideError as error:
        raise SlideError(
            f"{path.name} cannot be opened ({error}). Copy it again, with any folder of its name."
        ) from error
    vendor = slide.properties.get("openslide.vendor", "").title()

    def numbers(*names: str) -> list[float]:
        return [float(slide.properties[name]) for name in names if name in slide.properties]

    sizes, objective = numbers("openslide.mpp-x", "openslide.mpp-y"), sum(numbers("openslide.objective-power"))
    bounds = numbers(*(f"openslide.bounds-{part}" for part in ("x", "y", "width", "height")))
    offset = numbers("hamamatsu.XOffsetFromSlideCentre", "hamamatsu.YOffsetFromSlideCentre")
    return Source(
        [VendorLevel(slide, index, path.name) for index in range(slide.level_count)],
        Calibration.recorded(sizes[0], sizes[-1], "µm", f"{vendor} metadata", objective) if sizes else Calibration(),
        slide.close,
        slide.color_profile and slide.color_profile.tobytes(),
        scanned=Box(*map(int, bounds)) if len(bounds) == 4 else None,
        center_offset_nm=(offset[0], offset[1]) if len(offset) == 2 else None,
    )
