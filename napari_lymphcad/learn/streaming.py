"""Run the U-Net down an image a few rows at a time.

The result is that of one pass over the whole image, but the working set stays in the processor's cache.
"""

import itertools
from collections import defaultdict

import torch
from torch import Tensor
from torch.nn import functional

from napari_lymphcad.learn.torch_unet import TorchUNet
from napari_lymphcad.learn.unet import unet


class RowStream:
    """`Operations` that hold back the rows for which they lack neighbors, and use them with the next strip."""

    def __init__(self, model: TorchUNet) -> None:
        self._model = model
        self._held: dict[str, list[Tensor]] = defaultdict(list)
        self._last = False
        self._sums = itertools.count()

    def feed(self, strip: Tensor, *, last: bool) -> Tensor:
        """The output rows that this strip completes. All strips but the last must be taller than the U-Net's reach."""
        self._last, self._sums = last, itertools.count()
        return unet(self, strip)

    def conv(self, name: str, x: Tensor, *, stride: int = 1, relu: bool = True) -> Tensor:
        weight, bias = self._model.weights[f"_{name}"], self._model.biases[f"_{name}"]
        size = weight.shape[2]
        if size > 1:
            edge = torch.zeros_like(x[:, :, :1])
            x = _stacked([*(self._held[name] or [edge]), x, *([edge] if self._last else [])])
            self._held[name] = [x[:, :, ((x.shape[2] - size) // stride + 1) * stride :]]
        x = functional.conv2d(x, weight, bias, stride, (0, (size - 1) // 2))
        return x.relu_() if relu else x

    def add_doubled(self, fine: Tensor, coarse: Tensor) -> Tensor:
        name, rows = f"sum {next(self._sums)}", 2 * coarse.shape[2]
        fine = _stacked([*self._held[name], fine])
        self._held[name] = [fine[:, :, rows:]]
        return self._model.add_doubled(fine[:, :, :rows], coarse)

    def unfold(self, x: Tensor) -> Tensor:
        count, channels, height, width = x.shape  # torch's own shuffle is several times slower in channels-last order
        squares = x.view(count, channels // 4, 2, 2, height, width).permute(0, 1, 4, 2, 5, 3)
        return squares.reshape(count, channels // 4, 2 * height, 2 * width)


def _stacked(parts: list[Tensor]) -> Tensor:
    """Join rows in channels-last order, where it is a plain copy."""
    return torch.cat([part.permute(0, 2, 3, 1) for part in parts], 1).permute(0, 3, 1, 2)
