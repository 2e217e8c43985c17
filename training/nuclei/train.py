"""Train the nuclei network. A run resumes from the checkpoint in its folder."""

import argparse
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, distributed
from torch.multiprocessing.spawn import spawn
from torch.nn import functional

from napari_lymphcad.learn.torch_unet import TorchUNet
from napari_lymphcad.learn.unet import layer_shapes
from training.nuclei import sources
from training.nuclei.augment import crop
from training.optimizer import OrthogonalMomentum

WIDTHS = (24, 48, 80)
SHARES = {"monuseg": 0.36, "consep": 0.36, "tnbc": 0.1, "synthetic": 0.15, "blood": 0.03}
BATCH = 10
"""Crops per process and step."""


def loss_of(maps: Tensor, targets: Tensor) -> Tensor:
    logit, coverage, weight, known = maps[:, 0], targets[:, 0], targets[:, 3], targets[:, 4]
    nuclear = logit.sigmoid() * known
    dice = (2 * (nuclear * coverage).sum((1, 2)) + 50) / ((nuclear + coverage).sum((1, 2)) + 50)
    miss = ((maps[:, 1:3] - targets[:, 1:3]).square().sum(1) + 0.01).sqrt()
    # Crops with few nuclei weigh nearly as much as crowded ones.
    pointing = (miss * weight).sum((1, 2)) / (0.5 * weight.sum((1, 2)) + 0.12 * weight[0].numel())
    entropy = functional.binary_cross_entropy_with_logits(logit, coverage, known)
    return entropy + 0.4 * (1 - dice.mean()) + 2 * pointing.mean()


def train(rank: int, options: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    folder: Path = options.folder
    meeting = (folder / "processes").resolve().as_uri()
    distributed.init_process_group("gloo", init_method=meeting, rank=rank, world_size=options.processes)
    shares = {name: share for name, share in SHARES.items() if name not in options.leave_out}
    made = {"synthetic": partial(sources.synthetic, options.synthetic, seed=rank), "blood": partial(sources.blood)}
    pools = [made.get(name, partial(sources.public, name))() for name in shares]
    # Images with more nuclei are drawn more often, but not in proportion.
    chances = [np.array([len(np.unique(source.image.labels)) for source in pool]) ** 0.35 for pool in pools]
    chance = np.concatenate([share * c / c.sum() for share, c in zip(shares.values(), chances, strict=True)])
    pool = [source for pool in pools for source in pool]

    model = TorchUNet(layer_shapes(WIDTHS, 3), normalized=True).channels_last()
    kernels = [kernel for key, kernel in model.weights.items() if key != "_head"]
    others = [parameter for parameter in model.parameters() if not any(parameter is kernel for kernel in kernels)]
    optimizers = [OrthogonalMomentum(kernels, 0.02, 0.02), torch.optim.AdamW(others, 0.004, weight_decay=0.0)]
    rates, first, checkpoint = (
        [optimizer.param_groups[0]["lr"] for optimizer in optimizers],
        0,
        folder / "checkpoint.pt",
    )
    parts: list[torch.nn.Module | torch.optim.Optimizer] = [model, *optimizers]
    if checkpoint.exists():
        first, *states = torch.load(checkpoint, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)

    started, recent = time.monotonic(), []
    for step in range(first, options.steps):
        if model.training and step >= 0.75 * options.steps:
            # Statistics of ten unlike crops are noisy, so the last quarter learns with those that it will be run with.
            _average([buffer for buffer in model.buffers() if buffer.is_floating_point()])
            model.eval()
        rng = np.random.default_rng([rank, step])
        crops = [crop(rng, pool[which]) for which in rng.choice(len(pool), BATCH, p=chance / chance.sum())]
        images, targets = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        loss = loss_of(model(images.permute(0, 3, 1, 2)), targets)
        model.zero_grad()
        loss.backward()
        _average([parameter.grad for parameter in model.parameters() if parameter.grad is not None])
        for optimizer, rate in zip(optimizers, rates, strict=True):
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 100, 1, (1 - step / options.steps) / 0.7)
            optimizer.step()
        recent.append(loss.item())
        if rank == 0 and ((step + 1) % 500 == 0 or step + 1 == options.steps):
            torch.save([step + 1, *(part.state_dict() for part in parts)], checkpoint)
            save_file(model.to_weights(), folder / "nuclei.safetensors")
            print(f"step {step + 1}  loss {np.mean(recent[-500:]):.4f}  {time.monotonic() - started:.0f} s", flush=True)


def _average(tensors: list[Tensor]) -> None:
    """Average over the processes, which lose less to a busy core than threads do."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(part.view(tensor.shape) / distributed.get_world_size())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="receives the checkpoint and nuclei.safetensors")
    parser.add_argument("--steps", type=int, default=36000)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--synthetic", type=int, default=250, help="synthetic fields per process")
    parser.add_argument("--leave-out", nargs="*", default=[], choices=list(SHARES), help="for a trial")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    (options.folder / "processes").unlink(missing_ok=True)
    spawn(train, (options,), options.processes)


if __name__ == "__main__":
    main()
