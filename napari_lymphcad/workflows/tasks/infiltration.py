"""Lymphocytic infiltration: counts by region, and how the lymphocytes lie."""

from typing import Any

import numpy as np

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import classes_of
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.infiltrate import CLASSES
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.measure.graphs import GRAPHS
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.tasks.tally import Tally

_GRAPHED, _PATCHES = 8000, 16
_FEATURES = {"voronoi": "voronoi_area_um2", "delaunay": "delaunay_edge_um", "tree": "tree_edge_um"}


def with_infiltrate(case: Case, recipe: Recipe) -> Recipe:
    """A cell has one class, so this takes the place of the machine's centroblast calls."""
    if case.values(decisions.FIELD):
        raise InputError(
            "This case's fields count centroblasts, which these classes would replace. Use another case file (--case)."
        )
    return (
        recipe
        if getattr(recipe[CENTROBLASTS], "model", "")
        else recipe.updated({CENTROBLASTS.name: {"method": "infiltrate"}})
    )


def has_infiltrate(case: Case) -> bool:
    runs = [run for run in case.runs() if run.fitted]
    method = runs[-1].request["settings"][CENTROBLASTS.name]["method"] if runs else ""
    return method == "infiltrate" or (method == "trained" and all(map(case.class_named, CLASSES)))


def tally_of(case: Case) -> Tally:
    """Each cell's place among `CLASSES` (3 for any other), and whether a reader chose it."""
    places = np.full(max(case.classes()) + 1, len(CLASSES), np.int8)
    places[[case.class_named(name) or 0 for name in CLASSES]] = range(len(CLASSES))
    return Tally.of(
        case, lambda nuclei: np.c_[places.take(classes_of(nuclei), mode="clip"), nuclei["chosen_class"] > 0]
    )


def infiltration(case: Case, tally: Tally | None = None) -> dict[str, Any] | None:
    if not has_infiltrate(case) or not case.counts().nuclei:
        return None
    tally, rows = tally or tally_of(case), []
    for title, cells, area in tally.places:
        counts = np.bincount(tally.values[cells, 0], minlength=len(CLASSES) + 1).tolist()
        rows.append(
            {
                "place": title,
                "area_mm2": area,
                "cells": sum(counts),
                **{name.lower(): count for name, count in zip(CLASSES, counts, strict=False)},
                **{
                    f"{name.lower()}_per_mm2": count / area if area else None
                    for name, count in zip(CLASSES, counts, strict=False)
                },
                **_graph_features(tally.points[cells & (tally.values[:, 0] == 0)] * checked_mpp(case.mpp)),
            }
        )
    return {"decided_by_reader": int(tally.values[:, 1].sum()), "places": rows}


def _graph_features(points: Doubles) -> dict[str, float | None]:
    """Mean, deviation and disorder over the lymphocytes; where they are many, over patches spread among them."""
    patches = [points]
    if len(points) > _GRAPHED:
        seeds, size = points[:: len(points) // _PATCHES][:_PATCHES], _GRAPHED // _PATCHES
        patches = [points[np.argpartition(np.hypot(*(points - seed).T), size)[:size]] for seed in seeds]
    features: dict[str, float | None] = {}
    for graph, name in _FEATURES.items():
        values = np.concatenate([GRAPHS[graph][1](patch)[name] for patch in patches])
        values = values[np.isfinite(values)]
        figures = [values.mean(), values.std(), values.std() / (values.mean() + values.std())] if len(values) else []
        features |= {
            f"{name}_{what}": float(figures[at]) if figures else None
            for at, what in enumerate(("mean", "std", "disorder"))
        }
    return features
