"""A batch of nuclei in columns, with no Python object per nucleus."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_lymphcad.core.arrays import Ints, Labels, Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure import masks
from napari_lymphcad.measure.records import RECORD

_RAW = np.dtype((np.void, RECORD.itemsize))
"""Whole records move many times faster as plain bytes than field by field."""


@dataclass(frozen=True, eq=False)
class Nuclei:
    """`RECORD`s, and the exact pixels of each nucleus in the slide's frame. Index by field name for a column."""

    records: NDArray[np.void]
    bits: masks.Bits

    @classmethod
    def joined(cls, batches: Iterable["Nuclei"] = ()) -> "Nuclei":
        batches = list(batches)
        records = np.concatenate([np.empty(0, _RAW), *(batch.records.view(_RAW) for batch in batches)]).view(RECORD)
        starts = np.cumsum([0, *(len(batch.bits) for batch in batches)])[:-1]
        records["start"] += np.repeat(starts, [len(batch) for batch in batches])
        return cls(records, np.concatenate([np.empty(0, np.uint8), *(batch.bits for batch in batches)]))

    def __len__(self) -> int:
        return len(self.records)

    def __getitem__(self, field: str) -> NDArray[Any]:
        return self.records[field]

    def take(self, which: Mask | Ints | Labels | slice | list[int]) -> "Nuclei":
        """A selection with records of its own, which may be changed."""
        return Nuclei(np.array(self.records.view(_RAW)[which]).view(RECORD), self.bits)

    def with_ids(self, ids: Iterable[int] | Ints) -> "Nuclei":
        return self.take(np.isin(self["id"], ids if isinstance(ids, np.ndarray) else list(ids)))

    def centered_in(self, box: Box) -> "Nuclei":
        return self.take(box.holds(self["x"], self["y"]))

    def touching(self, box: Box) -> "Nuclei":
        return self.take(self.meets(box))

    def meets(self, box: Box) -> Mask:
        """Whose bounding box meets `box`."""
        left, top = self["left"], self["top"]
        across = (left < box.right) & (left + self["width"] > box.x)
        return across & (top < box.bottom) & (top + self["height"] > box.y)

    @property
    def box(self) -> Box:
        """Around all of them; there must be at least one."""
        left, top = self["left"], self["top"]
        return Box.around(left.min(), top.min(), (left + self["width"]).max(), (top + self["height"]).max())

    @property
    def mask_sizes(self) -> Ints:
        return np.asarray((self["width"].astype(np.int64) * self["height"] + 7) // 8)

    def compact(self) -> "Nuclei":
        """The same nuclei with only their own bits, in order."""
        sizes, copy = self.mask_sizes, self.take(slice(None))
        copy["start"][:] = np.cumsum(sizes) - sizes
        return Nuclei(copy.records, self.bits[np.repeat(self["start"] - copy["start"], sizes) + np.arange(sizes.sum())])

    def frames(self, origin: Box) -> Ints:
        """The boxes and starts, as the loops over masks take them."""
        columns = [self["left"] - origin.x, self["top"] - origin.y, self["width"], self["height"], self["start"]]
        return np.stack(columns, 1, dtype=np.int64)

    def raster(self, box: Box, values: Ints | Labels | None = None) -> Labels:
        """A label image of `box`, by default numbered from 1 in batch order. Later nuclei cover earlier ones."""
        canvas = np.zeros((box.height, box.width), np.int32)
        values = np.arange(1, len(self) + 1) if values is None else values
        masks.paint(self.frames(box), self.bits, values.astype(np.int32), canvas)
        return canvas

    def duplicates_of(self, others: "Nuclei") -> Mask:
        """Which of these share over a third of their pixels, or of the other's, with one of `others`."""
        found = np.zeros(len(self), bool)
        if len(self) and len(others := others.touching(self.box)):
            box, stride = self.box.clipped(others.box), len(self) + 1
            pairs = np.empty(8 * others.mask_sizes.sum(), np.int64)
            count = masks.list_covered(others.frames(box), others.bits, self.raster(box), stride, pairs)
            pairs, shared = np.unique(pairs[:count], return_counts=True)
            other, own = np.divmod(pairs - 1, stride)
            found[own[3 * shared > np.minimum(self["area"][own], others["area"][other])]] = True
        return found
