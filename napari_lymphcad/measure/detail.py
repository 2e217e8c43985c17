"""Nucleoli, the nuclear membrane, and the cytoplasm around a nucleus.

The inside is read on a grid of half a micron and as ratios of darkness, so that neither the scanner's pixel size nor
the strength of the stain changes it much. Darkness is absorbance in green, since a nucleolus may take either dye.
"""

import math

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Ints, Labels, Rgb
from napari_lymphcad.core.jit import kernel

GRID_UM = 0.5
GRID_SIDE = 96
SMALLEST_UM2 = 24.0
"""The inside of a smaller nucleus is not searched; its values are 0."""
CYTOPLASM_UM = 1.25
"""How far outside the fitted ellipse the cytoplasm is read."""
NUCLEOLUS_CONTRAST = 0.3
"""A nucleolus is this much darker than the nucleoplasm around it."""
_SHARE_OF_STRONGEST = 0.75
"""Fainter spots beside a nucleolus are clumps of chromatin."""
_AT_MEMBRANE = 0.2
"""From this squared share of the radius out."""
_AROUND = np.array([(3, 0), (2, 2), (0, 3), (-2, 2), (-3, 0), (-2, -2), (0, -3), (2, -2)])
_TURNS = np.array([(math.cos(turn * math.pi / 6), math.sin(turn * math.pi / 6)) for turn in range(12)])
_PAD = 4


@kernel
def measure_cytoplasm(rgb: Rgb, table: Floats, frames: Ints, ellipses: Doubles, reach: float, out: Doubles) -> None:
    """Fill a row of `out` per nucleus with the mean of each stain at twelve points around it."""
    for index in range(len(frames)):
        first = second = rest = 0.0
        for turn in range(len(_TURNS)):
            dx, dy = _TURNS[turn, 0], _TURNS[turn, 1]
            form = (ellipses[index, 2] * dx + ellipses[index, 3] * dy) * dx + ellipses[index, 4] * dy * dy
            radius = reach + (1 / math.sqrt(form) if form > 1e-6 else 0.0)
            x = min(max(int(frames[index, 0] + ellipses[index, 0] + radius * dx + 0.5), 0), rgb.shape[1] - 1)
            y = min(max(int(frames[index, 1] + ellipses[index, 1] + radius * dy + 0.5), 0), rgb.shape[0] - 1)
            red, green, blue = rgb[y, x, 0], rgb[y, x, 1], rgb[y, x, 2]
            first += table[0, red, 0] + table[1, green, 0] + table[2, blue, 0]
            second += table[0, red, 1] + table[1, green, 1] + table[2, blue, 1]
            rest += table[0, red, 2] + table[1, green, 2] + table[2, blue, 2]
        out[index, 2] = rest / len(_TURNS)
        out[index, 0], out[index, 1] = first / len(_TURNS), second / len(_TURNS)


@kernel
def measure_inside(
    rgb: Rgb,
    darkness: Floats,
    labels: Labels,
    which: Ints,
    frames: Ints,
    ellipses: Doubles,
    step: float,
    grids: Floats,
    out: Doubles,
) -> None:
    """Fill a zeroed row of `out` per nucleus with `INSIDE_FIELDS`.

    `darkness` is by green value, `step` is the grid in pixels, and `grids` is (3, GRID_SIDE, GRID_SIDE) scratch.
    """
    for index in range(len(which)):
        columns, rows = int(frames[index, 2] / step) + 2 * _PAD + 1, int(frames[index, 3] / step) + 2 * _PAD + 1
        if max(columns, rows) > GRID_SIDE:
            continue
        raw, smooth, inside = grids[0, :rows, :columns], grids[1, :rows, :columns], grids[2, :rows, :columns]
        for row in range(rows):
            for column in range(columns):
                x, y = frames[index, 0] + (column - _PAD) * step, frames[index, 1] + (row - _PAD) * step
                raw[row, column] = _mean_darkness(rgb, darkness, x, y, step)
                x, y = x + step / 2, y + step / 2
                seen = 0 <= x < labels.shape[1] and 0 <= y < labels.shape[0]
                inside[row, column] = seen and labels[int(y), int(x)] == which[index]
        for row in range(1, rows - 1):
            for column in range(1, columns - 1):
                sides = raw[row - 1, column] + raw[row + 1, column] + raw[row, column - 1] + raw[row, column + 1]
                smooth[row, column] = (2 * raw[row, column] + sides) / 6
        mean, deviation = _shade(smooth, inside)
        if mean > 0.01:
            x, y = (ellipses[index, 0] + 0.5) / step + _PAD, (ellipses[index, 1] + 0.5) / step + _PAD
            strongest = _find_spots(smooth, inside, mean, raw)
            out[index, 2], out[index, 3] = strongest, deviation / mean
            out[index, 4] = _ridge(smooth, inside, x, y) / mean
            for row in range(rows):
                for column in range(columns):
                    if raw[row, column] >= max(NUCLEOLUS_CONTRAST, _SHARE_OF_STRONGEST * strongest):
                        dx, dy = (column + 0.5 - x) * step, (row + 0.5 - y) * step
                        form = (ellipses[index, 2] * dx + ellipses[index, 3] * dy) * dx + ellipses[index, 4] * dy * dy
                        out[index, 0] += 1
                        out[index, 1] += form >= _AT_MEMBRANE


@kernel
def _shade(smooth: Floats, inside: Floats) -> tuple[float, float]:
    """The mean of the whole nucleus, and the deviation of the part that lies a micron inside its outline."""
    count, deep, whole, total, squares = 0, 0, 0.0, 0.0, 0.0
    for y in range(_PAD, smooth.shape[0] - _PAD):
        for x in range(_PAD, smooth.shape[1] - _PAD):
            if inside[y, x]:
                value = 1.0 * smooth[y, x]
                count, whole = count + 1, whole + value
                if inside[y - 2, x] * inside[y + 2, x] * inside[y, x - 2] * inside[y, x + 2]:
                    deep, total, squares = deep + 1, total + value, squares + value * value
    return (whole / count, math.sqrt(abs(squares / deep - (total / deep) ** 2))) if deep >= 4 else (0.0, 0.0)


@kernel
def _ridge(smooth: Floats, inside: Floats, middle_x: float, middle_y: float) -> float:
    """How much darker the membrane is than what lies a micron to either side of it."""
    total = 0.0
    for turn in range(len(_TURNS)):
        dx, dy, x, y, best = _TURNS[turn, 0], _TURNS[turn, 1], middle_x, middle_y, -9.0
        while inside[int(y + dy), int(x + dx)]:
            x, y = x + dx, y + dy
        for back in range(2):  # the outline may lie a little outside the membrane
            u, v = x - back * dx, y - back * dy
            beside = smooth[int(v - 2 * dy), int(u - 2 * dx)] + smooth[int(v + 2 * dy), int(u + 2 * dx)]
            best = max(best, smooth[int(v), int(u)] - beside / 2)
        total += best
    return total / len(_TURNS)


@kernel
def _find_spots(smooth: Floats, inside: Floats, mean: float, spots: Floats) -> float:
    """Fill `spots` with the contrast of each dark peak against the nucleoplasm around it, and give the greatest."""
    strongest = 0.0
    for y in range(smooth.shape[0]):
        for x in range(smooth.shape[1]):
            spots[y, x] = 0
            if inside[y, x] and smooth[y, x] > mean and _is_peak(smooth, y, x):
                around = within = 0.0
                for way in range(len(_AROUND)):
                    row, column = y + _AROUND[way, 1], x + _AROUND[way, 0]
                    around, within = around + smooth[row, column] * inside[row, column], within + inside[row, column]
                if within >= 5:
                    spots[y, x] = (smooth[y, x] - max(around / within, mean)) / mean
                    strongest = max(strongest, spots[y, x])
    return strongest


@kernel
def _mean_darkness(rgb: Rgb, darkness: Floats, x: float, y: float, side: float) -> float:
    """Over the square with this corner, weighing each pixel by how much of it is covered."""
    total = 0.0
    for row in range(math.floor(y), math.ceil(y + side)):
        down = min(row + 1, y + side) - max(row, y)
        line = min(max(row, 0), rgb.shape[0] - 1)
        for column in range(math.floor(x), math.ceil(x + side)):
            across = min(column + 1, x + side) - max(column, x)
            total += down * across * darkness[rgb[line, min(max(column, 0), rgb.shape[1] - 1), 1]]
    return total / (side * side)


@kernel
def _is_peak(values: Floats, row: int, column: int) -> bool:
    for y in range(row - 2, row + 3):
        for x in range(column - 2, column + 3):
            if values[y, x] > values[row, column]:
                return False
    return True
