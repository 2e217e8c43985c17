"""Find follicle centers by clustering color and texture, then splitting by iterative watershed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Floats, Mask, Rgb
from napari_lymphcad.core.methods import Settings, setting
from napari_lymphcad.core.polygons import outline_of, polygon_parts, smoothed
from napari_lymphcad.follicles.maps import MAP_MPP, TissueMaps
from napari_lymphcad.follicles.outlines import LARGEST_UM
from napari_lymphcad.preprocess.picture import disk
from napari_lymphcad.stains.density import Stains

# An outline is probed on rings: six inside it, five on its rim from 8 to 48 µm out, and one close on either side.
_INSIDE, _RIM = slice(0, 6), slice(6, 11)
_RING_SHARES = np.r_[np.linspace(0.2, 0.85, 6), np.ones(7)][:, None, None]
_RING_STEPS = np.r_[np.zeros(6), np.linspace(8, 48, 5), -16, 16][:, None, None] / MAP_MPP
_SECTORS = 16
_CELLULAR = 0.28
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


def fit_clusters(
    sample: Rgb, mpp: float, stains: Stains, settings: ClusteringSettings
) -> Callable[[Rgb, float], list[shapely.Polygon]]:
    maps = TissueMaps.of(sample, mpp, stains, settings.smoothing_um)
    features = maps.features()[maps.solid]
    if len(features) < 10 * settings.clusters:
        return lambda rgb, mpp: []
    densest = float(np.percentile(maps.darkness[maps.solid], 98))
    cellular = features[features[:, 0] > np.log(_CELLULAR * densest)]
    centers = cluster_centers(cellular[:: len(cellular) // 8000 + 1], settings.clusters)
    return lambda rgb, mpp: _find(rgb, mpp, stains, centers, densest, settings)


def cluster_centers(features: Floats, clusters: int) -> Floats:
    """k-means from even steps of darkness, so the result is repeatable; palest first."""
    clusters = min(clusters, len(features))
    darkness = features[:, 0]
    steps = np.linspace(np.percentile(darkness, 1), np.percentile(darkness, 99), clusters + 1)[1:-1]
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
        for points in round_pieces(cellular & (shade <= darkest), settings.smallest_um / MAP_MPP):
            contrast, sharpness = _rim(points, maps, 0.6 * densest)
            # Small pale patches arise by chance, so they need a stronger rim.
            if contrast >= settings.contrast * (1 + (_CHANCE_UM / MAP_MPP * np.pi / len(points)) ** 2):
                outlines = polygon_parts(shapely.Polygon(smoothed(points, settings.harmonics)))
                candidates += [(sharpness, outline) for outline in outlines[:1]]
    kept: list[shapely.Polygon] = []
    for _, outline in sorted(candidates, key=lambda candidate: -candidate[0]):
        taken = shapely.union_all([other for other in kept if other.intersects(outline)])
        if taken.intersection(outline).area <= 0.1 * min(outline.area, taken.area):  # neighbors, not rivals
            kept.append(polygon_parts(outline - taken)[0])
    scale = np.divide(rgb.shape[1::-1], shade.shape[::-1])
    return [shapely.transform(outline, lambda points: points * scale) for outline in kept]


def round_pieces(mask: Mask, smallest_px: float) -> Iterator[Doubles]:
    """Outlines of the round parts of a mask. What is not round is split again, at ever wider necks."""
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disk(2))
    contours, nesting = cv2.findContours(opened, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for contour, (*_, parent) in zip(contours, nesting[0] if contours else (), strict=True):
        if parent >= 0 and cv2.contourArea(contour) < smallest_px**2:  # macrophages and small tears
            cv2.fillPoly(opened, [contour], (1,))
    pending = [(opened, np.zeros(2), 0.0)]
    while pending:
        piece, corner, neck = pending.pop()
        framed = cv2.copyMakeBorder(piece, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
        deep = cv2.distanceTransform(framed, cv2.DIST_L2, 5)[1:-1, 1:-1] > neck if neck else piece
        _, cores, stats, _ = cv2.connectedComponentsWithStats(deep.view(np.uint8))
        for core, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1):
            if min(width, height) + 2 * neck < 0.8 * smallest_px:
                continue
            left, top = max(x - int(neck) - 1, 0), max(y - int(neck) - 1, 0)
            window = np.s_[top : y + height + int(neck) + 1, left : x + width + int(neck) + 1]
            # Flooding back out from the core, as far as it was eroded, gives its basin.
            outside = (cores[window] != core).view(np.uint8)
            beyond = cv2.distanceTransform(outside, cv2.DIST_L2, 5) if neck else outside
            basin = piece[window] & (beyond <= neck + 0.5)
            points, area = outline_of(basin), cv2.countNonZero(basin)
            if area < np.pi / 4 * smallest_px**2:
                continue
            if area <= np.pi / 4 * (LARGEST_UM / MAP_MPP) ** 2 and _is_round(points, area):
                yield points + corner + (left, top)
            else:
                pending.append((basin, corner + (left, top), 1.4 * neck + 0.3 * smallest_px))


def _is_round(points: Doubles, area: int) -> bool:
    corners = points.astype(np.int32)
    hull = cv2.convexHull(corners)
    width, length = sorted(cv2.minAreaRect(hull)[1])
    if area < 0.88 * (cv2.contourArea(hull) + len(points) / 2) or width < 0.42 * length:
        return False
    probes = corners[:: len(corners) // 24 + 1].tolist()
    return max(cv2.pointPolygonTest(hull, probe, True) for probe in probes) < 0.26 * width  # no waist


def _rim(points: Doubles, maps: TissueMaps, palest_rim: float) -> tuple[float, float]:
    """By what share the rim is darker than the center, in the direction that only a fifth fall short of.

    Also how steeply the tissue darkens across the outline, which picks the best of nested outlines.
    """
    middle = points.sum(0) / len(points)
    rays = points[np.arange(3 * _SECTORS) * len(points) // (3 * _SECTORS)] - middle
    outward = rays / np.maximum(np.hypot(*rays.T), 1e-6)[:, None]
    where = (middle - 0.5 + rays * _RING_SHARES + outward * _RING_STEPS).astype(np.float32)
    darkness, pinkness = (
        cv2.remap(values, where, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for values in (maps.darkness, maps.pinkness)
    )
    sectors = np.sort(darkness[_RIM].max(0).reshape(_SECTORS, -1).sum(1)) / 3
    # Vessels, muscle and fibrous tissue are pale too, but far pinker than the lymphocytes around them.
    if sectors[_SECTORS // 2] <= palest_rim or _median(pinkness[_INSIDE]) > 1.2 * _median(pinkness[_RIM]):
        return 0.0, 0.0
    return float(sectors[_SECTORS // 5]) / _median(darkness[_INSIDE]) - 1, float((darkness[-1] - darkness[-2]).sum())


def _median(values: Floats) -> float:
    """numpy's own takes ten times as long on so few values."""
    return float(np.sort(values, None)[values.size // 2])
