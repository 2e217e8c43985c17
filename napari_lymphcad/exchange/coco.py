"""COCO: polygons, run-length masks, boxes and keypoints."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
import shapely

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.exchange.objects import About, Context, Item, Objects, color_of
from napari_lymphcad.exchange.shapes import MOST_VERTICES

HOLDS = ("classes", "colors", "names", "measurements", "outlines", "the grouping of parts")


def coco_items(document: dict[str, Any], context: Context) -> Iterator[Item]:
    images = {image["id"]: image for image in document.get("images", ())}
    categories = {c["id"]: About(str(c["name"]), color_of(c.get("color"))) for c in document.get("categories", ())}
    entries, as_corners = document["annotations"], _boxes_are_corners(document["annotations"], images)
    if len(images) > 1 and context.image:
        stem = Path(context.image).stem.casefold()
        own = [key for key, image in images.items() if PureWindowsPath(image["file_name"]).stem.casefold() == stem]
        if len(own) != 1:
            raise InputError(
                f"It covers {len(images)} images, of which {len(own) or 'none'} is named like this slide. Export "
                "this slide's alone."
            )
        entries = [entry for entry in entries if entry["image_id"] == own[0]]
    elif len(images) > 1:
        context.remarks.append(f"The objects of {len(images)} images were put together; --slide picks one image's.")
    for entry in entries:
        name = entry.get("name") or (
            images[entry["image_id"]]["file_name"] if len(images) > 1 and not context.image else ""
        )
        about = categories.get(entry.get("category_id"), About())._replace(name=str(name))
        yield Item(_geometry(entry, as_corners), about, entry.get("measurements") or {})


def _boxes_are_corners(entries: list[dict[str, Any]], images: dict[Any, dict[str, Any]]) -> bool:
    """Some sets write two corners in place of a corner and a size. Read as sizes, those run off their images."""
    boxed = [entry for entry in entries if entry.get("bbox") and "width" in images.get(entry["image_id"], ())]
    boxes = np.array([entry["bbox"] for entry in boxed], float).reshape(-1, 4)
    sizes = np.array(
        [[images[entry["image_id"]][side] for side in ("width", "height")] for entry in boxed], float
    ).reshape(-1, 2)
    return bool((boxes[:, 2:] > boxes[:, :2]).all() and (boxes[:, :2] + boxes[:, 2:] > sizes + 2).any())


def _geometry(entry: dict[str, Any], as_corners: bool) -> shapely.Geometry | None:
    if isinstance(segmentation := entry.get("segmentation"), dict):
        return _from_runs(segmentation)
    if segmentation:
        parts = [shapely.Polygon(np.reshape(ring, (-1, 2))) for ring in segmentation if len(ring) >= 6]
        return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)
    if points := [point[:2] for point in np.reshape(entry.get("keypoints", ()), (-1, 3)) if point[2]]:
        return shapely.Point(points[0]) if len(points) == 1 else shapely.MultiPoint(points)
    x, y, third, fourth = entry["bbox"]
    return shapely.box(x, y, third + x * (not as_corners), fourth + y * (not as_corners))


def _from_runs(mask: dict[str, Any]) -> shapely.Geometry:
    """Runs go down the columns, starting with background. No image of the mask is ever made."""
    counts, height = mask["counts"], int(mask["size"][0])
    edges = np.cumsum(_decompressed(counts) if isinstance(counts, str) else counts)
    first, end = edges[: len(edges) // 2 * 2].reshape(-1, 2).T
    spans = ((end - 1) // height - first // height + 1).clip(0) * (end > first)
    if 4 * spans.sum(dtype=float) > MOST_VERTICES:
        raise InputError(f"It has a mask of over {MOST_VERTICES // 4:,} runs. Export it as polygons.")
    first, end = np.repeat(first, spans), np.repeat(end, spans)
    x = first // height + np.arange(spans.sum()) - np.repeat(np.cumsum(spans) - spans, spans)
    boxes = shapely.box(x, (first - x * height).clip(0), x + 1, (end - x * height).clip(max=height))
    return shapely.simplify(shapely.union_all(boxes), 0)


def _decompressed(text: str) -> list[int]:
    """Five bits to a character, with a sixth to go on; from the fourth count, each is a step from the last but one."""
    counts: list[int] = []
    value = shift = 0
    for code in (byte - 48 for byte in text.encode()):
        value, shift = value | (code & 31) << min(shift, 64), shift + 5
        if not code & 32:
            value -= (code & 16 and 1 << min(shift, 69)) - (counts[-2] if len(counts) > 2 else 0)
            counts.append(value)
            value = shift = 0
    return counts


def write_coco(batches: Iterable[Objects], path: Path, context: Context) -> None:
    categories, extent, count = dict[str, dict[str, Any]](), np.ones(2), 0
    with path.open("w", encoding="utf-8") as file:
        file.write('{"annotations":[')
        for geometry, about, measurements in (item for batch in batches for item in batch.items()):
            if shapely.get_dimensions(geometry) == 1:
                context.lost["lines"] += 1
                continue
            new = {
                "id": len(categories) + 1,
                "name": about.shown_class,
                **({"color": about.shown_color} if about.shown_color else {}),
            }
            left, top, right, bottom = shapely.bounds(geometry).tolist()
            rings = [np.array(part.exterior.coords[:-1]).ravel().tolist() for part in polygon_parts(geometry)]
            points = (
                [] if rings else [value for x, y in shapely.get_coordinates(geometry).tolist() for value in (x, y, 2)]
            )
            extent, count = np.maximum(extent, (right, bottom)), count + 1
            entry = {
                "id": count,
                "image_id": 1,
                "category_id": categories.setdefault(about.shown_class, new)["id"],
                "segmentation": rings,
                "bbox": [left, top, round(right - left, 2), round(bottom - top, 2)],
                "area": round(shapely.area(geometry), 2),
                "iscrowd": 0,
            }
            extras = {
                "keypoints": points,
                "num_keypoints": len(points) // 3,
                "name": about.name,
                "measurements": measurements,
            }
            file.write(
                "," * (count > 1) + "\n" + json.dumps(entry | {key: value for key, value in extras.items() if value})
            )
        width, height = context.size or np.ceil(extent).astype(int).tolist()
        rest = {
            "images": [{"id": 1, "file_name": "image", "width": width, "height": height}],
            "categories": list(categories.values()),
        }
        file.write(f"\n],{json.dumps(rest)[1:]}\n")
