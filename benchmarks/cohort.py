"""Batches of 10 and 100 slides, and one with a large slide: `python -m benchmarks.cohort FOLDER`."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

import napari_lymphcad as lc
from benchmarks.common import mosaic, node, row

_AREA_MM2 = 0.6


def run(title: str, slides: list[Path], folder: Path, workers: int, *, again: bool = False) -> float:
    """Memory is that of all the processes together."""
    (manifest := folder / "slides.csv").write_text("\n".join(["slide", *map(str, slides)]), "utf-8")
    if not again:
        shutil.rmtree(folder / "results", ignore_errors=True)
    arguments = ["batch", manifest, "-o", folder / "results", "--workers", workers]
    started, peak, command = time.perf_counter(), 0, [sys.executable, "-m", "napari_lymphcad", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as batch:
        while batch.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (batch, *batch.children(recursive=True))))
            time.sleep(0.2)
    assert batch.returncode == 0
    row(title, workers, seconds := time.perf_counter() - started, peak / 1e9)
    return seconds


def main(folder: Path) -> None:
    os.environ["LYMPHCAD_HOME"] = str(folder / "home")
    with lc.open_slide(node()) as slide:
        corners = np.random.default_rng(0).integers(2500, 6500, (100, 2)).tolist()
        slides = [
            mosaic(folder, _AREA_MM2, f"part-{at}", (slide.read(x, y, 2600, 2600), 0.3))
            for at, (x, y) in enumerate(corners)
        ]
    uneven = [*slides[:3], mosaic(folder, 40)]
    row("Slides", "Workers", "Seconds", "Peak memory (GB)")
    for title, some in (("10", slides[:10]), ("100", slides), ("3, and one of 40 mm²", uneven)):
        one, two = (run(title, some, folder, workers) for workers in (1, 2))
        row(title, "One / two", one / two, "")
        if some is slides:
            run("100, again", some, folder, 2, again=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute() / "cohort")
