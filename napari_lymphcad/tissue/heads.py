"""From described tiles to classes. A bag is the tiles of one image, region or slide."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from napari_lymphcad.core.arrays import Doubles, Floats, Ints, Rgb
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.learn.fitted import Fitted, Methods

Arrays = Mapping[str, np.ndarray]
_MOST_ROWS = 12_000


class Bag(NamedTuple):
    rows: Floats
    looks: Floats
    tiles: Sequence[Rgb] = ()
    """Kept only for a network that is fine-tuned."""


class Head(Protocol):
    @property
    def arrays(self) -> Arrays:
        """All that it is made from."""

    def __call__(self, bag: Bag) -> tuple[Doubles, Doubles]:
        """Each tile's logits, and the logit of its weight in the bag."""


Trainer = Callable[[Sequence[Bag], Ints], Work[Head]]


def pooled(logits: Doubles, attention: Doubles) -> Doubles:
    return np.asarray(special.softmax(attention) @ logits)


@dataclass(frozen=True, eq=False)
class ByTile:
    """Every tile is taken to show its bag's class."""

    fitted: Fitted

    @classmethod
    def trained(cls, count: int, methods: Methods, bags: Sequence[Bag], classes: Ints) -> Work[Head]:
        yield Progress("Fitting")
        most = max(_MOST_ROWS // len(bags), 1)
        rows = [bag.rows[:: -(-len(bag.rows) // most)] for bag in bags]
        return cls(Fitted(np.concatenate(rows), np.repeat(classes, list(map(len, rows))), count, methods))

    @property
    def arrays(self) -> Arrays:
        return {"features": self.fitted.features, "classes": self.fitted.classes}

    def __call__(self, bag: Bag) -> tuple[Doubles, Doubles]:
        return np.log(self.fitted(bag.rows) + 1e-3), np.zeros(len(bag.rows))


def temperature_for(logits: Doubles, classes: Ints) -> float:
    """The one factor that makes held-out probabilities fit best. It changes no label, and so no accuracy."""
    from scipy.optimize import minimize_scalar

    counts = np.bincount(classes)[classes]
    # As in Platt scaling, few examples cannot justify certainty.
    wanted = np.where(
        np.eye(logits.shape[1], dtype=bool)[classes], counts[:, None] + 1.0, 1 / (logits.shape[1] - 1)
    ) / (counts[:, None] + 2)

    def loss(log_scale: float) -> float:
        return float(-(wanted * special.log_softmax(logits * np.exp(log_scale), 1)).sum(1) @ (1 / counts))

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 2), method="bounded").x))
