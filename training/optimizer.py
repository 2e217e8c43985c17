"""An optimizer for small convolutional networks on a small budget."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


class OrthogonalMomentum(torch.optim.Optimizer):
    """Momentum whose update is orthogonalized per kernel (Muon, Jordan et al. 2024).

    torch's own takes matrices only and computes in bfloat16, which is slow on most CPUs.
    """

    def __init__(self, kernels: Iterable[nn.Parameter], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 0.07)
                update = _orthogonalized(kernel.grad.lerp(momentum, 0.93).flatten(1)).view(kernel.shape)
                kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update, alpha=group["lr"])


def _orthogonalized(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1."""
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
