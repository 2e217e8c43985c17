"""A plain stack of unpadded convolutions, which scores every window of an image in one pass."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import torch
from torch import Tensor
from torch.nn import functional

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.parallel import in_worker
from napari_lymphcad.learn.inference import best_cpu_precision

POOLED = "_pooled"
"""A layer whose name ends so is followed by 2 by 2 maximum pooling. One with a kernel of 4 has a stride of 2."""
_DENSITY = (-1.5 * np.log((np.arange(256) + 24) / 279) - 1).astype(np.float32)
_PIECE_PX = 512


def scanner_input(rgb: Rgb) -> Floats:
    return np.asarray(cv2.LUT(rgb, _DENSITY))


def convolved(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    return functional.conv2d(x, weight, bias, 2 if weight.shape[2] == 4 else 1)


def activated(name: str, x: Tensor) -> Tensor:
    return (functional.max_pool2d(x, 2) if name.endswith(POOLED) else x).relu()


class Scanner:
    """Its layers run in the order of their names, and the last gives a logit."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        names = sorted(key.removesuffix(".weight") for key in weights if key.endswith(".weight"))
        # The logits stay in float32, or neighbors would tie.
        precisions = [best_cpu_precision()] * (len(names) - 1) + [torch.float32]
        self._layers = [
            (
                name,
                torch.tensor(weights[f"{name}.weight"]).to(dtype=precision, memory_format=torch.channels_last),
                torch.tensor(weights[f"{name}.bias"], dtype=precision),
            )
            for name, precision in zip(names, precisions, strict=True)
        ]
        self.window, self.stride = 1, 1
        for name, weight, _ in self._layers:
            self.window += (weight.shape[2] - 1 + name.endswith(POOLED)) * self.stride
            self.stride *= 2 if weight.shape[2] == 4 or name.endswith(POOLED) else 1
        self.margin = (self.window - self.stride) // 2

    def __call__(self, rgb: Rgb) -> Floats:
        """A logit for each square of `stride` pixels. The image is mirrored at its edges."""
        step, margin = self.stride, self.margin
        below, beside = (margin + -side % step for side in rgb.shape[:2])
        padded = cv2.copyMakeBorder(rgb, margin, below, margin, beside, cv2.BORDER_REFLECT)
        whole = Box.of(rgb).snapped(step)
        logits = np.empty((whole.height // step, whole.width // step), np.float32)
        if in_worker():
            torch.set_num_threads(1)
        for piece in (square.clipped(whole) for square in whole.grid(_PIECE_PX)):
            pixels = padded[piece.padded(margin).within(whole.padded(margin))]
            logits[piece.reduced(step).within(whole)] = self._logits(pixels)
        return logits

    @torch.inference_mode()
    def _logits(self, rgb: Rgb) -> Floats:
        x = torch.from_numpy(scanner_input(rgb))[None].permute(0, 3, 1, 2)
        for name, weight, bias in self._layers[:-1]:
            x = activated(name, convolved(x.to(weight.dtype), weight, bias))
        return np.asarray(convolved(x.float(), *self._layers[-1][1:])[0, 0].numpy())


@cache
def shipped(path: Path) -> Scanner:
    return Scanner(safetensors.numpy.load_file(path))
