"""The objects of one image, ready to be measured all at once."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Doubles, Ints, Labels, Rgb
from napari_lymphcad.core.methods import Step
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.masks import find_bounds
from napari_lymphcad.measure.table import measurements
from napari_lymphcad.stains.density import Stains

Columns: TypeAlias = dict[str, np.ndarray]
"""A value per object; NaN where it is undefined."""
FAMILIES: Step[Columns] = Step("family", "Feature families")
"""Methods take a `Scene`."""


@dataclass(frozen=True, eq=False)
class Scene:
    rgb: Rgb
    labels: Labels
    """Numbered from 1, with no gaps."""
    mpp: float
    stains: Stains = Stains()
    are_nuclei: bool = False
    cells: Doubles | None = None
    """(N, 2) x and y of the nuclei in larger objects. Without them, dark spots stand in."""

    @cached_property
    def bounds(self) -> Ints:
        """Left, top, right, bottom, area, and the sums of x and y."""
        find_bounds(self.labels, bounds := np.zeros((self.labels.max() + 1, 7), np.int64))
        return bounds[1:]

    @property
    def count(self) -> int:
        return len(self.bounds)

    @property
    def sizes(self) -> Ints:
        return self.bounds[:, 4]

    @property
    def centers(self) -> Doubles:
        """x and y, counted from the center of the first pixel."""
        return np.asarray(self.bounds[:, 5:] / self.sizes[:, None])

    @cached_property
    def where(self) -> Ints:
        """The objects' pixels, as places in the flattened image."""
        return np.flatnonzero(self.labels > 0)

    @cached_property
    def owner(self) -> Ints:
        return self.labels.ravel()[self.where].astype(np.int64) - 1

    @cached_property
    def gray(self) -> np.ndarray:
        return np.asarray(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY))

    @cached_property
    def dark(self) -> np.ndarray:
        """1 on the pixels that are darker than their object's mean."""
        return (self.gray < np.r_[0, self.mean(self.gray)].astype(np.float32)[self.labels]).view(np.uint8)

    @cached_property
    def measured(self) -> Columns:
        return measurements(extract_nuclei(self.rgb, self.labels, mpp=self.mpp, stains=self.stains), self.mpp)

    def mean(self, image: np.ndarray) -> Doubles:
        return np.asarray(np.bincount(self.owner, image.ravel()[self.where], self.count) / self.sizes)

    def deviation(self, image: np.ndarray) -> Doubles:
        return np.sqrt((self.mean(image.astype(float) ** 2) - self.mean(image) ** 2).clip(0))

    def shares(self, image: np.ndarray, bins: int) -> Doubles:
        """(objects, bins) of an image of whole numbers."""
        return np.asarray(counted(self.owner, image.ravel()[self.where], self.count, bins) / self.sizes[:, None])

    def in_blocks(self, side: int) -> tuple["Scene", Ints]:
        """Each object's box cut into a grid, and the object of each block."""
        corners, ends = self.bounds[self.owner, :2], self.bounds[self.owner, 2:4]
        cells = (np.transpose(np.divmod(self.where, self.labels.shape[1])[::-1]) - corners) * side // (ends - corners)
        keys = (self.owner * side + cells[:, 1]) * side + cells[:, 0]
        present, labels = np.bincount(keys) > 0, np.zeros(self.labels.shape, np.int32)
        labels.ravel()[self.where] = present.cumsum()[keys]
        return replace(self, labels=labels), np.flatnonzero(present) // side**2


def counted(
    owners: np.ndarray, values: np.ndarray, count: int, bins: int, weights: np.ndarray | None = None
) -> Doubles:
    return np.bincount(owners * bins + values, weights, count * bins).reshape(count, bins).astype(float)


def entropy(shares: Doubles) -> Doubles:
    """In bits, of each row."""
    return np.asarray(special.entr(shares).sum(-1) / np.log(2))


def summarized(columns: Columns, owners: np.ndarray, count: int) -> Columns:
    """The mean and deviation of the defined values of each owner's parts."""
    summary: Columns = {}
    for name, values in columns.items():
        known = np.isfinite(values)
        n, total, squares = (np.bincount(owners[known], values[known] ** power, count) for power in range(3))
        summary |= {f"{name}_mean": total / n, f"{name}_std": np.sqrt((squares / n - (total / n) ** 2).clip(0))}
    return summary
