"""Tissue classifiers on public sets: `python -m benchmarks.tissue [ROW...]`. Nothing here is shipped."""

import sys
import tempfile
from pathlib import Path
from typing import Any

import napari_lymphcad as lc
from benchmarks.common import row
from training.datasets import data_folder

RESNET = "timm/resnet18.a1_in1k"
ROWS: dict[str, dict[str, Any]] = {
    "DINOv2-small": {},
    "DINOv2-small, attention": {"attention": True},
    "DINOv2-small, Reinhard": {"settings": {"normalize": "reinhard"}},
    "DINOv2-small, SVM": {"settings": {"classify": "svm"}},
    "DINOv2-small, PCA and LDA": {"settings": {"reduce": "pca", "classify": "lda"}},
    "ResNet-18": {"backbone": RESNET},
    "ResNet-18, fine-tuned": {"level": "fine-tune"},
    "Features": {"level": "features"},
}


def main(titles: list[str]) -> None:
    row("Level", "IICBU accuracy", "Images split", "BreakHis balanced accuracy", "Images split")
    for title in titles or ROWS:
        cells = []
        for name, figure, by_image in (
            ("iicbu", "accuracy", "accuracy"),
            ("breakhis", "balanced_accuracy", "balanced"),
        ):
            with tempfile.TemporaryDirectory() as folder:
                scores = lc.train(data_folder() / "tissue" / name, Path(folder) / "model.safetensors", **ROWS[title])
            cells += [scores[figure], scores.get(f"{by_image}_with_images_split_at_random", "")]
        row(title, *cells)


if __name__ == "__main__":
    main(sys.argv[1:])
