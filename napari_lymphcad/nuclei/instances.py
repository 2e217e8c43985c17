"""Turn the network's maps into numbered nuclei.

Every nuclear pixel points at the center of its nucleus. Pixels whose pointers gather on one spot form one nucleus.
"""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Floats, Labels
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.nuclei.peaks import climb

OFFSET_UNIT_PX = 6.0
"""The network gives offsets in this unit."""


@kernel
def _vote(logit: Floats, dx: Floats, dy: Floats, cut: float, landing: Labels, votes: Floats) -> None:
    """Count how many nuclear pixels point at each pixel, and note where each points."""
    height, width = logit.shape
    for y in range(height):
        for x in range(width):
            if logit[y, x] > cut:
                column = min(max(int(x + OFFSET_UNIT_PX * dx[y, x] + 0.5), 0), width - 1)
                row = min(max(int(y + OFFSET_UNIT_PX * dy[y, x] + 0.5), 0), height - 1)
                landing[y, x] = row * width + column
                votes[row, column] += 1


@kernel
def _collect(
    peaks: Labels, logit: Floats, width: int, smallest: int, surest: float, queue: Labels, labels: Labels
) -> None:
    """Number the connected pixels around each peak, on flattened images. Small or doubtful groups stay 0."""
    count = 0
    for peak in range(len(peaks)):
        if peaks[peak] != peak:
            continue
        count += 1
        labels[peak], queue[0], done, size, total = count, peak, 0, 1, 0.0
        while done < size:
            at = queue[done]
            done += 1
            total += min(logit[at], 3.0)
            for step in (-width, -1, 1, width):
                to = at + step
                if 0 <= to < len(peaks) and peaks[to] == peak and labels[to] == 0:
                    labels[to], queue[size] = count, to
                    size += 1
        if size < smallest or total < surest * size:
            count -= 1
            for index in range(size):
                labels[queue[index]] = 0


@kernel
def _enlarge(labels: Labels, logit: Floats, cut: float, left: Labels, share: Floats, out: Labels) -> None:
    """Resample bilinearly: a pixel is nuclear by the interpolated logit, and joins the label of most weight.

    Output row or column `i` lies between source rows or columns `left[i]` and the next, `share[i]` of the way.
    """
    height, width = labels.shape
    for y in range(out.shape[0]):
        r0, r1, v = max(left[y], 0), min(left[y] + 1, height - 1), share[y]
        for x in range(out.shape[1]):
            c0, c1, u = max(left[x], 0), min(left[x] + 1, width - 1), share[x]
            a, b, c, d = labels[r0, c0], labels[r0, c1], labels[r1, c0], labels[r1, c1]
            if a == b and a == c and a == d:
                out[y, x] = a
                continue
            wa, wb, wc, wd = (1 - u) * (1 - v), u * (1 - v), (1 - u) * v, u * v
            best, most = 0, 0.0
            if wa * logit[r0, c0] + wb * logit[r0, c1] + wc * logit[r1, c0] + wd * logit[r1, c1] > cut:
                for label in (a, b, c, d):
                    weight = wa * (a == label) + wb * (b == label) + wc * (c == label) + wd * (d == label)
                    if label > 0 and weight > most:
                        best, most = label, weight
            out[y, x] = best


def gather_nuclei(maps: Floats, *, cut: float, smallest_px: int, confidence: float) -> Labels:
    """Label (3, H, W) maps of nuclear logit, x offset and y offset.

    Pixels over `cut` are nuclear. A nucleus is kept when its mean logit reaches `confidence`.
    """
    logit = maps[0]
    peaks, votes = np.full(logit.shape, -1, np.int32), np.zeros(logit.shape, np.float32)
    _vote(logit, maps[1], maps[2], cut, peaks, votes)
    # Whole-number weights keep the sums exact, so ties break the same way in every tile.
    weights = np.array([1, 6, 15, 20, 15, 6, 1], np.float32)
    scratch = np.full(logit.size, -1, np.int32)
    climb(peaks, cv2.sepFilter2D(votes, -1, weights, weights), scratch)
    labels = np.zeros(logit.shape, np.int32)
    _collect(peaks.ravel(), logit.ravel(), logit.shape[1], smallest_px, confidence, scratch, labels.ravel())
    return labels


def resample_labels(
    labels: Labels, logit: Floats, cut: float, ratio: tuple[int, int], shape: tuple[int, int]
) -> Labels:
    """Labels with smooth outlines on a grid that has `ratio[1]` pixels for every `ratio[0]` of theirs."""
    source, target = ratio
    left, rest = np.divmod((2 * np.arange(max(shape)) + 1) * source - target, 2 * target)
    out = np.empty(shape, np.int32)
    _enlarge(labels, logit, cut, left.astype(np.int32), (rest / (2 * target)).astype(np.float32), out)
    return out
