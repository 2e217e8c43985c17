"""Synthetic images for the tissue classifiers and the other counts. They prove no accuracy."""

import cv2
import numpy as np
import shapely
from PIL import Image

from napari_lymphcad.case.findings import ScoreMap, store_findings
from napari_lymphcad.case.objects import Region, RegionKind
from napari_lymphcad.stains.density import DAB, HEMATOXYLIN
from tests.helpers import PINK, PURPLE, write_tiff

DENSITIES = (0.0, 0.3, 0.6, 1.0)


def dotted(seed, radius, side=96):
    rng, rgb = np.random.default_rng(seed), np.full((side, side, 3), PINK, np.uint8)
    for point in rng.integers(0, side, (side**2 // (12 * radius**2), 2)).tolist():
        cv2.circle(rgb, point, radius, PURPLE, -1)
    return rgb


def class_folders(folder, cases=3):
    """Two classes, each with a folder per case."""
    for label, radius in (("fine", 2), ("coarse", 6)):
        for case in range(cases):
            (place := folder / label / f"{label}-{case}").mkdir(parents=True)
            for number in range(2):
                Image.fromarray(dotted([radius, case, number], radius)).save(place / f"{number}.png")
    return folder


def immunostained(path):
    """Of 900 nuclei at 0.5 µm, the left 450 are negative, and 150 each are 1+, 2+ and 3+."""
    amounts = np.zeros((2, 930, 930), np.float32)
    amounts[0] = 0.08
    for column, row in np.ndindex(30, 30):
        center, brown = (30 + 30 * column, 30 + 30 * row), DENSITIES[max(column // 5 - 2, 0)]
        cv2.circle(amounts[0], center, 7, 0.6, -1)
        cv2.circle(amounts[1], center, 7, brown, -1)
    amounts *= cv2.GaussianBlur(np.random.default_rng(1).normal(1, 0.8, (930, 930)), (0, 0), 1)
    dyes = np.array([HEMATOXYLIN, DAB]) / np.linalg.norm([HEMATOXYLIN, DAB], axis=1, keepdims=True)
    return write_tiff(path, (255 * 10 ** -(amounts.transpose(1, 2, 0) @ dyes)).astype(np.uint8), 0.5)


def blotchy(seed, side=700):
    """An irregular section with detail at every scale."""
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.normal(size=(n, n)), (side, side), interpolation=cv2.INTER_CUBIC) for n in (5, 20, 60)]
    inside = np.hypot(*(np.indices((side, side)) - side / 2)) / side + 0.04 * layers[0] < 0.42
    return (250 * 10 ** -(((0.5 + 0.15 * sum(layers[1:])).clip(0.1) * inside)[..., None] * (0.65, 0.7, 0.3))).astype(
        "u1"
    )


def plant(case, kind, outlines):
    """As if a search of a slide full of tissue had found these."""
    regions = [Region(0, kind, outline, score=0.9 - at / 100) for at, outline in enumerate(outlines)]
    facts = {"model": "a test", "mpp": case.mpp, "unfamiliar": 0}
    store_findings(
        case, kind, regions, ScoreMap(np.ones((1, case.box.height // 50, case.box.width // 50)), case.box, facts)
    )


def plant_mitoses(case, points):
    plant(case, RegionKind.MITOSIS, [shapely.Point(point).buffer(14) for point in points])
