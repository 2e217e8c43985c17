"""Batches of objects kept on the disk, for work that needs them twice or in another order."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import Any, Self

import numpy as np

from napari_lymphcad.core.box import Box
from napari_lymphcad.exchange.objects import Objects

TILE_PX = 2048


class Spool:
    """The file has no name, and goes when this is closed or the process ends."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        self.spans: dict[Any, list[tuple[int, int]]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def put(self, key: Hashable, *contents: bytes) -> None:
        """What is put together stays together, whatever other threads put."""
        with self._lock:
            self.spans[key] += [(self._file.seek(0, 2), self._file.write(content)) for content in contents]

    def get(self, key: Hashable) -> Iterator[bytes]:
        for offset, length in self.spans.get(key, ()):
            with self._lock:
                self._file.seek(offset)
                content = self._file.read(length)
            yield content

    def objects(self, key: Hashable) -> Iterator[Objects]:
        return map(Objects.from_bytes, self.get(key))


def by_tile(objects: Objects) -> Iterator[tuple[Box, Objects]]:
    """Each object goes to the tile that holds its middle."""
    corners = (objects.shapes.middles // TILE_PX).astype(np.int64) * TILE_PX
    keys = corners @ (1, 1 << 30)
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(order) else ():
        yield Box._make([*corners[rows[0]].tolist(), TILE_PX, TILE_PX]), objects.take(rows)
