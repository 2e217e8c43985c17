"""The low-power images that the follicle network learns from. Their outlines are model-labelled."""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Labels, Mask, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.follicles.network_input import NETWORK_MPP
from napari_lymphcad.slide.slide import open_slide
from napari_lymphcad.synthetic.tissue import Preparation, Specimen, SyntheticTissue
from training.datasets import data_folder, index

NO_FOLLICLES = ["slides/spleen-overview.jpg", "slides/double-stain-detail.jpg"]


@dataclass(frozen=True)
class Section:
    """At the network's pixel size."""

    name: str
    case: str
    rgb: Rgb
    centers: Labels
    unsure: Mask


def outlines(image: str, kind: str) -> list[shapely.Polygon]:
    """The "center" or "unsure" outlines of an image of the lymphoid set, in its own pixels."""
    return [shapely.from_wkt(row["outline"]) for row in _rows() if (row["image"], row["kind"]) == (image, kind)]


def _rows() -> list[dict[str, str]]:
    with Path(__file__).with_name("outlines.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def real() -> list[Section]:
    folder, sections = data_folder() / "lymphoid", []
    known = {f"{part}/{row['file']}": row for part in ("slides", "tonsil") for row in index(folder / part)}
    for name in [*dict.fromkeys(row["image"] for row in _rows()), *NO_FOLLICLES]:
        scale = float(known[name]["mpp"]) / NETWORK_MPP
        with open_slide(folder / name) as slide:
            rgb = slide.read_reduced(slide.box, 1 / scale)
        centers, unsure = (_drawn(outlines(name, kind), scale, rgb) for kind in ("center", "unsure"))
        case = Path(name).stem if name.startswith("tonsil") else known[name]["case"]
        sections.append(Section(name, case, rgb, centers, (unsure > 0) & (centers == 0)))
    return sections


def synthetic(count: int, seed: int) -> list[Section]:
    """From diffuse tissue to crowded follicles with no mantle."""
    rng, sections = np.random.default_rng(seed), []
    for number in range(count):
        specimen = Specimen(
            centroblasts_per_hpf=np.exp(rng.uniform(0, 6)),
            follicle_um=rng.uniform(180, 750) * (rng.random() < 0.85),
            mantle_um=max(rng.uniform(-30, 70), 0),
            fat_um=rng.choice([0, 200], p=[0.8, 0.2]),
            spacing=rng.uniform(0.85, 1.2),
        )
        mpp, preparation = 4 / 3, Preparation.random(rng)
        tissue = SyntheticTissue(
            1050, 1050, mpp=mpp, seed=1000 * seed + number, specimen=specimen, preparation=preparation
        )
        rgb = cv2.resize(tissue.render()[0], None, fx=1 / 3, fy=1 / 3, interpolation=cv2.INTER_AREA)
        centers = _drawn(tissue.follicles(), mpp / NETWORK_MPP, rgb)
        sections.append(Section(f"synthetic-{number}", "synthetic", rgb, centers, np.zeros(centers.shape, bool)))
    return sections


def _drawn(polygons: list[shapely.Polygon], scale: float, rgb: Rgb) -> Labels:
    return rasterize(shapely.transform(polygons, lambda points: points * scale), Box(0, 0, *rgb.shape[1::-1]))
