"""Registration on known warps, a real pair, and unrelated slides: `python -m benchmarks.sections`."""

import time
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np

import napari_lymphcad as lc
from benchmarks.common import row
from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.learn.augment import amounts_of, dyed
from training.datasets import data_folder, read_rgb

IMAGES = {"node-he-overview": 2.4, "appendix-overview": 2.0, "spleen-overview": 2.018, "hodgkin-overview": 8.0}
LANDMARKS = Path(__file__).parents[1] / "training/node-landmarks.csv"
"""Model-labelled, on the two images side by side and without the alignment."""
_COUNTERSTAIN = np.array([(0.45, 0.38, 0.14), (0.03, 0.03, 0.03), (0, 0, 0)])


def image(name: str) -> Rgb:
    return read_rgb(data_folder() / "lymphoid/slides" / f"{name}.jpg")


def known_warp(rng: np.random.Generator, rgb: Rgb, mpp: float) -> tuple[Rgb, float, Doubles]:
    """In a counterstain alone: turned, perhaps flipped, coarser, stretched, and bent by about 60 µm.

    Also gives its pixel size, and where each of its pixels lies in the original.
    """
    coarser, turn = rng.uniform(1, 1.6), rng.uniform(0, 2 * np.pi)
    side, sign = round(np.hypot(rgb.shape[0], rgb.shape[1]) / coarser), rng.choice([-1, 1])
    matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) * rng.uniform(0.95, 1.05, 2)
    where = (np.indices((side, side))[::-1].transpose(1, 2, 0) - side / 2) @ (coarser * matrix * (sign, 1)).T
    where += np.divide(rgb.shape[1::-1], 2)
    where += cv2.resize(rng.normal(0, 45 / mpp, (5, 5, 2)), (side, side), interpolation=cv2.INTER_CUBIC)
    restained = dyed(rng, amounts_of(rgb), _COUNTERSTAIN, 0.3)
    moved = cv2.remap(restained, where.astype(np.float32), None, cv2.INTER_LINEAR, borderValue=(250,) * 3)
    return moved, mpp * coarser, where


def main() -> None:
    rng = np.random.default_rng(0)
    row("Pair", "Median error (µm)", "Seconds")
    for name, mpp in IMAGES.items():
        for _ in range(2):
            moved, coarser, where = known_warp(rng, rgb := image(name), mpp)
            y, x = np.argwhere(moved[..., 0] < 190)[::997].T
            started, warp = time.perf_counter(), lc.register(rgb, moved, mpp, coarser)
            seconds = time.perf_counter() - started
            errors = np.hypot(*(warp(where[y, x] + 0.5) - np.c_[x, y] - 0.5).T) * coarser
            row(name, float(np.median(errors)), seconds)
    pairs, started = np.loadtxt(LANDMARKS, delimiter=",", skiprows=1), time.perf_counter()
    warp = lc.register(image("node-he-overview"), image("node-cytokeratin-overview"), 2.4, 3.84)
    errors = np.hypot(*(warp(pairs[:, :2]) - pairs[:, 2:]).T) * 3.84
    row(f"The real pair, {len(pairs)} landmarks", float(np.median(errors)), time.perf_counter() - started)
    others = [(image(name), mpp) for name, mpp in IMAGES.items()]
    others += [(read_rgb(path), 3.9) for path in sorted((data_folder() / "lymphoid/tonsil").glob("tonsil*.jpg"))[:6]]
    refused, unrelated = 0, list(combinations(others, 2))
    for first, second in unrelated:
        try:
            lc.register(first[0], second[0], first[1], second[1])
        except lc.LymphCADError:
            refused += 1
    row("Unrelated pairs refused", refused, f"of {len(unrelated)}")


if __name__ == "__main__":
    main()
