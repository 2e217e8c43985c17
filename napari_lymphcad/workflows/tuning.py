"""Fine-tune the nuclei network on fully corrected regions, and judge it on a part that it has not seen."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Labels, Mask, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import box_of, rasterize
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.evaluate.instances import InstanceScores, score_instances
from napari_lymphcad.nuclei.crops import Source
from napari_lymphcad.nuclei.segmenters import TUNED_KIND, NetworkSegmenter, NetworkSettings, predictor, weights_of
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.counterstain import deepening
from napari_lymphcad.stains.estimate import STAINS, sample_of

FEWEST_NUCLEI = 60
_CONTEXT_PX = 24
_HELD_BACK, _LARGEST_MM2, _CONTEXT_UM = 0.3, 1.0, 12.0


@dataclass(frozen=True, eq=False)
class Corrected:
    """An image whose nuclei are all outlined rightly wherever it is `known`."""

    rgb: Rgb
    labels: Labels
    known: Mask

    def parted(self) -> tuple["Corrected", "Corrected"]:
        """The part to learn from, and the right-hand end, which is held back. No nucleus is in both."""
        columns = np.flatnonzero(self.known.any(0))
        left = np.arange(self.known.shape[1]) < np.quantile(columns, 1 - _HELD_BACK)
        return self.within(self.known & left), self.within(self.known & ~left)

    def cropped(self, most_px: int) -> "Corrected":
        """To what is known, or to as much of its middle as fits."""
        box, whole = Box(*cv2.boundingRect(self.known.view(np.uint8))), Box.of(self.known)
        spare = (1 - min(most_px / max(box.area, 1), 1) ** 0.5) / 2 * np.array(box[2:])
        box = Box.around(*(box[:2] + spare), *(box.bounds[2:] - spare))
        inside, where = np.zeros_like(self.known), box.padded(_CONTEXT_PX).clipped(whole).within(whole)
        inside[box.within(whole)] = True
        kept = self.within(self.known & inside)
        return Corrected(kept.rgb[where].copy(), kept.labels[where].copy(), kept.known[where].copy())

    def within(self, known: Mask) -> "Corrected":
        labels = mostly_within(self.labels, known)
        return Corrected(self.rgb, labels, (known & (self.labels == 0)) | (labels > 0))


@dataclass(frozen=True, eq=False)
class Tuned:
    settings: NetworkSettings
    """They name the new network."""
    before: InstanceScores
    after: InstanceScores
    held_back: int
    """How many nuclei the scores rest on."""
    shown: Corrected
    found: tuple[Labels, Labels]
    """In `shown`, before and after."""


def mostly_within(labels: Labels, mask: Mask) -> Labels:
    kept = 2 * np.bincount(labels.ravel(), mask.ravel()) > np.bincount(labels.ravel())
    return np.asarray(labels * kept[labels], np.int32)


def corrected_parts(case: Case, slide: Slide) -> list[Corrected]:
    mpp, regions = checked_mpp(case.mpp), case.regions()
    area, unseen = (
        shapely.union_all([region.outline for region in regions if region.kind == kind])
        for kind in (RegionKind.CORRECTED, RegionKind.EXCLUDED)
    )
    outlines = [outline for outline in shapely.get_parts(area - unseen) if outline.area]
    if sum(box_of(outline).area for outline in outlines) * mpp**2 > _LARGEST_MM2 * 1e6:
        raise InputError(f"Over {_LARGEST_MM2:g} mm² is marked as fully corrected. Mark only what you have checked.")
    parts = []
    for outline in outlines:
        box = box_of(outline).padded(round(_CONTEXT_UM / mpp)).clipped(case.box)
        if box.area and (known := rasterize([outline], box) > 0).any():
            parts.append(Corrected(slide.read(*box), case.nuclei(box).raster(box), known).within(known))
    return parts


def require_enough(parts: Sequence[Corrected]) -> None:
    if (count := sum(_count(part.labels) for part in parts)) < FEWEST_NUCLEI:
        raise InputError(
            f"The regions marked as fully corrected hold {count} nuclei, and {FEWEST_NUCLEI} are needed. "
            "Correct every nucleus in a view, then mark it."
        )


def tune(parts: list[Corrected], mpp: float, steps: int | None = None) -> Work[Tuned]:
    """It always starts from the built-in network, so that nothing held back was ever learned."""
    from napari_lymphcad.nuclei import finetune  # torch takes a second to import

    require_enough(parts)
    yield Progress("Preparing")
    learned, held = zip(*(part.parted() for part in parts), strict=True)
    pixels = np.vstack([sample_of(part.rgb) for part in parts])
    deepened = deepening(pixels, STAINS.run(pixels, settings=STAINS.settings()))
    sources = [Source.of(deepened(part.rgb), part.labels, mpp, known=part.known) for part in learned]
    weights = yield from finetune.fine_tuned(weights_of(None), sources, steps or finetune.STEPS)
    content, settings = models.packed(TUNED_KIND, weights, {}), NetworkSettings()
    networks = (NetworkSegmenter(predictor(model), mpp, settings) for model in (None, content))
    found = [[mostly_within(network(deepened(part.rgb)), part.known) for part in held] for network in networks]
    truth, largest = in_a_row([part.labels for part in held]), int(np.argmax([part.known.sum() for part in held]))
    before, after = (score_instances(truth, in_a_row(labels)) for labels in found)
    settings = dataclasses.replace(settings, model=models.hold(content))
    return Tuned(settings, before, after, _count(truth), held[largest], (found[0][largest], found[1][largest]))


def _count(labels: Labels) -> int:
    return int(np.count_nonzero(np.bincount(labels.ravel())[1:]))


def in_a_row(images: list[Labels]) -> Labels:
    """Several label images one below the other, to score them together."""
    offsets = np.cumsum([0, *(image.max() for image in images)])
    width = max(image.shape[1] for image in images)
    parts = [
        np.pad(np.where(image > 0, image + offset, 0), ((0, 1), (0, width - image.shape[1])))
        for image, offset in zip(images, offsets, strict=False)
    ]
    return np.concatenate(parts).astype(np.int32)
