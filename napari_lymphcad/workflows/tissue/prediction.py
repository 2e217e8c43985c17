"""Apply a tissue classifier to an image, or to a slide and its case."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import special

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.findings import ScoreMap, store_findings
from napari_lymphcad.case.objects import Region, RegionKind
from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.tissue import metastasis
from napari_lymphcad.tissue.heads import pooled
from napari_lymphcad.tissue.model import TissueModel
from napari_lymphcad.tissue.novelty import look_of
from napari_lymphcad.tissue.tiles import FEW, SIDE_PX, Tiling
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.tasks.nodes import search_for_deposits
from napari_lymphcad.workflows.tissue.bags import Bagger

_TELLING, _MOST_REGIONS, _AT_ONCE = 8, 300, 512


class Prediction(NamedTuple):
    chances: dict[str, float]
    is_unfamiliar: bool
    """Most of it looks unlike the training data."""

    @property
    def label(self) -> str:
        return max(self.chances, key=self.chances.__getitem__)


class Predictor:
    """Of a model's file, or of the built-in "metastasis"."""

    def __init__(self, model: str | TissueModel, backbone: str | None = None) -> None:
        if isinstance(model, str) and model.lower() != metastasis.NAME:
            model = TissueModel.from_bytes(models.content_of(model), backbone)
        self.model = model if isinstance(model, TissueModel) else None
        self.classes = self.model.classes if self.model else metastasis.CLASSES
        self.tiling = self.model.tiling if self.model else Tiling(metastasis.MPP, metastasis.PATCH_PX)

    def is_slide(self, slide: Slide, mpp: float | None) -> bool:
        return slide.box.area > FEW * (SIDE_PX * self.tiling.step(slide, mpp)) ** 2

    def of_image(self, slide: Slide, mpp: float | None) -> Prediction:
        if model := self.model:
            bag = Bagger(model.tiling, model.describer, model.kind).chunk(
                slide, mpp, model.tiling.boxes(slide, mpp) or [slide.box]
            )
            chances = special.softmax(model.temperature * pooled(*model.head(bag)))
            return self._prediction(chances, model.familiar.is_unlike(bag.looks).mean())
        chance = metastasis.tumor_chance(slide.read_reduced(slide.box, self.tiling.step(slide, mpp)))
        is_patch = max(chance.shape) * metastasis.STRIDE_PX <= 1.5 * metastasis.PATCH_PX
        tumor = metastasis.middle_of(chance) if is_patch else float(chance.max())
        looks = np.array(
            [look_of(self.tiling.read(slide, mpp, box)) for box in (self.tiling.boxes(slide, mpp) or [slide.box])]
        )
        return self._prediction(np.array([1 - tumor, tumor]), metastasis.familiar().is_unlike(looks).mean())

    def of_slide(self, slide: Slide, case: Case) -> Work[Prediction]:
        """The case gets a heat map, regions, and the tiles that spoke most for the label."""
        if not (model := self.model):
            self.tiling.step(slide, case.mpp)
            facts = yield from search_for_deposits(Analyzer(slide, case.mpp or 1), case)
            return self._prediction(np.array([1 - facts["highest"], facts["highest"]]), facts["unfamiliar"])
        yield Progress("Finding the tissue")
        if not (boxes := model.tiling.boxes(slide, case.mpp)):
            raise SlideError(f"{slide.name} shows no tissue. Check the file.")
        bagger, parts = Bagger(model.tiling, model.describer, model.kind), []
        for start in range(0, len(boxes), _AT_ONCE):
            bag = yield from bagger.whole(slide, case.mpp, boxes[start : start + _AT_ONCE])
            parts.append((*model.head(bag), model.familiar.is_unlike(bag.looks)))
        logits, attention, unlike = map(np.concatenate, zip(*parts, strict=True))
        prediction = self._prediction(special.softmax(model.temperature * pooled(logits, attention)), unlike.mean())
        chances = special.softmax(model.temperature * logits, 1)
        telling = np.argsort(-chances[:, self.classes.index(prediction.label)] * special.softmax(attention))[:_TELLING]
        facts = {"model": "a trained model", "mpp": case.mpp, "classes": self.classes, "chances": prediction.chances}
        facts |= {"unfamiliar": float(unlike.mean()), "telling": [boxes[at] for at in telling]}
        store_findings(
            case, RegionKind.TISSUE, _regions(boxes, chances, self.classes), ScoreMap(*tile_map(boxes, chances), facts)
        )
        return prediction

    def _prediction(self, chances: Doubles, unlike: float) -> Prediction:
        return Prediction(dict(zip(self.classes, chances.tolist(), strict=True)), bool(unlike > 0.5))


def tile_map(boxes: Sequence[Box], values: Doubles) -> tuple[np.ndarray, Box]:
    """(channels, rows, columns) from (tiles, channels), with NaN where there is no tile."""
    side, around = max(max(box[2:]) for box in boxes), Box.around_all(boxes)
    columns, rows = np.rint((np.array([box[:2] for box in boxes]) - around[:2]) / side).astype(int).T
    image = np.full((values.shape[1], rows.max() + 1, columns.max() + 1), np.nan, np.float32)
    image[:, rows, columns] = values.T
    return image, Box(around.x, around.y, side * image.shape[2], side * image.shape[1])


def _regions(boxes: Sequence[Box], chances: Doubles, classes: list[str]) -> list[Region]:
    squares, given, regions = shapely.box(*np.transpose([box.bounds for box in boxes])), chances.argmax(1), []
    tree = shapely.STRtree(shapely.centroid(squares))
    for number, name in enumerate(classes):
        for part in polygon_parts(shapely.union_all(squares[given == number])):
            score = round(float(chances[tree.query(part, "intersects"), number].mean()), 3)
            regions.append(Region(0, RegionKind.TISSUE, shapely.simplify(part, 0), name, score=score))
    return sorted(regions, key=lambda region: -region.outline.area)[:_MOST_REGIONS]
