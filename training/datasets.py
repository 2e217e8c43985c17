"""The public image sets in the folder that `LYMPHCAD_DATA` names, and how they are split."""

import csv
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from napari_lymphcad.core.arrays import Labels, Rgb
from napari_lymphcad.core.box import Box

HELD_OUT = {
    "monuseg": {"TCGA-21-5784", "TCGA-E2-A1B5", "TCGA-G9-6363", "TCGA-B0-5710", "TCGA-DK-A2I6"},
    "tnbc": {"04", "09"},
    "consep": {"train_4", "train_15", "train_23"},
}
"""Patients (for CoNSeP, which names none, images) that steer choices and are never trained on."""
NODE, NODE_MPP = "slides/reactive-node.ome.tif", 0.3
MINED = Box(500, 500, 5000, 12000)
"""The left of the node, which gives the metastasis and mitosis networks negatives. The rest is kept for checking."""


@dataclass(frozen=True)
class Annotated:
    name: str
    rgb: Rgb
    labels: Labels
    mpp: float


def data_folder() -> Path:
    if "LYMPHCAD_DATA" not in os.environ:
        raise SystemExit("Set LYMPHCAD_DATA to the folder of public data; docs/development.md lists what it holds.")
    return Path(os.environ["LYMPHCAD_DATA"])


def read_rgb(path: Path) -> Rgb:
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))


def index(folder: Path) -> list[dict[str, str]]:
    with (folder / "index.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def nuclei_set(name: str, *parts: str) -> Iterator[Annotated]:
    """The images of a set that are in `parts`: "train", "held-out" or "test"."""
    folder = data_folder() / "nuclei" / name
    for row in index(folder):
        held_out = (row["case"] or row["name"]) in HELD_OUT.get(name, ())
        if ("held-out" if held_out else row["split"] or "train") in parts:
            with Image.open(folder / "labels" / f"{row['name']}.png") as labels:
                rgb = read_rgb(folder / "images" / f"{row['name']}.jpg")
                yield Annotated(row["name"], rgb, np.array(labels, np.int32), float(row["mpp"]))
