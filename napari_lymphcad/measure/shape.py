"""Size and shape of each nucleus, by the same definitions as scikit-image's `regionprops`."""

import math

from napari_lymphcad.core.arrays import Doubles, Ints, Labels
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.measure.masks import Bits


@kernel
def measure_shapes(labels: Labels, which: Ints, frames: Ints, scratch: Bits, bits: Bits, moments: Doubles) -> None:
    """Pack each mask into `bits`, and fill `moments` with the sums of xx, xy and yy and the perimeter.

    `scratch` is two pixels larger than any box. The perimeter weighs each border pixel by its border neighbors
    (Benkrid et al. 2000).
    """
    for index in range(len(which)):
        left, top, width, height = frames[index, 0], frames[index, 1], frames[index, 2], frames[index, 3]
        start, label = frames[index, 4], which[index]
        for y in range(height + 2):
            for x in range(width + 2):
                scratch[y, x] = 0
        xx = xy = yy = 0
        for y in range(height):
            for x in range(width):
                if labels[top + y, left + x] == label:
                    bit = y * width + x
                    bits[start + (bit >> 3)] |= 1 << (bit & 7)
                    scratch[y + 1, x + 1] = 1
                    xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                inner = scratch[y - 1, x] & scratch[y + 1, x] & scratch[y, x - 1] & scratch[y, x + 1] & 1
                scratch[y, x] |= (scratch[y, x] & (inner ^ 1)) << 1
        perimeter = 0.0
        for y in range(1, height + 1):
            for x in range(1, width + 1):
                if scratch[y, x] > 1:
                    sides = corners = 0
                    for step in range(-1, 2, 2):
                        sides += (scratch[y + step, x] > 1) + (scratch[y, x + step] > 1)
                        corners += (scratch[y + step, x - 1] > 1) + (scratch[y + step, x + 1] > 1)
                    if 2 <= sides <= 3 and corners <= 2:
                        perimeter += 1
                    elif (sides == 0 and corners == 2) or (sides == 1 and corners == 3):
                        perimeter += math.sqrt(2)
                    elif sides == 1 and 1 <= corners <= 2:
                        perimeter += (1 + math.sqrt(2)) / 2
        moments[index, 0], moments[index, 1], moments[index, 2], moments[index, 3] = xx, xy, yy, perimeter


@kernel
def measure_hulls(labels: Labels, which: Ints, frames: Ints, hull: Ints, areas: Ints) -> None:
    """Count the pixel centers inside the convex hull of each mask's pixel-edge midpoints.

    The right half is the upper hull of the last pixel in each row, and the left half its mirror image.
    Coordinates are doubled, so they stay whole.
    """
    for index in range(len(which)):
        left, top, width, height = frames[index, 0], frames[index, 1], frames[index, 2], frames[index, 3]
        area = height
        for side in range(-1, 2, 2):
            size = 0
            for row in range(height):
                column, end = (width - 1, -1) if side > 0 else (0, width)
                while column != end and labels[top + row, left + column] != which[index]:
                    column -= side
                if column == end:
                    continue
                for half in range(-1, 2):
                    y, x = 2 * row + half, 2 * side * column + (half == 0)
                    if size and hull[size - 1, 0] == y:
                        size -= 1
                        x = max(x, hull[size, 1])
                    while size > 1:
                        y0, x0 = hull[size - 2, 0], hull[size - 2, 1]
                        if (hull[size - 1, 1] - x0) * (y - y0) > (x - x0) * (hull[size - 1, 0] - y0):
                            break
                        size -= 1
                    hull[size, 0], hull[size, 1] = y, x
                    size += 1
            edge = 0
            for row in range(height):
                while hull[edge + 1, 0] < 2 * row:
                    edge += 1
                y0, x0, rise = hull[edge, 0], hull[edge, 1], hull[edge + 1, 0] - hull[edge, 0]
                area += (x0 * rise + (hull[edge + 1, 1] - x0) * (2 * row - y0)) // (2 * rise)
        areas[index] = area
