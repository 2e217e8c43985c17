"""Read many JSON objects of one layout as a table, without making a dictionary of each."""

from collections.abc import Sequence

import msgspec
import numpy as np
from msgspec import Raw

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.measure.masks import Bits


def uniform_table(objects: Sequence[Raw]) -> tuple[list[str], Doubles] | None:
    """Names and a row per object, if all have the same names in the same order, and only numbers."""
    text = np.frombuffer(b"".join(objects), np.uint8)
    rest, numbers = np.empty_like(text), np.empty(len(text) + 1, np.uint8)
    kept, lifted = _lift_numbers(text, rest, numbers)
    if not lifted or kept % len(objects) or np.any((forms := rest[:kept].reshape(len(objects), -1)) != forms[0]):
        return None
    first = msgspec.json.decode(objects[0])
    listed = msgspec.json.decode(b"[%b]" % numbers[1:lifted].tobytes(), type=list[float])
    if not isinstance(first, dict) or {type(value) for value in first.values()} - {int, float}:
        return None
    return (list(first), np.reshape(listed, (len(objects), -1))) if len(listed) == len(objects) * len(first) else None


@kernel
def _lift_numbers(text: Bits, rest: Bits, numbers: Bits) -> tuple[int, int]:
    """Each number goes to `numbers` after a comma, and all else to `rest`. The text is known to be valid JSON."""
    kept, lifted, in_string, escaped, in_number = 0, 0, False, False, False
    for byte in text:
        is_digit = not in_string and (48 <= byte <= 57 or byte == 45)
        if is_digit and not in_number:
            numbers[lifted], lifted = 44, lifted + 1
        in_number = is_digit or (in_number and (byte == 46 or byte == 43 or byte | 32 == 101))
        if in_number:
            numbers[lifted], lifted = byte, lifted + 1
        else:
            rest[kept], kept = byte, kept + 1
            in_string, escaped = in_string != (byte == 34 and not escaped), byte == 92 and not escaped
    return kept, lifted
