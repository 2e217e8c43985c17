"""The images that the nuclei network learns from, each with its targets."""

from dataclasses import replace

import cv2
import numpy as np
import tifffile

from napari_lymphcad.api.images import segment_nuclei
from napari_lymphcad.nuclei.crops import Source
from napari_lymphcad.preprocess.clean import red_cells
from napari_lymphcad.preprocess.picture import disk
from napari_lymphcad.synthetic.tissue import Preparation, Specimen, SyntheticTissue
from training.datasets import data_folder, nuclei_set, read_rgb


def public(name: str) -> list[Source]:
    return [
        Source.of(image.rgb, image.labels, image.mpp, 0.5 if name == "monuseg" else 0.0)
        for image in nuclei_set(name, "train")
    ]


def blood() -> list[Source]:
    """Real red cells as background. Color alone labels them, and the watershed labels the cores of nuclei nearby.

    Without those cores the network learns that nothing beside blood is a nucleus. The rest is left unknown.
    """
    folder = data_folder() / "lymphoid" / "slides"
    # The left fifth of the node holds the vessels that the benchmark checks.
    slides = [(tifffile.imread(folder / "reactive-node.ome.tif")[:, 2560:], 0.3)]
    slides += [(read_rgb(folder / name), 0.5) for name in ("hodgkin-detail.jpg", "appendix-follicle-2.jpg")]
    sources: list[Source] = []
    for slide, mpp in slides:
        side = round(72 / mpp)
        for y, x in np.ndindex(slide.shape[0] // side, slide.shape[1] // side):
            rgb = slide[y * side : (y + 1) * side, x * side : (x + 1) * side].copy()
            red = cv2.morphologyEx(red_cells(rgb).view(np.uint8), cv2.MORPH_OPEN, disk(1 / mpp))
            if red.mean() > 0.015:
                labels = segment_nuclei(rgb, mpp, "watershed")
                cores = cv2.erode((labels > 0).view(np.uint8), disk(0.75 / mpp))
                known = (cores | cv2.dilate(red, disk(0.5 / mpp))) > 0
                source = Source.of(rgb, labels, mpp, known=known)
                sources.append(replace(source, radii=np.full_like(source.radii, np.inf)))  # no weight on the offsets
    return sources


def synthetic(count: int, seed: int) -> list[Source]:
    """Small synthetic fields, most of them packed with lymphocytes, in every kind of preparation."""
    rng, sources = np.random.default_rng(seed), []
    for number in range(count):
        specimen = Specimen(
            centroblasts_per_hpf=rng.uniform(40, 500),
            follicle_um=rng.choice([0, 30, 70, 110, 170]),
            mantle_um=rng.uniform(10, 70),
            fat_um=rng.choice([0, 70], p=[0.9, 0.1]),
            spacing=rng.uniform(0.85, 1.2),
        )
        tissue = SyntheticTissue(
            448, 448, mpp=0.3, seed=1000 * seed + number, specimen=specimen, preparation=Preparation.random(rng)
        )
        rgb, labels = tissue.render()
        sources.append(Source.of(rgb, labels, tissue.mpp * rng.uniform(0.85, 1.15)))
    return sources
