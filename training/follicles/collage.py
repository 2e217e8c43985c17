"""Synthetic lymphoma from real textures: centers packed back to back with thin or no mantles, or diffuse sheets.

The real sections are all reactive, so without these the network would learn that a follicle is a dark ring.
"""

import cv2
import numpy as np
from scipy.spatial import KDTree

from napari_lymphcad.core.arrays import Floats, Labels, Mask, Rgb
from training.follicles.sources import Section

_SIDE = 400
_Y, _X = np.indices((_SIDE, _SIDE), np.float32)


class Textures:
    """The centers, mantles and remaining lymphoid tissue of one section."""

    def __init__(self, section: Section) -> None:
        self._section, inside = section, section.centers > 0
        depth, away = (cv2.distanceTransform(mask.view(np.uint8), cv2.DIST_L2, 3) for mask in (inside, ~inside))
        darkness = 255 - cv2.GaussianBlur(section.rgb[..., 0], (0, 0), 3).astype(np.float32)
        self._center = depth > min(10, 0.5 * depth.max())
        usual, ring = np.median(darkness[inside]), (away > 5) & (away < 12)
        self._mantle = ring & (darkness > np.median(darkness[ring]))
        self._between = (away > 20) & (away < 150) & (np.abs(darkness / usual - 1) < 0.2) & ~section.unsure

    def collage(self, rng: np.random.Generator) -> Section:
        centers, mantles = _layout(rng)
        zones = [(self._between, 22), (self._mantle, 7), (self._center, 11)]
        between, mantle, center = (self._quilt(rng, zone, step) for zone, step in zones)
        if rng.random() < 0.2:
            rgb, centers = [between, mantle, center][rng.integers(3)], np.zeros_like(centers)
        else:
            if rng.random() < 0.3:  # compressed small lymphocytes fill the space between the follicles
                between += (mantle - between) * (_cloud(rng, 30) > 0)[..., None]
            rgb = between + (mantle - between) * _soft(mantles, 1.5)
            center += (255 - center) * rng.uniform(0, 0.1)
            rgb += (center - rgb) * _soft(centers > 0, rng.uniform(0.7, 4))
        rgb = (255 - (255 - rgb) * (1 + rng.uniform(0, 0.04) * _cloud(rng, 60)[..., None])).clip(0, 255)
        name, case = self._section.name, self._section.case
        return Section(name, case, rgb.astype(np.uint8), centers, np.zeros(centers.shape, bool))

    def _quilt(self, rng: np.random.Generator, zone: Mask, step: int) -> Floats:
        """Irregular patches about `step` wide, each from a random place in the zone and evened out in shade."""
        sites = rng.uniform(0, _SIDE, ((_SIDE // step) ** 2, 2))
        patch = KDTree(sites).query(np.c_[_Y.ravel(), _X.ravel()])[1].reshape(_SIDE, _SIDE)
        places = np.argwhere(zone)
        origins, flips = places[rng.integers(len(places), size=len(sites))], rng.choice([-1, 1], (len(sites), 2))
        where = origins[patch] + flips[patch] * (np.dstack([_Y, _X]) - sites[patch].round()).astype(int)
        source: Rgb = self._section.rgb
        rgb = source[where[..., 0].clip(0, len(source) - 1), where[..., 1].clip(0, source.shape[1] - 1)].astype("f4")
        counts = np.bincount(patch.ravel()).clip(1)
        means = np.stack([np.bincount(patch.ravel(), rgb[..., band].ravel()) / counts for band in range(3)], 1)
        return np.asarray(rgb - 0.8 * (means[patch] - rgb.mean((0, 1))), np.float32)


def _layout(rng: np.random.Generator) -> tuple[Labels, Mask]:
    usual, crowding = np.exp(rng.uniform(np.log(22), np.log(110))), rng.uniform(0.8, 1.3)
    discs: list[tuple[float, float, float]] = []
    for x, y, radius in zip(*rng.uniform(-40, _SIDE + 40, (2, 300)), usual * rng.lognormal(0, 0.25, 300), strict=True):
        if all(np.hypot(x - u, y - v) > crowding * (radius + r) for u, v, r in discs):
            discs.append((x, y, radius))
    x, y = _X + 0.14 * usual * _cloud(rng, 2 * usual), _Y + 0.14 * usual * _cloud(rng, 2 * usual)
    outside = np.array([np.hypot(x - u, y - v) - radius for u, v, radius in [*discs, (-999, -999, 1)]])
    nearest, second = np.partition(outside, 1, axis=0)[:2]
    edge = np.maximum(nearest, rng.uniform(1.5, 6) - (second - nearest) / 2)  # neighbors flatten each other
    width = max(rng.uniform(-4, 9), 0) * (1 + 0.9 * _cloud(rng, usual))
    return ((outside.argmin(0) + 1) * (edge < 0)).astype(np.int32), edge < width


def _cloud(rng: np.random.Generator, size_px: float) -> Floats:
    knots = rng.standard_normal((round(_SIDE / size_px) + 2,) * 2, np.float32)
    return np.asarray(cv2.resize(knots, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC))


def _soft(mask: Mask, sigma_px: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(mask.astype(np.float32), (0, 0), sigma_px)[..., None])
