"""Train the classifier of the infiltrate on detected nuclei: `python -m training.infiltrate.train WEIGHTS`."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from safetensors.numpy import save_file
from scipy import ndimage
from sklearn.neural_network import MLPClassifier

import napari_lymphcad as lc
from napari_lymphcad.cells import infiltrate
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Doubles, Floats, Ints, Rgb
from napari_lymphcad.evaluate.points import matched_points
from napari_lymphcad.learn.augment import amounts_of, dyed, varied_dyes
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.stains.estimate import STAINS
from training.datasets import data_folder, index, nuclei_set, read_rgb

RADIUS_UM = 3.0
_NUMBERS = {"lymphocyte": 0, "inflammatory": 0, "tumour_epithelial": 1, "epithelial": 1}
"""Every other class is stromal."""


class Marked(NamedTuple):
    rgb: Rgb
    mpp: float
    points: Doubles
    classes: Ints
    case: str


def breast(split: str) -> Iterator[Marked]:
    folder = data_folder() / "nuclei/brca-m2c"
    for row in (row for row in index(folder) if row["split"] == split):
        points = pd.read_csv(folder / "points" / f"{row['name']}.csv")
        classes = points["class"].map(_NUMBERS).fillna(2).to_numpy(int)
        yield Marked(
            read_rgb(folder / "images" / f"{row['name']}.jpg"),
            0.5,
            points[["x", "y"]].to_numpy() + 0.5,
            classes,
            row["case"],
        )


def colon() -> Iterator[Marked]:
    for image in nuclei_set("consep", "train"):
        cells = pd.read_csv(data_folder() / "nuclei/consep/classes" / f"{image.name}.csv")
        cells = cells[cells.id.isin(np.unique(image.labels))]
        centers = np.reshape(ndimage.center_of_mass(image.labels > 0, image.labels, cells.id), (-1, 2))[:, ::-1] + 0.5
        yield Marked(image.rgb, image.mpp, centers, cells["class"].map(_NUMBERS).fillna(2).to_numpy(int), "")


def detected(rgb: Rgb, mpp: float) -> tuple[Doubles, Floats]:
    nuclei = extract_nuclei(
        rgb, lc.segment_nuclei(rgb, mpp), mpp=mpp, stains=STAINS.run(rgb, settings=STAINS.settings())
    )
    return np.c_[nuclei["x"], nuclei["y"]], infiltrate.traits_of(nuclei, Lymphocyte.among(nuclei, mpp))


def f1_scores(images: list[Marked], found: list[tuple[Doubles, Ints]]) -> list[float]:
    """Of finding the cells of each class, over all images together."""
    scores = []
    for number in range(3):
        sides = [
            (one.points[one.classes == number], points[classes == number], RADIUS_UM / one.mpp)
            for one, (points, classes) in zip(images, found, strict=True)
        ]
        scores.append(
            2 * sum(len(matched_points(*side)[0]) for side in sides) / sum(len(a) + len(b) for a, b, _ in sides)
        )
    return scores


def examples(rng: np.random.Generator, image: Marked, rgb: Rgb) -> Iterator[tuple[Floats, Ints]]:
    """A few cells come again with few neighbors, as a nucleus does that a reader has just drawn."""
    points, traits = detected(rgb, image.mpp)
    true, found = matched_points(image.points, points, RADIUS_UM / image.mpp)
    named = np.full(len(points), 2)  # what nobody marked must not count as a lymphocyte
    named[found] = image.classes[true]
    kept = np.isin(np.arange(len(points)), found) | (rng.random(len(points)) < 0.4)
    yield infiltrate.in_context(traits, points * image.mpp)[kept], named[kept]
    few = kept & (rng.random(len(points)) < 0.08)
    yield infiltrate.in_context(traits[few], 3 * points[few] * image.mpp), named[few]


def main(output: str) -> None:
    rng, parts = np.random.default_rng(0), list[tuple[Floats, Ints]]()
    for image in (*breast("train"), *colon()):
        for copy in range(3 if image.case else 1):
            parts += examples(
                rng, image, dyed(rng, amounts_of(image.rgb), varied_dyes(rng, 0.5), 0.5) if copy else image.rgb
            )
    features, classes = map(np.concatenate, zip(*parts, strict=True))
    mean, spread = features.mean(0), features.std(0)
    network = MLPClassifier((48,), alpha=0.1, batch_size=512, max_iter=25, random_state=0)
    network.fit((features - mean) / spread, classes)
    hidden = network.coefs_[0] / spread[:, None]
    weights = {
        "hidden": hidden,
        "hidden_bias": network.intercepts_[0] - mean @ hidden,
        "last": network.coefs_[1],
        "last_bias": network.intercepts_[1],
    }
    save_file({name: np.ascontiguousarray(values, np.float32) for name, values in weights.items()}, output)


if __name__ == "__main__":
    main(sys.argv[1])
