"""Train the mitosis network. A run resumes from the checkpoint in its folder."""

import argparse

import numpy as np
from torch import Tensor
from torch.nn import functional

from napari_lymphcad.core.arrays import Doubles, Floats, Rgb
from napari_lymphcad.learn.scanner import scanner_input
from training import loop
from training.mitoses import sources
from training.turned import TurnedNet, varied_view

LAYERS = [(16, 4, False), (32, 4, False), (40, 3, True), (64, 3, False), (64, 3, False), (96, 1, False)]
WINDOW_PX, STRIDE_PX, OUTPUTS = 54, 8, 6
SIDE_PX = WINDOW_PX + STRIDE_PX * (OUTPUTS - 1)
FIGURES, CARCINOMAS, LYMPHOCYTES, SPOTS = 18, 7, 4, 3
_ON_PX, _OFF_PX = 6.0, 14.0
_PLACES = np.indices((OUTPUTS, OUTPUTS))[::-1].transpose(1, 2, 0) * STRIDE_PX + (WINDOW_PX - 1) / 2


def with_figure(rng: np.random.Generator, crop: sources.Crop) -> tuple[Floats, Floats]:
    """Cut at random, so that a mirrored edge says nothing about where the figure is."""
    (left, top), (right, bottom) = rng.integers(-24, 24, (2, 2)).clip(0)
    rgb = crop.rgb[top : len(crop.rgb) - bottom, left : crop.rgb.shape[1] - right]
    figures, size = crop.figures - 0.5 - (left, top), np.array(rgb.shape[1::-1])
    view, back = varied_view(rng, rgb, size / 2 + rng.uniform(-9, 9, 2), SIDE_PX, 1.0)
    places = _PLACES @ back[:, :2].T + back[:, 2]
    away = np.linalg.norm(places[:, :, None] - figures, axis=3).min(2)
    known = ((places >= 0) & (places < size)).all(2) & ((away < _ON_PX) | (away > _OFF_PX))
    return scanner_input(view), np.array([away < _ON_PX, known * np.where(away < _ON_PX, 2, 1)], np.float32)


def without(rng: np.random.Generator, rgb: Rgb, weight: float, middle: Doubles | None = None) -> tuple[Floats, Floats]:
    view, _ = varied_view(rng, rgb, rng.uniform(0, rgb.shape[1::-1]) if middle is None else middle, SIDE_PX, 1.0)
    return scanner_input(view), np.full((2, OUTPUTS, OUTPUTS), [[[0]], [[weight]]], np.float32)


def loss_of(logits: Tensor, targets: Tensor) -> Tensor:
    return 8 * functional.binary_cross_entropy_with_logits(logits[:, 0], 0.98 * targets[:, 0], targets[:, 1])


def lesson(rank: int, options: argparse.Namespace) -> loop.Lesson:
    crops = [sources.Crop(sources.resized(rgb, 0.25), figures / 2) for rgb, figures in sources.crops(held_out=False)]
    negatives = [(list(sources.carcinomas()), CARCINOMAS, 1.0), (list(sources.lymphocytes()), LYMPHOCYTES, 3.0)]
    spotted = [sources.lone_nuclei(), sources.mixed_infiltrate()]

    def batch(rng: np.random.Generator) -> list[tuple[Floats, Floats]]:
        return (
            [
                without(rng, rgb, 3.0, spot + rng.uniform(-16, 16, 2))
                for rgb, spots in spotted
                for spot in rng.choice(spots, SPOTS)
            ]
            + [with_figure(rng, crops[at]) for at in rng.integers(len(crops), size=FIGURES)]
            + [
                without(rng, images[at], weight)
                for images, count, weight in negatives
                for at in rng.integers(len(images), size=count)
            ]
        )

    return loop.Lesson("mitoses", TurnedNet(LAYERS), batch, loss_of)


if __name__ == "__main__":
    loop.run(lesson, loop.parser(__doc__, steps=12000).parse_args())
