"""TIFF, OME-TIFF and SVS, decoded tile by tile."""

import re
import threading
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import PHOTOMETRIC, TiffFile, TiffPage

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.pixels import as_rgb, full_scale_of
from napari_lymphcad.slide.calibration import MICRONS_PER, Calibration
from napari_lymphcad.slide.levels import Level, TileCache, UprightLevel


class TiffLevel:
    def __init__(self, page: TiffPage, name: str, lock: threading.Lock, cache: TileCache) -> None:
        self._page, self._name, self._lock, self._cache = page, name, lock, cache
        self._decode = page.decode
        self.full_scale: float | None = None
        self.box = Box(0, 0, page.imagewidth, page.imagelength)
        self._width = page.tilewidth or page.imagewidth
        self._height = page.tilelength or min(page.rowsperstrip, page.imagelength)
        self._across, self._down = -(-page.imagewidth // self._width), -(-page.imagelength // self._height)
        ends = np.add(page.dataoffsets, page.databytecounts)
        if len(ends) < self._across * self._down or ends.max() > page.parent.filehandle.size:
            raise SlideError(f"{name} is cut short: part of the image is missing. Copy or export the file again.")

    def read(self, box: Box) -> Rgb:
        rgb = np.empty((box.height, box.width, 3), np.uint8)
        for row in range(box.y // self._height, -(-box.bottom // self._height)):
            for column in range(box.x // self._width, -(-box.right // self._width)):
                tile = Box(column * self._width, row * self._height, self._width, self._height)
                part = tile.clipped(box)
                rgb[part.within(box)] = self._tile(row * self._across + column)[part.within(tile)]
        return rgb

    def _tile(self, index: int) -> Rgb:
        return self._cache.get((id(self), index), lambda: as_rgb(self.samples(index), self.full_scale))

    def samples(self, index: int) -> np.ndarray:
        """A tile in its own depth, with three or four channels."""
        page = self._page
        planes = [self._segment(at) for at in range(index, len(page.dataoffsets), self._across * self._down)]
        if planes[0] is None:  # scanners leave out tiles of bare glass
            return np.full((self._height, self._width, 3), 255, np.uint8)
        samples = planes[0] if len(planes) == 1 else np.concatenate(planes, -1)
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return as_rgb(page.colormap.T[None])[0][samples[..., 0]]
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            samples = ~samples
        return np.asarray(samples if samples.shape[2] >= 3 else samples[..., [0, 0, 0]])

    def full_scale_seen(self) -> float:
        tiles = self._across * self._down
        return max(full_scale_of(self.samples(index)) for index in range(0, tiles, tiles // 64 + 1))

    def _segment(self, index: int) -> Any:
        page, file = self._page, self._page.parent.filehandle
        if not page.databytecounts[index]:
            return None
        try:
            with self._lock:
                file.seek(page.dataoffsets[index])
                data = file.read(page.databytecounts[index])
            segment: Any = self._decode(data, index, jpegtables=page.jpegtables, jpegheader=page.jpegheader)[0]
        except (OSError, RuntimeError, ValueError) as error:
            raise SlideError(f"Part of {self._name} cannot be read ({error}). Copy the file again.") from error
        return segment[0]


def open_tiff(path: Path) -> tuple[list[Level], Calibration, TiffFile]:
    file = TiffFile(path)
    try:
        if not file.series:
            raise SlideError(f"{path.name} is cut short or holds no image. Copy or export the file again.")
        series = max(file.series, key=lambda series: series.keyframe.imagewidth * series.keyframe.imagelength)
        first = series.keyframe
        if "C" in series.axes or first.samplesperpixel > 4:
            raise SlideError(
                f"{path.name} holds separate channels, as a fluorescence scan does. "
                "LymphCAD reads brightfield images such as H&E or IHC."
            )
        if series.size != first.size:
            raise SlideError(f"{path.name} holds a stack of images. Export the one plane to analyze as RGB.")
        lock, cache = threading.Lock(), TileCache(64)
        levels = [TiffLevel(level.keyframe, path.name, lock, cache) for level in series.levels]
        if first.dtype != np.uint8:
            full_scale = levels[-1].full_scale_seen()
            for level in levels:
                level.full_scale = full_scale
        orientation = int(first.tags.valueof("Orientation", 1))
        upright = [UprightLevel(level, orientation) if 1 < orientation <= 8 else level for level in levels]
        return list[Level](upright), _calibration(file, first), file
    except BaseException:
        file.close()
        raise


def _calibration(file: TiffFile, page: TiffPage) -> Calibration:
    if file.is_svs and (stated := re.search(r"\bMPP\s*=\s*(\d*[.,]?\d+)", page.description)):
        return Calibration.recorded(float(stated[1].replace(",", ".")), "Aperio metadata")
    if file.ome_metadata:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = [image["Pixels"] for image in (images if isinstance(images, list) else [images])]
        largest = max(pixels, key=lambda image: image["SizeX"] * image["SizeY"])
        if "PhysicalSizeX" in largest and (unit := largest.get("PhysicalSizeXUnit", "µm")) in MICRONS_PER:
            return Calibration.recorded(float(largest["PhysicalSizeX"]) * MICRONS_PER[unit], "OME metadata")
    pixels_per, units = page.tags.valueof("XResolution", (0, 1))
    unit = {2: "inch", 3: "cm", 4: "mm", 5: "um"}.get(page.resolutionunit)
    if file.imagej_metadata:
        unit = str(file.imagej_metadata.get("unit", unit)).replace("\\u00B5", "µ")
    if pixels_per and unit in MICRONS_PER:
        source = "ImageJ metadata" if file.is_imagej else "TIFF resolution tags"
        return Calibration.recorded(MICRONS_PER[unit] * units / pixels_per, source)
    return Calibration()
