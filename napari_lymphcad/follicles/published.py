"""Two published ways to find follicles without a network."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.methods import Settings, setting
from napari_lymphcad.core.polygons import polygon_parts, smoothed
from napari_lymphcad.follicles.clustering import cluster_centers, round_pieces
from napari_lymphcad.follicles.maps import MAP_MPP
from napari_lymphcad.follicles.outlines import apart
from napari_lymphcad.preprocess.contour import best_loop, ray_points, sampled
from napari_lymphcad.preprocess.picture import disk

_RADII = np.arange(48.0, 520, MAP_MPP) / MAP_MPP


@dataclass(frozen=True, kw_only=True)
class BrownSettings(Settings):
    clusters: int = setting(4, "Clusters", "How many kinds of color and texture the section has.", 2, 8)
    smallest_um: float = setting(100.0, "Smallest center (µm)", "Narrower ones are dropped.", 40, 400)


@dataclass(frozen=True, kw_only=True)
class ContourSettings(Settings):
    contrast: float = setting(6.0, "Rim contrast", "How much darker the rim must be, in Lab's L.", 1, 20)


def fit_brown(sample: Rgb, mpp: float, settings: BrownSettings) -> Callable[[Rgb, float], list[shapely.Polygon]]:
    traits = _hue_gray_energy(sample, mpp).reshape(-1, 3)
    centers = cluster_centers(traits[:: len(traits) // 8000 + 1], settings.clusters)

    def find(rgb: Rgb, mpp: float) -> list[shapely.Polygon]:
        nearest = (_hue_gray_energy(rgb, mpp) @ (2 * centers.T) - (centers**2).sum(1)).argmax(2)
        brown = (nearest == len(centers) - 1) & (centers[-1, 0] > 0.02)
        return _placed(
            [smoothed(points, 6) for points in round_pieces(brown, settings.smallest_um / MAP_MPP)], rgb, brown.shape
        )

    return find


def _hue_gray_energy(rgb: Rgb, mpp: float) -> Floats:
    small = _on_map(rgb, mpp)
    hue, saturation, _ = cv2.split(cv2.cvtColor(cv2.blur(small, (5, 5)) / np.float32(255), cv2.COLOR_RGB2HSV))
    gray = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    pairs = 4 * (gray >> 6) + np.roll(gray >> 6, 1, 1)
    energy = sum(cv2.blur((pairs == pair).astype(np.float32), (9, 9)) ** 2 for pair in range(16))
    brownness = 4 * saturation * np.cos(np.radians(hue - 30))
    return np.dstack([brownness, cv2.medianBlur(gray, 9) / np.float32(255), energy / 4]).astype(np.float32)


def by_contours(settings: ContourSettings, rgb: Rgb, mpp: float) -> list[shapely.Polygon]:
    light = cv2.cvtColor(_on_map(rgb, mpp) / np.float32(255), cv2.COLOR_RGB2Lab)[..., 0]
    tissue = (light < 85).astype(np.float32)

    def around(sigma_um: float) -> Floats:
        total, weight = (cv2.GaussianBlur(image, (0, 0), sigma_um / MAP_MPP) for image in (light * tissue, tissue))
        return np.asarray(total / (weight + 1e-3))

    flat, coarse = around(14) - (background := around(300)), around(45) - background
    solid = cv2.blur(tissue, (15, 15)) > 0.9
    found = []
    for seed in np.argwhere((coarse >= cv2.dilate(coarse, disk(10))) & (coarse > 0) & solid)[:, ::-1] + 0.5:
        points = ray_points(seed, _RADII)
        loop = best_loop(
            points, _RADII, -np.gradient(sampled(flat, points), axis=1) - 0.01 * _RADII.astype(np.float32), 1.0
        )
        inside, rim = (sampled(flat, (seed + (loop - seed) * scale)[None]) for scale in (0.6, 1.2))
        if (contrast := float(np.median(inside) - np.percentile(rim, 70))) > settings.contrast:
            found.append((contrast, smoothed(loop, 5)))
    return _placed([loop for _, loop in sorted(found, key=lambda one: -one[0])], rgb, light.shape)


def _on_map(rgb: Rgb, mpp: float) -> Rgb:
    size = [max(round(side * mpp / MAP_MPP), 1) for side in rgb.shape[1::-1]]
    return np.asarray(cv2.resize(rgb, size, interpolation=cv2.INTER_AREA))


def _placed(loops: list[np.ndarray], rgb: Rgb, shape: tuple[int, ...]) -> list[shapely.Polygon]:
    """In the image's pixels. Of two that mostly overlap, the earlier stays."""
    scale, frame = np.divide(rgb.shape[1::-1], shape[::-1]), shapely.box(0, 0, *rgb.shape[1::-1])
    kept: list[shapely.Polygon] = []
    for outline in (part & frame for loop in loops for part in polygon_parts(shapely.Polygon(loop * scale))[:1]):
        if not any(other.intersects(outline.centroid) or outline.intersects(other.centroid) for other in kept):
            kept += polygon_parts(outline)[:1]
    return apart(kept)
