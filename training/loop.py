"""The training loop of every shipped network. A run resumes from the checkpoint in its folder."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, distributed
from torch.multiprocessing.spawn import spawn

from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.learn.torch_unet import TorchUNet
from training.optimizer import OrthogonalMomentum
from training.turned import TurnedNet


class Lesson(NamedTuple):
    name: str
    model: TorchUNet | TurnedNet
    crops: Callable[[np.random.Generator], list[tuple[Floats, Floats]]]
    """One step's (H, W, C) inputs, each with its targets."""
    loss: Callable[[Tensor, Tensor], Tensor]


LessonMaker = Callable[[int, argparse.Namespace], Lesson]
"""Takes the number of the process, and the options."""


def parser(description: str | None, steps: int) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("folder", type=Path, help="receives the checkpoint and the weights")
    options.add_argument("--steps", type=int, default=steps)
    options.add_argument("--processes", type=int, default=2)
    return options


def run(make: LessonMaker, options: argparse.Namespace) -> None:
    options.folder.mkdir(parents=True, exist_ok=True)
    (options.folder / "processes").unlink(missing_ok=True)
    spawn(_train, (make, options), options.processes)


def _train(rank: int, make: LessonMaker, options: argparse.Namespace) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    folder: Path = options.folder
    meeting = (folder / "processes").resolve().as_uri()
    distributed.init_process_group("gloo", init_method=meeting, rank=rank, world_size=options.processes)
    lesson = make(rank, options)
    model = lesson.model.channels_last()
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
            # Statistics of a few crops are noisy, so the last quarter learns with those that it will be run with.
            _average([buffer for buffer in model.buffers() if buffer.is_floating_point()])
            model.eval()
        rng = np.random.default_rng([rank, step])
        images, targets = (torch.from_numpy(np.stack(part)) for part in zip(*lesson.crops(rng), strict=True))
        loss = lesson.loss(model(images.permute(0, 3, 1, 2)), targets)
        model.zero_grad()
        loss.backward()
        _average([parameter.grad for parameter in model.parameters() if parameter.grad is not None])
        for optimizer, rate in zip(optimizers, rates, strict=True):
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 100, 1, (1 - step / options.steps) / 0.7)
            optimizer.step()
        recent.append(loss.item())
        if rank == 0 and ((step + 1) % 500 == 0 or step + 1 == options.steps):
            torch.save([step + 1, *(part.state_dict() for part in parts)], checkpoint)
            save_file(model.to_weights(), folder / f"{lesson.name}.safetensors")
            print(f"step {step + 1}  loss {np.mean(recent[-500:]):.4f}  {time.monotonic() - started:.0f} s", flush=True)


def _average(tensors: list[Tensor]) -> None:
    """Average over the processes, which lose less to a busy core than threads do."""
    flat = torch.cat([tensor.flatten() for tensor in tensors])
    distributed.all_reduce(flat)
    for tensor, part in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.copy_(part.view(tensor.shape) / distributed.get_world_size())
