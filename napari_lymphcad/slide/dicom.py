"""DICOM slides: a folder, or any one file of it. Nothing about the patient is kept."""

import struct
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.errors import BytesLengthException, InvalidDicomError

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import DAMAGE, SlideError
from napari_lymphcad.core.pixels import as_rgb
from napari_lymphcad.slide.calibration import Calibration
from napari_lymphcad.slide.levels import TileCache, TiledLevel
from napari_lymphcad.slide.source import Source, check_piece, cut_short, is_dicom, not_brightfield

_MOST_FILES = 2000
_ITEM, _PIXEL_DATA = b"\xfe\xff\x00\xe0", b"\xe0\x7f\x10\x00"


class Instance:
    """One file: its header, and where its frames lie."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        with path.open("rb") as file:
            self.header = header = pydicom.dcmread(file, stop_before_pixels=True)
            self._start = file.tell()
            self.series, self.kind = header.get("SeriesInstanceUID"), list(header.get("ImageType") or ())[2:3]
            self.tile = int(header.get("Columns", 0)), int(header.get("Rows", 0))
            self.size = (
                int(header.get("TotalPixelMatrixColumns", self.tile[0])),
                int(header.get("TotalPixelMatrixRows", self.tile[1])),
            )
            self.frames, self._color = (
                int(header.get("NumberOfFrames", 1)),
                str(header.get("PhotometricInterpretation")),
            )
        self._syntax = header.file_meta.TransferSyntaxUID

    def check(self) -> None:
        if self.header.get("SamplesPerPixel") != 3:
            raise not_brightfield(self.path.name, "holds one gray channel")
        check_piece(self.path.name, *self.tile)
        if self._decoder is None:
            raise SlideError(
                f"{self.path.name} is compressed as {self._syntax.name}. Export it with JPEG or JPEG 2000."
            )

    def places(self) -> list[int]:
        """The tile that each frame fills."""
        across, first = -(-self.size[0] // self.tile[0]), int(self.header.get("ConcatenationFrameOffsetNumber", 0))
        groups = self.header.get("PerFrameFunctionalGroupsSequence") or ()
        if self.header.get("DimensionOrganizationType") == "TILED_FULL" or not (
            groups and "PlanePositionSlideSequence" in groups[0]
        ):
            return list(range(first, first + min(self.frames, self.path.stat().st_size // 8)))
        corners = (group.PlanePositionSlideSequence[0] for group in groups)
        return [
            (at.RowPositionInTotalImagePixelMatrix - 1) // self.tile[1] * across
            + (at.ColumnPositionInTotalImagePixelMatrix - 1) // self.tile[0]
            for at in corners
        ]

    @cached_property
    def _spans(self) -> list[list[tuple[int, int]]]:
        """Offset and length of each frame's fragments."""
        with self.path.open("rb", buffering=0) as file:
            file.seek(self._start)
            if file.read(4) != _PIXEL_DATA:
                raise cut_short(self.path.name)
            at, end = self._start + (8 if self._syntax.is_implicit_VR else 12), self.path.stat().st_size
            if not self._syntax.is_encapsulated:
                size = self.tile[0] * self.tile[1] * 3 * self.header.BitsAllocated // 8
                return [[(at + index * size, size)] for index in range(min(self.frames, (end - at) // size))]
            fragments = []
            while file.seek(at) and (item := file.read(10))[:4] == _ITEM and len(item) >= 8:
                length = struct.unpack_from("<I", item, 4)[0]
                fragments.append((at + 8, length, item[8:]))
                at += 8 + length
        fragments = fragments[1 : len(fragments) - (at > end)]  # the first is the table of offsets
        frames: list[list[tuple[int, int]]] = []
        for offset, length, start in fragments:
            # A frame in several fragments begins, as the first frame does, with its codec's marker.
            if len(fragments) == self.frames or start == fragments[0][2]:
                frames.append([])
            frames[-1].append((offset, length))
        return frames

    def frame(self, index: int) -> Rgb:
        with self._lock:
            if len(spans := self._spans) < self.frames:
                raise cut_short(self.path.name)
        try:
            with self.path.open("rb", buffering=0) as file:
                data = b"".join(file.seek(offset) and file.read(length) or b"" for offset, length in spans[index])
            pixels = self._decoder(data, np.empty((self.tile[1], self.tile[0], 3), self._depth))
            return as_rgb(pixels, 2 ** int(self.header.BitsStored) - 1)
        except (*DAMAGE, BytesLengthException) as error:
            raise SlideError(f"Part of {self.path.name} cannot be read ({error}). Copy the file again.") from error

    @cached_property
    def _depth(self) -> str:
        return "<u2" if self.header.BitsAllocated == 16 else "u1"

    @cached_property
    def _decoder(self) -> Any:
        """Takes a frame's bytes and an array of its size, so that a damaged frame cannot ask for more memory."""
        decoders: dict[str, Callable[[bytes, np.ndarray], np.ndarray]] = {
            **dict.fromkeys(uid.JPEGTransferSyntaxes, self._jpeg),
            **dict.fromkeys(
                uid.JPEG2000TransferSyntaxes, lambda data, out: self._rgb(imagecodecs.jpeg2k_decode(data, out=out))
            ),
            **dict.fromkeys(
                uid.JPEGLSTransferSyntaxes, lambda data, out: self._rgb(imagecodecs.jpegls_decode(data, out=out))
            ),
            **dict.fromkeys((uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian), self._unpacked),
        }
        return decoders.get(self._syntax)

    def _jpeg(self, data: bytes, out: np.ndarray) -> np.ndarray:
        """Converters often state one color space and store another, so a frame's own marker comes first."""
        header = data[: data.find(b"\xff\xda")]
        space = None if b"JFIF" in header or b"Adobe" in header else "RGB" if self._color == "RGB" else "YCBCR"
        return np.asarray(imagecodecs.jpeg8_decode(data, colorspace=space, outcolorspace="RGB", out=out))

    def _unpacked(self, data: bytes, like: np.ndarray) -> np.ndarray:
        samples = np.frombuffer(data, like.dtype)
        planar = self.header.get("PlanarConfiguration")
        return self._rgb(
            samples.reshape(3, *like.shape[:2]).transpose(1, 2, 0) if planar else samples.reshape(like.shape)
        )

    def _rgb(self, pixels: np.ndarray) -> np.ndarray:
        return (
            cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB) if self._color.startswith("YBR_FULL") else pixels
        )


def open_dicom(path: Path) -> Source:
    try:
        with warnings.catch_warnings(action="ignore"):
            return _open(path)
    except (InvalidDicomError, BytesLengthException, EOFError):
        raise cut_short(path.name) from None


def _open(path: Path) -> Source:
    folder, series = path if path.is_dir() else path.parent, defaultdict(list)
    asked = None if path.is_dir() else Instance(path)
    for other in sorted(islice(folder.iterdir(), _MOST_FILES)) if asked is None or asked.series else ():
        # Another file's damage is no reason to refuse this slide; a missing level shows as a missing level.
        with suppress(Exception):
            if other != path and is_dicom(other):
                instance = Instance(other)
                series[instance.series].append(instance)
    slides = [group for key, group in series.items() if key and group[0].tile[0]]
    if asked is None and len(slides) != 1:
        raise SlideError(f"{path.name} holds {len(slides) or 'no'} DICOM slides. Give one file of the slide to open.")
    instances = [asked, *series[asked.series]] if asked else slides[0]
    by_size = defaultdict(list)
    for instance in sorted(instances, key=lambda one: (-one.size[0], one.path)):
        if instance.kind not in (["LABEL"], ["OVERVIEW"], ["THUMBNAIL"], ["LOCALIZER"]):
            instance.check()
            by_size[instance.size].append(instance)
    if not by_size:
        raise SlideError(
            f"{path.name} holds only a label or an overview photograph. Open the folder with the whole slide."
        )
    cache, finest = TileCache(64), next(iter(by_size.values()))[0]
    paths = finest.header.get("OpticalPathSequence") or [finest.header]
    levels = [_level(group, cache) for group in by_size.values()]
    return Source(levels, _calibration(finest.header), icc=paths[0].get("ICCProfile"), path=finest.path)


def _level(instances: list[Instance], cache: TileCache) -> TiledLevel:
    """Of several focal planes, the first is taken."""
    first, frames = instances[0], dict[int, tuple[Instance, int]]()
    for instance in (instance for instance in instances if instance.tile == first.tile):
        for frame, place in enumerate(instance.places()):
            frames.setdefault(place, (instance, frame))
    return TiledLevel(
        Box(0, 0, *first.size), first.tile, lambda at: Instance.frame(*frames[at]) if at in frames else None, cache
    )


def _calibration(header: Any) -> Calibration:
    shared = (header.get("SharedFunctionalGroupsSequence") or [header])[0]
    spacing = (shared.get("PixelMeasuresSequence") or [header])[0].get("PixelSpacing")
    return (
        Calibration.recorded(float(spacing[1]), float(spacing[0]), "mm", "DICOM metadata") if spacing else Calibration()
    )
