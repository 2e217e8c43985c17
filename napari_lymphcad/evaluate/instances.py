"""Compare two sets of outlines object by object. A score of nothing is NaN."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Ints, Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.evaluate.classes import share

MATCHED, MISSED, EXTRA, MERGED, SPLIT = FATES = ("matched", "missed", "extra", "merged", "split")


class InstanceScores(NamedTuple):
    """Objects match when their intersection over union exceeds 0.5."""

    panoptic_quality: float
    aggregated_jaccard: float
    precision: float
    recall: float
    recall_of_largest_tenth: float
    f1: float
    dice: float
    jaccard: float


@dataclass(frozen=True, eq=False)
class Overlap:
    """The pixels that each pair of labels shares; label 0 is the background."""

    true: Ints
    found: Ints
    shared: Ints
    edges: tuple[Ints, Ints]
    """Of each side, (N, 3) label, x and y of the pixels on its outlines."""

    @classmethod
    def of(cls, reference: Labels, found: Labels) -> "Overlap":
        padded = (np.pad(np.atleast_2d(labels), 1) for labels in (reference, found))
        return cls.of_tiles([(Box(0, 0, *np.atleast_2d(reference).shape[::-1]), *padded)])  # type: ignore[list-item]

    @classmethod
    def of_tiles(cls, tiles: Iterable[tuple[Box, Labels, Labels]]) -> "Overlap":
        """The label images show a pixel more than their box on every side."""
        keys, sizes, edges = [np.empty(0, np.int64)], [np.empty(0, np.int64)], [(np.empty((0, 3), np.int64),) * 2]
        for box, reference, found in tiles:
            key = (reference[1:-1, 1:-1].astype(np.int64) << 32 | found[1:-1, 1:-1]).ravel()
            starts = np.flatnonzero(np.diff(key, prepend=-1))
            keys.append(key[starts])
            sizes.append(np.diff(starts, append=len(key)))
            edges.append((_edges(reference, box), _edges(found, box)))
        pairs, which = np.unique(np.concatenate(keys), return_inverse=True)
        shared, (first, second) = (
            np.bincount(which, np.concatenate(sizes)),
            map(np.concatenate, zip(*edges, strict=True)),
        )
        return cls(pairs >> 32, pairs & 0xFFFFFFFF, shared.astype(np.int64), (first, second))

    @cached_property
    def areas(self) -> tuple[Doubles, Doubles]:
        """By label; the background's is 0."""
        true, found = (np.bincount(side, self.shared * (side > 0), 1).astype(float) for side in (self.true, self.found))
        return true, found

    @cached_property
    def _pairs(self) -> tuple[Ints, Ints, Ints, Doubles]:
        both = (self.true > 0) & (self.found > 0)
        true, found, shared = self.true[both], self.found[both], self.shared[both]
        return true, found, shared, self.areas[0][true] + self.areas[1][found] - shared

    @cached_property
    def _best(self) -> Ints:
        """For each reference object that is touched at all, its pair of greatest intersection over union."""
        true, _, shared, union = self._pairs
        order = np.argsort(-shared / union, kind="stable")
        return order[np.unique(true[order], return_index=True)[1]]

    @property
    def matches(self) -> tuple[Ints, Ints]:
        true, found, shared, union = self._pairs
        return true[2 * shared > union], found[2 * shared > union]

    def scores(self) -> InstanceScores:
        """Panoptic quality follows Kirillov et al. 2019, and the aggregated Jaccard index Kumar et al. 2017."""
        (true, found, shared, union), (true_areas, found_areas), best = self._pairs, self.areas, self._best
        matched, n_true, n_found = 2 * shared > union, np.count_nonzero(true_areas), np.count_nonzero(found_areas)
        unpaired = np.delete(true_areas, true[best]).sum() + np.delete(found_areas, found[best]).sum()
        largest, total = (
            np.argsort(-true_areas, kind="stable")[: -(-n_true // 10)],
            true_areas.sum() + found_areas.sum(),
        )
        return InstanceScores(
            panoptic_quality=share((shared / union)[matched].sum(), (n_true + n_found) / 2),
            aggregated_jaccard=share(shared[best].sum(), union[best].sum() + unpaired),
            precision=share(matched.sum(), n_found),
            recall=share(matched.sum(), n_true),
            recall_of_largest_tenth=share(np.isin(largest, true[matched]).sum(), len(largest)),
            f1=share(2 * matched.sum(), n_true + n_found),
            dice=share(2 * shared.sum(), total),
            jaccard=share(shared.sum(), total - shared.sum()),
        )

    def distances(self) -> tuple[float, float]:
        """Hausdorff and mean absolute distance between outlines, in pixels.

        Each is the mean over the reference objects that are touched, against the object that overlaps them best.
        """
        if not (count := len(self._best)):
            return float("nan"), float("nan")
        sides = [
            _outlines_of(labels[self._best], edges) for labels, edges in zip(self._pairs[:2], self.edges, strict=True)
        ]
        farthest, mean = np.zeros(count), np.zeros(count)
        for own, other in (sides, sides[::-1]):
            _measure_away(*own, *other, farthest, mean)
        return float(farthest.mean()), float(mean.mean() / 2)

    def fates(self) -> tuple[Ints, Ints]:
        """By label, the place among `FATES`, or -1: of the reference's objects, and of those found.

        A reference object is split when it holds most of several, and merged when most of it and of another lie in one.
        """
        (true, found, shared, _), matches = self._pairs, self.matches
        own, other = (
            np.where(a > 0, FATES.index(fate), -1) for a, fate in zip(self.areas, (MISSED, EXTRA), strict=True)
        )
        for fate, wholes, parts, areas in ((MERGED, found, true, self.areas[0]), (SPLIT, true, found, self.areas[1])):
            inside = 2 * shared > areas[parts]
            several = inside & (np.bincount(wholes, inside)[wholes] > 1)
            own[true[several]] = other[found[several]] = FATES.index(fate)
        own[matches[0]] = other[matches[1]] = FATES.index(MATCHED)
        return own, other


def score_instances(reference: Labels, found: Labels) -> InstanceScores:
    return Overlap.of(reference, found).scores()


def _edges(padded: Labels, box: Box) -> Ints:
    labels = padded[1:-1, 1:-1]
    inner = (labels == padded[2:, 1:-1]) & (labels == padded[:-2, 1:-1])
    y, x = np.nonzero((labels > 0) & ~(inner & (labels == padded[1:-1, 2:]) & (labels == padded[1:-1, :-2])))
    return np.c_[labels[y, x], x + box.x, y + box.y]


def _outlines_of(labels: Ints, edges: Ints) -> tuple[Ints, Ints]:
    """x and y of the edge pixels in order of label, and the first and end places of each of `labels` among them."""
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    return np.ascontiguousarray(edges[:, 1:].T), np.searchsorted(edges[:, 0], [labels, labels + 1])


@kernel
def _measure_away(xy: Ints, rows: Ints, other_xy: Ints, other_rows: Ints, farthest: Doubles, mean: Doubles) -> None:
    """Outlines are short, so trying every pair of their pixels beats a search tree."""
    for pair in range(len(mean)):
        first, end = other_rows[0, pair], other_rows[1, pair]
        xs, ys = other_xy[0, first:end], other_xy[1, first:end]
        for row in range(rows[0, pair], rows[1, pair]):
            nearest = 1 << 62
            for at in range(len(xs)):
                nearest = min(nearest, (xs[at] - xy[0, row]) ** 2 + (ys[at] - xy[1, row]) ** 2)
            farthest[pair] = max(farthest[pair], nearest**0.5)
            mean[pair] += nearest**0.5 / (rows[1, pair] - rows[0, pair])
