"""Rectangles of whole pixels."""

import math
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Mask


class Box(NamedTuple):
    """A rectangle in level-0 pixels: x right and y down, from the corner of the first pixel."""

    x: int
    y: int
    width: int
    height: int

    @classmethod
    def around(cls, left: float, top: float, right: float, bottom: float) -> "Box":
        """The smallest box that holds the given bounds."""
        x, y = math.floor(left), math.floor(top)
        return cls(x, y, max(math.ceil(right) - x, 0), max(math.ceil(bottom) - y, 0))

    @classmethod
    def of(cls, image: np.ndarray) -> "Box":
        return cls(0, 0, image.shape[1], image.shape[0])

    @classmethod
    def around_all(cls, boxes: Iterable["Box"]) -> "Box":
        return reduce(cls.joined, boxes)

    @property
    def right(self) -> int:
        return self.x + self.width

    @property
    def bottom(self) -> int:
        return self.y + self.height

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        return self.x, self.y, self.right, self.bottom

    @property
    def center(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def area(self) -> int:
        return self.width * self.height

    def padded(self, margin: int) -> "Box":
        return Box(self.x - margin, self.y - margin, self.width + 2 * margin, self.height + 2 * margin)

    def snapped(self, step: int) -> "Box":
        """Grown until its edges lie on multiples of `step`."""
        return Box(*(value * step for value in self.reduced(step)))

    def reduced(self, downsample: float) -> "Box":
        """The covering box in an image that is `downsample` times smaller."""
        return Box.around(*(edge / downsample for edge in self.bounds))

    def clipped(self, other: "Box") -> "Box":
        """The part inside `other`; its area is 0 when there is none."""
        x, y = max(self.x, other.x), max(self.y, other.y)
        return Box.around(x, y, min(self.right, other.right), min(self.bottom, other.bottom))

    def joined(self, other: "Box") -> "Box":
        right, bottom = max(self.right, other.right), max(self.bottom, other.bottom)
        return Box.around(min(self.x, other.x), min(self.y, other.y), right, bottom)

    def covers(self, other: "Box") -> bool:
        return self.joined(other) == self

    def holds(self, x: Doubles | float, y: Doubles | float) -> Mask:
        """Which points lie inside. Boxes that share an edge never both hold a point."""
        return np.asarray((x >= self.x) & (x < self.right) & (y >= self.y) & (y < self.bottom))

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """The rows and columns of this box in an array that shows `outer`."""
        return slice(self.y - outer.y, self.bottom - outer.y), slice(self.x - outer.x, self.right - outer.x)

    def grid(self, step: int) -> Iterator["Box"]:
        """The squares of the slide-wide grid of this step that touch the box, row by row."""
        if self.area:
            for y in range(self.y // step * step, self.bottom, step):
                for x in range(self.x // step * step, self.right, step):
                    yield Box(x, y, step, step)
