"""Find the follicles of a slide in fixed low-power tiles, so that the part asked for does not change their outlines."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely

from napari_lymphcad.case.objects import Scribble
from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.follicles import assist, network
from napari_lymphcad.follicles.finders import FollicleFinder, NetworkFinder
from napari_lymphcad.follicles.outlines import LARGEST_UM
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.tissue.detect import OVERVIEW_MPP, without_unscanned

_TILE_UM, _TILES_KEPT = 10000.0, 6


class FollicleSearch:
    """It keeps the network's view of the last tiles, so that a new setting or scribble takes no new look."""

    def __init__(self, slide: Slide, mpp: float, tissue: Sequence[Box]) -> None:
        self._slide, self._mpp, self.downsample = slide, mpp, _downsample(mpp)
        self._side = round(_TILE_UM / mpp)
        self._tiles = {tile for block in tissue for tile in block.grid(self._side)}
        self._seen = lru_cache(_TILES_KEPT)(self._look)
        self._pixels = lru_cache(1)(lambda outer: _low_power(slide, mpp, outer))

    def within(self, box: Box, finder: FollicleFinder, scribbles: Sequence[Scribble]) -> list[shapely.Polygon]:
        """Those centered in a box. Scribbles teach the network alone."""
        retrained = self._retrained(scribbles) if scribbles and isinstance(finder, NetworkFinder) else None
        found = []
        for tile in sorted(self._tiles.intersection(box.grid(self._side))):
            outer = self._around(tile)
            if isinstance(finder, NetworkFinder):
                seen = self._seen(outer)
                size, outlines = seen.size, finder.outlines(retrained.applied_to(seen) if retrained else seen)
            else:
                rgb = self._pixels(outer)
                size, outlines = (rgb.shape[1], rgb.shape[0]), finder(rgb, self._mpp * self.downsample)
            placed = (_on_slide(outline, outer, size) for outline in outlines)
            found += [outline for outline in placed if tile.clipped(box).holds(*outline.centroid.coords[0])]
        return found

    def _around(self, tile: Box) -> Box:
        return tile.padded(round(0.6 * LARGEST_UM / self._mpp)).clipped(self._slide.box)

    def _look(self, outer: Box) -> network.Seen:
        return network.look(_low_power(self._slide, self._mpp, outer), self._mpp * self.downsample)

    def _retrained(self, scribbles: Sequence[Scribble]) -> assist.Retrained:
        lessons = []
        for path, is_follicle in scribbles:
            line = shapely.segmentize(shapely.LineString([*path, np.add(path[-1], 0.01)]), 16 / self._mpp)
            outer = self._around(next(Box(int(path[0][0]), int(path[0][1]), 1, 1).grid(self._side)))
            seen, points = self._seen(outer), shapely.get_coordinates(line)
            lessons.append(
                assist.Scribbled(seen, _in_picture(points[outer.holds(*points.T)], outer, seen.size), is_follicle)
            )
        return assist.Retrained.on(lessons)


def grown_at(slide: Slide, mpp: float, x: float, y: float) -> shapely.Geometry:
    """The outline of the follicle center around a point."""
    box = Box(int(x), int(y), 1, 1).padded(round(assist.REACH_UM / mpp)).clipped(slide.box)
    rgb = _low_power(slide, mpp, box)
    size = rgb.shape[1], rgb.shape[0]
    outline = assist.grown(rgb, mpp * _downsample(mpp), _in_picture(np.array([x, y]), box, size))
    return shapely.union_all(polygon_parts(_on_slide(outline, box, size))[:1]) & shapely.box(*slide.box.bounds)


def _downsample(mpp: float) -> float:
    return max(OVERVIEW_MPP / mpp, 1.0)


def _low_power(slide: Slide, mpp: float, box: Box) -> Rgb:
    return without_unscanned(slide.read_reduced(box, _downsample(mpp)))


def _on_slide(outline: shapely.Polygon, box: Box, size: tuple[int, int]) -> shapely.Polygon:
    return shapely.transform(outline, lambda points: points * box[2:] / size + box[:2])


def _in_picture(points: Doubles, box: Box, size: tuple[int, int]) -> Doubles:
    return (points - box[:2]) * size / box[2:]
