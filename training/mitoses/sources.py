"""The images that the mitosis network learns from, at its pixel size."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
import shapely

from napari_lymphcad.core.arrays import Doubles, Mask, Rgb
from napari_lymphcad.slide.slide import open_slide
from training.datasets import MINED, NODE, NODE_MPP, data_folder, index, nuclei_set, read_rgb
from training.follicles.sources import outlines

MPP = 0.5


class Crop(NamedTuple):
    rgb: Rgb
    figures: Doubles
    """(N, 2) x and y."""


def crops(held_out: bool) -> list[Crop]:
    """A fifth of the cases are held out. At 0.25 µm per pixel."""
    folder = data_folder() / "mitoses"
    points = pd.read_csv(folder / "points.csv").query("label == 'mitosis'").groupby("file")
    return [
        Crop(read_rgb(folder / row["file"]), points.get_group(row["file"])[["x", "y"]].to_numpy(float))
        for row in index(folder)
        if (zlib.crc32(row["case"].encode()) % 5 == 0) == held_out
    ]


def resized(rgb: Rgb, mpp: float) -> Rgb:
    return np.asarray(cv2.resize(rgb, None, None, mpp / MPP, mpp / MPP, cv2.INTER_AREA))


def carcinomas() -> Iterator[Rgb]:
    """They hold a few true figures, which nobody marked."""
    for name in ("monuseg", "consep", "tnbc"):
        yield from (resized(image.rgb, image.mpp) for image in nuclei_set(name, "train"))
    folder = data_folder() / "nuclei/brca-m2c"
    yield from (read_rgb(folder / "images" / f"{r['name']}.jpg") for r in index(folder) if r["split"] == "train")


def lymphocytes() -> Iterator[Rgb]:
    """Outside germinal centers, which divide."""
    centers = shapely.union_all([*outlines(NODE, "center"), *outlines(NODE, "unsure")])
    with open_slide(data_folder() / "lymphoid" / NODE) as slide:
        for square in (square for square in MINED.grid(500) if MINED.covers(square)):
            if not centers.intersects(shapely.box(*square.bounds)) and (rgb := slide.read(*square)).mean() < 170:
                yield resized(rgb, NODE_MPP)


def lone_nuclei() -> tuple[Rgb, Doubles]:
    """An image, and its dark spots in fat and in the capsule."""
    with open_slide(data_folder() / "lymphoid" / NODE) as slide:
        rgb = resized(slide.read(*MINED), NODE_MPP)
    return rgb, _dark_spots(rgb, 140, cv2.blur(rgb[..., 0], (81, 81)) > 175)


def mixed_infiltrate() -> tuple[Rgb, Doubles]:
    """The left half of a Hodgkin lymphoma, and its lymphocytes and granulocytes. A few are true figures."""
    rgb = read_rgb(data_folder() / "lymphoid/slides/hodgkin-detail.jpg")
    rgb = np.ascontiguousarray(rgb[:, : rgb.shape[1] // 2])
    return rgb, _dark_spots(rgb, 125, np.ones(rgb.shape[:2], bool))


def _dark_spots(rgb: Rgb, darker_than: int, within: Mask) -> Doubles:
    red = cv2.GaussianBlur(rgb[..., 0], (0, 0), 2)
    darkest = (red <= cv2.erode(red, np.ones((11, 11), np.uint8))) & (red < darker_than) & within
    return np.argwhere(darkest)[:, ::-1].astype(float)
