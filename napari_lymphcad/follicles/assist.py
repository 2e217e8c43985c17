"""Help for where the network is wrong: grow an outline from a click, or retrain on scribbles."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Floats, Rgb
from napari_lymphcad.core.polygons import smoothed
from napari_lymphcad.follicles.network import MAP_MPP, Seen, at_network_size, look
from napari_lymphcad.follicles.network_input import network_input
from napari_lymphcad.learn.kernel import KernelModel, fit_kernel
from napari_lymphcad.preprocess.contour import best_loop, ray_points, sampled

REACH_UM = 1000.0
"""How much of the slide `grown` needs on each side of the click."""
_RADII = np.arange(32.0, 760, MAP_MPP) / MAP_MPP
_SCRIBBLE_POINTS, _SCRIBBLE_LANDMARKS = 1500, 128
_SMOOTHINGS_PX = (1.2, 3.5)
_CLEAR_DIFFERENCE = 3.0


def grown(rgb: Rgb, mpp: float, click: Doubles) -> shapely.Polygon:
    """The loop around a point at which the tissue darkens, or the network's belief falls. In the image's pixels."""
    chance = look(rgb, mpp).center
    scale = np.divide(chance.shape[::-1], rgb.shape[1::-1])
    darkness = cv2.resize(
        network_input(at_network_size(rgb, mpp))[..., 3], chance.shape[::-1], None, 0, 0, cv2.INTER_AREA
    )
    darkness, center = cv2.GaussianBlur(darkness.clip(-1.5), (0, 0), 1.6), click * scale
    for _ in range(3):  # a click is seldom in the middle
        points = ray_points(center, _RADII)
        shades, beliefs = sampled(darkness, points), sampled(chance, points)
        rise = np.gradient(shades, axis=1)
        rise /= np.percentile(np.abs(rise), 90) + 1e-3
        # Whatever is darker than the way there is a mantle, and a center does not reach across one.
        so_far = shades.cumsum(1) / np.arange(1, len(_RADII) + 1)
        crossed = (shades - so_far - 0.2).clip(0).cumsum(1)
        belief = (beliefs - 0.35 * np.percentile(beliefs[:, :6], 80)).cumsum(1) / np.sqrt(_RADII)
        loop = best_loop(points, _RADII, rise.clip(-1, 2) - 0.12 * crossed + belief - 0.002 * _RADII, 0.5)
        center = loop.mean(0)
    return shapely.Polygon(smoothed(loop, 5) / scale)


class Scribbled(NamedTuple):
    """Points in the pixels of the image that was `seen`."""

    seen: Seen
    points: Doubles
    is_follicle: bool


@dataclasses.dataclass(frozen=True, eq=False)
class Retrained:
    """A correction to the network, which holds wherever the tissue looks like what was scribbled on."""

    model: KernelModel
    spread: Floats

    @classmethod
    def on(cls, scribbles: Sequence[Scribbled]) -> "Retrained":
        maps = {id(scribble.seen): _traits(scribble.seen) for scribble in scribbles}
        rows, truth = [], []
        for seen, points, is_follicle in scribbles:
            traits, points = maps[id(seen)], points[:: len(points) * len(scribbles) // _SCRIBBLE_POINTS + 1]
            x, y = (points / seen.size * traits.shape[1::-1]).astype(int).clip(0, np.add(traits.shape[1::-1], -1)).T
            rows.append(traits[y, x])
            truth += [int(is_follicle)] * len(x)
        tissue = np.concatenate([traits[traits[..., 1] > 0.25][::7] for traits in maps.values()] + rows)
        spread = _CLEAR_DIFFERENCE * (np.ptp(np.percentile(tissue, [20, 80], axis=0), axis=0) / 1.7 + 1e-3)
        spread[0], samples = 1.0, np.concatenate(rows)
        prior = np.c_[1 - samples[:, 0], samples[:, 0]]
        spread = spread.astype(np.float32)
        return cls(fit_kernel(samples / spread, np.array(truth), prior, _SCRIBBLE_LANDMARKS, noise=1.0)[0], spread)

    def applied_to(self, seen: Seen) -> Seen:
        traits = _traits(seen)
        stained, change = traits[..., 1] > 0.08, np.zeros(traits.shape[:2], np.float32)
        change[stained] = self.model(traits[stained] / self.spread, np.zeros((stained.sum(), 2), np.float32))[:, 1]
        change = cv2.resize(cv2.GaussianBlur(change, (0, 0), 1.2), seen.center.shape[::-1])
        center = (seen.center + change).clip(0, 1)
        _drop_rinds(center)
        # Where the network saw no follicle it saw no cores either; there, waists part them.
        depth = cv2.distanceTransform((center > 0.5).view(np.uint8), cv2.DIST_L2, 3)
        cores = np.where(seen.center > 0.5, seen.core, depth > 0.6 * cv2.dilate(depth, np.ones((41, 41), np.uint8)))
        return dataclasses.replace(seen, center=center, core=cores)


def _drop_rinds(center: Floats) -> None:
    """The edge of a false follicle looks unlike its inside, so it may outlast a scribble there."""
    marked = (center > 0.5).view(np.uint8)
    for contour in cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        filled = cv2.fillPoly(np.zeros((height, width), np.uint8), [contour - (x, y)], (1,)).view(bool)
        if marked[y : y + height, x : x + width][filled].mean() < 0.75:
            center[y : y + height, x : x + width][filled] = 0


def _traits(seen: Seen) -> Floats:
    """The network's belief, then shade and grain at two scales, and how each differs from its surroundings."""
    belief = cv2.resize(seen.center, seen.shades.shape[1::-1], interpolation=cv2.INTER_AREA)
    fine, coarse = (cv2.GaussianBlur(seen.shades, (0, 0), sigma) for sigma in _SMOOTHINGS_PX)
    return np.dstack([belief, fine, coarse, coarse - cv2.blur(coarse, (41, 41))])
