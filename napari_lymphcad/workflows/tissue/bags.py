"""Read and describe tiles, and keep the descriptions for the next time."""

import dataclasses
import hashlib
import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from napari_lymphcad import __version__
from napari_lymphcad.case.locate import data_folder
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.tissue.describe import Describer
from napari_lymphcad.tissue.heads import Bag
from napari_lymphcad.tissue.model import FINE_TUNED, bag_of
from napari_lymphcad.tissue.tiles import Tiling

CHUNK = 16


@dataclasses.dataclass(frozen=True)
class Bagger:
    tiling: Tiling
    describer: Describer
    head: str = ""

    def chunk(self, slide: Slide, mpp: float | None, boxes: Sequence[Box]) -> Bag:
        about = [
            __version__,
            slide.fingerprint,
            mpp,
            boxes,
            self.tiling,
            dataclasses.asdict(self.describer),
            self.describer.digest,
        ]
        path = data_folder() / "embeddings" / f"{hashlib.sha256(json.dumps(about).encode()).hexdigest()[:32]}.npz"
        if self.head != FINE_TUNED:
            with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as kept:
                return Bag(kept["rows"], kept["looks"])
        bag = bag_of([self.tiling.read(slide, mpp, box) for box in boxes], self.describer, self.head)
        if self.head != FINE_TUNED:
            with suppress(OSError, InputError):  # a full disk only makes the next time slower
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, overwrite=True) as draft:
                    np.savez(draft, rows=bag.rows, looks=bag.looks)
        return bag

    def whole(self, slide: Slide, mpp: float | None, boxes: Sequence[Box]) -> Work[Bag]:
        chunks, bags = [boxes[at : at + CHUNK] for at in range(0, len(boxes), CHUNK)], []
        for bag in in_order(lambda some: self.chunk(slide, mpp, some), chunks):
            bags.append(bag)
            yield Progress("Describing tiles", len(bags), len(chunks))
        return joined(bags)


def joined(bags: Sequence[Bag]) -> Bag:
    tiles = [tile for bag in bags for tile in bag.tiles]
    return Bag(np.concatenate([bag.rows for bag in bags]), np.concatenate([bag.looks for bag in bags]), tiles)
