"""The small U-Net, written once for training and for every way of running it."""

from typing import Protocol, TypeVar

T = TypeVar("T")

STRIDE = 8
"""Inputs are a multiple of this many pixels high and wide."""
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
