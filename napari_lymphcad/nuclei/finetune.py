"""Teach the nuclei network a reader's outlines."""

from collections.abc import Generator, Mapping, Sequence

import numpy as np
import torch

from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.progress import Progress
from napari_lymphcad.learn.torch_unet import TorchUNet
from napari_lymphcad.nuclei.crops import Source, crop
from napari_lymphcad.nuclei.loss import loss_of

STEPS = 450
_BATCH, _RATE = 6, 4e-4


def fine_tuned(
    weights: Mapping[str, Floats], sources: Sequence[Source], steps: int = STEPS
) -> Generator[Progress, None, dict[str, Floats]]:
    model, rng = TorchUNet.from_weights(weights).channels_last(), np.random.default_rng(0)
    # The normalization is folded into the kernels, so they differ in scale and each needs a rate of its own.
    groups: list[dict[str, object]] = [
        {"params": [kernel], "lr": 10 * _RATE * float(kernel.detach().std())} for kernel in model.weights.values()
    ]
    groups.append({"params": list(model.biases.values())})
    optimizer = torch.optim.Adam(groups, _RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 20, 1 - step / steps))
    sizes = np.array([source.known.sum() for source in sources], float)
    for step in range(steps):
        crops = [crop(rng, sources[which]) for which in rng.choice(len(sources), _BATCH, p=sizes / sizes.sum())]
        images, targets = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        optimizer.zero_grad()
        loss_of(model(images.permute(0, 3, 1, 2)), targets).backward()
        optimizer.step()
        schedule.step()
        yield Progress("Learning", step + 1, steps)
    return model.to_weights()
