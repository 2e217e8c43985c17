"""The two small U-Nets, each written once for training and for every way of running it."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")

REACH_PX = 40
"""No output depends on an input pixel that is farther away than this."""


class Operations(Protocol[T]):
    """What a back end supplies. Tensors are (N, C, H, W)."""

    def conv(self, name: str, x: T, *, stride: int = 1, relu: bool = True) -> T:
        """The convolution of this name, zero-padded by `(kernel - 1) // 2`."""
        ...

    def add_doubled(self, fine: T, coarse: T) -> T:
        """`fine` plus `coarse` with every pixel repeated 2 by 2."""
        ...

    def unfold(self, x: T) -> T:
        """Spread each four channels over 2 by 2 pixels."""
        ...


def layer_shapes(widths: tuple[int, int, int], outputs: int) -> dict[str, tuple[int, int, int]]:
    """Input channels, output channels and kernel size of each convolution."""
    a, b, c = widths
    return {
        "stem": (3, a, 4),
        "half": (a, a, 3),
        "to_quarter": (a, b, 3),
        "quarter": (b, b, 3),
        "to_eighth": (b, c, 3),
        "eighth_1": (c, c, 3),
        "eighth_2": (c, c, 3),
        "from_eighth": (c, b, 1),
        "quarter_up": (b, b, 3),
        "from_quarter": (b, a, 1),
        "half_up": (a, a, 3),
        "head": (a, 4 * outputs, 1),
    }


def unet(ops: Operations[T], image: T) -> T:
    """One output pixel per input pixel, though nothing is computed at full resolution."""
    half = ops.conv("half", ops.conv("stem", image, stride=2))
    quarter = ops.conv("quarter", ops.conv("to_quarter", half, stride=2))
    eighth = ops.conv("eighth_2", ops.conv("eighth_1", ops.conv("to_eighth", quarter, stride=2)))
    quarter = ops.conv("quarter_up", ops.add_doubled(quarter, ops.conv("from_eighth", eighth, relu=False)))
    half = ops.conv("half_up", ops.add_doubled(half, ops.conv("from_quarter", quarter, relu=False)))
    return ops.unfold(ops.conv("head", half, relu=False))


DEEP_STRIDE = 64
"""Inputs of `deep_unet` are a multiple of this."""
_DEEP_LEVELS = 5


def deep_layer_shapes(inputs: int, widths: Sequence[int], outputs: int) -> dict[str, tuple[int, int, int]]:
    """`widths` has an entry for the stem and one for each level."""
    shapes = {"stem": (inputs, widths[0], 4)}
    for level in range(1, _DEEP_LEVELS + 1):
        width = widths[level]
        shapes |= {f"down_{level}": (widths[level - 1], width, 3), f"at_{level}": (width, width, 3)}
        if level < _DEEP_LEVELS:
            shapes |= {f"from_{level + 1}": (widths[level + 1], width, 1), f"up_{level}": (width, width, 3)}
    return shapes | {"head": (widths[1], 4 * outputs, 1)}


def deep_unet(ops: Operations[T], image: T) -> T:
    """Sees some 250 pixels in each direction, and gives one output pixel for 2 by 2 of the input."""
    x, skips = ops.conv("stem", image, stride=2), []
    for level in range(1, _DEEP_LEVELS + 1):
        skips.append(x := ops.conv(f"at_{level}", ops.conv(f"down_{level}", x, stride=2)))
    for level in range(_DEEP_LEVELS - 1, 0, -1):
        x = ops.conv(f"up_{level}", ops.add_doubled(skips[level - 1], ops.conv(f"from_{level + 1}", x, relu=False)))
    return ops.unfold(ops.conv("head", x, relu=False))
