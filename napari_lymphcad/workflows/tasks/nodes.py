"""Deposits of carcinoma in lymph nodes, and the pN stage that the confirmed ones give."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import shapely

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.findings import ScoreMap, facts_of, store_findings
from napari_lymphcad.case.locate import open_case
from napari_lymphcad.case.objects import CONFIRMED, Change, Region, RegionKind
from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, LymphCADError
from napari_lymphcad.core.polygons import box_of, outline_of, polygon_parts
from napari_lymphcad.core.progress import Work
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.tissue import metastasis
from napari_lymphcad.tissue.metastasis import MPP, PATCH_PX, STRIDE_PX
from napari_lymphcad.tissue.novelty import look_of
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.tasks import findings
from napari_lymphcad.workflows.tasks.scan import scan, tissue_share

KIND = RegionKind.METASTASIS
COARSEST_MPP = 1.5
_NODES_KEY = 1


def search_for_deposits(analyzer: Analyzer, case: Case) -> Work[dict[str, Any]]:
    if analyzer.mpp > COARSEST_MPP:
        raise InputError(f"At {analyzer.mpp:g} µm per pixel tumor cells cannot be made out. Scan at 10× or more.")
    side = STRIDE_PX * MPP / analyzer.mpp
    grid = case.box.reduced(MPP / analyzer.mpp).reduced(STRIDE_PX)
    chance, looks = np.full((grid.height, grid.width), np.nan, np.float32), list[Floats]()

    def look(rgb: Rgb, outer: Box, own: Box) -> None:
        cover = tissue_share(rgb, STRIDE_PX, analyzer.survey.white[1])
        values = np.where(cv2.blur(cover, (3, 3)) > 0.3, metastasis.tumor_chance(rgb), np.nan)
        chance[own.reduced(STRIDE_PX).within(grid)] = values[own.reduced(STRIDE_PX).within(outer.reduced(STRIDE_PX))]
        solid = np.argwhere(cover[:-6, :-6] > 0.7) * STRIDE_PX
        looks.extend(look_of(rgb[y : y + PATCH_PX, x : x + PATCH_PX]) for y, x in solid[:: len(solid) // 12 + 1])

    yield from scan(analyzer, MPP, metastasis.CONTEXT_PX, look)
    unlike = float(metastasis.familiar().is_unlike(np.array(looks)).mean()) if looks else 0.0
    highest = float(np.nan_to_num(chance).max())
    facts = {"model": metastasis.NAME, "mpp": analyzer.mpp, "highest": highest, "unfamiliar": unlike}
    box = Box(0, 0, round(grid.width * side), round(grid.height * side))
    store_findings(case, KIND, _deposits(np.nan_to_num(chance), side, case.box), ScoreMap(chance[None], box, facts))
    return facts


def _deposits(chance: Floats, side: float, slide: Box) -> list[Region]:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats((chance > metastasis.OUTLINE).view(np.uint8), connectivity=4)
    regions = []
    for piece in np.unique(pieces[chance > metastasis.CALL]):
        x, y, width, height, _ = stats[piece]
        inside = pieces[y : y + height, x : x + width] == piece
        points = (outline_of(np.kron(inside, np.ones((4, 4), bool))) / 4 + (x, y)) * side
        outline = shapely.simplify(shapely.Polygon(points).buffer(side / 8, quad_segs=1), side / 2) & shapely.box(
            *slide.bounds
        )
        score = round(float(chance[y : y + height, x : x + width][inside].max()), 3)
        regions += [Region(0, KIND, part, score=score) for part in polygon_parts(outline)[:1]]
    return regions


def deposit_row(case: Case, deposit: Region) -> dict[str, Any]:
    """Cells are counted only where it matters, and only if the nuclei have been found."""
    longest, cells = metastasis.longest_px(deposit.outline) * checked_mpp(case.mpp) / 1000, 0
    if longest <= 0.2:
        nuclei = case.nuclei(box_of(deposit.outline))
        cells = int(shapely.contains_xy(deposit.outline, nuclei["x"], nuclei["y"]).sum())
    middle = deposit.outline.point_on_surface()
    return {
        "id": deposit.id,
        "x": middle.x,
        "y": middle.y,
        "longest_mm": longest,
        "class": metastasis.size_class(longest, cells),
        "score": deposit.score,
        "verdict": deposit.verdict or "unreviewed",
    }


def nodes_of(case: Case) -> dict[str, Any] | None:
    """One slide's part: each Node outline is a node, and with none the slide is one. None before a search."""
    deposits, facts = findings.ranked(case, KIND), facts_of(case, KIND)
    if facts is None and not deposits:
        return None
    rows, outlines = (
        [deposit_row(case, one) for one in deposits],
        [r.outline for r in case.regions() if r.kind == RegionKind.NODE],
    )
    largest = [-1] * max(len(outlines), 1)
    for deposit, row in zip(deposits, rows, strict=True):
        node = int(np.argmin(shapely.distance(outlines, deposit.outline.centroid))) if outlines else 0
        if deposit.verdict == CONFIRMED:
            largest[node] = max(largest[node], metastasis.SIZES.index(row["class"]))
    return {
        "deposits": rows,
        "nodes": [[*metastasis.SIZES, None][size] for size in largest],
        "reviewed": findings.completed(case, KIND, deposits) if not facts or facts["mpp"] == case.mpp else None,
        "is_stale": bool(facts and facts["mpp"] != case.mpp),
        "unfamiliar": bool(facts and facts["unfamiliar"] > 0.5),
    }


def other_slides(case: Case) -> list[Path]:
    return [case.path.parent / path for path in case.values(decisions.TASK).get(_NODES_KEY, [])]


def set_other_slides(case: Case, paths: Sequence[Path]) -> Change | None:
    """The cases of the patient's other nodes. Those near this one are remembered by where they lie from it."""
    others = {}
    for path in paths:
        with open_case(path) as other:
            if other.fingerprint != case.fingerprint:
                near = other.path.is_relative_to(case.path.parent)
                others[other.fingerprint] = str(other.path.relative_to(case.path.parent) if near else other.path)
    with case.edit(f"Named {len(others)} more slides of this patient's nodes") as edit:
        edit.set_value(decisions.TASK, _NODES_KEY, list(others.values()))
    return edit.change


def staged(case: Case) -> dict[str, Any] | None:
    """Over this slide and the patient's others. Unreviewed is not pN0."""
    if (own := nodes_of(case)) is None:
        return None
    nodes, waiting = list(own["nodes"]), ["This slide's review is not complete."] * (not own["reviewed"])
    waiting += ["The deposits were found at another pixel size."] * own["is_stale"]
    for number, path in enumerate(other_slides(case), 2):
        try:
            with open_case(path) as other:
                theirs = nodes_of(other)
        except LymphCADError:
            waiting.append(f"The case of slide {number} cannot be opened.")
            continue
        nodes += theirs["nodes"] if theirs else []
        waiting += [f"The review of slide {number} is not complete."] * (not (theirs and theirs["reviewed"]))
    return own | {
        "nodes": nodes,
        "slides": 1 + len(other_slides(case)),
        "stage": None if waiting else metastasis.pn_stage(nodes),
        "no_stage_because": " ".join(waiting) or None,
    }
