"""How well nuclei are found, with default settings: `python -m benchmarks.accuracy`."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

import napari_lymphcad as lc
from benchmarks.baseline import plain_recipe
from benchmarks.common import node, row
from napari_lymphcad.core.arrays import Labels, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.evaluate.instances import score_instances
from napari_lymphcad.preprocess.clean import red_cells
from training.datasets import NODE_MPP, nuclei_set

METHODS: dict[str, Callable[[Rgb, float], Labels]] = {
    "network": lc.segment_nuclei,
    "watershed": partial(lc.segment_nuclei, method="watershed"),
    "plain recipe": plain_recipe,
}
SETS = [
    ("CoNSeP, test split", "consep", ["test"]),
    ("DeepLIIF Ki-67", "deepliif-ki67", ["test"]),
    ("MoNuSeg, 5 held-out patients", "monuseg", ["held-out"]),
    ("TNBC, 2 held-out patients", "tnbc", ["held-out"]),
    ("MoNuSeg, all", "monuseg", ["train", "held-out"]),
    ("TNBC, all", "tnbc", ["train", "held-out"]),
]

# Model-labelled zones, in pixels. The node's fat and blood lie in the part that training leaves out.
MANTLES = {
    ("reactive-node.ome.tif", NODE_MPP): [
        Box(8800, 7000, 380, 450),
        Box(6000, 4250, 350, 350),
        Box(2950, 3250, 400, 450),
        Box(11400, 6050, 300, 450),
        Box(7700, 9050, 400, 280),
    ],
    ("appendix-follicle-1.jpg", 0.5): [Box(430, 800, 280, 450)],
    ("appendix-follicle-2.jpg", 0.5): [Box(780, 1380, 480, 300)],
}
GLASS, FAT, BLOOD = Box(11850, 420, 600, 300), Box(200, 10600, 1500, 1500), Box(1040, 9500, 140, 240)


def outlined_sets() -> None:
    row("Set", "Method", "PQ", "AJI", "Precision", "Recall", "Recall, largest tenth")
    for title, name, parts in SETS:
        images = list(nuclei_set(name, *parts))
        for method, segment in METHODS.items():
            if method != "network" or "train" not in parts:
                scores = [score_instances(image.labels, segment(image.rgb, image.mpp))[:5] for image in images]
                row(title, method, *np.nanmean(scores, axis=0).tolist())


def areas_in(name: str, mpp: float, zone: Box, at_mpp: float | None = None) -> np.ndarray:
    """Of the nuclei centered in a zone, after resampling the image to `at_mpp`."""
    with lc.open_slide(node().with_name(name)) as slide:
        rgb, scale = slide.read(*zone.padded(100)), mpp / (at_mpp or mpp)
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    table = lc.measure_nuclei(rgb, lc.segment_nuclei(rgb, mpp / scale), mpp / scale)
    return table["area_um2"][Box(100, 100, *zone[2:]).holds(table["x"] / scale, table["y"] / scale)].to_numpy()


def lymphoid_tissue() -> None:
    row("Mantle zones of", "Nuclei per mm²", "Over 2.5× the median (%)", "Worst zone (%)", "Count at 0.5 / at 0.25 µm")
    for (name, mpp), zones in MANTLES.items():
        areas = [areas_in(name, mpp, zone) for zone in zones]
        clumps = [zone > 2.5 * np.median(zone) for zone in areas]
        density = sum(map(len, areas)) / sum(zone.area * mpp**2 * 1e-6 for zone in zones)
        coarse, fine = (sum(len(areas_in(name, mpp, zone, size)) for zone in zones) for size in (0.5, 0.25))
        row(name, round(density), 100 * np.concatenate(clumps).mean(), 100 * max(map(np.mean, clumps)), coarse / fine)
    row("Zone of the node", "Area (mm²)", "Objects", "Of these, mostly red")
    for title, zone in (("glass", GLASS), ("fat", FAT), ("blood", BLOOD)):
        with lc.open_slide(node()) as slide:
            labels = lc.segment_nuclei(rgb := slide.read(*zone), NODE_MPP)
        redness = np.bincount(labels.ravel(), red_cells(rgb).ravel()) / np.bincount(labels.ravel()).clip(1)
        row(title, zone.area * NODE_MPP**2 * 1e-6, labels.max(), (redness[1:] > 0.5).sum())


if __name__ == "__main__":
    outlined_sets()
    lymphoid_tissue()
