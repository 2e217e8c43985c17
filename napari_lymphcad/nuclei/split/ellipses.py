"""Split clumps into ellipses."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Labels, Mask
from napari_lymphcad.core.methods import setting
from napari_lymphcad.nuclei.split.distance import SplitSettings, distance_watershed
from napari_lymphcad.nuclei.split.step import SPLIT, SizeSettings, pieces_of

_RIVALS = 3


@dataclass(frozen=True, kw_only=True)
class MixtureSettings(SizeSettings):
    rounds: int = setting(8, "Rounds", "Of expectation and maximization.", 1, 15)


@SPLIT.method("ellipses", "Ellipse mixture (EM)")
def ellipse_mixture(objects: Mask | Labels, mpp: float, stain: Floats | None, settings: MixtureSettings) -> Labels:
    """For oval nuclei that overlap: fits a Gaussian to each peak of a clump, and gives each pixel to the likeliest.

    A pixel is weighed against its nearest ellipses alone, so a vast clump costs no more per pixel than a small one.
    """
    from scipy.spatial import KDTree

    seeds = distance_watershed(objects, mpp, stain, SplitSettings(neck_um=0.03, smallest_um2=settings.smallest_um2))
    if (count := int(seeds.max())) < 2:
        return seeds
    where = np.nonzero(seeds)
    points, own, clumps = np.transpose(where).astype(float), seeds[where] - 1, pieces_of(seeds > 0, objects, 0)[where]
    clump_of = np.zeros(count, np.int32)
    clump_of[own] = clumps
    sizes, centers, *_ = _ellipses(points, own[:, None], np.ones((len(own), 1)), count)
    rivals = np.c_[own, KDTree(centers).query(points, min(_RIVALS, count))[1]]
    allowed = (clump_of[rivals] == clumps[:, None]) & (rivals != own[:, None])
    allowed[:, 0], shares = True, np.eye(rivals.shape[1])[np.zeros(len(own), int)]
    for _ in range(settings.rounds):
        sizes, centers, yy, xy, xx = _ellipses(points, rivals, shares, count)
        dy, dx = (points[:, axis, None] - centers[rivals, axis] for axis in (0, 1))
        spread = yy * xx - xy * xy
        away = (xx / spread)[rivals] * dy * dy - (2 * xy / spread)[rivals] * dy * dx + (yy / spread)[rivals] * dx * dx
        shares = allowed * (sizes / np.sqrt(spread))[rivals] * np.exp(-0.5 * away.clip(max=200))
        shares /= shares.sum(1, keepdims=True)
    seeds[where] = 1 + rivals[np.arange(len(own)), shares.argmax(1)]
    return pieces_of(seeds, objects, settings.smallest_um2 / mpp**2)


def _ellipses(points: Doubles, owners: np.ndarray, shares: Doubles, count: int) -> tuple[np.ndarray, ...]:
    """Sizes, centers, and the three second moments."""
    sizes = np.bincount(owners.ravel(), shares.ravel(), count) + 1e-9
    y, x = points.T
    cy, cx, yy, xy, xx = (
        np.bincount(owners.ravel(), (shares * values[:, None]).ravel(), count) / sizes
        for values in (y, x, y * y, x * y, x * x)
    )
    return sizes, np.c_[cy, cx], yy - cy * cy + 0.5, xy - cx * cy, xx - cx * cx + 0.5
