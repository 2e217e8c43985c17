"""A brightfield image of any size, read lazily."""

import math
import os
import struct
import weakref
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, SlideError
from napari_lymphcad.core.pixels import full_scale_of
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.slide import fingerprint
from napari_lymphcad.slide.calibration import GIVEN, Calibration
from napari_lymphcad.slide.levels import ArrayLevel, Level
from napari_lymphcad.slide.picture import open_picture
from napari_lymphcad.slide.tiff import open_tiff


class Slide:
    """Levels from finest to coarsest, and a pixel size. Reading is safe from several threads."""

    def __init__(
        self,
        levels: Sequence[Level],
        calibration: Calibration,
        *,
        name: str,
        path: Path | None = None,
        on_close: Callable[[], None] = lambda: None,
    ) -> None:
        self.levels, self.calibration, self.name, self.path = levels, calibration, name, path
        self.box = levels[0].box
        self.width, self.height = self.box.width, self.box.height
        self.close = weakref.finalize(self, on_close)

    @classmethod
    def from_arrays(cls, arrays: Sequence[Any], *, name: str = "image") -> "Slide":
        """An image with no file, from (H, W, 3 or 4) arrays, finest first."""
        full_scale = None if arrays[-1].dtype == np.uint8 else full_scale_of(np.asarray(arrays[-1]))
        return cls([ArrayLevel(array, full_scale) for array in arrays], Calibration(None, "not recorded"), name=name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def mpp(self) -> float | None:
        """µm per level-0 pixel; None when unknown."""
        return self.calibration.mpp

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint.of_file(self.path) if self.path else fingerprint.of_pixels(self.levels[0])

    def read(self, x: int, y: int, width: int, height: int) -> Rgb:
        """Level-0 pixels as (height, width, 3) uint8. Beyond the slide's edge they are white."""
        if width < 0 or height < 0:
            raise InputError(f"A region cannot be {width} by {height} pixels. Give sizes from 0 up.")
        box = Box(int(x), int(y), int(width), int(height))
        inside = box.clipped(self.box)
        if box.area and inside == box:
            return self.levels[0].read(box)
        rgb = np.full((box.height, box.width, 3), 255, np.uint8)
        if inside.area:
            rgb[inside.within(box)] = self.levels[0].read(inside)
        return rgb

    def read_reduced(self, box: Box, downsample: float) -> Rgb:
        """A box inside the slide, about `downsample` times smaller, from the coarsest level that serves."""
        if downsample == 1:
            return self.read(*box)
        fitting = [level for level in self.levels if self.width / level.box.width <= 1.25 * downsample]
        level = fitting[-1] if fitting else self.levels[0]
        factor = self.width / level.box.width
        source = box.reduced(factor).clipped(level.box)
        source = source if source.area else Box(level.box.right - 1, level.box.bottom - 1, 1, 1)
        # Shrinking by a whole factor, piece by piece, keeps a slide without a pyramid out of memory.
        step = max(math.floor(downsample / factor), 1)
        whole = Box(0, 0, -(-source.width // step), -(-source.height // step))
        rgb = np.empty((whole.height, whole.width, 3), np.uint8)
        for piece in (square.clipped(whole) for square in whole.grid(max(2048 // step, 1))):
            part = Box(source.x + piece.x * step, source.y + piece.y * step, piece.width * step, piece.height * step)
            pixels = level.read(part.clipped(source))
            rgb[piece.within(whole)] = cv2.resize(pixels, (piece.width, piece.height), interpolation=cv2.INTER_AREA)
        size = (max(round(box.width / downsample), 1), max(round(box.height / downsample), 1))
        return np.asarray(
            cv2.resize(rgb, size, interpolation=cv2.INTER_AREA if size[0] < whole.width else cv2.INTER_LINEAR)
        )

    def thumbnail(self, longest_px: int) -> Rgb:
        return self.read_reduced(self.box, max(self.width, self.height, longest_px) / longest_px)


def open_slide(path: str | os.PathLike[str], mpp: float | None = None) -> Slide:
    """Open a TIFF, OME-TIFF, SVS, PNG, JPEG or BMP file. `mpp` overrides the pixel size that it records."""
    path = Path(path).expanduser().absolute()
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise SlideError(f"{path} {problem}. Give the path of a slide or an image file.")
    given = None if mpp is None else Calibration(checked_mpp(mpp), GIVEN)
    try:
        with path.open("rb") as file:
            is_tiff = file.read(4) in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
        if is_tiff:
            levels, recorded, tiff = open_tiff(path)
            slide = Slide(levels, given or recorded, name=path.name, path=path, on_close=tiff.close)
        else:
            levels, recorded = open_picture(path)
            slide = Slide(levels, given or recorded, name=path.name, path=path)
        _refuse_dark_field(slide)
    except PermissionError:
        raise SlideError(f"You have no permission to read {path}. Ask its owner, or open a copy.") from None
    except (
        OSError,
        ValueError,
        SyntaxError,
        RuntimeError,
        LookupError,
        TypeError,
        ArithmeticError,
        struct.error,
    ) as error:
        raise SlideError(f"{path.name} is damaged or cut short ({error}). Copy or export the file again.") from error
    return slide


def _refuse_dark_field(slide: Slide) -> None:
    level = slide.levels[-1]
    rgb = level.read(Box(level.box.width // 2, level.box.height // 2, 0, 0).padded(768).clipped(level.box))[::3, ::3]
    brightest, darkest = rgb.max(2), rgb.min(2)
    if np.median(brightest) < 35 and brightest.max() > 60 and (darkest > 120).mean() < 0.01:
        slide.close()
        raise SlideError(
            f"{slide.name} is bright on black, as a fluorescence image is. "
            "LymphCAD reads brightfield images such as H&E or IHC."
        )
