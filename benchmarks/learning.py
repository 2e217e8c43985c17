"""How fast a reader's decisions teach: `python -m benchmarks.learning`. The reader is simulated from expert labels."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.common import row
from napari_lymphcad.cells.classifier import CellClassifier, Cells, Examples
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.core.progress import finish
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.stains.estimate import STAINS
from napari_lymphcad.workflows.tuning import Corrected, tune
from training.datasets import data_folder, nuclei_set

DECISIONS, REPEATS = 50, 10


def inflammatory(*parts: str) -> Iterator[tuple[Cells, Mask]]:
    for image in nuclei_set("consep", *parts):
        stains = STAINS.run(image.rgb, settings=STAINS.settings())
        nuclei = extract_nuclei(image.rgb, image.labels, mpp=image.mpp, stains=stains)
        classes = pd.read_csv(data_folder() / "nuclei/consep/classes" / f"{image.name}.csv", index_col="id")["class"]
        truth = (classes.reindex(nuclei["id"]) == "inflammatory").to_numpy()
        if min(truth.sum(), (~truth).sum()) >= 50:
            yield Cells.of(nuclei, Lymphocyte.among(nuclei, image.mpp)), truth


def f1_after_decisions(cells: Cells, truth: Mask, seed: int, *, asking: bool) -> float:
    """The reader clicks two cells of each class, then answers those asked about, or cells at random."""
    rng = np.random.default_rng(seed)
    decided = [int(at) for members in (truth, ~truth) for at in rng.choice(np.flatnonzero(members), 2, replace=False)]
    while True:
        names = np.where(truth[decided], "Inflammatory", "Non-centroblast").tolist()
        verdicts = CellClassifier.trained([Examples(Cells(*(part[decided] for part in cells)), names)], {})(cells)
        if len(decided) == DECISIONS:
            called, wanted = np.delete(np.asarray(verdicts.which) == 2, decided), np.delete(truth, decided)
            return float(2 * (called & wanted).sum() / (called.sum() + wanted.sum()))
        doubt = np.array(verdicts.doubt if asking else rng.random(len(truth)))
        doubt[decided] = -np.inf
        decided.append(int(doubt.argmax()))


def classifying(*parts: str) -> None:
    images = list(inflammatory(*parts))
    row(f"CoNSeP, {len(images)} images", f"F1 after {DECISIONS} decisions")
    for title, asking in (("Cells that it asks about", True), ("Cells at random", False)):
        scores = [f1_after_decisions(*image, seed, asking=asking) for image in images for seed in range(REPEATS)]
        row(title, float(np.mean(scores)))


def fine_tuning() -> None:
    row("Corrected region", "Nuclei held back", "PQ before", "PQ after", "Seconds")
    for title, name, count in (("DeepLIIF, 3 tiles", "deepliif-ki67", 3), ("CoNSeP, 1 test image", "consep", 1)):
        images = list(nuclei_set(name, "test"))[:count]
        started = time.perf_counter()
        tuned = finish(tune([Corrected(one.rgb, one.labels, one.labels >= 0) for one in images], images[0].mpp))
        row(
            title,
            tuned.held_back,
            tuned.before.panoptic_quality,
            tuned.after.panoptic_quality,
            time.perf_counter() - started,
        )


if __name__ == "__main__":
    classifying("test")
    fine_tuning()
