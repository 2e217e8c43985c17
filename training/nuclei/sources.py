"""The images that the nuclei network learns from, each with its targets."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import tifffile
from scipy import ndimage

from napari_lymphcad.api.images import segment_nuclei
from napari_lymphcad.core.arrays import Doubles, Floats, Labels, Mask
from napari_lymphcad.preprocess.clean import disk, red_cells
from napari_lymphcad.synthetic.tissue import Preparation, Specimen, SyntheticTissue
from training.datasets import Annotated, data_folder, nuclei_set, read_rgb


@dataclass(frozen=True)
class Source:
    image: Annotated
    coverage: Floats
    """The share of each network pixel that is nuclear."""
    centers: Doubles
    """x and y by label."""
    radii: Doubles
    label_shift_px: float
    """How far up and left of the image the labels sit."""
    known: Floats
    """1 where the labels can be trusted, 0 elsewhere."""

    @classmethod
    def of(cls, image: Annotated, label_shift_px: float = 0.0, known: Mask | None = None) -> "Source":
        labels = _without_specks(image.labels)
        areas = np.bincount(labels.ravel()).clip(1)
        centers = np.transpose([np.bincount(labels.ravel(), axis.ravel()) for axis in np.indices(labels.shape)[::-1]])
        coverage = cv2.GaussianBlur((labels > 0).astype(np.float32), (0, 0), 0.15 / image.mpp)
        image = Annotated(image.name, image.rgb, labels, image.mpp)
        trusted = (np.ones(labels.shape) if known is None else known).astype(np.float32)
        return cls(image, coverage, centers / areas[:, None], np.sqrt(areas / np.pi), label_shift_px, trusted)


def _without_specks(labels: Labels) -> Labels:
    """Overlapping outlines leave crumbs of one nucleus beyond another; keep each one's largest piece."""
    labels = labels.copy()
    for label, where in enumerate(ndimage.find_objects(labels), 1):
        if where:
            pieces, count = ndimage.label(labels[where] == label)
            if count > 1:
                labels[where][(pieces > 0) & (pieces != 1 + np.bincount(pieces.ravel())[1:].argmax())] = 0
    return labels


def public(name: str) -> list[Source]:
    return [Source.of(image, 0.5 if name == "monuseg" else 0.0) for image in nuclei_set(name, "train")]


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
                source = Source.of(Annotated(f"blood-{len(sources)}", rgb, labels, mpp), known=known)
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
        sources.append(Source.of(Annotated(f"synthetic-{number}", rgb, labels, tissue.mpp * rng.uniform(0.85, 1.15))))
    return sources
