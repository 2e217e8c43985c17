"""Align two sections of one block, whatever their stains, turn and side."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.stains.density import optical_density
from napari_lymphcad.stains.estimate import white_point

_SEARCH_PX, _TURNS, _TRIED = 96, 60, 6
_FEWEST_MATCHES, _CONVINCING_MATCHES = 12, 30
_ATTEMPTS = ((320, 0.3), (160, 0.55))
"""Pixels across, and the share that must agree. Sections that lie far apart share only their coarse structure."""


@dataclass(frozen=True, eq=False)
class Warp:
    """A smooth map through pairs of points: affine overall, and a thin-plate spline in the small."""

    source: Doubles
    target: Doubles
    stiffness: float = 1e-3

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import RBFInterpolator

        return RBFInterpolator(self._scaled(self.source), self.target, smoothing=self.stiffness)

    def _scaled(self, points: Doubles) -> Doubles:
        return np.asarray((points - self.source.mean(0)) / np.ptp(self.source, axis=0).max())

    def __call__(self, points: Doubles) -> Doubles:
        # Each point is mapped once, or rounding would part the two ends of a closed outline.
        distinct, which = np.unique(points.reshape(-1, 2), axis=0, return_inverse=True)
        return np.asarray(self._spline(self._scaled(distinct)))[which].reshape(points.shape)

    def inverse(self) -> "Warp":
        return Warp(self(self.source), self.source, 1e-6)

    def pinned(self, source: Doubles, target: Doubles) -> "Warp":
        """Through these pairs. Each moves its surroundings, and the farther off the less."""
        if not len(source):
            return self
        reach = 0.2 * np.ptp(self.source, axis=0).max()

        def nearness(points: Doubles) -> Doubles:
            return np.asarray(np.exp(-((np.linalg.norm(points[:, None] - source, axis=2) / reach) ** 2)))

        pulls = np.linalg.solve(nearness(source) + 1e-3 * np.eye(len(source)), target - self(source))
        points = np.vstack([self.source, source])
        return Warp(points, self(points) + nearness(points) @ pulls, 1e-6)

    def grid(self, corner: Doubles, step: float, shape: tuple[int, ...]) -> Floats:
        """(rows, columns, 2): where the center of each pixel of a picture goes.

        It is interpolated from a coarse grid.
        """
        rows, columns = (-(-side // 16) + 2 for side in shape[:2])
        points = (np.indices((rows, columns))[::-1].transpose(1, 2, 0) - 0.5) * 16 * step + corner
        fine = cv2.resize(self(points).astype(np.float32), None, fx=16, fy=16)
        return np.asarray(fine[16 : 16 + shape[0], 16 : 16 + shape[1]])


class UnrelatedError(InputError):
    """No alignment was found."""


class Alignment(NamedTuple):
    warp: Warp
    """From the fixed image's pixels to the moving one's."""
    agreement: float
    """The share of the shared tissue whose details match."""


def structure_of(rgb: Rgb) -> Floats:
    """Absorbance of red, which follows nuclei in any stain, evened out to ranks. Glass is 0."""
    red = cv2.GaussianBlur(optical_density(rgb, white_point(rgb))[..., 0], (0, 0), 0.7)
    levels = np.rint(red.clip(0, 1.27) * 200).astype(np.uint8)
    counts = np.bincount(levels.ravel(), minlength=256) * (np.arange(256) > 7)
    return np.asarray(cv2.LUT(levels, (counts.cumsum() / max(counts.sum(), 1)).astype(np.float32)))


def aligned(fixed_rgb: Rgb, moving_rgb: Rgb) -> Alignment:
    """Both have one pixel size, to within a quarter."""
    fixed, moving = structure_of(fixed_rgb), structure_of(moving_rgb)
    if min(*fixed.shape, *moving.shape) < 64 or min(fixed.std(), moving.std()) < 0.02:
        raise InputError("One of the sections is too small or too blank to align.")
    starts, side = _starts(fixed, moving), min(max(fixed.shape), max(moving.shape))
    for across, least in _ATTEMPTS:
        if found := _followed(fixed, moving, starts, max(side / across, 1), least):
            return found
    raise UnrelatedError(
        "These do not look like sections of one block, so they were not aligned. Check both pixel sizes, or "
        "place at least three landmarks."
    )


def _followed(fixed: Floats, moving: Floats, starts: list[Warp], coarse: float, least: float) -> Alignment | None:
    """From the best start to ever finer detail, for as long as that agrees."""
    trials = [_refined(fixed, moving, start, coarse, affine=True) for start in starts]
    best: Alignment | None = max(filter(None, trials), key=lambda one: one.agreement, default=None)
    for shrink, affine in ((coarse, True), (coarse, False), (coarse**0.5, False), (1, False)):
        if best and best.agreement >= least * (0.5 if affine else 1):
            finer = _refined(fixed, moving, best.warp, shrink, affine=affine)
            if finer and (shrink == coarse or finer.agreement >= least):
                best = finer if shrink == coarse else Alignment(finer.warp, best.agreement)
    return best if best and best.agreement >= least and len(best.warp.source) >= _CONVINCING_MATCHES else None


def _shrunk(image: Floats, factor: float) -> Floats:
    return np.asarray(cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA))


def _band(image: Floats, fine: float, coarse: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(image, (0, 0), fine) - cv2.GaussianBlur(image, (0, 0), coarse))


def _starts(fixed: Floats, moving: Floats) -> list[Warp]:
    """The best few of every turn, both sides and three scales, each at its best shift."""
    smaller, larger = sorted((max(fixed.shape), max(moving.shape)))
    shrink = max(smaller / _SEARCH_PX, larger / (3 * _SEARCH_PX), 1)
    a, b = (_band(_shrunk(image, shrink), 0.8, 6) for image in (fixed, moving))
    side = cv2.getOptimalDFTSize(round(max(a.shape) + 0.75 * max(b.shape)))
    spectrum = cv2.dft(np.pad(a, ((0, side - a.shape[0]), (0, side - a.shape[1]))))
    middle, found = np.array(b.shape[::-1]) / 2, []
    for scale in (0.87, 1.0, 1.15):
        for flip in (1, -1):
            for turn in np.arange(_TURNS) * 2 * np.pi / _TURNS:
                matrix = scale * np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * (flip, 1)
                back = np.c_[matrix, middle - matrix @ (side / 2, side / 2)]
                turned = cv2.warpAffine(b, back, (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
                product = cv2.idft(
                    cv2.mulSpectrums(spectrum, cv2.dft(turned), 0, conjB=True), flags=cv2.DFT_REAL_OUTPUT
                )
                _, peak, _, shift = cv2.minMaxLoc(product)
                center = (np.add(shift, side / 2) - (spare := (side - np.array(a.shape[::-1])) / -2)) % side + spare
                found.append((peak / (cv2.norm(turned) + 1e-9), matrix, center))
    corners = np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * np.array(fixed.shape[::-1], float)
    best = sorted(found, key=lambda one: -one[0])[:_TRIED]
    return [Warp(corners, ((corners / shrink - center) @ matrix.T + middle) * shrink) for _, matrix, center in best]


def _refined(fixed: Floats, moving: Floats, warp: Warp, shrink: float, *, affine: bool) -> Alignment | None:
    """Match squares of detail near where `warp` puts them, and keep those that agree with the rest."""
    small = _shrunk(fixed, shrink)
    where = (warp.grid(np.zeros(2), shrink, small.shape) / shrink - 0.5).astype(np.float32)
    other = cv2.remap(_shrunk(moving, shrink), where, None, cv2.INTER_LINEAR)
    shared = cv2.blur(((small > 0.03) & (other > 0.03)).astype(np.float32), (25, 25))
    a, b, half, reach = _band(small, 0.8, 5), _band(other, 0.8, 5), 18, 14 if affine else 6
    a, b = (np.pad(image, half + reach) for image in (a, b))
    spacing = max(round(np.sqrt((shared > 0.5).sum() / (120 if affine else 400))), 14)
    points = np.argwhere(shared[::spacing, ::spacing] > 0.5)[:, ::-1] * spacing
    shifts, usable = np.zeros((len(points), 2)), np.zeros(len(points), bool)
    for at, (x, y) in enumerate(points):
        square = a[y + reach : y + reach + 2 * half + 1, x + reach : x + reach + 2 * half + 1]
        scores = cv2.matchTemplate(
            b[y : y + 2 * (half + reach) + 1, x : x + 2 * (half + reach) + 1], square, cv2.TM_CCOEFF_NORMED
        )
        _, peak, _, (column, row) = cv2.minMaxLoc(scores)
        if peak > 0.25 and 0 < column < 2 * reach and 0 < row < 2 * reach:
            before, after = (
                np.array([scores[row, column - 1], scores[row - 1, column]]),
                np.array([scores[row, column + 1], scores[row + 1, column]]),
            )
            shifts[at], usable[at] = (
                (after - before) / (2 * (2 * peak - before - after) + 1e-6) + (column - reach, row - reach),
                True,
            )
    if usable.sum() < _FEWEST_MATCHES:
        return None
    source, moved = points[usable] + 0.5, points[usable] + 0.5 + shifts[usable]
    if affine:
        matrix, inliers = cv2.estimateAffine2D(source, moved, ransacReprojThreshold=3.0)
        if matrix is None or not 0.6 < np.linalg.det(matrix[:, :2]) < 1.6:
            return None
        kept, moved = inliers[:, 0] > 0, source @ matrix[:, :2].T + matrix[:, 2]
    else:
        kept = np.linalg.norm(Warp(source, moved, 0.3)(source) - moved, axis=1) < 2.0
    if kept.sum() < _FEWEST_MATCHES or np.linalg.matrix_rank(source[kept] - source[kept][0]) < 2:
        return None
    return Alignment(Warp(source[kept] * shrink, warp(moved[kept] * shrink), 0.01), float(kept.sum() / len(points)))
