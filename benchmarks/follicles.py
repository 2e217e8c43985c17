"""How well follicles are found: `python -m benchmarks.follicles [WEIGHTS CASE...]`.

With weights that were trained with `--leave-out CASE...`, it scores those cases against their model-labelled outlines.
"""

import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import napari_lymphcad as lc
from benchmarks.common import row
from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.follicles import network
from napari_lymphcad.follicles.network_input import NETWORK_MPP
from training.datasets import data_folder, index, read_rgb
from training.follicles import sources

SPOT_RADIUS_PX = 25


def dice(found: Mask, truth: Mask) -> float:
    return float(2 * (found & truth).sum() / (found.sum() + truth.sum()))


def shipped() -> None:
    folder = data_folder() / "lymphoid/tonsil"
    rgb, spots = read_rgb(folder / "labelled.jpg"), pd.read_csv(folder / "labelled-spots.csv")
    mpp = next(float(entry["mpp"]) for entry in index(folder) if entry["file"] == "labelled.jpg")
    truth = np.zeros(rgb.shape[:2], np.uint8)
    for center in spots[spots.label == "GERMINAL CENTER"][["x", "y"]].to_numpy().tolist():
        cv2.circle(truth, center, SPOT_RADIUS_PX, (1,), -1)
    hodgkin = read_rgb(data_folder() / "lymphoid/slides/hodgkin-detail.jpg")
    row("Method", "Dice on the pathologist's spots", "Hodgkin detail marked (%)")
    for method in ("network", "clustering"):
        settings = {"follicles": {"method": method}}
        marked = 100 * (lc.segment_follicles(hodgkin, 0.5, settings) > 0).mean()
        row(method, dice(lc.segment_follicles(rgb, mpp, settings) > 0, truth > 0), marked)
    images = pd.DataFrame(index(folder := data_folder() / "tissue/iicbu"))
    images["marked"] = [100 * (lc.segment_follicles(read_rgb(folder / name), 1.7) > 0).mean() for name in images.file]
    for label, marked in images.groupby("label").marked.mean().items():
        row(f"IICBU {label}, marked (%)", marked)


def left_out(weights: Path, cases: list[str]) -> None:
    network.WEIGHTS = weights
    for section in sources.real():
        if section.case in cases and section.centers.any():
            found = lc.segment_follicles(section.rgb, NETWORK_MPP) > 0
            row(section.name, dice(found & ~section.unsure, section.centers > 0))


if __name__ == "__main__":
    left_out(Path(sys.argv[1]), sys.argv[2:]) if sys.argv[1:] else shipped()
