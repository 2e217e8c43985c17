"""A synthetic slide simple enough to reason about, and ways to compare cases."""

import cv2
import numpy as np
import tifffile

from napari_lymphcad.case.objects import classes_of

WATERSHED = {"nuclei": {"method": "watershed"}}
MPP, PITCH, RADIUS = 0.25, 64, 11
WIDTH, HEIGHT = 2304, 1856
SITES = [(x, y) for y in range(PITCH, HEIGHT, PITCH) for x in range(PITCH, WIDTH, PITCH)]
"""Many lie on the edges and corners of storage blocks."""
BLASTS = [(320, 192), (1024, 512), (1600, 1280)]
PINK, PURPLE, PALE_PURPLE = (232, 180, 212), (62, 40, 120), (128, 100, 172)


def add_nucleoli(rgb, x, y, radius=20):
    """And a membrane, which together make a pale disc a centroblast."""
    cv2.circle(rgb, (x, y), radius, PURPLE, 2)
    for dx, dy in ((-11, 3), (8, -8), (5, 10)):
        cv2.circle(rgb, (x + dx, y + dy), 3, (40, 22, 90), -1)


def disc_image(width=WIDTH, height=HEIGHT):
    rgb = np.full((height, width, 3), PINK, np.uint8)
    for site in SITES:
        cv2.circle(rgb, site, 21 if site in BLASTS else RADIUS, PALE_PURPLE if site in BLASTS else PURPLE, -1)
    for x, y in BLASTS:
        add_nucleoli(rgb, x, y)
    return rgb


def write_tiff(path, rgb, mpp=MPP):
    resolution = {"resolution": (1e4 / mpp, 1e4 / mpp), "resolutionunit": "CENTIMETER"} if mpp else {}
    tifffile.imwrite(path, rgb, tile=(256, 256), compression="zlib", photometric="rgb", **resolution)
    return path


def disc_slide(path):
    return write_tiff(path, disc_image())


def outlines(nuclei):
    return sorted(zip(*(nuclei[name].tolist() for name in ("x", "y", "area")), strict=True))


def state(case):
    """All that a reader can see of a case."""
    nuclei = case.nuclei()
    columns = [nuclei[name].tolist() for name in ("id", "x", "y", "area", "chosen_class", "corrected", "excluded")]
    rows = sorted(zip(*columns, classes_of(nuclei).tolist(), strict=True))
    return (
        rows,
        sorted(case.regions(), key=lambda region: region.id),
        case.notes(),
        case.classes(),
        case.counts(),
        case.mpp,
    )


def square(x, y, reach):
    return np.array(
        [(x - reach, y - reach), (x + reach, y - reach), (x + reach, y + reach), (x - reach, y + reach)], float
    )
