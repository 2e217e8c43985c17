"""The two heads that are trained by gradient descent."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from napari_lymphcad.core.arrays import Doubles, Ints, Rgb
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.learn.augment import amounts_of, dyed, rescanned, varied_dyes, warped
from napari_lymphcad.tissue.backbone import Backbone, backbone_named
from napari_lymphcad.tissue.heads import Arrays, Bag, Head

_HIDDEN, _ATTENTION_STEPS, _BAG_TILES = 32, 400, 128
_BATCH, _TUNED_SHARE = 8, 0.75


def _balanced(rng: np.random.Generator, classes: Ints, size: int) -> Ints:
    chances = 1 / np.bincount(classes)[classes]
    return rng.choice(len(classes), size, p=chances / chances.sum())


@dataclass(frozen=True, eq=False)
class ByAttention:
    """A bag's class may show in only a few of its tiles, and gated attention learns which (Ilse et al. 2018)."""

    arrays: Arrays

    @classmethod
    def trained(cls, count: int, bags: Sequence[Bag], classes: Ints) -> Work[Head]:
        everything, rng = np.nan_to_num(np.concatenate([bag.rows for bag in bags])), np.random.default_rng(0)
        fixed = {"mean": everything.mean(0), "spread": everything.std(0) + 1e-6}
        width = everything.shape[1]
        shapes = {
            "tanh": (width, _HIDDEN),
            "gate": (width, _HIDDEN),
            "attend": (_HIDDEN,),
            "classify": (width, count),
            "bias": (count,),
        }
        weights = {
            name: torch.tensor(rng.normal(0, 0.1 / shape[0] ** 0.5, shape), dtype=torch.float32, requires_grad=True)
            for name, shape in shapes.items()
        }
        optimizer, rows = (
            torch.optim.AdamW(weights.values(), 0.03 / width**0.5, weight_decay=0.5),
            [_scaled(bag, fixed) for bag in bags],
        )
        for step in range(_ATTENTION_STEPS):
            chosen, scores = _balanced(rng, classes, 4), []
            for at in chosen:
                logits, attention = _attended(rows[at][rng.permutation(len(rows[at]))[:_BAG_TILES]], weights)
                scores.append(attention.softmax(0) @ logits)
            optimizer.zero_grad()
            functional.cross_entropy(
                torch.stack(scores), torch.from_numpy(classes[chosen]), label_smoothing=0.05
            ).backward()
            optimizer.step()
            if step % 50 == 0:
                yield Progress("Fitting")
        return cls(fixed | {name: values.detach().numpy() for name, values in weights.items()})

    def __call__(self, bag: Bag) -> tuple[Doubles, Doubles]:
        logits, attention = _attended(
            _scaled(bag, self.arrays), {name: torch.tensor(a) for name, a in self.arrays.items()}
        )
        return logits.numpy().astype(float), attention.numpy().astype(float)


def _scaled(bag: Bag, arrays: Arrays) -> Tensor:
    return torch.from_numpy(((np.nan_to_num(bag.rows) - arrays["mean"]) / arrays["spread"]).clip(-6, 6))


def _attended(rows: Tensor, weights: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    attention = ((rows @ weights["tanh"]).tanh() * (rows @ weights["gate"]).sigmoid()) @ weights["attend"]
    return rows @ weights["classify"] + weights["bias"], 4 * attention


@dataclass(frozen=True, eq=False)
class FineTuned:
    """The later layers of a backbone, trained on tiles in other stains and shapes. It holds only those layers."""

    backbone: str
    arrays: Arrays

    @classmethod
    def trained(cls, backbone: str, count: int, steps: int, bags: Sequence[Bag], classes: Ints) -> Work[Head]:
        network, rng = copy.deepcopy(backbone_named(backbone)), np.random.default_rng(0)
        layers = dict(network.named_parameters())
        ends = np.cumsum([layer.numel() for layer in layers.values()])
        tuned = {
            name: layer
            for (name, layer), end in zip(layers.items(), ends, strict=True)
            if end > (1 - _TUNED_SHARE) * ends[-1]
        }
        for name, layer in layers.items():
            layer.requires_grad_(name in tuned)
        seen = torch.from_numpy(network.embedded([bags[at].tiles[0] for at in _balanced(rng, classes, 2 * _BATCH)]))
        mean, spread = seen.mean(0), seen.std(0).mean() * seen.shape[1] ** 0.5 / 4
        last = nn.Linear(seen.shape[1], count, bias=True)
        for part in last.parameters():
            nn.init.zeros_(part)
        optimizer = torch.optim.AdamW(tuned.values(), 1e-4)
        optimizer.add_param_group({"params": list(last.parameters()), "lr": 0.02})
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min((step + 1) / 10, 1 - step / steps))
        for _ in range(steps):
            chosen = _balanced(rng, classes, _BATCH)
            tiles = [_varied(rng, bags[at].tiles[rng.integers(len(bags[at].tiles))]) for at in chosen]
            optimizer.zero_grad()
            logits = last((network(tiles) - mean) / spread)
            functional.cross_entropy(logits, torch.from_numpy(classes[chosen]), label_smoothing=0.1).backward()
            optimizer.step()
            schedule.step()
            yield Progress("Fine-tuning")
        weight = (last.weight / spread).detach()
        arrays = {"classify": weight.T.numpy(), "bias": (last.bias.detach() - weight @ mean).numpy()}
        return cls(backbone, arrays | {name: layer.detach().cpu().half().numpy() for name, layer in tuned.items()})

    @cached_property
    def _network(self) -> Backbone:
        network = copy.deepcopy(backbone_named(self.backbone))
        network.load_state_dict({name: torch.tensor(values) for name, values in self.arrays.items()}, strict=False)
        return network

    def __call__(self, bag: Bag) -> tuple[Doubles, Doubles]:
        return self._network.embedded(bag.tiles) @ self.arrays["classify"].astype(float) + self.arrays[
            "bias"
        ], np.zeros(len(bag.tiles))


def _varied(rng: np.random.Generator, tile: Rgb) -> Rgb:
    return rescanned(rng, dyed(rng, amounts_of(warped(rng, tile)), varied_dyes(rng, 1.0), 1.0))
