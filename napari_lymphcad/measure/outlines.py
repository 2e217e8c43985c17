"""Polygons from masks.

An outline runs through the midpoints of the mask's pixel edges. It never touches itself, so it is always valid, and
the pixel centers inside it are exactly the mask.
"""

from dataclasses import dataclass

import numpy as np
import shapely

from napari_lymphcad.core.arrays import Ints
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.measure.masks import Bits
from napari_lymphcad.measure.nuclei import Nuclei

_STEPS = np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])


@dataclass(frozen=True)
class Outlines:
    half_pixels: Ints
    """(N, 2) x and y, doubled so that they are whole. Rings are not closed."""
    ring_starts: Ints
    """Into `half_pixels`, with the end added."""
    first_rings: Ints
    """For each nucleus, into `ring_starts`, with the end added."""

    @classmethod
    def of(cls, nuclei: Nuclei) -> "Outlines":
        area = int(nuclei["area"].sum(dtype=float))
        points, starts = np.empty((4 * area, 2), np.int64), np.zeros(area + 1, np.int64)
        firsts = np.zeros(len(nuclei) + 1, np.int64)
        scratch = np.empty((nuclei["height"].max(initial=0) + 2, nuclei["width"].max(initial=0) + 2), np.uint8)
        _trace(nuclei.frames(Box(0, 0, 0, 0)), nuclei.bits, scratch, points, starts, firsts)
        return cls(points[: starts[firsts[-1]]].copy(), starts[: firsts[-1] + 1].copy(), firsts)

    def geometry(self, index: int) -> shapely.Geometry:
        """One nucleus, with its holes, and as a MultiPolygon if it is in pieces."""
        starts = self.ring_starts[self.first_rings[index] : self.first_rings[index + 1] + 1]
        rings = [shapely.Polygon(self.half_pixels[a:b] / 2) for a, b in zip(starts, starts[1:], strict=False)]
        geometry: shapely.Geometry = rings[0]
        for ring in rings[1:]:
            geometry = geometry ^ ring
        return geometry


@kernel
def _trace(frames: Ints, bits: Bits, mask: Bits, points: Ints, starts: Ints, firsts: Ints) -> None:
    """Walk each ring with the mask on the right, keeping only its corners. A walked top edge is marked 2."""
    count = rings = 0
    for index in range(len(frames)):
        left, top, width, height = frames[index, 0], frames[index, 1], frames[index, 2], frames[index, 3]
        for y in range(height + 2):
            for x in range(width + 2):
                bit = (y - 1) * width + x - 1
                inside = 0 < x <= width and 0 < y <= height
                mask[y, x] = bits[frames[index, 4] + (bit >> 3)] >> (bit & 7) & 1 if inside else 0
        for start_y in range(1, height + 1):
            for start_x in range(1, width + 1):
                if mask[start_y, start_x] != 1 or mask[start_y - 1, start_x]:
                    continue
                x, y, way, last = start_x, start_y, 0, -1
                while True:
                    if way == 0:
                        mask[y, x] = 2
                    dx, dy = _STEPS[way, 0], _STEPS[way, 1]
                    points[count, 0], points[count, 1] = 2 * (left + x) - 1 + dy, 2 * (top + y) - 1 - dx
                    if mask[y + dy - dx, x + dx + dy]:
                        x, y, heading, way = x + dx + dy, y + dy - dx, (2 * way + 7) % 8, (way + 3) % 4
                    elif mask[y + dy, x + dx]:
                        x, y, heading = x + dx, y + dy, 2 * way
                    else:
                        heading, way = 2 * way + 1, (way + 1) % 4
                    count += heading != last
                    last = heading
                    if way == 0 and x == start_x and y == start_y:
                        break
                rings += 1
                starts[rings] = count
        firsts[index + 1] = rings
