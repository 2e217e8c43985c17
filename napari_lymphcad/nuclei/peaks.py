"""Steepest ascent, which is the watershed of a smooth landscape."""

from napari_lymphcad.core.arrays import Floats, Labels
from napari_lymphcad.core.jit import kernel


@kernel
def climb(starts: Labels, landscape: Floats, uphill: Labels) -> None:
    """Replace each flat index in `starts` by the peak above it; -1 is skipped.

    `uphill` comes filled with -1, and leaves with each visited pixel pointing toward its peak, and peaks at themselves.
    """
    height, width = landscape.shape
    for y in range(height):
        for x in range(width):
            at = starts[y, x]
            if at < 0:
                continue
            while uphill[at] != at:
                if uphill[at] < 0:
                    row = at // width
                    column = at - row * width
                    best, top = 0, -1e30
                    for r in range(max(row - 1, 0), min(row + 2, height)):
                        for c in range(max(column - 1, 0), min(column + 2, width)):
                            higher = landscape[r, c] > top  # the first of equals wins, so a plateau drains one way
                            best, top = r * width + c if higher else best, landscape[r, c] if higher else top
                    uphill[at] = best
                at = uphill[at]
            uphill[starts[y, x]] = at
            starts[y, x] = at
