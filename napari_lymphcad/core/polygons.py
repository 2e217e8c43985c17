"""Between polygons and pixels."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Labels, Mask
from napari_lymphcad.core.box import Box


def polygon_parts(geometry: shapely.Geometry) -> list[shapely.Polygon]:
    """The valid polygons in any geometry, largest first."""
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(geometry)))
    return sorted((p for p in parts if isinstance(p, shapely.Polygon) and p.area > 0), key=lambda p: -p.area)


def enclosed(points: Doubles) -> shapely.Geometry:
    """The area inside a hand-drawn loop, which may cross itself or be empty."""
    return shapely.union_all(polygon_parts(shapely.Polygon(points)) if len(points) >= 3 else [])


def box_of(geometry: shapely.Geometry) -> Box:
    return Box.around(*geometry.bounds)


def outline_of(mask: Mask) -> Doubles:
    """The outer boundary of the largest piece of a mask, through the centers of its edge pixels."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return np.asarray(max(contours, key=cv2.contourArea)[:, 0] + 0.5)


def rasterize(geometries: Iterable[shapely.Geometry], box: Box) -> Labels:
    """A label image of `box`, numbered from 1."""
    canvas = np.zeros((box.height, box.width), np.int32)
    for label, geometry in enumerate(geometries, 1):
        for part in polygon_parts(shapely.clip_by_rect(geometry, *box.padded(2).bounds)):
            rings = [np.array(ring.coords) - (box.x + 0.5, box.y + 0.5) for ring in (part.exterior, *part.interiors)]
            cv2.fillPoly(canvas, [np.rint(16 * ring).astype(np.int32) for ring in rings], (label,), shift=4)
    return canvas


def overlapping(outlines: Sequence[shapely.Geometry], others: Sequence[shapely.Geometry]) -> Mask:
    """Which outlines share over a third of their area, or of the other's, with one of `others`."""
    found = np.zeros(len(outlines), bool)
    if outlines and others:
        own, other = shapely.STRtree(others).query(outlines)
        first, second = np.array(outlines, object)[own], np.array(others, object)[other]
        shared = shapely.area(shapely.intersection(first, second))
        found[own[3 * shared > np.minimum(shapely.area(first), shapely.area(second))]] = True
    return found


def smoothed(points: Doubles, harmonics: int) -> Doubles:
    """A closed outline from its first Fourier descriptors, as 48 vertices."""
    descriptors = np.fft.fft(points @ (1, 1j)) / len(points)
    orders = np.arange(-min(harmonics, len(points) // 2 - 1), min(harmonics, len(points) // 2 - 1) + 1)
    curve = np.exp(2j * np.pi * np.outer(np.arange(48) / 48, orders)) @ descriptors[orders]
    return np.c_[curve.real, curve.imag]
