"""Draw synthetic cells as amounts of dye. Every value depends on position alone, so tiles agree."""

import math

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Labels
from napari_lymphcad.core.jit import kernel


@kernel
def _random(i: int, j: int, seed: int) -> float:
    """A fixed number in [-1, 1) for each lattice point."""
    h = (i * 374761393 + j * 668265263 + seed * 1442695041) & 0x7FFFFFFF
    h = ((h ^ (h >> 13)) * 1274126177) & 0x7FFFFFFF
    return ((h ^ (h >> 16)) & 0xFFFF) / 32768 - 1


@kernel
def _noise(x: float, y: float, seed: int) -> float:
    """Smooth noise with features one unit across."""
    x, y = 0.8 * x + 0.6 * y, 0.8 * y - 0.6 * x
    i, j = math.floor(x), math.floor(y)
    u, v = x - i, y - j
    u, v = u * u * (3 - 2 * u), v * v * (3 - 2 * v)
    above = _random(i, j, seed) * (1 - u) + _random(i + 1, j, seed) * u
    below = _random(i, j + 1, seed) * (1 - u) + _random(i + 1, j + 1, seed) * u
    return above * (1 - v) + below * v


@kernel
def fill_noise(out: Floats, x: Doubles, y: Doubles, seed: int) -> None:
    """Noise at columns `x` and rows `y`, which are in units of the feature size."""
    for row in range(len(y)):
        for column in range(len(x)):
            out[row, column] = _noise(x[column], y[row], seed)


@kernel
def fill_fat_walls(out: Floats, x: Doubles, y: Doubles, seed: int) -> None:
    """Distance to the nearest wall between fat cells that are one unit across."""
    for row in range(len(y)):
        for column in range(len(x)):
            first = second = 9.0
            for i in range(math.floor(x[column]) - 1, math.floor(x[column]) + 2):
                for j in range(math.floor(y[row]) - 1, math.floor(y[row]) + 2):
                    dx = i + 0.5 + 0.35 * _random(i, j, seed) - x[column]
                    gap = math.hypot(dx, j + 0.5 + 0.35 * _random(i, j, seed + 1) - y[row])
                    first, second = min(first, gap), min(second, max(first, gap))
            out[row, column] = (second - first) / 2


@kernel
def claim_pixels(
    cells: Doubles, x: Doubles, y: Doubles, mpp: float, owner: Labels, nearest: Floats, second: Floats
) -> None:
    """For each pixel, the cell whose outline is nearest, and the signed distance to that outline and the next.

    A row of `cells` is x, y, radius, angle, seed, then the fields of `Morphology`.
    """
    for index in range(len(cells)):
        cx, cy, radius, angle = cells[index, 0], cells[index, 1], cells[index, 2], cells[index, 3]
        seed = int(cells[index, 4])
        stretch = 1 + (cells[index, 6] - 1) * (0.55 + 0.45 * _random(0, 0, seed))
        wobble, cleft = cells[index, 7], cells[index, 8] * max(_random(1, 0, seed) + 0.3, 0)
        reach = radius * stretch * 1.2 + max(cells[index, 14], 2.0)
        cos, sin = math.cos(angle), math.sin(angle)
        for row in range(max(int((cy - reach - y[0]) / mpp), 0), min(int((cy + reach - y[0]) / mpp) + 1, len(y))):
            for col in range(max(int((cx - reach - x[0]) / mpp), 0), min(int((cx + reach - x[0]) / mpp) + 1, len(x))):
                dx, dy = x[col] - cx, y[row] - cy
                u, v = (dx * cos + dy * sin) / stretch, (dy * cos - dx * sin) * stretch
                length = math.hypot(u, v) + 1e-9
                edge = 1 + 2 * wobble * _noise(1.3 * u / length, 1.3 * v / length, seed)
                if cleft > 0 and v > 0:
                    edge -= 0.7 * cleft * math.exp(-((u / length / 0.22) ** 2))
                gap = (length - radius * edge) * math.hypot(dx, dy) / length
                if gap < nearest[row, col]:
                    second[row, col], nearest[row, col], owner[row, col] = nearest[row, col], gap, index
                elif gap < second[row, col]:
                    second[row, col] = gap


@kernel
def fill_chromatin(out: Floats, cells: Doubles, x: Doubles, y: Doubles, owner: Labels, depth: Floats) -> None:
    """Hematoxylin in each nucleus, where `depth` is the distance inside its membrane."""
    for row in range(len(y)):
        for column in range(len(x)):
            if depth[row, column] < -0.5:
                continue
            cell = cells[owner[row, column]]
            seed, dx, dy = int(cell[4]), x[column] - cell[0], y[row] - cell[1]
            clumps = _noise(dx / 1.15, dy / 1.15, seed) + 0.6 * _noise(dx / 0.55, dy / 0.55, seed + 1)
            amount = cell[9] * (1 + 0.2 * _random(2, 0, seed)) + 1.3 * cell[10] * clumps
            amount += cell[11] * (1 + 0.5 * clumps) * math.exp(-((depth[row, column] / 0.6) ** 2))
            for k in range(math.ceil(cell[12] * (0.55 + 0.45 * _random(3, 0, seed)))):
                turn, offset = cell[3] + 2.2 * k + 0.5 * _random(4, k, seed), cell[13] * cell[2]
                gap = math.hypot(dx - offset * math.cos(turn), dy - offset * math.sin(turn))
                amount += 0.6 * math.exp(-((gap / (0.85 + 0.2 * _random(5, k, seed))) ** 4))
            out[row, column] = max(amount, 0.05)


def noise(x: Doubles, y: Doubles, size_um: float | tuple[float, float], seed: int) -> Floats:
    """Noise in [-1, 1] on a grid of µm coordinates, with features of this size (or this width and height)."""
    width, height = np.broadcast_to(size_um, 2)
    out = np.empty((len(y), len(x)), np.float32)
    fill_noise(out, x / width, y / height, seed)
    return out
