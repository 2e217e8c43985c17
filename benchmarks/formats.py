"""Reading slides and exchanging annotations: `python -m benchmarks.formats FOLDER`."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np
import openslide

import napari_lymphcad as lc
from benchmarks.common import launch, mosaic, node, row, seconds
from training.datasets import data_folder

_TILE_PX, _TILES = 512, 60


def ours(path: Path, corners: list[list[int]]) -> None:
    with lc.open_slide(path) as slide:
        for x, y in corners:
            slide.read(x, y, _TILE_PX, _TILE_PX)


def theirs(path: Path, corners: list[list[int]]) -> None:
    with openslide.OpenSlide(path) as slide:
        for x, y in corners:
            np.asarray(slide.read_region((x, y), 0, (_TILE_PX, _TILE_PX)).convert("RGB"))


def reading(path: Path) -> None:
    with lc.open_slide(path) as slide:
        overview = seconds(lambda: slide.thumbnail(1400))
    corners = np.random.default_rng(0).integers(0, np.subtract(slide.box[2:], _TILE_PX).clip(1), (_TILES, 2)).tolist()
    own, peer = (min(seconds(partial(read, path, corners)) for _ in range(3)) for read in (ours, theirs))
    row(path.name, overview, 1000 * own / _TILES, peer / own)


def main(folder: Path) -> None:
    os.environ["LYMPHCAD_HOME"] = str(folder)
    large = mosaic(folder, 100)
    row("Slide", "Overview (s)", "Tile (ms)", "openslide-python / LymphCAD")
    for path in (large, node(), *sorted((data_folder() / "formats/slides").rglob("*.*"))):
        try:
            reading(path)
        except (lc.LymphCADError, openslide.OpenSlideError):
            continue
    with lc.analyze(large, case=f"{large}.lymphcad") as case:
        row(f"{case.counts().nuclei:,} nuclei", "Seconds", "Peak memory (GB)")
    file, empty = folder / "nuclei.geojson", folder / "imported.lymphcad"
    row("Export to GeoJSON", *launch("napari_lymphcad", "export", case.path, "-o", file, "--overwrite")[1:])
    empty.unlink(missing_ok=True)
    lc.analyze(large, case=empty, tasks=["follicles"]).close()
    row("Import from GeoJSON", *launch("napari_lymphcad", "import", empty, file)[1:])


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
