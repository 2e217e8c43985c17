"""GeoJSON as QuPath reads it: a FeatureCollection with a Feature per object."""

import gzip
import json
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Ints, Labels
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.exchange.coco import coco_items
from napari_lymphcad.exchange.geojson_reader import read_features
from napari_lymphcad.exchange.json_stream import json_pieces
from napari_lymphcad.exchange.objects import About, Context, Objects, batched
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.measure.masks import Bits

_PLAIN = b'{"type":"Polygon","coordinates":[[', b"]]}"


def read_json(path: Path, context: Context) -> Iterator[Objects]:
    """GeoJSON, or COCO."""

    def parse(piece: tuple[bool, bytes]) -> tuple[Objects, int] | dict:
        is_features, text = piece
        if not is_features and "annotations" in (document := json.loads(text)):
            return dict(document)
        return read_features(text if is_features else b"[%b]" % text)

    for found in in_order(parse, json_pieces(path), 2):
        if isinstance(found, dict):
            yield from batched(coco_items(found, context), context)
        else:
            context.repaired += found[1]
            yield found[0].shifted(*context.origin)


def write_geojson(batches: Iterable[Objects], path: Path, context: Context) -> None:
    # Ids are UUIDs, as QuPath wants: a prefix for this file, then the object's id.
    render = partial(_features, prefix=str(uuid.uuid4())[:24], origin=context.origin)
    with path.open("wb") as raw, gzip.GzipFile("", "wb", 1, raw) if path.suffix.lower() == ".gz" else raw as file:
        file.write(b'{"type":"FeatureCollection","features":[')
        for index, text in enumerate(in_order(render, batches, 2)):
            file.write(text[index == 0 :].data)
        file.write(b"\n]}\n")


def _properties(about: About) -> bytes:
    """Without the closing brace."""
    color = "#b4b4b4" if about.excluded else about.color
    classification = {"name": about.shown_class, **({"color": _rgb(color)} if color else {})}
    metadata = {key: getattr(about, key) for key in ("outline_by", "class_by", "note", "left_out")}
    metadata["excluded_class"] = about.class_name * about.excluded
    properties = {
        "objectType": about.role,
        "name": about.name,
        "color": _rgb(about.own_color or about.color * (not about.shown_class)),
        "classification": about.shown_class and classification,
        "metadata": {key: value for key, value in metadata.items() if value},
    }
    return (
        b',"properties":'
        + json.dumps({key: value for key, value in properties.items() if value}, separators=(",", ":")).encode()[:-1]
    )


def _rgb(color: str) -> list[int]:
    return list(bytes.fromhex(color[1:]))


def _features(objects: Objects, prefix: str, origin: tuple[int, int]) -> Bits:
    """Each begins with a comma."""
    objects = objects.shifted(-origin[0], -origin[1])
    pieces = [
        b',\n{"type":"Feature",',
        f'"id":"{prefix}'.encode(),
        b'"geometry":',
        b',"nucleusGeometry":',
        *_PLAIN,
        b',"measurements":{',
    ]
    first_name, first_about = len(pieces), len(pieces) + len(objects.names)
    pieces += [*(json.dumps(name).encode() + b":" for name in objects.names), *map(_properties, objects.abouts)]
    ready = np.zeros((len(objects), 2), np.int64)
    for column, shapes in enumerate((objects.shapes, objects.nuclei)):
        ready[list(shapes.others), column] = len(pieces) + np.arange(len(shapes.others))
        pieces += [shapely.to_geojson(geometry).encode() for geometry in shapes.others.values()]
    ends, both = np.cumsum([0, *map(len, pieces)]), Shapes.joined([objects.shapes, objects.nuclei])
    rows = np.c_[objects.ids, first_about + objects.which, ready]
    fixed = ends[first_about] + 26 * len(objects.names) + 200
    out = np.empty(len(objects) * fixed + np.diff(ends)[rows[:, 1:]].sum() + 28 * len(both.points), np.uint8)
    text = np.frombuffer(b"".join(pieces), np.uint8)
    return out[
        : _render(
            rows, both.points, both.starts, np.ascontiguousarray(objects.values, float), first_name, text, ends, out
        )
    ]


@kernel
def _render(
    rows: Ints, points: Labels, starts: Ints, values: Doubles, first_name: int, text: Bits, ends: Ints, out: Bits
) -> int:
    """A row is the id, then the pieces for its properties, and for an outline or a nucleus that is no plain ring."""
    at = 0
    for row in range(len(rows)):
        at = _copy(text, ends, 0, out, at)
        if rows[row, 0]:
            at = _copy(text, ends, 1, out, at)
            for place in range(12):
                digit = rows[row, 0] >> 4 * (11 - place) & 15
                out[at + place] = digit + (48 if digit < 10 else 87)
            out[at + 12], out[at + 13], at = 34, 44, at + 14
        for part in range(2):
            first, end = starts[row + part * len(rows)], starts[row + part * len(rows) + 1]
            if rows[row, 2 + part]:
                at = _copy(text, ends, rows[row, 2 + part], out, _copy(text, ends, 2 + part, out, at))
            elif end > first:
                at = _copy(text, ends, 4, out, _copy(text, ends, 2 + part, out, at))
                for index in range(first, end + 1):
                    for axis in range(2):
                        out[at] = 44 if axis else 91
                        at = _decimal(np.int64(points[index if index < end else first, axis]), 2, out, at + 1)
                    out[at], out[at + 1], at = 93, 44, at + 2
                at = _copy(text, ends, 5, out, at - 1)
        at, measured = _copy(text, ends, rows[row, 1], out, at), False
        for column in range(values.shape[1]):
            if abs(values[row, column]) < 1e18:
                out[at] = 44
                at = at + 1 if measured else _copy(text, ends, 6, out, at)
                at, measured = _number(values[row, column], out, _copy(text, ends, first_name + column, out, at)), True
        for _ in range(2 + measured):
            out[at], at = 125, at + 1
    return at


@kernel
def _copy(text: Bits, ends: Ints, piece: int, out: Bits, at: int) -> int:
    for index in range(ends[piece], ends[piece + 1]):
        out[at], at = text[index], at + 1
    return at


@kernel
def _number(value: float, out: Bits, at: int) -> int:
    """With ten significant digits."""
    decimals = 0
    while decimals < 18 and 0 < abs(value) < 1e9:
        value, decimals = value * 10, decimals + 1
    return _decimal(np.int64(round(value)), decimals, out, at)


@kernel
def _decimal(whole: Any, decimals: int, out: Bits, at: int) -> int:
    """`whole` divided by ten to the power of `decimals`, without trailing zeros."""
    if whole < 0:
        out[at], at = 45, at + 1
    rest, ten = np.uint64(abs(whole)), np.uint64(10)
    while decimals and rest % ten == 0:
        rest, decimals = rest // ten, decimals - 1
    digits, limit = 1, ten
    while rest >= limit and digits < 19:
        digits, limit = digits + 1, limit * ten
    end = at + max(digits, decimals + 1) + (decimals > 0)
    for place in range(end - 1, at - 1, -1):
        if decimals and place == end - 1 - decimals:
            out[place] = 46
        else:
            out[place], rest = np.uint64(48) + rest % ten, rest // ten
    return end
