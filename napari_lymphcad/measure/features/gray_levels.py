"""Texture from pairs and runs of 32 gray levels, averaged over directions."""

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Labels
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.core.methods import Settings
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene, counted, entropy

LEVELS = 32
_WAYS = np.array([(0, 1), (1, 1), (1, 0), (1, -1)])


@kernel
def _count_pairs(levels: np.ndarray, labels: Labels, counts: np.ndarray) -> None:
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            label = labels[y, x]
            if label:
                for way in range(len(_WAYS)):
                    row, column = y + _WAYS[way, 0], x + _WAYS[way, 1]
                    if row < labels.shape[0] and 0 <= column < labels.shape[1] and labels[row, column] == label:
                        a, b = levels[y, x], levels[row, column]
                        counts[label - 1, way, min(a, b), max(a, b)] += 1


def _pairs(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray, Doubles]:
    """The entries in use: object and direction, lower and higher level, and share."""
    _count_pairs(scene.gray >> 3, scene.labels, counts := np.zeros((scene.count, len(_WAYS), LEVELS, LEVELS), np.int32))
    used = np.flatnonzero(counts > 0)
    matrix, number = used >> 10, counts.ravel()[used]
    return matrix, used >> 5 & 31, used & 31, number / np.bincount(matrix, number)[matrix]


def _over_ways(prefix: str, columns: Columns, matrix: np.ndarray) -> Columns:
    defined = np.bincount(matrix, minlength=len(next(iter(columns.values())))).reshape(-1, len(_WAYS)) > 0
    return {
        f"{prefix}_{name}": np.where(defined, values.reshape(defined.shape), 0).sum(1) / defined.sum(1)
        for name, values in columns.items()
    }


@FAMILIES.method("haralick", "Co-occurrence")
def haralick(scene: Scene, settings: Settings) -> Columns:
    """Haralick's thirteen features of neighboring pixels."""
    matrix, low, high, share = _pairs(scene)
    count, level, twice = len(_WAYS) * scene.count, np.arange(LEVELS), np.arange(2 * LEVELS - 1)
    margin = (counted(matrix, low, count, LEVELS, share) + counted(matrix, high, count, LEVELS, share)) / 2
    sums, steps = (
        counted(matrix, low + high, count, len(twice), share),
        counted(matrix, high - low, count, LEVELS, share),
    )
    entry = np.where(low == high, share, share / 2)  # of the symmetric matrix
    joint, single = np.bincount(matrix, -share * np.log2(entry), count), entropy(margin)
    variance, contrast = margin @ level**2 - (margin @ level) ** 2, steps @ level**2
    columns = {
        "energy": np.bincount(matrix, share * entry, count),
        "contrast": contrast,
        "correlation": np.where(variance > 1e-9, 1 - contrast / (2 * variance), 1),
        "variance": variance,
        "homogeneity": steps @ (1 / (1 + level**2)),
        "sum_average": sums @ twice,
        "sum_variance": sums @ twice**2 - (sums @ twice) ** 2,
        "sum_entropy": entropy(sums),
        "entropy": joint,
        "difference_variance": contrast - (steps @ level) ** 2,
        "difference_entropy": entropy(steps),
        "information_1": np.where(single > 1e-9, joint / single - 2, 0),
        "information_2": np.sqrt((1 - np.exp(2 * joint - 4 * single)).clip(0)),
    }
    return _over_ways("haralick", columns, matrix)


@FAMILIES.method("difference", "Gray-level difference")
def difference(scene: Scene, settings: Settings) -> Columns:
    """Mean, contrast, energy and entropy of the steps between pixels two apart."""
    levels, labels = (scene.gray >> 3).astype(np.int64), scene.labels
    counts = np.zeros((scene.count, LEVELS))
    for first, second in ((np.s_[2:], np.s_[:-2]), (np.s_[:, 2:], np.s_[:, :-2])):
        same = (labels[first] == labels[second]) & (labels[first] > 0)
        counts += counted(
            labels[first][same] - 1, np.abs(levels[first][same] - levels[second][same]), scene.count, LEVELS
        )
    shares, step = counts / counts.sum(1, keepdims=True), np.arange(LEVELS)
    return {
        "difference_mean": shares @ step,
        "difference_contrast": shares @ step**2,
        "difference_energy": (shares**2).sum(1),
        "difference_entropy": entropy(shares),
    }


@FAMILIES.method("runs", "Run length")
def run_length(scene: Scene, settings: Settings) -> Columns:
    """Galloway's five features of runs of one level, across and down."""
    keys, found = scene.labels.astype(np.int64) * LEVELS + (scene.gray >> 3), []
    for rows in (keys, keys.T):
        flat = np.pad(rows, ((0, 0), (1, 1))).ravel()
        starts = np.flatnonzero(np.diff(flat)) + 1
        found.append(np.array([flat[starts[:-1]], np.diff(starts)]))
    key, length = (runs := np.hstack(found))[:, runs[0] >= LEVELS]
    owner, count = key // LEVELS - 1, scene.count
    number, (lengths, times) = np.bincount(owner, minlength=count), np.unique(owner << 20 | length, return_counts=True)
    return {
        "runs_short": np.bincount(owner, 1 / length**2, count) / number,
        "runs_long": np.bincount(owner, length**2, count) / number,
        "runs_gray_nonuniformity": (counted(owner, key % LEVELS, count, LEVELS) ** 2).sum(1) / number,
        "runs_length_nonuniformity": np.bincount(lengths >> 20, times**2, count) / number,
        "runs_percentage": number / (2 * scene.sizes),
    }
