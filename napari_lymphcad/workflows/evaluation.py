"""Score a result against a reference, as plain values. None is "undefined"."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Ints, Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.evaluate.classes import Confusion, Curve, froc, roc, share
from napari_lymphcad.evaluate.instances import EXTRA, FATES, MATCHED, MISSED, Overlap
from napari_lymphcad.evaluate.points import matched_points
from napari_lymphcad.exchange.objects import Objects
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.measure.table import SCORE_TITLE

RADIUS_UM, RADIUS_PX = 5.0, 20.0
_TILE_PX, _DRAWN_PX = 2048, 200
_SCORES = ("score", "probability", "confidence", "tumor")


@dataclass(frozen=True, eq=False)
class Evaluation:
    figures: dict[str, Any]
    confusion: Confusion | None = None
    curves: dict[str, Curve] = field(default_factory=dict)
    """By title. One that starts with FROC counts false calls, not their share."""
    drawn: dict[str, np.ndarray] = field(default_factory=dict)
    """Geometries by fate."""
    notes: list[str] = field(default_factory=list)

    def values(self) -> dict[str, Any]:
        confusion = self.confusion
        classes = confusion and {
            **confusion.overall(),
            "by_class": confusion.by_class(),
            "classes": confusion.classes,
            "confusion": confusion.counts.tolist(),
        }
        scores = {title: curve.score for title, curve in self.curves.items()}
        return dict(defined({**self.figures, **(classes or {}), **self.figures, "curves": scores, "notes": self.notes}))


def defined(value: Any) -> Any:
    """With None for every NaN."""
    if isinstance(value, dict):
        return {key: defined(part) for key, part in value.items()}
    return None if isinstance(value, float) and math.isnan(value) else value


def evaluate_objects(result: Objects, reference: Objects, mpp: float | None, radius: float | None = None) -> Evaluation:
    """Outlines match by overlap. If either side is points, centers match within `radius`: in µm, or else in pixels."""
    sides, unit = (reference, result), "um" if mpp else "px"
    if any(_are_points(side) for side in sides):
        radius = radius or (RADIUS_UM if mpp else RADIUS_PX)
        pairs = matched_points(reference.shapes.middles, result.shapes.middles, radius / (mpp or 1))
        own, other = (np.full(len(side), FATES.index(fate)) for side, fate in zip(sides, (MISSED, EXTRA), strict=True))
        own[pairs[0]] = other[pairs[1]] = FATES.index(MATCHED)
        hits = len(pairs[0])
        figures = {
            f"radius_{unit}": radius,
            "precision": share(hits, len(result)),
            "recall": share(hits, len(reference)),
            "f1": share(2 * hits, len(result) + len(reference)),
        }
    else:
        step = max(_typical_width(reference if len(reference) else result) / _DRAWN_PX, 1)
        overlap = Overlap.of_tiles(_tiles(_shrunk(reference.shapes, step), _shrunk(result.shapes, step)))
        hausdorff, mean = (distance * step * (mpp or 1) for distance in overlap.distances())
        figures = {**overlap.scores()._asdict(), f"hausdorff_{unit}": hausdorff, f"mean_distance_{unit}": mean}
        pairs = overlap.matches[0] - 1, overlap.matches[1] - 1
        own, other = (
            np.r_[f[1:], [-1] * len(side)][: len(side)] for f, side in zip(overlap.fates(), sides, strict=True)
        )
    drawn = {
        fate: (
            result.shapes.take(np.flatnonzero(other == at))
            if fate == EXTRA
            else reference.shapes.take(np.flatnonzero(own == at))
        ).geometries()
        for at, fate in enumerate(FATES)
    }
    counts = {
        "reference": len(reference),
        "found": len(result),
        **{fate: len(shapes) for fate, shapes in drawn.items()},
    }
    return Evaluation(counts | figures, *_of_classes(result, reference, pairs), drawn)


def evaluate_lesions(result: Objects, reference: Objects, mpp: float | None) -> Evaluation:
    """As in Camelyon16: a call hits a lesion that its middle lies within 37.5 µm of, and more hits cost nothing."""
    lesions, calls = reference.shapes.geometries(), result.shapes.geometries()
    scores = np.nan_to_num(_scores(result)[1], nan=1.0)
    middles = shapely.point_on_surface(calls)
    call, lesion = shapely.STRtree(lesions).query(middles, "dwithin", 37.5 / mpp if mpp else 0)
    best, is_false = np.full(len(lesions), np.nan), ~np.isin(np.arange(len(calls)), call)
    np.fmax.at(best, lesion, scores[call])
    drawn = {MATCHED: lesions[np.isfinite(best)], MISSED: lesions[np.isnan(best)], EXTRA: calls[is_false]}
    counts = {"reference": len(lesions), "found": len(calls), **{fate: len(shapes) for fate, shapes in drawn.items()}}
    figures = counts | {"recall": share(counts[MATCHED], len(lesions))}
    return Evaluation(figures, None, {"FROC": froc(best, scores[is_false])}, drawn)


def evaluate_classes(true: list[str], given: list[str], chances: dict[str, Doubles]) -> Evaluation:
    names = np.array([name.casefold() for name in true], object)
    curves = {f"ROC, {name}": roc(names == name.casefold(), scores) for name, scores in chances.items()}
    return Evaluation({"compared": len(true)}, Confusion.of(true, given, list(chances)), curves)


def like(objects: Objects, reference: Objects, mpp: float | None) -> Objects:
    """Only the cells, or only the larger outlines, whichever the reference is mostly made of."""
    longest = 60 / (mpp or 0.25)
    are_cells = _typical_width(reference) <= longest
    return objects.take((_widths(objects) <= longest) == are_cells) if len(reference) and len(objects) else objects


def _widths(objects: Objects) -> Doubles:
    return np.asarray((objects.shapes.bounds[:, 2:] - objects.shapes.bounds[:, :2]).max(1, initial=0))


def _typical_width(objects: Objects) -> float:
    return float(np.median(_widths(objects))) if len(objects) else 0.0


def _are_points(objects: Objects) -> bool:
    return bool(len(objects)) and not _typical_width(objects)


def _shrunk(shapes: Shapes, step: float) -> Shapes:
    return shapes if step == 1 else Shapes.of(shapely.transform(shapes.geometries(), lambda xy: xy / step))[0]


def _tiles(*sides: Shapes) -> Iterator[tuple[Box, Labels, Labels]]:
    bounds = [side.bounds for side in sides]
    corners = np.unique(np.vstack(bounds) // _TILE_PX, axis=0).astype(int) * _TILE_PX
    whole = (
        Box.around(*np.vstack(bounds)[:, :2].min(0), *np.vstack(bounds)[:, 2:].max(0))
        if len(corners)
        else Box(0, 0, 0, 0)
    )
    for square in {
        square for ends in corners.tolist() for square in Box.around(*np.add(ends, (0, 0, 1, 1))).grid(_TILE_PX)
    }:
        if not (tile := square.clipped(whole)).area:
            continue
        outer = tile.padded(1)
        canvases = np.zeros((2, outer.height, outer.width), np.int32)
        for side, own, canvas in zip(sides, bounds, canvases, strict=True):
            rows = np.flatnonzero((own[:, :2] < outer.bounds[2:]).all(1) & (own[:, 2:] > outer[:2]).all(1))
            side.take(rows).paint(canvas, outer, rows + 1)
        yield tile, canvases[0], canvases[1]


def _scores(objects: Objects) -> tuple[str, Doubles]:
    names = [name for name in objects.names if name == SCORE_TITLE or name.casefold() in _SCORES]
    return (names[0], objects.columns(names[:1])[:, 0]) if names else ("", np.full(len(objects), np.nan))


def _of_classes(
    result: Objects, reference: Objects, pairs: tuple[Ints, Ints]
) -> tuple[Confusion | None, dict[str, Curve]]:
    """Of the matched objects that have a class on both sides."""
    true, given = (
        side.each(about.class_name for about in side.abouts)[rows]
        for side, rows in zip((reference, result), pairs, strict=True)
    )
    named, (title, scores), curves = (true != "") & (given != ""), _scores(result), {}
    if title == SCORE_TITLE and named.any():
        is_blast = np.array([name.casefold() == "centroblast" for name in true[named]])
        curves["ROC, Centroblast"] = roc(is_blast, scores[pairs[1]][named])
    elif title and title != SCORE_TITLE:
        best = np.full(len(reference), np.nan)
        best[pairs[0]] = scores[pairs[1]]
        curves["FROC"] = froc(best, np.nan_to_num(np.delete(scores, pairs[1])))
    return Confusion.of(true[named].tolist(), given[named].tolist()) if named.any() else None, curves
