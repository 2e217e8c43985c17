"""Stain, chromatin and texture of each nucleus."""

import math

from napari_lymphcad.core.arrays import Doubles, Floats, Ints, Labels, Rgb
from napari_lymphcad.core.jit import kernel

TEXTURE_LAG_UM = 0.75
"""Texture compares pixels this far apart, across and down."""
HOMOGENEITY_OD = 0.05
"""A pair that differs by this much is half homogeneous."""
CENTER_SHARE = 0.45
"""The center of a nucleus is this share of its fitted ellipse; the rest is its rim."""


@kernel
def measure_chromatin(
    rgb: Rgb,
    table: Floats,
    labels: Labels,
    which: Ints,
    frames: Ints,
    ellipses: Doubles,
    lag: int,
    scratch: Floats,
    out: Doubles,
) -> None:
    """Fill a row of `out` per nucleus with `STAIN_FIELDS`, and then the mean residual.

    `table` is `Stains.table()`. A row of `ellipses` is the center within the box, then the weights of xx, xy and yy
    that give 1 on the ellipse.
    """
    for index in range(len(which)):
        left, top, width, height = frames[index, 0], frames[index, 1], frames[index, 2], frames[index, 3]
        cx, cy = ellipses[index, 0], ellipses[index, 1]
        wxx, wxy, wyy = ellipses[index, 2], ellipses[index, 3], ellipses[index, 4]
        label, count, central, pairs = which[index], 0, 0, 0
        h1 = h2 = h3 = e1 = e2 = center = contrast = alike = rest = 0.0
        lowest, highest = 1e30, -1e30
        for y in range(height):
            row, dy = top + y, y - cy
            for x in range(width):
                column, dx = left + x, x - cx
                if labels[row, column] != label:
                    continue
                red, green, blue = rgb[row, column, 0], rgb[row, column, 1], rgb[row, column, 2]
                scratch[y, x] = table[0, red, 0] + table[1, green, 0] + table[2, blue, 0]
                h, e = 1.0 * scratch[y, x], 1.0 * (table[0, red, 1] + table[1, green, 1] + table[2, blue, 1])
                count, rest = count + 1, rest + (table[0, red, 2] + table[1, green, 2] + table[2, blue, 2])
                h1, h2, h3, e1, e2 = h1 + h, h2 + h * h, h3 + h * h * h, e1 + e, e2 + e * e
                lowest, highest = lowest if lowest < h else h, highest if highest > h else h
                if (wxx * dx + wxy * dy) * dx + wyy * dy * dy <= CENTER_SHARE:
                    central, center = central + 1, center + h
                if x >= lag and labels[row, column - lag] == label:
                    step = (h - scratch[y, x - lag]) ** 2
                    pairs, contrast, alike = pairs + 1, contrast + step, alike + 1 / (HOMOGENEITY_OD**2 + step)
                if y >= lag and labels[row - lag, column] == label:
                    step = (h - scratch[y - lag, x]) ** 2
                    pairs, contrast, alike = pairs + 1, contrast + step, alike + 1 / (HOMOGENEITY_OD**2 + step)
        mean, eosin = h1 / count, e1 / count
        deviation = math.sqrt(abs(h2 / count - mean * mean))
        out[index, 0], out[index, 1], out[index, 2], out[index, 3] = mean, deviation, lowest, highest
        out[index, 4], out[index, 5] = eosin, math.sqrt(abs(e2 / count - eosin * eosin))
        out[index, 6] = center / central if central else mean
        out[index, 7] = (h1 - center) / (count - central) if central < count else mean
        third = h3 / count - mean * (3 * deviation * deviation + mean * mean)
        out[index, 8] = third / (deviation * deviation * deviation) if deviation > 1e-3 else 0.0
        out[index, 9] = contrast / pairs if pairs else 0.0
        out[index, 10] = HOMOGENEITY_OD**2 * alike / pairs if pairs else 1.0
        out[index, 11] = rest / count
