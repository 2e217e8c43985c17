"""Shape and color."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.methods import Settings
from napari_lymphcad.measure.features.scene import FAMILIES, Columns, Scene, counted, entropy
from napari_lymphcad.measure.records import APPEARANCE_FIELDS
from napari_lymphcad.measure.rings import rings_of
from napari_lymphcad.stains.density import separate

_RAYS, _STEPS, _HARMONICS = 32, 40, 6
_CYTOPLASM_UM, _ZERNIKE_PX, _DEGREE = 3.0, 32, 6


@FAMILIES.method("shape", "Shape")
def shape(scene: Scene, settings: Settings) -> Columns:
    """Area, perimeter, axes, eccentricity, solidity, circularity, extent, ellipse residual, curvature, the radius in
    eight directions, and Fourier descriptors of the radius.
    """
    columns = {name: values for name, values in scene.measured.items() if name not in APPEARANCE_FIELDS}
    turns = np.arange(_RAYS) * 2 * np.pi / _RAYS
    radii = _radii(scene, across := np.cos(turns), down := np.sin(turns))
    y, x = np.divmod(scene.where, scene.labels.shape[1]) - scene.centers[scene.owner].T[::-1]
    xx, xy, yy = (np.bincount(scene.owner, a * b)[:, None] / scene.sizes[:, None] for a, b in ((x, x), (x, y), (y, y)))
    xx, yy = xx + 1 / 12, yy + 1 / 12  # a pixel has a width of its own
    ellipse = np.sqrt(4 * (xx * yy - xy * xy) / (yy * across**2 - 2 * xy * across * down + xx * down**2))
    waves, orders = np.fft.rfft(radii)[:, : _HARMONICS + 1], 1j * np.arange(_HARMONICS + 1)
    r, slope, bend = (np.fft.irfft(waves * orders**power, _RAYS) * scene.mpp for power in range(3))
    curvature = (r**2 + 2 * slope**2 - r * bend) / (r**2 + slope**2) ** 1.5
    return columns | {
        "extent": scene.sizes / (scene.bounds[:, 2:4] - scene.bounds[:, :2]).prod(1),
        "ellipse_residual": np.sqrt(((radii - ellipse) ** 2).mean(1)) / ellipse.mean(1),
        "curvature_mean": np.abs(curvature).mean(1),
        "curvature_std": curvature.std(1),
        **{f"radius_{45 * way}_um": radii[:, way * _RAYS // 8] * scene.mpp for way in range(8)},
        **{f"fourier_{order}": np.abs(waves[:, order] / waves[:, 0]) for order in range(1, _HARMONICS + 1)},
    }


def _radii(scene: Scene, across: Doubles, down: Doubles) -> Doubles:
    """(objects, rays): how far each reaches from its center."""
    step = np.hypot(*(scene.bounds[:, 2:4] - scene.bounds[:, :2]).T) * 0.75 / _STEPS
    radii, own, (x, y) = np.zeros((scene.count, _RAYS)), np.arange(scene.count)[:, None] + 1, scene.centers.T + 1.5
    padded = np.pad(scene.labels, 1)
    for reach in (step[:, None] * (number + 0.5) for number in range(_STEPS)):
        columns = (x[:, None] + reach * across).astype(int).clip(0, padded.shape[1] - 1)
        rows = (y[:, None] + reach * down).astype(int).clip(0, padded.shape[0] - 1)
        np.copyto(radii, reach + step[:, None] / 2, where=padded[rows, columns] == own)
    return radii


@FAMILIES.method("zernike", "Zernike moments")
def zernike(scene: Scene, settings: Settings) -> Columns:
    """The outline's form up to degree 6, whatever its size and turn."""
    from mahotas.features import zernike_moments

    rows = []
    for label, (left, top, right, bottom) in enumerate(scene.bounds[:, :4].tolist(), 1):
        step = max(right - left, bottom - top) // (2 * _ZERNIKE_PX) + 1
        mask = scene.labels[top:bottom:step, left:right:step] == label
        mask.flat[0] |= not mask.any()
        points = np.argwhere(mask)
        rows.append(zernike_moments(mask, np.hypot(*(points - points.mean(0)).T).max() + 0.5, _DEGREE, points.mean(0)))
    orders = [(n, m) for n in range(_DEGREE + 1) for m in range(n % 2, n + 1, 2)]
    return {f"zernike_{n}_{m}": values for (n, m), values in zip(orders, np.transpose(rows), strict=True) if n > 1}


@FAMILIES.method("cytoplasm", "Nucleus to cytoplasm")
def cytoplasm(scene: Scene, settings: Settings) -> Columns:
    """The area over that of the stained ring 3 µm wide around it, which neighbors share."""
    rings = rings_of(scene.labels, _CYTOPLASM_UM / scene.mpp)[scene.gray < 0.92 * np.mean(scene.stains.white)]
    area = np.bincount(rings, minlength=scene.count + 1)[1:]
    return {"cytoplasm_um2": area * scene.mpp**2, "nucleus_to_cytoplasm": scene.sizes / np.where(area, area, np.nan)}


@FAMILIES.method("color", "Color")
def color(scene: Scene, settings: Settings) -> Columns:
    """Mean, deviation, skewness, kurtosis, entropy and an 8-bin histogram of red, green, blue and both stains."""
    pixels, columns = scene.rgb.reshape(-1, 3)[scene.where], Columns()
    first, second = (100 * separate(pixels[None], scene.stains)[0, :, :2] + 0.5).clip(0, 255).astype(np.uint8).T
    for name, values in zip(("red", "green", "blue", "stain1", "stain2"), (*pixels.T, first, second), strict=True):
        shares = counted(scene.owner, values, scene.count, 256) / scene.sizes[:, None]
        mean, second_, third, fourth = (shares @ np.arange(256.0)[:, None] ** np.arange(1, 5)).T
        variance = second_ - mean**2
        spread, unit = np.where(variance > 1e-6, variance, np.nan), 0.01 if name.startswith("stain") else 1
        columns |= {
            f"{name}_mean": mean * unit,
            f"{name}_std": np.sqrt(variance.clip(0)) * unit,
            f"{name}_skewness": (third - 3 * mean * variance - mean**3) / spread**1.5,
            f"{name}_kurtosis": (fourth - 4 * mean * third + 6 * mean**2 * second_ - 3 * mean**4) / spread**2 - 3,
            f"{name}_entropy": entropy(shares.reshape(-1, 64, 4).sum(2)),
            **{f"{name}_bin_{at}": part for at, part in enumerate(shares.reshape(-1, 8, 32).sum(2).T)},
        }
    return columns


@FAMILIES.method("chromatin", "Chromatin and nucleoli")
def chromatin(scene: Scene, settings: Settings) -> Columns:
    """The stain, nucleoli and their position, and the membrane, as a case measures them."""
    return {name: scene.measured[name] for name in APPEARANCE_FIELDS}


@FAMILIES.method("gradient", "Gradient")
def gradient(scene: Scene, settings: Settings) -> Columns:
    """The steepness of gray: its mean, deviation and entropy, and the share of pixels on an edge."""
    dx, dy = cv2.spatialGradient(scene.gray)
    steepness = cv2.magnitude(dx.astype(np.float32), dy.astype(np.float32)) / 8
    return {
        "gradient_mean": scene.mean(steepness),
        "gradient_std": scene.deviation(steepness),
        "gradient_entropy": entropy(scene.shares(steepness.clip(0, 31).astype(np.uint8), 32)),
        "edge_share": scene.mean(cv2.Canny(dx, dy, 60, 120)) / 255,
    }
