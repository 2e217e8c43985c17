"""Measure the nuclei, follicles, regions or tiles of a case, with any families of features."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Region, RegionKind, classes_of
from napari_lymphcad.core.arrays import Floats, Labels, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.methods import known
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.pixels import renumbered
from napari_lymphcad.core.polygons import box_of, rasterize
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.exchange.exporting import output_of
from napari_lymphcad.exchange.tables import write_frame
from napari_lymphcad.measure.features import FEATURES, Scene
from napari_lymphcad.tissue.detect import tissue_mask
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe

KINDS = ("nuclei", "follicles", "regions", "tiles")
PLACES = ["id", "name", "x", "y", "size_px"]
"""The first columns. `size_px` is the area in slide pixels."""
TILE_UM, LARGE_MPP = 200.0, 1.5
"""Anything larger than a nucleus is measured at this pixel size, or at the slide's if that is coarser."""
_PART_PX, _CONTEXT_UM, _LARGEST_PX, _MAP_PX = 1024, 30.0, 40_000_000, 4096


@dataclass(frozen=True, eq=False)
class FeatureTable:
    kind: str
    rows: pd.DataFrame
    outlines: list[shapely.Geometry]
    """Of each row, except for nuclei."""

    @property
    def features(self) -> list[str]:
        return [name for name in self.rows if name not in PLACES]

    def save(self, case: Case, path: Path, *, overwrite: bool) -> None:
        with output_of(case, path, overwrite=overwrite) as draft:
            write_frame(self.rows, draft)

    def picture(self, feature: str) -> tuple[Floats, Box]:
        """Each object in its value, and NaN elsewhere. Nuclei are discs, or where too small to draw, local means."""
        (x, y, area), values = self.rows[PLACES[2:]].to_numpy(float).T, self.rows[feature].to_numpy(np.float32)
        radii = np.sqrt(area / np.pi)
        bounds = (
            shapely.total_bounds(self.outlines)
            if self.outlines
            else [(x - radii).min(), (y - radii).min(), (x + radii).max(), (y + radii).max()]
        )
        box = Box.around(*bounds).padded(1)
        step = max(max(box[2:]) / _MAP_PX, 1)
        is_coarse = not self.outlines and np.median(radii) < 2 * step
        step = max(step, 8 * float(np.median(radii))) if is_coarse else step
        grid, columns, rows = (
            Box(0, 0, *box[2:]).reduced(step),
            ((x - box.x) / step).astype(int),
            ((y - box.y) / step).astype(int),
        )
        image = np.full((grid.height, grid.width), np.nan, np.float32)
        if self.outlines:
            image = np.r_[np.float32("nan"), values][
                rasterize(shapely.transform(self.outlines, lambda xy: (xy - box[:2]) / step), grid)
            ]
        elif is_coarse:
            means = pd.Series(values).groupby(rows * grid.width + columns).mean()
            image.ravel()[means.index] = means
        else:
            for *center, radius, value in zip(
                columns.tolist(), rows.tolist(), (radii / step).tolist(), values.tolist(), strict=True
            ):
                cv2.circle(image, center, round(radius), (value,), -1)
        return image, Box(box.x, box.y, round(grid.width * step), round(grid.height * step))


def feature_table(
    analyzer: Analyzer, case: Case, kind: str, recipe: Recipe, area: shapely.Geometry | None = None
) -> Work[FeatureTable]:
    """Of the objects centered in `area`."""
    kind = known(kind.lower(), KINDS, "kind of object")
    yield Progress("Finding the tissue")
    box, outlines = case.box if area is None else box_of(area).clipped(case.box), []
    pieces: list[Callable[[], tuple[pd.DataFrame, list[shapely.Geometry]]]]
    measurer = _Measurer(analyzer, case, recipe)
    if kind == "nuclei":
        pieces = [partial(measurer.nuclei, part.clipped(box)) for part in box.grid(_PART_PX)]
    elif kind == "tiles":
        side = round(TILE_UM / analyzer.mpp)
        parts = {part for square in analyzer.survey.tissue for part in square.clipped(box).grid(6 * side)}
        pieces = [partial(measurer.tiles, part.clipped(case.box), side) for part in sorted(parts)]
    else:
        wanted = RegionKind.FOLLICLE if kind == "follicles" else RegionKind.REGION
        pieces = [partial(measurer.region, one) for one in case.regions() if one.kind == wanted and not one.excluded]
    frames = []
    for done, (frame, shapes) in enumerate(in_order(lambda piece: piece(), pieces), 1):
        inside = np.ones(len(frame), bool) if area is None else shapely.contains_xy(area, frame.x, frame.y)
        frames += [frame[inside]] * bool(inside.any())
        outlines += [shape for shape, kept in zip(shapes, inside, strict=False) if kept]
        yield Progress("Measuring", done, len(pieces))
    if not frames:
        raise InputError(f"There are no {kind} there to measure. Analyze the slide, or draw a region.")
    return FeatureTable(kind, pd.concat(frames, ignore_index=True), outlines)


class _Measurer:
    def __init__(self, analyzer: Analyzer, case: Case, recipe: Recipe) -> None:
        self._slide, self._mpp, self._case, self._settings = analyzer.slide, analyzer.mpp, case, recipe[FEATURES]
        self._stains, self._step = analyzer.stains(recipe), max(LARGE_MPP / analyzer.mpp, 1)
        self._names = {number: known.name for number, known in case.classes().items()}

    def _frame(self, scene: Scene, places: dict[str, object]) -> pd.DataFrame:
        columns = FEATURES.run(scene, settings=self._settings)
        return pd.DataFrame(places | {name: values.astype(np.float32) for name, values in columns.items()})

    def nuclei(self, part: Box) -> tuple[pd.DataFrame, list[shapely.Geometry]]:
        """Those around the part are measured too, as their neighbors."""
        outer = part.padded(round(_CONTEXT_UM / self._mpp)).clipped(self._case.box)
        if not len(nuclei := self._case.nuclei(outer)):
            return pd.DataFrame(columns=PLACES, dtype=float), []
        rows, labels = renumbered(nuclei.raster(outer))
        nuclei, scene = nuclei.take(rows - 1), Scene(self._slide.read(*outer), labels, self._mpp, self._stains, True)
        names = [self._names.get(number, "") for number in classes_of(nuclei).tolist()]
        frame = self._frame(
            scene, dict(zip(PLACES, (nuclei["id"], names, nuclei["x"], nuclei["y"], nuclei["area"]), strict=True))
        )
        return frame[part.holds(nuclei["x"], nuclei["y"]) & ~nuclei["excluded"]], []

    def region(self, region: Region) -> tuple[pd.DataFrame, list[shapely.Geometry]]:
        box = box_of(region.outline).padded(round(_CONTEXT_UM / self._mpp)).clipped(self._case.box)
        if box.area > _LARGEST_PX * self._step**2:
            raise InputError("A region is too large to measure in one piece. Measure tiles, or draw smaller regions.")
        rgb = self._slide.read_reduced(box, self._step)
        return self._large(rgb, box, [region.outline], [(region.id, region.name or str(region.kind))])

    def tiles(self, part: Box, side: int) -> tuple[pd.DataFrame, list[shapely.Geometry]]:
        """Those that are at least a quarter tissue."""
        rgb, squares = self._slide.read_reduced(part, self._step), [square.clipped(part) for square in part.grid(side)]
        tissue, across = tissue_mask(rgb, self._stains.white), math.ceil(self._case.box.width / side)
        squares = [
            one
            for one in squares
            if 4
            * tissue[Box(one.x - part.x, one.y - part.y, *one[2:]).reduced(self._step).within(Box(0, 0, 0, 0))].sum()
            * self._step**2
            > min(side**2, part.area)
        ]
        names = [(one.y // side * across + one.x // side + 1, "Tile") for one in squares]
        return self._large(rgb, part, [shapely.box(*one.bounds) for one in squares], names)

    def _large(
        self, rgb: Rgb, box: Box, outlines: list[shapely.Geometry], names: list[tuple[int, str]]
    ) -> tuple[pd.DataFrame, list[shapely.Geometry]]:
        size = np.array(rgb.shape[1::-1])
        drawn: Labels = rasterize(
            shapely.transform(outlines, lambda xy: (xy - box[:2]) * size / box[2:]), Box(0, 0, *size)
        )
        rows, labels = renumbered(drawn)
        outlines, names = [outlines[row - 1] for row in rows], [names[row - 1] for row in rows]
        centers = np.vstack([np.empty((0, 2)), *(np.c_[batch["x"], batch["y"]] for batch in self._case.batches(box))])
        cells = (centers - box[:2]) * size / box[2:] if len(centers) else None
        x, y = shapely.get_coordinates(shapely.centroid(outlines)).T
        places = [key for key, _ in names], [name for _, name in names], x, y, shapely.area(outlines)
        scene = Scene(rgb, labels, self._mpp * self._step, self._stains, cells=cells)
        return self._frame(scene, dict(zip(PLACES, places, strict=True))), outlines
