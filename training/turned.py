"""A `Scanner` in training. Each filter is used at four quarter turns, so it learns from a quarter of the data."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_lymphcad.core.arrays import Doubles, Floats, Rgb
from napari_lymphcad.learn.augment import amounts_of, dyed, rescanned, varied_dyes
from napari_lymphcad.learn.scanner import POOLED, activated, convolved


class TurnedNet(nn.Module):
    """A layer is its channels, its kernel size, and whether it is pooled."""

    def __init__(self, layers: Sequence[tuple[int, int, bool]]) -> None:
        super().__init__()
        self.weights, self.norms, inputs = nn.ParameterDict(), nn.ModuleDict(), 3
        self.gains, self.biases = nn.ParameterDict(), nn.ParameterDict()
        for number, (channels, size, pooled) in enumerate(layers):
            key = f"_{number}{POOLED * pooled}"
            self.weights[key] = torch.randn(channels // 4, inputs, size, size) / (size * inputs**0.5)
            self.gains[key], self.biases[key] = torch.ones(channels // 4), torch.zeros(channels // 4)
            self.norms[key], inputs = nn.BatchNorm2d(channels, affine=False), channels
        self.weights["_head"], self.biases["_head"] = torch.randn(1, inputs // 4, 1, 1) / inputs, torch.zeros(1)

    def channels_last(self) -> "TurnedNet":
        return self

    def _layers(self) -> Iterator[tuple[str, Tensor, Tensor, Tensor, Tensor, Tensor]]:
        for number, (key, norm) in enumerate(self.norms.items()):
            weight, state = self.weights[key], dict(norm.named_buffers())
            rolled = [weight.unflatten(1, (-1, 4)).roll(k, 2).flatten(1, 2) if number else weight for k in range(4)]
            turned = torch.stack([one.rot90(k, (2, 3)) for k, one in enumerate(rolled)], 1).flatten(0, 1)
            gain, bias = (values[key].repeat_interleave(4) for values in (self.gains, self.biases))
            yield key, turned, state["running_mean"], state["running_var"], gain, bias

    def _head(self) -> tuple[Tensor, Tensor]:
        return self.weights["_head"].repeat_interleave(4, 1) / 2, self.biases["_head"]

    def forward(self, x: Tensor) -> Tensor:
        for key, weight, mean, variance, gain, bias in self._layers():
            x = convolved(x, weight.contiguous(memory_format=torch.channels_last), None)
            x = activated(key, functional.batch_norm(x, mean, variance, gain, bias, self.training, 0.03))
        return convolved(functional.dropout2d(x, 0.1, self.training), *self._head())

    @torch.no_grad()
    def to_weights(self) -> dict[str, Floats]:
        layers = {"head": self._head()}
        for key, weight, mean, variance, gain, bias in self._layers():
            scale = gain / (variance + 1e-5).sqrt()
            layers[key[1:]] = weight * scale[:, None, None, None], bias - mean * scale
        return {
            f"{name}.{part}": values.detach().contiguous().numpy().copy()
            for name, pair in layers.items()
            for part, values in zip(("weight", "bias"), pair, strict=True)
        }


def varied_view(rng: np.random.Generator, rgb: Rgb, middle: Doubles, side: int, step: float) -> tuple[Rgb, Doubles]:
    """A turned, stretched and restained square, `step` source pixels to each of its own, and its map back."""
    turn = rng.uniform(0, 2 * np.pi)
    stretch = step * np.exp(rng.normal(0, 0.09) + rng.normal(0, 0.04, 2)) * (rng.choice([-1, 1]), 1)
    if rng.random() < 0.3:  # interpolation blurs, and sharp images must be seen too
        turn, stretch = 0.0, step * np.sign(stretch)
    matrix = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]]) @ np.diag(stretch)
    back = np.c_[matrix, np.rint(middle - matrix @ np.full(2, (side - 1) / 2))]
    view = cv2.warpAffine(rgb, back, (side, side), None, cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, cv2.BORDER_REFLECT)
    strength = rng.choice([0.4, 1.1])
    return rescanned(rng, dyed(rng, amounts_of(view), varied_dyes(rng, strength), strength)), back
