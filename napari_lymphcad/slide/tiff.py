"""TIFF, OME-TIFF and SVS, decoded tile by tile."""

import re
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import tifffile
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.pixels import as_rgb, full_scale_of
from napari_lymphcad.slide.calibration import Calibration
from napari_lymphcad.slide.levels import TileCache, TiledLevel, upright
from napari_lymphcad.slide.source import Source, check_piece, cut_short, not_brightfield

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_DECODED_TO_RGB = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
_RAW_ROWS = 64
_FLUORESCENCE = re.compile(
    r'Fluor="[^"]|E\w+Wavelength=|Name="(DAPI|Hoechst|FITC|TRITC|Cy\d)|Fluorescence', re.IGNORECASE
)


class TiffTiles:
    """The samples of one image, whose channels may be interleaved, planes of a page, or pages of their own."""

    def __init__(self, pages: Sequence[Any], name: str, lock: threading.Lock) -> None:
        self._pages, self._name, self._lock = pages, name, lock
        self.page = page = pages[0].keyframe
        self.box, self._decode = Box(0, 0, page.imagewidth, page.imagelength), page.decode
        # An uncompressed image may be one strip of gigabytes, of which any rows can be read alone.
        self._is_raw = page.is_memmappable and not page.is_tiled and page.planarconfig == 1 and page.bitspersample >= 8
        rows = _RAW_ROWS if self._is_raw else page.tilelength or min(page.rowsperstrip, page.imagelength)
        self.size = (page.tilewidth or page.imagewidth, rows)
        check_piece(name, self.size[0] * max(page.samplesperpixel // 4, 1) * max(page.tiledepth, 1), rows)
        self.count = -(-page.imagewidth // self.size[0]) * -(-page.imagelength // rows)
        for one in pages:
            ends = np.add(one.dataoffsets, one.databytecounts)
            if (len(ends) < self.count and not self._is_raw) or ends.max() > page.parent.filehandle.size:
                raise cut_short(name)

    def __getitem__(self, index: int) -> np.ndarray | None:
        """(rows, columns, samples); None for a tile that the scanner left out."""
        try:
            if self._is_raw:
                planes = [self._rows(page, index) for page in self._pages]
            else:
                planes = [
                    self._segment(p, at) for p in self._pages for at in range(index, len(p.dataoffsets), self.count)
                ]
            return (
                None if any(plane is None for plane in planes) else planes[0] if len(planes) == 1 else np.dstack(planes)
            )
        except (OSError, RuntimeError, ValueError, KeyError, IndexError, NotImplementedError) as error:
            raise SlideError(f"Part of {self._name} cannot be read ({error}). Copy the file again.") from error

    def _bytes(self, offset: int, count: int) -> bytes:
        with self._lock:
            self.page.parent.filehandle.seek(offset)
            return self.page.parent.filehandle.read(count)

    def _segment(self, page: Any, index: int) -> Any:
        if not (page.databytecounts[index] and page.dataoffsets[index]):
            return None
        data = self._bytes(page.dataoffsets[index], page.databytecounts[index])
        return self._decode(data, index, jpegtables=page.jpegtables, jpegheader=self.page.jpegheader)[0][0]

    def _rows(self, page: Any, index: int) -> Any:
        shape = (min(_RAW_ROWS, self.box.height - index * _RAW_ROWS), self.box.width, self.page.samplesperpixel)
        kind = self.page.dtype.newbyteorder(self.page.parent.byteorder)
        row = shape[1] * shape[2] * kind.itemsize
        data = self._bytes(page.dataoffsets[0] + index * _RAW_ROWS * row, shape[0] * row)
        return np.frombuffer(data, kind).reshape(shape).astype(self.page.dtype, copy=False)

    def colors(self, index: int) -> np.ndarray | None:
        """Red, green, blue and any alpha, in the file's own depth."""
        page, samples = self.page, self[index]
        if samples is None:
            return None
        if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
            return as_rgb(page.colormap.T[None])[0][samples[..., 0].astype(int).clip(0, page.colormap.shape[1] - 1)]
        if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _DECODED_TO_RGB:
            return np.asarray(cv2.cvtColor(samples[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB))
        if page.photometric == PHOTOMETRIC.SEPARATED:
            return (~samples[..., :3] * (1 - samples[..., 3:4] / np.iinfo(samples.dtype).max)).astype(samples.dtype)
        samples = samples.astype(np.uint8) * 255 if samples.dtype == bool else samples
        samples = ~samples if page.photometric == PHOTOMETRIC.MINISWHITE and samples.dtype.kind == "u" else samples
        if samples.shape[2] < 3:
            return samples[..., [0, 0, 0]]
        return samples if any(page.extrasamples) else samples[..., :3]


def largest_series(file: TiffFile, name: str) -> Any:
    """A label or a macro photograph is never the largest."""
    if not file.series:
        raise SlideError(f"{name} is cut short or holds no image. Copy or export the file again.")
    return max(file.series, key=lambda series: series.keyframe.imagewidth * series.keyframe.imagelength)


def open_tiff(path: Path) -> Source:
    file = TiffFile(path)
    try:
        series = largest_series(file, path.name)
        first, planes = series.keyframe, series.size // max(series.keyframe.size, 1)
        is_rgb_in_pages = planes == 3 and first.samplesperpixel == 1 and series.axes[0] not in "ZT"
        if first.samplesperpixel > 4 or (
            "C" in series.axes and (not is_rgb_in_pages or _FLUORESCENCE.search(first.description))
        ):
            raise not_brightfield(path.name, "holds separate channels")
        if planes != 1 and not is_rgb_in_pages:
            raise SlideError(f"{path.name} holds a stack of images. Export the one plane to analyze as RGB.")
        if first.photometric in (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB, PHOTOMETRIC.ITULAB, PHOTOMETRIC.CFA):
            raise SlideError(f"{path.name} holds {first.photometric.name} values. Export it as RGB.")
        lock = threading.Lock()
        tiles = [
            TiffTiles(list(level.pages), path.name, lock) for level in series.levels if _is_like(level.keyframe, first)
        ]
        # Strips span the image, so a tile's height of them must stay at hand.
        cache = TileCache(64 if first.is_tiled else min(max(first.imagewidth * 3 * 4400 >> 20, 64), 500))
        seen = (tiles[-1].colors(index) for index in range(0, tiles[-1].count, tiles[-1].count // 64 + 1))
        full_scale = (
            None if first.dtype == np.uint8 else max((full_scale_of(c) for c in seen if c is not None), default=None)
        )
        levels = [upright(_level(one, full_scale, cache), int(first.tags.valueof("Orientation", 1))) for one in tiles]
        return Source(
            levels, _calibration(file, first), file.close, first.iccprofile, has_separate_channels=is_rgb_in_pages
        )
    except BaseException:
        file.close()
        raise


def _is_like(page: TiffPage, first: TiffPage) -> bool:
    """A level shows the same area, so it has the same proportions."""
    return bool(
        abs(page.imagewidth * first.imagelength / first.imagewidth - page.imagelength) <= 2 + 0.02 * page.imagelength
    )


def _level(tiles: TiffTiles, full_scale: float | None, cache: TileCache) -> TiledLevel:
    def tile(index: int) -> Rgb | None:
        return None if (colors := tiles.colors(index)) is None else as_rgb(colors, full_scale)

    return TiledLevel(tiles.box, tiles.size, tile, cache)


def _calibration(file: TiffFile, page: TiffPage) -> Calibration:
    def aperio(name: str) -> float | None:
        stated = re.search(rf"\b{name}\s*=\s*(\d*[.,]?\d+(e-?\d+)?)", page.description)
        return stated and float(stated[1].replace(",", "."))

    if file.is_svs and (mpp := aperio("MPP")) is not None:
        return Calibration.recorded(mpp, None, "µm", "Aperio metadata", aperio("AppMag") or 0)
    if file.ome_metadata and "<!ENTITY" not in file.ome_metadata:
        images = tifffile.xml2dict(file.ome_metadata)["OME"]["Image"]
        pixels = [image["Pixels"] for image in (images if isinstance(images, list) else [images])]
        largest = max(pixels, key=lambda image: image["SizeX"] * image["SizeY"])
        if "PhysicalSizeX" in largest:
            units = [largest.get(f"PhysicalSize{axis}Unit", "µm") for axis in "XY"]
            down = float(largest.get("PhysicalSizeY", 0)) if units[0] == units[1] else None
            return Calibration.recorded(float(largest["PhysicalSizeX"]), down, units[0], "OME metadata")
    across, down = (page.tags.valueof(f"{axis}Resolution", (0, 1)) for axis in "XY")
    unit = str(
        (file.imagej_metadata or {}).get("unit", {2: "inch", 3: "cm", 4: "mm", 5: "um"}.get(page.resolutionunit))
    )
    source = "ImageJ metadata" if file.is_imagej else "TIFF resolution tags"
    return (
        Calibration.recorded(across[1] / across[0], down[0] and down[1] / down[0], unit, source)
        if across[0]
        else Calibration()
    )
