"""Train the follicle network. A run resumes from the checkpoint in its folder."""

import argparse

import numpy as np
from torch import Tensor
from torch.nn import functional

from napari_lymphcad.follicles.network_input import CHANNELS
from napari_lymphcad.learn.torch_unet import TorchUNet
from napari_lymphcad.learn.unet import deep_layer_shapes
from training import loop
from training.follicles import sources
from training.follicles.collage import Textures
from training.follicles.crops import Cropper

WIDTHS = (12, 20, 32, 40, 48, 48)
BATCH = 6
SHARES = {"real": 0.66, "collage": 0.24, "synthetic": 0.1}
CASE_WEIGHTS = {
    "node": 3,
    "appendix": 3,
    "tonsil-2": 2.5,
    "tonsil-4": 2.5,
    "tonsil-5": 2,
    "tonsil-7": 0.5,
    "pancreas": 0.3,
}
"""Others weigh 1. A case's images share its weight."""


def loss_of(maps: Tensor, targets: Tensor) -> Tensor:
    wanted, weight = targets[:, :2], targets[:, 2:]
    found = maps.sigmoid() * weight
    dice = (2 * (found * wanted).sum() + 200) / ((found + wanted * weight).sum() + 200)
    return functional.binary_cross_entropy_with_logits(maps, 0.005 + 0.99 * wanted, weight) + 0.5 * (1 - dice)


def lesson(rank: int, options: argparse.Namespace) -> loop.Lesson:
    real = [section for section in sources.real() if section.case not in options.leave_out]
    rng, cases = np.random.default_rng(rank), [section.case for section in real]
    textures = [Textures(section) for section in real if section.centers.any()]
    groups = {
        "real": real,
        "collage": [texture.collage(rng) for texture in textures for _ in range(options.made)],
        "synthetic": sources.synthetic(options.made, rank),
    }
    weights = {name: np.ones(len(group)) for name, group in groups.items()}
    weights["real"] = np.array([CASE_WEIGHTS.get(case, 1) / cases.count(case) for case in cases])
    chance = np.concatenate([SHARES[name] * weight / weight.sum() for name, weight in weights.items()])
    pool = [Cropper(section) for group in groups.values() for section in group]
    return loop.Lesson(
        "follicles",
        TorchUNet(deep_layer_shapes(CHANNELS, WIDTHS, 2), normalized=True),
        lambda rng: [pool[which](rng) for which in rng.choice(len(pool), BATCH, p=chance)],
        loss_of,
    )


if __name__ == "__main__":
    parser = loop.parser(__doc__, steps=9000)
    parser.add_argument("--made", type=int, default=40, help="collages per section, and synthetic sections")
    parser.add_argument("--leave-out", nargs="*", default=[], help="cases to score on, such as appendix or tonsil-2")
    loop.run(lesson, parser.parse_args())
