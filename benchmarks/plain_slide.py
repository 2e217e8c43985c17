"""The baseline for a slide: the plain recipe and nine features on its tissue, in tiles, on every core."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from skimage.measure import regionprops_table

import napari_lymphcad as lc
from benchmarks.baseline import plain_recipe
from napari_lymphcad.core.box import Box

_FEATURES = ["centroid", "area", "perimeter", "eccentricity", "solidity", "axis_major_length", "axis_minor_length"]
_FEATURES += ["intensity_mean", "intensity_std"]
_open = cache(lc.open_slide)


def count(tile: Box) -> int:
    slide = _open(sys.argv[1])
    rgb = slide.read(*tile.padded(32))
    if (rgb[::8, ::8].min(2) < 200).mean() < 0.1:
        return 0
    return len(regionprops_table(plain_recipe(rgb, slide.mpp or 0), rgb[..., 0], _FEATURES)["area"])


if __name__ == "__main__":
    with ProcessPoolExecutor(os.cpu_count()) as pool:
        print(sum(pool.map(count, lc.open_slide(sys.argv[1]).box.grid(1024))))
