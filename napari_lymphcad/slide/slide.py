"""A brightfield image of any size, read lazily."""

import io
import math
import os
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image, ImageCms

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import DAMAGE, InputError, SlideError
from napari_lymphcad.core.pixels import full_scale_of
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.slide import fingerprint
from napari_lymphcad.slide.calibration import GIVEN, Calibration
from napari_lymphcad.slide.formats import open_source
from napari_lymphcad.slide.levels import ArrayLevel
from napari_lymphcad.slide.source import LONGEST_PX, Source, not_brightfield


class Slide:
    """Levels from finest to coarsest, and a pixel size. Reading is safe from several threads."""

    def __init__(self, source: Source, *, name: str, path: Path | None = None) -> None:
        self.levels, self.calibration, self.name, self.path = source.levels, source.calibration, name, path
        self.box = self.levels[0].box
        self.width, self.height = self.box.width, self.box.height
        self.scanned, self.center_offset_nm, self._icc = source.scanned or self.box, source.center_offset_nm, source.icc
        self.close = weakref.finalize(self, source.close)

    @classmethod
    def from_arrays(cls, arrays: Sequence[Any], *, name: str = "image") -> "Slide":
        """An image with no file, from (H, W, 3 or 4) arrays, finest first."""
        full_scale = None if arrays[-1].dtype == np.uint8 else full_scale_of(np.asarray(arrays[-1]))
        return cls(
            Source([ArrayLevel(array, full_scale) for array in arrays], Calibration(None, "not recorded")), name=name
        )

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
        """For display."""
        return self.for_display(self.read_reduced(self.box, max(self.width, self.height, longest_px) / longest_px))

    def for_display(self, rgb: Rgb) -> Rgb:
        """In sRGB, by the file's color profile. Nothing is ever measured on these colors."""
        if self._to_screen is None or not rgb.size:
            return rgb
        return np.asarray(self._to_screen.apply(Image.fromarray(rgb)))

    @cached_property
    def _to_screen(self) -> ImageCms.ImageCmsTransform | None:
        with suppress(ImageCms.PyCMSError, OSError):  # a profile that cannot be used leaves the colors as stored
            if self._icc:
                return ImageCms.buildTransform(
                    ImageCms.ImageCmsProfile(io.BytesIO(self._icc)), ImageCms.createProfile("sRGB"), "RGB", "RGB"
                )
        return None


def open_slide(path: str | os.PathLike[str], mpp: float | None = None) -> Slide:
    """Open a slide or an image: a file, or a DICOM or OME-Zarr folder. `mpp` overrides its pixel size."""
    path = Path(path).expanduser().absolute()
    if not (path.is_file() or path.is_dir()):
        raise SlideError(f"{path} does not exist. Give the path of a slide or an image file.")
    given = None if mpp is None else Calibration(checked_mpp(mpp), GIVEN)
    try:
        source = open_source(path)
        slide = Slide(
            replace(source, calibration=given or source.calibration), name=path.name, path=source.path or path
        )
        _check(slide, source)
    except PermissionError:
        raise SlideError(f"You have no permission to read {path}. Ask its owner, or open a copy.") from None
    except DAMAGE as error:
        raise SlideError(f"{path.name} is damaged or cut short ({error}). Copy or export the file again.") from error
    return slide


def _check(slide: Slide, source: Source) -> None:
    try:
        if not 0 < min(slide.box[2:]) <= max(slide.box[2:]) <= LONGEST_PX:
            raise SlideError(
                f"{slide.name} is damaged, or over {LONGEST_PX:,} pixels long. Export it again, or crop it."
            )
        level = slide.levels[-1]
        x, y = np.multiply(slide.scanned.center, level.box.width / slide.width).astype(int).tolist()
        rgb = level.read(Box(x, y, 0, 0).padded(512).clipped(level.box))[::3, ::3]
        brightest, darkest = rgb.max(2), rgb.min(2)
        if source.has_separate_channels and np.percentile(darkest, 95) < 70:
            raise not_brightfield(slide.name, "holds separate dark channels")
        if np.median(brightest) < 35 and brightest.max() > 60 and (darkest > 120).mean() < 0.01:
            raise not_brightfield(slide.name, "shows bright on black")
    except BaseException:
        slide.close()
        raise
