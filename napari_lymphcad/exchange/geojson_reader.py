"""Read GeoJSON as every version of QuPath writes it, and as other tools do."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np
import shapely
from msgspec import Raw, Struct

from napari_lymphcad.core.arrays import Doubles, Ints, Mask
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.exchange.json_numbers import uniform_table
from napari_lymphcad.exchange.objects import (
    ANNOTATION,
    CELL,
    DETECTION,
    IGNORED,
    MOST_MEASUREMENTS,
    About,
    Objects,
    color_of,
)
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.measure.masks import Bits

_NULL = Raw(b"null")
_ROLES = {
    **dict.fromkeys(("PathDetectionObject", DETECTION), DETECTION),
    **dict.fromkeys(("PathCellObject", CELL), CELL),
    **dict.fromkeys(("PathTileObject", "tile"), "tile"),
    **dict.fromkeys(("TMACoreObject", "tmaCore", "tma_core"), "tmaCore"),
}


class _Geometry(Struct, gc=False):
    type: str = ""
    coordinates: Raw = _NULL
    geometries: Raw = _NULL


class _Properties(Struct, gc=False):
    objectType: str | None = None
    object_type: str | None = None
    name: str | float | None = None
    color: Raw = _NULL
    classification: Raw = _NULL
    metadata: Raw = _NULL
    measurements: Raw = _NULL
    childObjects: "list[_Feature] | None" = None
    children: Raw = _NULL


class _Feature(_Geometry, gc=False):
    id: str | float | None = None
    geometry: _Geometry | None = None
    nucleusGeometry: _Geometry | None = None
    properties: _Properties | None = None


_DECODER = msgspec.json.Decoder(list[_Feature])
_MEASUREMENTS = msgspec.json.Decoder(dict[str, float | str | None] | list[dict[str, Any]] | None)
_NO_PROPERTIES = _Properties()


def read_features(text: bytes) -> tuple[Objects, int]:
    """From a JSON array of features or bare geometries. Also how many were repaired."""
    try:
        features = _DECODER.decode(text)
    except msgspec.DecodeError:  # older QuPath writes a bare NaN
        features = _DECODER.decode(msgspec.json.encode(json.loads(text)))
    features = list(_with_children(features))
    if not all(feature.type or feature.geometry for feature in features):
        raise ValueError("it holds something that is no GeoJSON object")
    properties = [feature.properties or _NO_PROPERTIES for feature in features]
    abouts = [
        _about(
            p.objectType or p.object_type or (f.id in _ROLES and f.id),
            p.name,
            bytes(p.color),
            bytes(p.classification),
            bytes(p.metadata),
        )
        for f, p in zip(features, properties, strict=True)
    ]
    shapes, repaired = _shapes(
        [feature.geometry or (feature if feature.type != "Feature" else None) for feature in features]
    )
    inner = [feature.nucleusGeometry for feature in features]
    nuclei, also_repaired = _shapes(inner) if any(inner) else (None, 0)
    table = uniform_table(texts := [p.measurements for p in properties])
    if table and len(table[0]) <= MOST_MEASUREMENTS:
        objects = replace(Objects.of(shapes, abouts, (), nuclei), names=table[0], values=table[1])
    else:
        objects = Objects.of(shapes, abouts, list(map(_measured, texts)), nuclei)
    return objects, repaired + also_repaired


def _measured(text: Raw) -> dict[str, Any]:
    found = _MEASUREMENTS.decode(text) or {}
    return {str(entry["name"]): entry["value"] for entry in found} if isinstance(found, list) else found


def _with_children(features: list[_Feature]) -> Iterator[_Feature]:
    for feature in features:
        yield feature
        if properties := feature.properties:
            if properties.childObjects:
                yield from _with_children(properties.childObjects)
            elif len(properties.children) > 4 and bytes(properties.children).startswith(b"["):
                yield from _with_children(_DECODER.decode(properties.children))


@lru_cache(1024)
def _about(role: Any, name: str | float | None, color: bytes, classification: bytes, metadata: bytes) -> About:
    named, extra = json.loads(classification) or {}, json.loads(metadata)
    named = named if isinstance(named, dict) else {"names": named} if isinstance(named, list) else {"name": named}
    class_name = ": ".join(map(str, named.get("names") or [named.get("name") or ""]))
    ours = (
        {
            key: str(extra[key])
            for key in ("note", "outline_by", "class_by", "left_out", "excluded_class")
            if key in extra
        }
        if isinstance(extra, dict)
        else {}
    )
    was = ours.pop("excluded_class", "") * (class_name == IGNORED)
    class_color = "" if was else color_of(named.get("color", named.get("colorRGB")))
    about = About(
        was or class_name,
        class_color,
        "" if name is None else str(name),
        _ROLES.get(role, ANNOTATION),
        color_of(json.loads(color)),
    )
    return about._replace(excluded=bool(was), **ours)


def _shapes(geometries: list[_Geometry | None]) -> tuple[Shapes, int]:
    texts = [g.coordinates if g and g.type == "Polygon" else b"" for g in geometries]
    text, ends = np.frombuffer(b"".join(texts), np.uint8), np.cumsum([0, *map(len, texts)])
    xy, starts, plain = (
        np.empty((len(text) // 5 + 1, 2)),
        np.zeros(len(texts) + 1, np.int64),
        np.zeros(len(texts), bool),
    )
    _read_rings(text, ends, xy, starts, plain)
    others = {
        row: _geometry(msgspec.json.decode(msgspec.json.encode(g)))
        for row in np.flatnonzero(~plain).tolist()
        if (g := geometries[row])
    }
    return Shapes.from_rings(xy[: starts[-1]], starts, {row: geometry for row, geometry in others.items() if geometry})


def _geometry(value: dict[str, Any]) -> shapely.Geometry | None:
    """Rings too short to enclose anything are dropped."""
    if value["type"] in ("Polygon", "MultiPolygon"):
        polygons = [value["coordinates"]] if value["type"] == "Polygon" else value["coordinates"]
        parts = [
            shapely.Polygon(rings[0], [ring for ring in rings[1:] if len(ring) > 2])
            for rings in polygons
            if rings and len(rings[0]) > 2
        ]
        return parts[0] if len(parts) == 1 and value["type"] == "Polygon" else shapely.MultiPolygon(parts)
    return shapely.geometry.shape(value) if value["type"] else None


@kernel
def _read_rings(text: Bits, ends: Ints, xy: Doubles, starts: Ints, plain: Mask) -> None:
    """Parse the coordinates that are one ring of plain x and y. The text is known to be valid JSON."""
    count = 0
    for row in range(len(plain)):
        first, depth, rings, axis, fits = count, 0, 0, 0, ends[row + 1] > ends[row]
        digits, scale, sign, in_number = 0.0, 0.0, 1.0, False
        for at in range(ends[row], ends[row + 1]):
            byte = text[at]
            if 48 <= byte <= 57:
                digits, scale, in_number = digits * 10 + (byte - 48), scale * 10, True
            elif byte == 46:
                scale = 1.0
            elif byte == 45:
                sign = -1.0
            elif byte == 91:
                depth += 1
                rings += depth == 2
            elif byte == 44 or byte == 93:
                if in_number:
                    fits = fits and depth == 3 and axis < 2
                    if fits:
                        xy[count, axis] = sign * digits / max(scale, 1.0)
                    axis, digits, scale, sign, in_number = axis + 1, 0.0, 0.0, 1.0, False
                if byte == 93:
                    if depth == 3:
                        fits = fits and axis == 2
                        count, axis = count + fits, 0
                    depth -= 1
            elif byte > 32:
                fits = False
        plain[row] = fits and rings == 1
        starts[row + 1] = count = count if plain[row] else first
