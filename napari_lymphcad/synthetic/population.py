"""Fill a synthetic node with cells. All lengths are in µm."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import KDTree

from napari_lymphcad.core.arrays import Doubles, Ints
from napari_lymphcad.core.units import HPF_MM2
from napari_lymphcad.synthetic.anatomy import Anatomy, Zone


class Kind(IntEnum):
    LYMPHOCYTE = 0
    CENTROCYTE = 1
    CENTROBLAST = 2
    DENDRITIC_CELL = 3
    MACROPHAGE = 4
    SPINDLE_CELL = 5
    RED_CELL = 6


class Morphology(NamedTuple):
    radius: float
    stretch: float
    """Greatest square root of long axis over short axis."""
    irregularity: float
    cleft: float
    chromatin: float
    """Hematoxylin relative to a small lymphocyte."""
    clumping: float
    membrane: float
    nucleoli: int
    """At most this many."""
    nucleolus_offset: float
    """From the center, as a share of the radius."""
    cytoplasm: float
    """Width of the rim."""


MORPHOLOGY = np.array(
    [
        Morphology(2.55, 1.2, 0.060, 0.00, 1.00, 0.22, 0.12, 0, 0.0, 0.7),
        Morphology(3.00, 1.42, 0.100, 0.55, 0.68, 0.20, 0.26, 0, 0.0, 0.9),
        Morphology(4.90, 1.14, 0.025, 0.00, 0.30, 0.17, 0.50, 3, 0.68, 1.6),
        Morphology(3.90, 1.22, 0.025, 0.00, 0.20, 0.05, 0.32, 1, 0.08, 1.5),
        Morphology(3.50, 1.42, 0.080, 0.30, 0.27, 0.10, 0.30, 0, 0.0, 5.5),
        Morphology(2.90, 2.10, 0.050, 0.00, 0.50, 0.13, 0.22, 0, 0.0, 0.8),
        Morphology(2.70, 1.35, 0.070, 0.00, 0.00, 0.00, 0.00, 0, 0.0, 0.0),
    ]
)
"""A row per `Kind`."""

_MIXTURES: dict[Zone, tuple[float, dict[Kind, float]]] = {
    Zone.MANTLE: (5.9, {Kind.LYMPHOCYTE: 0.992, Kind.DENDRITIC_CELL: 0.004, Kind.SPINDLE_CELL: 0.004}),
    Zone.PARACORTEX: (
        7.3,
        {Kind.LYMPHOCYTE: 0.88, Kind.CENTROCYTE: 0.06, Kind.MACROPHAGE: 0.025, Kind.SPINDLE_CELL: 0.035},
    ),
    Zone.CENTER: (
        8.0,
        {Kind.CENTROCYTE: 0.81, Kind.LYMPHOCYTE: 0.17, Kind.DENDRITIC_CELL: 0.012, Kind.MACROPHAGE: 0.008},
    ),
    Zone.CAPSULE: (19.0, {Kind.SPINDLE_CELL: 0.85, Kind.LYMPHOCYTE: 0.15}),
    Zone.VESSEL_WALL: (11.0, {Kind.SPINDLE_CELL: 1.0}),
    Zone.LUMEN: (5.6, {Kind.RED_CELL: 0.96, Kind.LYMPHOCYTE: 0.04}),
}
"""The spacing of the cells in each zone, and their shares."""


@dataclass(frozen=True)
class Population:
    xy: Doubles
    kind: Ints
    radius: Doubles
    angle: Doubles


def populate(rng: np.random.Generator, anatomy: Anatomy, *, centroblasts_per_hpf: float, spacing: float) -> Population:
    """Place the cells. Each follicle gets its area's share of centroblasts, rounded; `spacing` scales the gaps."""
    sites = [_centroblast_sites(rng, anatomy, centroblasts_per_hpf)]
    kinds = [np.full(len(sites[0]), Kind.CENTROBLAST)]
    for zone, (pitch, shares) in _MIXTURES.items():
        points = _jittered_lattice(rng, anatomy.size_um, pitch * spacing)
        sites.append(points[anatomy.zones(points) == zone])
        kinds.append(rng.choice(list(shares), len(sites[-1]), p=list(shares.values())))
    xy, kind = np.concatenate(sites), np.concatenate(kinds).astype(np.int64)
    radius = MORPHOLOGY[kind, 0] * rng.normal(1, 0.08, len(kind)).clip(0.8, 1.25)
    grazed = (rng.random(len(kind)) < 0.15) & (kind != Kind.CENTROBLAST)  # cut near a pole
    radius[grazed] *= rng.uniform(0.68, 0.95, grazed.sum())

    room = radius + 0.5 * MORPHOLOGY[kind, -1]
    large = np.isin(kind, (Kind.CENTROBLAST, Kind.MACROPHAGE, Kind.DENDRITIC_CELL))
    if large.any():
        gap, nearest = KDTree(xy[large]).query(xy, distance_upper_bound=12)
        keep = large | (gap > np.append(room[large], 0)[nearest] + 0.3)
        xy, kind, radius, room = xy[keep], kind[keep], radius[keep], room[keep]
    xy = _pushed_apart(xy, room, mobility=np.where(kind == Kind.CENTROBLAST, 0.15, 1.0))
    return Population(xy, kind, radius, _angles(rng, anatomy, xy))


def _jittered_lattice(rng: np.random.Generator, size_um: tuple[float, float], pitch: float) -> Doubles:
    column, row = np.mgrid[: size_um[0] / pitch, : size_um[1] / (0.866 * pitch)].reshape(2, -1)
    points = np.c_[column + row % 2 / 2, row * 0.866]
    return np.asarray((points + rng.normal(0, 0.3, points.shape)) * pitch)


def _centroblast_sites(rng: np.random.Generator, anatomy: Anatomy, per_hpf: float) -> Doubles:
    sites = [np.empty((0, 2))]
    for which in range(len(anatomy.follicles.xy)):
        follicle = shapely.Polygon(anatomy.follicles.outline(which)) & shapely.box(0, 0, *anatomy.size_um)
        count = round(per_hpf * follicle.area * 1e-6 / HPF_MM2)
        points = _jittered_lattice(rng, (2.4 * anatomy.follicles.radius[which],) * 2, 12.0)
        points += anatomy.follicles.xy[which] - 1.2 * anatomy.follicles.radius[which]
        sites.append(rng.permutation(points[shapely.contains_xy(follicle.buffer(-6), *points.T)])[:count])
    return np.concatenate(sites)


def _pushed_apart(xy: Doubles, room: Doubles, mobility: Doubles) -> Doubles:
    first, second = KDTree(xy).query_pairs(11.0, output_type="ndarray").T
    for _ in range(10):
        apart = xy[first] - xy[second]
        gap = np.hypot(*apart.T) + 1e-6
        push = apart * (0.35 * np.maximum(room[first] + room[second] - gap, 0) / gap)[:, None]
        moves = [np.bincount(first, part, len(xy)) - np.bincount(second, part, len(xy)) for part in push.T]
        xy = xy + np.transpose(moves) * mobility[:, None]
    return xy


def _angles(rng: np.random.Generator, anatomy: Anatomy, xy: Doubles) -> Doubles:
    """Random, but along the capsule and around vessels."""
    angle, zone = rng.uniform(0, 2 * np.pi, len(xy)), anatomy.zones(xy)
    angle[zone == Zone.CAPSULE] = rng.normal(0, 0.2, (zone == Zone.CAPSULE).sum())
    if (lining := zone == Zone.VESSEL_WALL).any():
        dx, dy = (xy[lining] - anatomy.vessels.xy[KDTree(anatomy.vessels.xy).query(xy[lining])[1]]).T
        angle[lining] = np.arctan2(dy, dx) + np.pi / 2
    return angle
