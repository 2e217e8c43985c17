"""Outline the objects of a label image, tile by tile. Each connected piece of a value is one object."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import shapely
import tifffile
from skimage import measure

from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import DAMAGE, InputError, LymphCADError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.exchange.objects import About, Context, Item, Objects, batched
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.exchange.spool import TILE_PX
from napari_lymphcad.measure.extract import extract_masks
from napari_lymphcad.measure.outlines import Outlines
from napari_lymphcad.slide import picture, tiff
from napari_lymphcad.slide.levels import TileCache
from napari_lymphcad.slide.source import LONGEST_PX

_SMALL_PX = 120
"""An object up to this size is seen whole from its tile. Larger ones are put together from pieces."""
_MOST_PER_TILE = 200_000
_NOT_LABELS = (
    "It is a color or fractional image, not one of whole-number labels. Save the labels as 8, 16 or 32-bit gray."
)
Read = Callable[[Box], np.ndarray]


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Box, Read]]:
    with path.open("rb") as raw:
        is_tiff = raw.read(4) in tiff.SIGNATURES
    if not is_tiff:
        with picture.opened(path) as image:
            pixels, whole = np.atleast_3d(np.asarray(image)), Box(0, 0, *image.size)
        if image.format == "JPEG" or (pixels.shape[2] > 2 and (pixels[..., :3] != pixels[..., :1]).any()):
            raise InputError(_NOT_LABELS)
        yield whole, lambda box: pixels[*box.within(whole), 0]
        return
    with tifffile.TiffFile(path) as file:
        series = tiff.largest_series(file, path.name)
        if series.size != series.keyframe.imagewidth * series.keyframe.imagelength:
            raise InputError(_NOT_LABELS)
        tiles, cache = tiff.TiffTiles([series.keyframe], path.name, threading.Lock()), TileCache(256)
        width, height = tiles.size

        def read(box: Box) -> np.ndarray:
            labels = np.zeros((box.height, box.width), series.dtype)
            for y in range(box.y // height * height, box.bottom, height):
                for x in range(box.x // width * width, box.right, width):
                    tile, index = Box(x, y, width, height), y // height * -(-tiles.box.width // width) + x // width
                    if (samples := cache.get(index, partial(tiles.__getitem__, index))) is not None:
                        labels[tile.clipped(box).within(box)] = samples[*tile.clipped(box).within(tile), 0]
            return labels

        yield tiles.box, read


def size_of_labels(path: Path) -> tuple[int, int] | None:
    """None if the file is no label image."""
    try:
        with _opened(path) as (box, _):
            return box.width, box.height
    except (LymphCADError, *DAMAGE):
        return None


def read_labels(path: Path, context: Context) -> Iterator[Objects]:
    with _opened(path) as (whole, read):
        yield from outline_labels(whole, read, context)


def outline_labels(whole: Box, read: Read, context: Context) -> Iterator[Objects]:
    """A smaller image of the slide's proportions is scaled up to it."""
    context.size = context.size or (whole.width, whole.height)
    scale = np.divide(context.size, whole[2:])
    if abs(whole.width * scale[1] - context.size[0]) > 2 * scale.max() or max(whole[2:]) > LONGEST_PX:
        raise InputError(
            f"It is {whole.width:,} by {whole.height:,} pixels, which does not fit this slide. It may be another "
            "slide's."
        )
    large: dict[int, list[shapely.Geometry]] = defaultdict(list)
    for core in (square.clipped(whole) for square in whole.grid(TILE_PX)):
        values = read(outer := core.padded(_SMALL_PX + 2).clipped(whole))
        if not values.any():
            continue
        if values.dtype.kind == "f" and (values != np.rint(values)).any():
            raise InputError(_NOT_LABELS)
        pieces, count = measure.label(values.astype(np.int64, copy=False), return_num=True, connectivity=2)
        if count > _MOST_PER_TILE:
            raise InputError(
                "It changes from pixel to pixel, as a photograph does and a label image does not. Give the mask."
            )
        value_of = np.zeros(count + 1, np.int64)
        value_of[pieces] = values
        found = extract_masks(pieces.astype(np.int32, copy=False), outer)
        is_small = np.maximum(found["width"], found["height"]) <= _SMALL_PX
        small, rest = (
            found.take(is_small & core.holds(found["left"], found["top"])),
            found.take(~is_small & found.meets(core)),
        )
        shapes, outlines = Shapes.from_outlines(Outlines.of(small)), Outlines.of(rest)
        if (scale != 1).any():
            shapes = Shapes.of(shapely.transform(shapes.geometries(), scale.__mul__))[0]
        yield Objects.of(shapes, [About()] * len(small), [{"Label": value} for value in value_of[small["id"]].tolist()])
        for row, piece in enumerate(rest["id"].tolist()):
            large[value_of[piece]].append(outlines.geometry(row) & shapely.box(*core.bounds))
    joined = ((value, part) for value, parts in large.items() for part in polygon_parts(shapely.union_all(parts)))
    yield from batched(
        (
            Item(shapely.transform(shapely.simplify(part, 0), scale.__mul__), About(), {"Label": value})
            for value, part in joined
        ),
        context,
    )
