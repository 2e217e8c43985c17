"""Find follicle centers by clustering color and texture, then splitting by iterative watershed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Floats, Mask, Rgb
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.core.polygons import outline_of, polygon_parts
from napari_lymphcad.follicles.maps import MAP_MPP, TissueMaps
from napari_lymphcad.preprocess.clean import disk
from napari_lymphcad.stains.density import Stains

FollicleFinder: TypeAlias = Callable[[Rgb, float], list[shapely.Polygon]]
"""Takes a low-power image and its pixel size, and gives outlines in its pixels."""

FOLLICLES: Step[FollicleFinder] = Step("follicles", "Follicle segmentation")
"""Methods take a low-power sample of the slide, its pixel size and its stains."""

LARGEST_UM = 2000.0
_RIM_UM = (8.0, 48.0)
_SECTORS = 16
_CELLULAR = 0.33
"""Cellular tissue has at least this share of the darkness of the slide's densest."""
_CHANCE_UM = 150.0


@dataclass(frozen=True, kw_only=True)
class ClusteringSettings(Settings):
    clusters: int = setting(10, "Tissue shades", "How many kinds of color and texture to sort the tissue into.", 4, 16)
    smoothing_um: float = setting(
        16.0, "Blur (µm)", "Evens out single cells and macrophages. Raise it for starry-sky centers.", 8, 40
    )
    smallest_um: float = setting(90.0, "Smallest center (µm)", "Narrower pale spots are not follicles.", 40, 400)
    contrast: float = setting(
        0.1, "Rim contrast", "How much darker than the center its rim must be. Lower it for thin mantles.", 0.02, 0.4
    )
    harmonics: int = setting(6, "Outline detail", "Low gives smooth ovals; high follows every indentation.", 2, 20)


@FOLLICLES.method("clustering", "Color and texture clustering")
def clustering(sample: Rgb, mpp: float, stains: Stains, settings: ClusteringSettings) -> FollicleFinder:
    """Finds round, pale, cellular areas within a darker rim. It misses follicles that have no rim."""
    maps = TissueMaps.of(sample, mpp, stains, settings.smoothing_um)
    features = maps.features()[maps.solid]
    if len(features) < 10 * settings.clusters:
        return lambda rgb, mpp: []
    densest = float(np.percentile(maps.darkness[maps.solid], 98))
    cellular = features[features[:, 0] > np.log(_CELLULAR * densest)]
    centers = _cluster_centers(cellular[:: len(cellular) // 8000 + 1], settings.clusters)
    return lambda rgb, mpp: _find(rgb, mpp, stains, centers, densest, settings)


def _cluster_centers(features: Floats, clusters: int) -> Floats:
    """k-means from even steps of darkness, so the result is repeatable; palest first."""
    clusters = min(clusters, len(features))
    darkness = features[:, 0]
    steps = np.linspace(*np.percentile(darkness, [1, 99]), clusters + 1)[1:-1]
    start = np.searchsorted(steps, darkness).astype(np.int32)[:, None]
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 8, 0.0)
    centers = cv2.kmeans(np.ascontiguousarray(features), clusters, start, stop, 1, cv2.KMEANS_USE_INITIAL_LABELS)[2]
    return np.asarray(centers[np.argsort(centers[:, 0])], np.float32)


def _find(
    rgb: Rgb, mpp: float, stains: Stains, centers: Floats, densest: float, settings: ClusteringSettings
) -> list[shapely.Polygon]:
    maps = TissueMaps.of(rgb, mpp, stains, settings.smoothing_um)
    shade = (maps.features() @ (2 * centers.T) - (centers**2).sum(1)).argmax(2)
    cellular = maps.solid & (maps.darkness > _CELLULAR * densest)
    candidates = []
    for darkest in range(len(centers) - 1):
        for points in _round_pieces(cellular & (shade <= darkest), settings.smallest_um / MAP_MPP):
            contrast = _rim_contrast(points, maps, 0.6 * densest)
            # Small pale patches arise by chance, so they need a stronger rim.
            if contrast >= settings.contrast * (1 + (_CHANCE_UM / MAP_MPP * np.pi / len(points)) ** 2):
                outlines = polygon_parts(shapely.Polygon(smoothed(points, settings.harmonics)))
                candidates += [(contrast * outline.area**0.1, outline) for outline in outlines[:1]]
    kept: list[shapely.Polygon] = []
    for _, outline in sorted(candidates, key=lambda candidate: -candidate[0]):
        if not shapely.intersects(kept, outline).any():
            kept.append(outline)
    scale = np.divide(rgb.shape[1::-1], shade.shape[::-1])
    return [shapely.transform(outline, lambda points: points * scale) for outline in kept]


def _round_pieces(mask: Mask, smallest_px: float) -> Iterator[Doubles]:
    """Outlines of the round parts of a mask. What is not round is split again, at ever wider necks."""
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk(2))
    contours, nesting = cv2.findContours(opened, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, (*_, parent) in zip(contours, nesting[0] if contours else (), strict=True):
        if parent >= 0 and cv2.contourArea(contour) < smallest_px**2:  # macrophages and small tears
            cv2.fillPoly(opened, [contour], (1,))
    pending = [(opened, np.zeros(2), 0.0)]
    while pending:
        piece, corner, neck = pending.pop()
        depth = cv2.distanceTransform(np.pad(piece, 1), cv2.DIST_L2, 5)[1:-1, 1:-1]
        count, cores, stats, _ = cv2.connectedComponentsWithStats((depth > neck).view(np.uint8))
        for core in range(1, count):
            x, y, width, height, _ = stats[core]
            if min(width, height) + 2 * neck < 0.8 * smallest_px:
                continue
            left, top = max(x - int(neck) - 1, 0), max(y - int(neck) - 1, 0)
            window = np.s_[top : y + height + int(neck) + 1, left : x + width + int(neck) + 1]
            # Flooding back out from the core, as far as it was eroded, gives its basin.
            beyond = cv2.distanceTransform((cores[window] != core).view(np.uint8), cv2.DIST_L2, 5)
            basin = piece[window] & (beyond <= neck + 0.5)
            points, area = outline_of(basin), cv2.countNonZero(basin)
            if area < np.pi / 4 * smallest_px**2:
                continue
            if area <= np.pi / 4 * (LARGEST_UM / MAP_MPP) ** 2 and _is_round(points, area):
                yield points + corner + (left, top)
            else:
                pending.append((basin, corner + (left, top), 1.4 * neck + 0.3 * smallest_px))


def _is_round(points: Doubles, area: int) -> bool:
    hull = cv2.convexHull(points.astype(np.float32))
    sides = sorted(cv2.minAreaRect(hull)[1])
    return bool(area > 0.9 * (cv2.contourArea(hull) + len(points) / 2) and sides[0] > 0.42 * sides[1])


def _rim_contrast(points: Doubles, maps: TissueMaps, palest_rim: float) -> float:
    """By what share the rim is darker than the center, in the direction that only a fifth fall short of."""
    middle = points.mean(0)
    rays = points[np.linspace(0, len(points), 3 * _SECTORS, endpoint=False).astype(int)] - middle
    outward = rays / np.linalg.norm(rays, axis=1, keepdims=True).clip(1e-6)

    def sampled(values: Floats, where: Doubles) -> Floats:
        x, y = np.moveaxis(where + middle - 0.5, -1, 0).astype(np.float32)
        return np.asarray(cv2.remap(values, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))

    inside = rays * np.linspace(0.2, 0.85, 6)[:, None, None]
    rim = rays + outward * np.linspace(*_RIM_UM, 5)[:, None, None] / MAP_MPP
    center = float(np.median(sampled(maps.darkness, inside)))
    # Vessels, muscle and fibrous tissue are pale too, but far pinker than the lymphocytes around them.
    if np.median(sampled(maps.pinkness, inside)) > 1.2 * np.median(sampled(maps.pinkness, rim)):
        return 0.0
    sectors = sampled(maps.darkness, rim).max(0).reshape(_SECTORS, -1).mean(1)
    weak = float(np.sort(sectors)[_SECTORS // 5])
    return weak / center - 1 if np.median(sectors) > palest_rim else 0.0


def smoothed(points: Doubles, harmonics: int) -> Doubles:
    """A closed outline from its first Fourier descriptors, as 48 vertices."""
    descriptors = np.fft.fft(points @ (1, 1j)) / len(points)
    orders = np.arange(-min(harmonics, len(points) // 2 - 1), min(harmonics, len(points) // 2 - 1) + 1)
    curve = np.exp(2j * np.pi * np.outer(np.arange(48) / 48, orders)) @ descriptors[orders]
    return np.c_[curve.real, curve.imag]
