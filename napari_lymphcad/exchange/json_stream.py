"""Read a JSON file of any size, plain or gzipped, a run of features at a time."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from napari_lymphcad.core.arrays import Ints
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.jit import kernel
from napari_lymphcad.measure.masks import Bits

DEEPEST = 64
LARGEST_PIECE_BYTES = 128 << 20
"""Of one feature, or of a whole file that is no list of features."""
MOST_INFLATION = 100
_CHUNK_BYTES = 4 << 20
_FEATURES = re.compile(rb'"features"\s*:\s*$')


def json_pieces(path: Path) -> Iterator[tuple[bool, bytes]]:
    """Whether each piece is an array of features; otherwise it is the whole document, and the only piece."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        pending, state, inside, closed = b"", np.zeros(3, np.int64), 0, False
        while chunk := file.read(_CHUNK_BYTES):
            if file.tell() > LARGEST_PIECE_BYTES + MOST_INFLATION * raw.tell():
                raise InputError(f"It unpacks to over {MOST_INFLATION} times its size. If it is real, unpack it first.")
            events = np.empty((len(chunk), 2), np.int64)
            if (count := _scan(np.frombuffer(chunk, np.uint8), state, events)) < 0:
                raise InputError(
                    f"It is nested more than {DEEPEST} deep, or its brackets do not match. Export it again."
                )
            if closed:
                if state[0] == 0 and count == 0 and chunk.strip():
                    raise ValueError("more follows its end")
                continue
            places, depths = events[:count, 0] + len(pending), events[:count, 1]
            pending, start = pending + chunk, 0
            if not inside:
                for event in np.flatnonzero(np.frombuffer(pending, np.uint8)[places] == ord("[")).tolist():
                    at, depth = int(places[event]), int(depths[event])
                    if depth == 1 or (depth == 2 and _FEATURES.search(pending, max(at - 200, 0), at)):
                        inside, start, places, depths = depth, at + 1, places[event + 1 :], depths[event + 1 :]
                        break
            if inside:
                last = int(np.argmax(np.append(depths, 0) < inside))
                ends, closed = places[:last][depths[:last] == inside], last < len(depths)
                end = int(places[last]) if closed else int(ends[-1]) + 1 if len(ends) else start
                if features := pending[start:end].lstrip(b", \t\r\n"):
                    yield True, b"[%b]" % features
                if closed and inside == 1 and pending[end + 1 :].strip():
                    raise ValueError("more follows its end")
                pending = pending[end:]
            if len(pending) > LARGEST_PIECE_BYTES:
                raise InputError(
                    f"It holds over {LARGEST_PIECE_BYTES >> 20} MB in one piece. Export fewer objects at a time."
                )
    if state.any():
        raise EOFError("it ends too early")
    if not inside:
        yield False, pending.removeprefix(b"\xef\xbb\xbf")


@kernel
def _scan(text: Bits, state: Ints, events: Ints) -> int:
    """List each bracket near the top, with the depth after it. `state` is depth, in a string, and escaped."""
    depth, in_string, escaped, count = state[0], state[1], state[2], 0
    for at in range(len(text)):
        byte = text[at]
        if in_string:
            if escaped:
                escaped = 0
            elif byte == 92:
                escaped = 1
            elif byte == 34:
                in_string = 0
        elif byte == 34:
            in_string = 1
        elif byte | 32 == 123 or byte | 32 == 125:
            depth += 1 if byte | 32 == 123 else -1
            if not 0 <= depth <= DEEPEST:
                return -1
            if depth <= 2:
                events[count, 0], events[count, 1] = at, depth
                count += 1
    state[0], state[1], state[2] = depth, in_string, escaped
    return count
