"""Either U-Net as a torch module; the names of its convolutions say which."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.learn.unet import deep_unet, unet


class TorchUNet(nn.Module):
    """Built from convolution shapes. With `normalized`, batch normalization follows each spatial convolution."""

    def __init__(self, shapes: Mapping[str, tuple[int, int, int]], *, normalized: bool = False) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterDict(), nn.ParameterDict()
        self.norms = nn.ModuleDict()
        for name, (inputs, outputs, size) in shapes.items():
            key = f"_{name}"  # torch reserves plain names such as "half"
            self.weights[key] = torch.randn(outputs, inputs, size, size) / (size * inputs**0.5)
            self.biases[key] = torch.zeros(outputs)
            if normalized and size > 1:
                self.norms[key] = nn.BatchNorm2d(outputs, momentum=0.03)

    @classmethod
    def from_weights(cls, weights: Mapping[str, Floats]) -> "TorchUNet":
        kernels = {key.removesuffix(".weight"): value for key, value in weights.items() if key.endswith(".weight")}
        model = cls({name: (w.shape[1], w.shape[0], w.shape[2]) for name, w in kernels.items()})
        for name, weight in kernels.items():
            model.weights[f"_{name}"].data = torch.tensor(weight)
            model.biases[f"_{name}"].data = torch.tensor(weights[f"{name}.bias"])
        return model

    @torch.no_grad()
    def to_weights(self) -> dict[str, Floats]:
        """Plain convolutions, with the normalization folded in."""
        folded = {}
        for key, weight in self.weights.items():
            bias = self.biases[key]
            if key in self.norms:
                norm = self.norms[key].state_dict()
                gain = norm["weight"] / (norm["running_var"] + 1e-5).sqrt()
                weight, bias = weight * gain[:, None, None, None], norm["bias"] - norm["running_mean"] * gain
            folded[f"{key[1:]}.weight"] = weight.detach().contiguous().numpy().copy()
            folded[f"{key[1:]}.bias"] = bias.detach().numpy().copy()
        return folded

    def channels_last(self) -> "TorchUNet":
        """The memory order in which convolutions run fastest."""
        for weight in self.weights.values():
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)
        return self

    def forward(self, image: Tensor) -> Tensor:
        return (deep_unet if "_down_1" in self.weights else unet)(self, image)

    def conv(self, name: str, x: Tensor, *, stride: int = 1, relu: bool = True) -> Tensor:
        key = f"_{name}"
        weight, normalized = self.weights[key], key in self.norms
        x = functional.conv2d(x, weight, None if normalized else self.biases[key], stride, (weight.shape[2] - 1) // 2)
        x = self.norms[key](x) if normalized else x
        return x.relu_() if relu else x

    def add_doubled(self, fine: Tensor, coarse: Tensor) -> Tensor:
        return functional.interpolate(coarse, scale_factor=2.0).add_(fine)

    def unfold(self, x: Tensor) -> Tensor:
        return functional.pixel_shuffle(x, 2)
