"""Train the metastasis network on PCam's training patches. A run resumes from the checkpoint in its folder."""

import argparse

import cv2
import numpy as np
import shapely
from torch import Tensor
from torch.nn import functional

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.learn.scanner import scanner_input
from napari_lymphcad.slide.slide import open_slide
from training import loop
from training.datasets import MINED, NODE, NODE_MPP, data_folder, index, read_rgb
from training.follicles.sources import outlines
from training.turned import TurnedNet, varied_view

LAYERS = [(24, 4, False), (32, 3, True), (48, 3, False), (64, 3, True), (96, 3, False), (128, 3, True), (192, 1, False)]
MPP, SIDE_PX, BATCH = 0.972, 86, 32
CENTERS = ("slides/appendix-follicle-1.jpg", "slides/appendix-follicle-2.jpg")
"""Germinal centers, as hard negatives. So are the capsule and sinuses of a part of the node."""


def patches(split: str) -> tuple[list[Rgb], list[bool]]:
    rows = [row for row in index(data_folder() / "tissue/pcam") if row["split"].startswith(split)]
    return [read_rgb(data_folder() / "tissue/pcam" / row["file"]) for row in rows], [
        r["label"] == "tumor" for r in rows
    ]


def loss_of(logits: Tensor, targets: Tensor) -> Tensor:
    """The four outputs cover the central 32 pixels, of which any may be the tumor."""
    pooled = (logits.flatten(1).mean(1) + logits.flatten(1).amax(1)) / 2
    return functional.binary_cross_entropy_with_logits(pooled, 0.02 + 0.96 * targets[:, 0])


def lesson(rank: int, options: argparse.Namespace) -> loop.Lesson:
    (images, tumor), scale = patches("train"), 0.5 / MPP
    centers = [
        (
            cv2.resize(read_rgb(data_folder() / "lymphoid" / name), None, None, scale, scale, cv2.INTER_AREA),
            shapely.bounds(outlines(name, "center")[0]) * scale,
        )
        for name in CENTERS
    ]

    with open_slide(data_folder() / "lymphoid" / NODE) as slide:
        node = slide.read_reduced(MINED, MPP / NODE_MPP)
    red, green, _ = cv2.split(cv2.resize(node, None, None, 1 / 16, 1 / 16, cv2.INTER_AREA))
    tissue = 16 * np.vstack([np.argwhere(green < 190), *[np.argwhere((green < 170) & (red > 170))] * 5])[:, ::-1]

    def crop(rng: np.random.Generator) -> tuple[Floats, Floats]:
        if (draw := rng.random()) < 0.07:
            rgb, middle, wanted = node, tissue[rng.integers(len(tissue))] + rng.uniform(0, 16, 2), False
        elif draw < 0.11:
            rgb, bounds = centers[rng.integers(len(centers))]
            middle, wanted = bounds[:2] + rng.uniform(0.15, 0.85, 2) * (bounds[2:] - bounds[:2]), False
        else:
            rgb, wanted = images[at := rng.integers(len(images))], tumor[at]
            middle = 47.5 + rng.uniform(-1, 1, 2) * (8 if wanted else 12)
        return scanner_input(varied_view(rng, rgb, middle, SIDE_PX, 1.0)[0]), np.array([wanted], np.float32)

    return loop.Lesson("metastasis", TurnedNet(LAYERS), lambda rng: [crop(rng) for _ in range(BATCH)], loss_of)


if __name__ == "__main__":
    loop.run(lesson, loop.parser(__doc__, steps=14000).parse_args())
