"""The array functions beside scikit-image, on one thread: `python -m benchmarks.arrays`."""

import os
import subprocess
import sys
from collections.abc import Callable

from training.datasets import NODE_MPP

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")

import cv2
from skimage.color import rgb2hed

import napari_lymphcad as lc
from benchmarks.baseline import plain_measurements, plain_recipe
from benchmarks.common import node, row, seconds
from napari_lymphcad.core.arrays import Rgb
from training.datasets import nuclei_set

MPP = 0.25


def compare(title: str, images: list[Rgb]) -> None:
    labels = [lc.segment_nuclei(rgb, MPP) for rgb in images]
    pairs: dict[str, tuple[Callable[..., object], Callable[..., object]]] = {
        "Deconvolution": (lambda rgb, _: lc.deconvolve(rgb), lambda rgb, _: rgb2hed(rgb)),
        "Watershed": (lambda rgb, _: lc.segment_nuclei(rgb, MPP, "watershed"), lambda rgb, _: plain_recipe(rgb, MPP)),
        "Network": (lambda rgb, _: lc.segment_nuclei(rgb, MPP), lambda rgb, _: plain_recipe(rgb, MPP)),
        "Measurements": (
            lambda rgb, found: lc.measure_nuclei(rgb, found, MPP),
            lambda rgb, found: plain_measurements(rgb, found, MPP),
        ),
    }
    megapixels = sum(found.size for found in labels) / 1e6
    for name, pair in pairs.items():
        ours, theirs = (
            min(seconds(lambda f=function: list(map(f, images, labels))) for _ in range(3)) * 1000 / megapixels  # type: ignore[misc]
            for function in pair
        )
        row(title, name, ours, theirs, theirs / ours)


def main() -> None:
    row("Input", "Function", "LymphCAD (ms/MP)", "scikit-image (ms/MP)", "Ratio")
    compare("5 MoNuSeg images, 1 MP each", [image.rgb for image in nuclei_set("monuseg", "held-out")])
    with lc.open_slide(node()) as slide:
        compare(
            "The node, 9 MP",
            [cv2.resize(slide.read(6500, 1200, 2500, 2500), None, fx=NODE_MPP / MPP, fy=NODE_MPP / MPP)],
        )
    code = "import time; t = time.perf_counter(); import napari_lymphcad; print(1000 * (time.perf_counter() - t))"
    row("Importing the package (ms)", float(subprocess.check_output([sys.executable, "-c", code])))


if __name__ == "__main__":
    main()
