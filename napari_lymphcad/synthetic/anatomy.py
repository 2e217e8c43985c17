"""Where the follicles, mantles, vessels, capsule and fat of a synthetic node lie. All lengths are in µm."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial import KDTree

from napari_lymphcad.core.arrays import Doubles, Ints

CAPSULE_UM = 28.0
VESSEL_WALL_UM = 5.0


class Zone(IntEnum):
    PARACORTEX = 0
    MANTLE = 1
    CENTER = 2
    CAPSULE = 3
    FAT = 4
    VESSEL_WALL = 5
    LUMEN = 6


@dataclass(frozen=True)
class Ovals:
    """Slightly lobed ellipses."""

    xy: Doubles
    radius: Doubles
    stretch: Doubles
    angle: Doubles

    def reach(self, which: Ints | int, theta: Doubles) -> Doubles:
        """Distance from the center to the outline in direction `theta`."""
        turn, stretch = theta - self.angle[which], self.stretch[which]
        ellipse = 1 / np.hypot(np.cos(turn) / stretch, np.sin(turn) * stretch)
        return np.asarray(self.radius[which] * ellipse * (1 + 0.04 * np.sin(3 * theta + 7 * self.angle[which])))

    def outline(self, which: int, vertices: int = 96) -> Doubles:
        theta = np.linspace(0, 2 * np.pi, vertices, endpoint=False)
        return np.asarray(self.xy[which] + self.reach(which, theta)[:, None] * np.c_[np.cos(theta), np.sin(theta)])

    def distance(self, points: Doubles) -> Doubles:
        """Radial distance to the nearest outline; negative inside."""
        best = np.full(len(points), np.inf)
        if len(self.xy):
            nearest = KDTree(self.xy).query(points, k=list(range(1, min(3, len(self.xy)) + 1)))[1]
            for which in nearest.T:
                dx, dy = (points - self.xy[which]).T
                best = np.minimum(best, np.hypot(dx, dy) - self.reach(which, np.arctan2(dy, dx)))
        return best


@dataclass(frozen=True)
class Anatomy:
    size_um: tuple[float, float]
    follicles: Ovals
    vessels: Ovals
    mantle_um: float
    fat_um: float
    """Width of the perinodal fat along the top edge, outside the capsule."""

    def zones(self, points: Doubles) -> Ints:
        zone = np.full(len(points), Zone.PARACORTEX, np.int64)
        to_follicle = self.follicles.distance(points)
        x, y = points.T
        zone[to_follicle < self.mantle_um * (1 + 0.4 * np.sin(x / 90) * np.cos(y / 70))] = Zone.MANTLE
        to_vessel = self.vessels.distance(points)
        zone[to_vessel < VESSEL_WALL_UM] = Zone.VESSEL_WALL
        zone[to_vessel < 0] = Zone.LUMEN
        if self.fat_um:
            depth = y - self.fat_um * (0.8 + 0.2 * np.cos(x / 170))
            zone[depth < CAPSULE_UM] = Zone.CAPSULE
            zone[depth < 0] = Zone.FAT
        zone[to_follicle < 0] = Zone.CENTER
        return zone


def lay_out(
    rng: np.random.Generator, size_um: tuple[float, float], *, follicle_um: float, mantle_um: float, fat_um: float
) -> Anatomy:
    """Set follicles about `follicle_um` across (0 for none) side by side, with vessels between them."""
    width, height = size_um
    top = fat_um + CAPSULE_UM if fat_um else 0.0
    pitch = 1.2 * follicle_um + 2 * mantle_um
    centers = np.empty((0, 2))
    if follicle_um:
        columns, rows = max(int(width / pitch), 1), max(int((height - top) / pitch), 1)
        grid = np.mgrid[:columns, :rows].reshape(2, -1).T + 0.5
        centers = grid * (width / columns, (height - top) / rows) + (0, top)
        centers += rng.uniform(-0.06, 0.06, centers.shape) * follicle_um
    count = len(centers)
    radii = follicle_um / 2 * rng.uniform(0.8, 1, count)
    follicles = Ovals(centers, radii, rng.uniform(1, 1.1, count), rng.uniform(0, np.pi, count))
    sites = rng.uniform((0, 0), size_um, (rng.poisson(width * height * 60e-6), 2))
    sites = sites[follicles.distance(sites) > mantle_um + 15]
    count = len(sites)
    vessels = Ovals(sites, rng.uniform(4, 15, count), rng.uniform(1, 1.7, count), rng.uniform(0, np.pi, count))
    return Anatomy(size_um, follicles, vessels, mantle_um, fat_um)
