"""Train the nuclei network. A run resumes from the checkpoint in its folder."""

import argparse
from functools import partial

import numpy as np

from napari_lymphcad.learn.torch_unet import TorchUNet
from napari_lymphcad.learn.unet import layer_shapes
from napari_lymphcad.nuclei.crops import crop
from napari_lymphcad.nuclei.loss import loss_of
from training import loop
from training.nuclei import sources

WIDTHS = (24, 48, 80)
SHARES = {"monuseg": 0.36, "consep": 0.36, "tnbc": 0.1, "synthetic": 0.15, "blood": 0.03}
BATCH = 10
"""Crops per process and step."""


def lesson(rank: int, options: argparse.Namespace) -> loop.Lesson:
    shares = {name: share for name, share in SHARES.items() if name not in options.leave_out}
    made = {"synthetic": partial(sources.synthetic, options.synthetic, seed=rank), "blood": partial(sources.blood)}
    pools = [made.get(name, partial(sources.public, name))() for name in shares]
    # Images with more nuclei are drawn more often, but not in proportion.
    chances = [np.array([len(np.unique(source.labels)) for source in pool]) ** 0.35 for pool in pools]
    chance = np.concatenate([share * c / c.sum() for share, c in zip(shares.values(), chances, strict=True)])
    pool = [source for pool in pools for source in pool]
    return loop.Lesson(
        "nuclei",
        TorchUNet(layer_shapes(WIDTHS, 3), normalized=True),
        lambda rng: [crop(rng, pool[which]) for which in rng.choice(len(pool), BATCH, p=chance / chance.sum())],
        loss_of,
    )


if __name__ == "__main__":
    parser = loop.parser(__doc__, steps=36000)
    parser.add_argument("--synthetic", type=int, default=250, help="synthetic fields per process")
    parser.add_argument("--leave-out", nargs="*", default=[], choices=list(SHARES), help="for a trial")
    loop.run(lesson, parser.parse_args())
