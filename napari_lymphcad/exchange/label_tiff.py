"""A label image the size of the slide, whose values are object ids."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from threading import Event

import numpy as np
import tifffile

from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.selection import Selection

_TILE_PX = 512


def write_label_tiff(selection: Selection, path: Path) -> Job:
    """Holds the nuclei; or the regions, when no nuclei are chosen, since one pixel cannot be in both."""
    slide, mpp, cancelled, done = selection.case.box, selection.case.mpp, Event(), 0
    squares = list(slide.grid(_TILE_PX))

    def tiles() -> Iterator[Labels | None]:
        nonlocal done
        for square in squares:
            yield None if cancelled.is_set() else _labels(selection, square).view(np.uint32)
            done += 1

    # tifffile pulls the tiles in one call, so it runs aside while this reports progress.
    with ThreadPoolExecutor(1) as aside:
        writing = aside.submit(
            tifffile.imwrite,
            path,
            tiles(),
            shape=(slide.height, slide.width),
            dtype=np.uint32,
            tile=(_TILE_PX, _TILE_PX),
            compression="zlib",
            compressionargs={"level": 1},
            bigtiff=slide.area > 2**30,
            resolution=(1e4 / mpp, 1e4 / mpp) if mpp else None,
            resolutionunit="CENTIMETER" if mpp else None,
            buffersize=1 << 24,
        )
        try:
            while wait([writing], 0.2).not_done:
                yield Progress("Exporting", done, len(squares))
        finally:
            cancelled.set()
        writing.result()


def _labels(selection: Selection, box: Box) -> Labels:
    if selection.has_nuclei:
        nuclei = selection.nuclei(box)
        return nuclei.raster(box, nuclei["id"])
    ids = np.array([0, *(region.id for region in selection.regions)], np.int32)
    return np.asarray(ids[rasterize([region.outline for region in selection.regions], box)])
