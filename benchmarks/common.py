"""Timing and printing."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import tifffile

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.slide.writing import write_slide
from training.datasets import NODE_MPP, data_folder

_LYMPHOID_PART = np.s_[2560:9216, 2560:9728]


def node() -> Path:
    return data_folder() / "lymphoid" / "slides" / "reactive-node.ome.tif"


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def mosaic(folder: Path, area_mm2: float) -> Path:
    """A square slide of lymphoid tissue alone, repeated from the inside of the real node. It is kept for reuse."""
    path = folder / f"mosaic-{area_mm2:g}.ome.tif"
    if not path.exists():
        piece, side = tifffile.imread(node())[_LYMPHOID_PART].copy(), round(1000 * area_mm2**0.5 / NODE_MPP)

        def render(box: Box) -> Rgb:
            rows = piece.take(range(box.y, box.bottom), 0, mode="wrap")
            return rows.take(range(box.x, box.right), 1, mode="wrap")

        folder.mkdir(parents=True, exist_ok=True)
        write_slide(draft := path.with_suffix(".part"), Box(0, 0, side, side), NODE_MPP, render, quality=70)
        draft.rename(path)
    return path
