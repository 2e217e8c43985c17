"""An active contour around a point: the closed, smooth path of greatest gain, found exactly."""

import cv2
import numpy as np

from napari_lymphcad.core.arrays import Doubles, Floats

RAYS = 32


def ray_points(center: Doubles, radii_px: Doubles) -> Doubles:
    """(RAYS, radii, 2) x and y."""
    turns = np.arange(RAYS) * 2 * np.pi / RAYS
    return np.asarray(center + np.c_[np.cos(turns), np.sin(turns)][:, None] * radii_px[:, None])


def sampled(image: np.ndarray, points: Doubles, interpolation: int = cv2.INTER_LINEAR) -> Floats:
    where = (points - 0.5).astype(np.float32)
    return np.asarray(cv2.remap(image, where, None, interpolation, borderMode=cv2.BORDER_REPLICATE))


def best_loop(points: Doubles, radii: Doubles, gain: Floats, stiffness: float) -> Doubles:
    """One of `points` on each ray. A step in or out costs more the larger it is against the radius."""
    bend = (
        stiffness * (np.subtract.outer(radii, radii) / (0.06 * np.add.outer(radii, radii) + radii[1] - radii[0])) ** 2
    )
    # Going around twice lets the path close without trying every start.
    total, steps = np.zeros(len(radii)), []
    for ray in range(2 * RAYS):
        ways = total - bend
        steps.append(ways.argmax(1))
        total = ways.max(1) + gain[ray % RAYS]
    path = [int(total.argmax())]
    for step in steps[:0:-1]:
        path.append(int(step[path[-1]]))
    middle = np.arange(RAYS // 2, RAYS // 2 + RAYS)
    return np.asarray(points[middle % RAYS, np.array(path[::-1])[middle]])
