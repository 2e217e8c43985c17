"""Write objects as pixels: label images the size of the slide, and tiles and crops to train on elsewhere."""

import csv
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.objects import CELL, DETECTION, Context, Objects
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.exchange.spool import TILE_PX, Spool, by_tile
from napari_lymphcad.exchange.tables import as_text
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.slide.source import LARGEST_PIECE_PX, LONGEST_PX

HOLDS = ("outlines", "holes", "the grouping of parts", "nuclei within cells")
TRAINING_HOLDS = (*HOLDS, "classes")
SQUARE_PX, CROP_UM = 512, 32.0
_LEVEL_STEP, _REACH_PX = 4, 256


class Raster:
    """Objects by place. One pixel cannot be in two, so where there are nuclei, larger outlines are left out."""

    def __init__(self, batches: Iterable[Objects], spool: Spool, context: Context) -> None:
        self._spool, self._large, self.count, extent = spool, list[Objects](), 0, np.ones(2)
        self._near = lru_cache(12)(self._load)
        counts = {True: 0, False: 0}
        for batch in batches:
            ids = np.where(batch.ids > 0, batch.ids, self.count + 1 + np.arange(len(batch)))
            own = np.arange(len(batch)) + len(batch) * batch.nuclei.present
            shapes = Shapes.joined([batch.shapes, batch.nuclei]).take(own)
            batch = Objects(shapes, batch.abouts, batch.which, [], batch.values[:, :0], Shapes.none(len(batch)), ids)
            flat = [row for row, geometry in shapes.others.items() if not geometry.area]
            context.lost["points and lines"] += len(flat)
            self.count, extent = self.count + len(batch), np.maximum(extent, shapes.bounds[:, 2:].max(0))
            batch = batch.take(np.delete(np.arange(len(batch)), flat))
            is_nucleus = batch.each((about.role in (DETECTION, CELL) for about in batch.abouts), bool)
            is_small = (batch.shapes.bounds[:, 2:] - batch.shapes.bounds[:, :2]).max(1, initial=0) < 2 * _REACH_PX
            for kind in counts:
                counts[kind] += int((is_nucleus == kind).sum())
                self._large.append(batch.take(~is_small & (is_nucleus == kind)))
                for tile, part in by_tile(batch.take(is_small & (is_nucleus == kind))):
                    spool.put((kind, tile), part.to_bytes())
        self._nuclei, self._large = (
            counts[True] > 0,
            [part for part in self._large[counts[True] == 0 :: 2] if len(part)],
        )
        context.lost["regions around the nuclei"] += counts[False] * self._nuclei
        self.box, self.count = Box(0, 0, *(context.size or np.ceil(extent).astype(int).tolist())), counts[self._nuclei]
        if max(self.box[2:]) > LONGEST_PX:
            raise InputError(
                f"The objects reach beyond {LONGEST_PX:,} pixels, which no label image here does. Choose GeoJSON."
            )

    def _load(self, tile: Box) -> list[Objects]:
        return list(self._spool.objects((self._nuclei, tile)))

    def within(self, box: Box) -> Objects | None:
        """Those whose bounds meet a box."""
        found = []
        for part in [
            *self._large,
            *(part for tile in box.padded(_REACH_PX).grid(TILE_PX) for part in self._near(tile)),
        ]:
            bounds = part.shapes.bounds
            if (meets := (bounds[:, :2] < box.bounds[2:]).all(1) & (bounds[:, 2:] > box[:2]).all(1)).any():
                found.append(part.take(np.asarray(meets)))
        return Objects.joined(found) if found else None

    def labels(self, box: Box) -> Labels:
        canvas = np.zeros((box.height, box.width), np.int32)
        if objects := self.within(box):
            objects.shapes.paint(canvas, box, objects.ids)
        return canvas


@contextmanager
def _raster(batches: Iterable[Objects], context: Context) -> Iterator[Raster]:
    with Spool() as spool:
        yield Raster(batches, spool, context)


def write_label_tiff(batches: Iterable[Objects], path: Path, context: Context, *, pyramid: bool = False) -> None:
    """Values are the objects' ids. A pyramid's levels take every fourth pixel of the one before."""
    with _raster(batches, context) as raster, tempfile.TemporaryFile() as scratch:
        box, mpp = raster.box, context.mpp
        levels = sum(max(box[2:]) / _LEVEL_STEP**level > 1024 for level in range(8)) if pyramid else 0
        small = box.reduced(_LEVEL_STEP) if levels else Box(0, 0, 1, 1)
        reduced = np.memmap(scratch, np.uint32, "w+", shape=(small.height, small.width))

        def squares() -> Iterator[np.ndarray]:
            for square in (square.clipped(box) for square in box.grid(TILE_PX // 2)):
                labels = raster.labels(square).view(np.uint32)
                if levels and labels.any():
                    reduced[square.reduced(_LEVEL_STEP).within(small)] = labels[::_LEVEL_STEP, ::_LEVEL_STEP]
                context.tick()
                yield labels

        options = {
            "tile": (TILE_PX // 2,) * 2,
            "compression": "zlib",
            "compressionargs": {"level": 1},
            "buffersize": 1 << 24,
        }
        sizes = {"PhysicalSizeX": mpp, "PhysicalSizeY": mpp} if mpp else {}
        resolution = {"resolution": (1e4 / mpp, 1e4 / mpp), "resolutionunit": "CENTIMETER"} if mpp else {}
        with tifffile.TiffWriter(path, bigtiff=box.area > 2**30, ome=pyramid) as file:
            metadata = {"axes": "YX", "Name": "Labels", **sizes} if pyramid else None
            file.write(
                squares(),
                shape=(box.height, box.width),
                dtype=np.uint32,
                subifds=levels or None,
                metadata=metadata,
                **resolution,
                **options,
            )
            for level in range(levels):
                file.write(
                    reduced[:: _LEVEL_STEP**level, :: _LEVEL_STEP**level], subfiletype=1, metadata=None, **options
                )


def write_label_png(batches: Iterable[Objects], path: Path, context: Context) -> None:
    """Numbered from 1, in 16 bits."""
    with _raster(batches, context) as raster:
        if raster.box.area > LARGEST_PIECE_PX or raster.count > 65535:
            raise InputError(
                f"A PNG holds 65,535 objects and {LARGEST_PIECE_PX:,} pixels at most. End the name in .tif."
            )
        labels = np.zeros((raster.box.height, raster.box.width), np.int32)
        if objects := raster.within(raster.box):
            objects.shapes.paint(labels, raster.box, np.arange(1, len(objects) + 1))
    Image.fromarray(labels.astype(np.uint16)).save(
        path, "PNG", **({"dpi": (25400 / context.mpp,) * 2} if context.mpp else {})
    )


def write_tiles(batches: Iterable[Objects], folder: Path, context: Context, slide: Slide) -> None:
    """For each square that holds an object: its pixels, its objects numbered from 1, and their classes."""
    classes = {"": 0}
    for name in ("images", "labels", "classes"):
        (folder / name).mkdir(parents=True)
    with _raster(batches, context) as raster:
        for square in (square.clipped(slide.box) for square in slide.box.grid(SQUARE_PX)):
            context.tick()
            if objects := raster.within(square):
                objects.shapes.paint(
                    labels := np.zeros((square.height, square.width), np.int32), square, np.arange(1, len(objects) + 1)
                )
                numbers = objects.each(
                    (classes.setdefault(about.shown_class or "Unclassified", len(classes)) for about in objects.abouts),
                    int,
                )
                pictures = {
                    "images": slide.read(*square),
                    "labels": labels.astype(np.uint16),
                    "classes": np.r_[0, numbers].astype(np.uint16)[labels],
                }
                for name, pixels in pictures.items() if labels.any() else ():
                    Image.fromarray(pixels).save(folder / name / f"x{square.x}_y{square.y}.png", compress_level=1)
    with (folder / "classes.csv").open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(
            [
                ("value", "class", "mpp"),
                *((number, as_text(name), context.mpp) for name, number in classes.items() if number),
            ]
        )


def write_crops(batches: Iterable[Objects], folder: Path, context: Context, slide: Slide) -> None:
    """A folder per class, with a square around each cell."""
    folder.mkdir()
    reach, folders = round(CROP_UM / 2 / (context.mpp or 0.5)), dict[str, Path]()
    for batch in batches:
        for (x, y), place, key in zip(
            batch.shapes.middles.astype(int).tolist(), batch.which.tolist(), batch.ids.tolist(), strict=True
        ):
            if (about := batch.abouts[place]).role not in (DETECTION, CELL):
                context.lost["regions"] += 1
                continue
            if (
                about.shown_class not in folders
            ):  # the number keeps apart names that differ only in what a folder's cannot hold
                safe = re.sub(r"[^\w -]", "_", about.shown_class)[:60].strip() or "Unclassified"
                taken = (folder / safe).exists() or re.fullmatch(r"(?i)con|prn|aux|nul|com\d|lpt\d", safe)
                (made := folder / (f"{safe}_{len(folders)}" if taken else safe)).mkdir()
                folders[about.shown_class] = made
            context.tick()
            Image.fromarray(slide.read(*Box(x, y, 0, 0).padded(reach))).save(
                folders[about.shown_class] / f"{key}_x{x}_y{y}.png", compress_level=1
            )
