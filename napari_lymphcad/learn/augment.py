"""The same tissue as other laboratories would have stained and scanned it."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats, Rgb

_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 1) / 256)
_HEMATOXYLIN, _EOSIN, _DAB = (0.62, 0.72, 0.31), (0.17, 0.88, 0.42), (0.33, 0.55, 0.77)
_DYES = np.array([_HEMATOXYLIN, _EOSIN, np.cross(_HEMATOXYLIN, _EOSIN)])


def amounts_of(rgb: Rgb) -> Floats:
    """(H, W, 3) hematoxylin, eosin and the rest."""
    return np.asarray(cv2.transform(cv2.LUT(rgb, _DENSITY), np.linalg.inv(_DYES).T))


def varied_dyes(rng: np.random.Generator, strength: float) -> Doubles:
    dyes = _DYES + strength * rng.normal(0, 0.07, (3, 3))
    return np.asarray(dyes * np.exp(strength * (rng.normal(0, 0.22) + rng.normal(0, 0.22, (3, 1)))))


def with_dab(rng: np.random.Generator) -> Doubles:
    """The dyes of immunohistochemistry: a blue counterstain, a faint background, and DAB as the third."""
    counterstain = np.array([0.70, 0.60, 0.30]) * rng.normal(1, 0.08, 3) * rng.uniform(0.35, 1)
    background = np.array(_DAB if rng.random() < 0.3 else (0.6, 0.58, 0.52)) * rng.uniform(0, 0.5)
    return np.array([counterstain, background, np.array(_DAB) * rng.normal(1, 0.1, 3)])


def dyed(rng: np.random.Generator, amounts: Floats, dyes: Doubles, strength: float) -> Rgb:
    gamma = float(np.exp(strength * rng.normal(0, 0.1)))
    light = np.exp(-gamma * cv2.transform(amounts, dyes.T).clip(0))
    flare = float(strength * rng.uniform(-0.04, 0.08))
    white = (256 * (1 + strength * (rng.normal(0, 0.04) + rng.normal(0, 0.015, 3)))).astype(np.float32)
    return np.asarray(((flare + (1 - flare) * light) * white).clip(0, 255), np.uint8)


def rescanned(rng: np.random.Generator, rgb: Rgb) -> Rgb:
    focus = rng.random()
    if focus < 0.2:
        rgb = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.1))
    elif focus < 0.45:
        amount = rng.uniform(0.2, 1.3)
        rgb = cv2.addWeighted(rgb, 1 + amount, cv2.GaussianBlur(rgb, (0, 0), 1.0), -amount, 0)
    if rng.random() < 0.2:
        noise = rng.standard_normal((*rgb.shape[:2], 1), np.float32) * rng.uniform(1, 6)
        rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        encoded = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])[1]
        rgb = cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)
    return rgb


def warped(rng: np.random.Generator, rgb: Rgb) -> Rgb:
    """Flipped, turned, scaled, sheared and bent elastically. What comes into view is mirrored."""
    turn, middle = rng.uniform(0, 2 * np.pi), (np.array(rgb.shape[1::-1]) - 1) / 2
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    matrix = rotation @ [[rng.choice([-1, 1]), rng.normal(0, 0.06)], [0, 1]] * np.exp(rng.normal(0, 0.08))
    bend = cv2.resize(rng.normal(0, 0.01 * len(rgb), (5, 5, 2)), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    where = (np.indices(rgb.shape[:2])[::-1].transpose(1, 2, 0) - middle) @ matrix.T + middle + bend
    return np.asarray(cv2.remap(rgb, where.astype(np.float32), None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))
