"""How well centroblasts are called: `python -m benchmarks.centroblasts`. All references here are model-labelled."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely

import napari_lymphcad as lc
from benchmarks.accuracy import MANTLES
from benchmarks.common import row
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.core.units import HPF_MM2
from napari_lymphcad.measure.records import CALL_SCORE, CANDIDATE_SCORE
from training import cells
from training.datasets import NODE_MPP, data_folder
from training.follicles.sources import outlines

PATCH_MPP, PATCH_MM2 = 0.46, 150 * (224 * 0.46e-3 - 0.014) ** 2
"""The labels stand for the nuclei of the 150 lymphoma patches, less a margin of 7 µm."""


@cache
def scored(image: str, mpp: float, box: Box | None = None, strength: float = 1, at_mpp: float = 0) -> pd.DataFrame:
    """The cells of an image, after changing its stain or pixel size. Positions stay those of the original."""
    with lc.open_slide(data_folder() / "lymphoid" / image) as slide:
        rgb, scale = slide.read(*(box := box or slide.box)), mpp / (at_mpp or mpp)
    rgb = (255 * (rgb / 255) ** strength).astype(np.uint8) if strength != 1 else rgb
    rgb = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    table = lc.classify_centroblasts(rgb, lc.segment_nuclei(rgb, mpp / scale), mpp / scale)
    return table.assign(x=table.x / scale + box.x, y=table.y / scale + box.y)


def in_centers(image: str, mpp: float, strength: float = 1, at_mpp: float = 0) -> pd.Series:
    parts = []
    for center in outlines(image, "center"):
        table = scored(image, mpp, box_of(center).padded(round(150 / mpp)), strength, at_mpp)
        parts.append(table.is_centroblast[shapely.contains_xy(center, table.x, table.y)])
    return pd.concat(parts)


def by_zone() -> None:
    row("Image", "Mantle (%)", "Centers (%)", "Calls", "Stain × 0.7", "Stain × 1.4", "At 0.25 / at 0.5 µm")
    for (name, mpp), zones in MANTLES.items():
        image = f"slides/{name}"
        tables = [scored(image, mpp, zone.padded(round(60 / mpp))) for zone in zones]
        centers = shapely.union_all(outlines(image, "center")).buffer(10 / mpp)
        mantles = [shapely.box(*zone.bounds) - centers for zone in zones]
        mantle = pd.concat(
            t.is_centroblast[shapely.contains_xy(m, t.x, t.y)] for t, m in zip(tables, mantles, strict=True)
        )
        calls = in_centers(image, mpp)
        stained = [in_centers(image, mpp, strength).sum() / calls.sum() for strength in (0.7, 1.4)]
        fine, coarse = (in_centers(image, mpp, at_mpp=size).sum() for size in (0.25, 0.5))
        row(name, 100 * mantle.mean(), 100 * calls.mean(), calls.sum(), *stained, fine / coarse)


def against_labels(patches: bool) -> None:
    """Each labelled cell stands for the cells of its size and zone that were not sampled."""
    labelled = pd.read_csv(Path(cells.__file__).with_name("model-labelled.csv"))
    labelled, scores = labelled[labelled.image.str.startswith("fl-patches") == patches], []
    for image, x, y in zip(labelled.image, labelled.x, labelled.y, strict=True):
        if "node" in image:
            table = scored(image, NODE_MPP, Box(int(x), int(y), 1, 1).snapped(1500).padded(100))
        else:
            table = scored(image, PATCH_MPP if patches else 0.5)
        away = np.hypot(table.x - x, table.y - y)
        scores.append(table.score[away.idxmin()] if away.min() < 8 else 0.0)
    score, weight = np.array(scores), labelled.stands_for.to_numpy()
    for title, wrong in (("unsure left out", ["other"]), ("unsure as not", ["other", "unsure"])):
        true, false = (weight * labelled["class"].isin(names).to_numpy() for names in (["centroblast"], wrong))
        hits, misses = true @ (score >= CALL_SCORE), false @ (score >= CALL_SCORE)
        row(
            f"{'FL patches' if patches else 'Node and appendix (tuned on)'}, {title}",
            hits / (hits + misses),
            hits / true.sum(),
            true @ (score >= CANDIDATE_SCORE) / true.sum(),
            misses * HPF_MM2 / PATCH_MM2 if patches else "",
        )


if __name__ == "__main__":
    by_zone()
    row("Labels", "Precision", "Recall", "Candidate recall", "False calls per field")
    against_labels(patches=False)
    against_labels(patches=True)
