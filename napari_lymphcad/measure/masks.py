"""Loops over bit-packed masks. Each mask covers its nucleus's bounding box, row by row, lowest bit first."""

import numpy as np
from numpy.typing import NDArray

from napari_lymphcad.core.arrays import Ints, Labels
from napari_lymphcad.core.jit import kernel

Bits = NDArray[np.uint8]


@kernel
def find_bounds(labels: Labels, bounds: Ints) -> None:
    """Fill a row per label with left, top, right, bottom, area, and the sums of x and y."""
    height, width = labels.shape
    for y in range(height):
        x = 0
        while x < width:
            label, first = labels[y, x], x
            while x < width and labels[y, x] == label:
                x += 1
            if label:
                if bounds[label, 4] == 0:
                    bounds[label, 0], bounds[label, 1] = first, y
                bounds[label, 0], bounds[label, 2] = min(bounds[label, 0], first), max(bounds[label, 2], x)
                bounds[label, 3] = y + 1
                bounds[label, 4] += x - first
                bounds[label, 5] += (first + x - 1) * (x - first) // 2
                bounds[label, 6] += y * (x - first)


@kernel
def paint(frames: Ints, bits: Bits, values: Labels, canvas: Labels) -> None:
    """Draw masks in order. A row of `frames` is left, top, width, height and start, relative to the canvas."""
    for index in range(len(frames)):
        left, top, width, start = frames[index, 0], frames[index, 1], frames[index, 2], frames[index, 4]
        for y in range(max(top, 0), min(top + frames[index, 3], canvas.shape[0])):
            for x in range(max(left, 0), min(left + width, canvas.shape[1])):
                bit = (y - top) * width + x - left
                if bits[start + (bit >> 3)] >> (bit & 7) & 1:
                    canvas[y, x] = values[index]


@kernel
def list_covered(frames: Ints, bits: Bits, canvas: Labels, stride: int, pairs: Ints) -> int:
    """List `mask index * stride + canvas label` for every mask pixel that lies on a label."""
    count = 0
    for index in range(len(frames)):
        left, top, width, start = frames[index, 0], frames[index, 1], frames[index, 2], frames[index, 4]
        for y in range(max(top, 0), min(top + frames[index, 3], canvas.shape[0])):
            for x in range(max(left, 0), min(left + width, canvas.shape[1])):
                bit = (y - top) * width + x - left
                if canvas[y, x] and bits[start + (bit >> 3)] >> (bit & 7) & 1:
                    pairs[count] = index * stride + canvas[y, x]
                    count += 1
    return count
