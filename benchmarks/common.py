"""Timing and printing."""

import os
import subprocess
import sys
import tempfile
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


def mosaic(folder: Path, area_mm2: float, name: str = "mosaic", of: tuple[Rgb, float] | None = None) -> Path:
    """A square slide that repeats an image of some pixel size, or else the inside of the real node. It is kept."""
    path = folder / f"{name}-{area_mm2:g}.ome.tif"
    if not path.exists():
        piece, mpp = of or (tifffile.imread(node())[_LYMPHOID_PART].copy(), NODE_MPP)
        side = round(1000 * area_mm2**0.5 / mpp)

        def render(box: Box) -> Rgb:
            rows = piece.take(range(box.y, box.bottom), 0, mode="wrap")
            return rows.take(range(box.x, box.right), 1, mode="wrap")

        folder.mkdir(parents=True, exist_ok=True)
        write_slide(draft := path.with_suffix(".part"), Box(0, 0, side, side), mpp, render, quality=70)
        draft.rename(path)
    return path


def launch(*arguments: object, **environment: str) -> tuple[str, float, float]:
    """Output, seconds and peak GB of a Python module."""
    started, command = time.perf_counter(), [sys.executable, "-m", *map(str, arguments)]
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=os.environ | environment) as child,
    ):
        output = child.stdout.read().decode() if child.stdout else ""
        _, status, usage = os.wait4(child.pid, 0)
        log.seek(0)
        assert status == 0, log.read().decode()[-3000:]
    return output, time.perf_counter() - started, usage.ru_maxrss / 1e6
