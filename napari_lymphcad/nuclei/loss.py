"""What the nuclei network is trained to lower."""

from torch import Tensor
from torch.nn import functional


def loss_of(maps: Tensor, targets: Tensor) -> Tensor:
    logit, coverage, weight, known = maps[:, 0], targets[:, 0], targets[:, 3], targets[:, 4]
    nuclear = logit.sigmoid() * known
    dice = (2 * (nuclear * coverage).sum((1, 2)) + 50) / ((nuclear + coverage).sum((1, 2)) + 50)
    miss = ((maps[:, 1:3] - targets[:, 1:3]).square().sum(1) + 0.01).sqrt()
    # Crops with few nuclei weigh nearly as much as crowded ones.
    pointing = (miss * weight).sum((1, 2)) / (0.5 * weight.sum((1, 2)) + 0.12 * weight[0].numel())
    entropy = functional.binary_cross_entropy_with_logits(logit, coverage, known)
    return entropy + 0.4 * (1 - dice.mean()) + 2 * pointing.mean()
