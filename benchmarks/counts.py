"""Metastasis, mitoses, IHC and the infiltrate against their references: `python -m benchmarks.counts [NAME...]`."""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

import napari_lymphcad as lc
from benchmarks.accuracy import MANTLES
from benchmarks.common import node, row
from napari_lymphcad.cells.infiltrate import CLASSES
from napari_lymphcad.cells.mitoses import CALL
from napari_lymphcad.evaluate.classes import roc
from napari_lymphcad.evaluate.instances import Overlap
from napari_lymphcad.evaluate.points import matched_points
from training.datasets import MINED, data_folder, index, nuclei_set, read_rgb
from training.infiltrate.train import breast, f1_scores
from training.mitoses.sources import crops


def metastasis() -> None:
    folder = data_folder() / "tissue/pcam"
    patches = pd.DataFrame(index(folder)).query("split != 'train'")
    table = lc.predict("metastasis", [folder / name for name in patches.file], 0.972)
    is_tumor = (patches.label == "tumor").to_numpy()
    row(
        "PCam validation",
        "AUC",
        roc(is_tumor, table.tumor.to_numpy()).score,
        "Accuracy",
        ((table.tumor > 0.5) == is_tumor).mean(),
        "Unfamiliar",
        table.unfamiliar.mean(),
    )


def mitoses() -> None:
    """Each crop is cut so that its figure lies up to 8 µm off center."""
    rng, found, figures, false, held = np.random.default_rng(0), np.zeros(2), 0, np.zeros(2), crops(held_out=True)
    for rgb, points in held:
        corner = rng.choice([0, 32], 2)
        rgb, points = rgb[corner[1] :, corner[0] :][:96, :96], points - corner
        inside, table = ((points >= 0) & (points < 96)).all(1), lc.detect_mitoses(rgb, 0.25, candidates=True)
        for at, calls in enumerate((table[table.score >= CALL], table)):
            true, _ = matched_points(points, calls[["x", "y"]].to_numpy(), 7.5 / 0.25)
            found[at], false[at] = found[at] + inside[true].sum(), false[at] + len(calls) - len(true)
        figures += inside.sum()
    for at, title in enumerate(("calls", "candidates")):
        row(
            f"{len(held)} held-out crops, {title}",
            "Found",
            found[at] / figures,
            "False per crop",
            false[at] / len(held),
        )
    calls, area = 0, 0.0
    for (name, mpp), zones in MANTLES.items():
        with lc.open_slide(node().with_name(name)) as slide:
            for zone in (zone for zone in zones if name != node().name or not zone.clipped(MINED).area):
                calls, area = calls + len(lc.detect_mitoses(slide.read(*zone), mpp)), area + zone.area * mpp**2 / 1e6
    row("Mantle zones that were not mined", "Calls", calls, "mm²", area)
    unmined = np.hsplit(read_rgb(node().with_name("hodgkin-detail.jpg")), 2)[1]
    row("Right half of the Hodgkin lymphoma", "Calls", len(lc.detect_mitoses(unmined, 0.5)), "mm²", unmined.size / 12e6)


def ihc() -> None:
    right, is_found = [], {"positive": list[bool](), "negative": list[bool]()}
    for image in nuclei_set("deepliif-ki67", "test"):
        signs = pd.read_csv(data_folder() / "nuclei/deepliif-ki67/classes" / f"{image.name}.csv", index_col="id")[
            "class"
        ]
        table = lc.score_ihc(image.rgb, labels := lc.segment_nuclei(image.rgb, image.mpp), image.mpp).set_index("label")
        true, found = Overlap.of(image.labels, labels).matches
        right += list((signs[true] == "positive").to_numpy() == table.is_positive[found].to_numpy())
        for key, sign in signs.items():
            is_found[sign].append(bool((labels[image.labels == key] > 0).mean() > 0.4))
    row("DeepLIIF, share found", *(cell for sign, hits in is_found.items() for cell in (sign, float(np.mean(hits)))))
    row("DeepLIIF", "Matched nuclei", len(right), "Right sign", float(np.mean(right)))
    for name, mpp in (("node-cytokeratin-follicle.jpg", 0.48), ("double-stain-detail.jpg", 0.253)):
        rgb = read_rgb(node().with_name(name))
        row(name, "Index (%)", lc.score_ihc(rgb, lc.segment_nuclei(rgb, mpp), mpp).attrs["index_percent"])
    refused = []
    for image in (
        image for name in ("monuseg", "consep", "tnbc") for image in nuclei_set(name, "train", "held-out", "test")
    ):
        try:
            refused.append(lc.score_ihc(image.rgb, image.labels, image.mpp).empty)
        except lc.LymphCADError:
            refused.append(True)
    row("H&E images", "Recognized", sum(refused), "of", len(refused))


def lymphocytes() -> None:
    images = list(breast("test"))
    tables = (lc.classify_cells(one.rgb, lc.segment_nuclei(one.rgb, one.mpp), one.mpp) for one in images)
    found = [(table[["x", "y"]].to_numpy(), table["class"].map(list(CLASSES).index).to_numpy()) for table in tables]
    row("BRCA-M2C test, F1", *(cell for pair in zip(CLASSES, f1_scores(images, found), strict=True) for cell in pair))


if __name__ == "__main__":
    parts: list[Callable[[], None]] = [metastasis, mitoses, ihc, lymphocytes]
    for part in parts:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            part()
