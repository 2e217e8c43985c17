"""The whole job: find, measure and classify, tile by tile, saving each tile as it is done."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import numpy as np
import shapely

from napari_lymphcad.case.blocks import BLOCK_PX, block_of, blocks_of
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import SECOND_READ, Scribble
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.parallel import in_order
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.runs import Request, Yardstick

_TILE_UM = 800.0

Save: TypeAlias = Callable[[], Box | None]
"""Stores what a worker computed, and says where nuclei changed."""


def run_analysis(
    analyzer: Analyzer,
    case: Case,
    request: Request,
    *,
    first: Box | None = None,
    workers: int | None = None,
    tile_blocks: int | None = None,
) -> Job:
    """Analyze, starting at `first`. A request equal to the case's last one resumes it, or has nothing left to do."""
    if case.read == SECOND_READ:
        raise InputError("Both readers count the same machine results, so only the first can run an analysis.")
    last, scribbles = case.runs()[-1:], case.scribbles()
    request = dataclasses.replace(request, recipe=request.recipe.pinned())
    stored = request.stored(analyzer.mpp, scribbles)
    resumed = last[0] if last and last[0].request == stored else None
    if resumed and resumed.finished:
        return
    if request.tasks == ("centroblasts",) and not case.analyzed_squares():
        raise InputError("There are no nuclei to classify yet. Analyze the slide first.")
    yield Progress("Finding the tissue")
    squares, yardstick = _squares(analyzer, case, request), None
    if {"nuclei", "centroblasts"} & set(request.tasks):
        yield Progress("Measuring stains and lymphocytes")
        yardstick = _yardstick(analyzer, case, request)
        if classes := yardstick.verdicts(Nuclei.joined()).classes:
            case.suggest_classes(classes)
        yardstick = yardstick.for_case(case)
    for _, _, reference, _ in request.recipe.files():
        case.keep_model(reference)
    run = resumed.id if resumed else case.start_run(request.summary, stored, yardstick.stored() if yardstick else {})
    work = _Work(analyzer, case, request, run)

    pieces: list[Callable[[], Save]] = []
    if yardstick:
        tiles = tiles_left(analyzer, squares - case.analyzed_squares(run), first, tile_blocks)
        pieces = [partial(work.nuclei, tile, yardstick) for tile in tiles]
    if "follicles" in request.tasks:
        pieces.insert(1, partial(work.follicles, scribbles))
    with closing(in_order(lambda piece: piece(), pieces, workers)) as results:
        for done, save in enumerate(results, 1):
            yield Progress("Analyzing", done, len(pieces), True, save())
    case.finish_run(run)


def _yardstick(analyzer: Analyzer, case: Case, request: Request) -> Yardstick:
    recipe = request.recipe
    if "nuclei" in request.tasks:
        return Yardstick(analyzer.stains(recipe), analyzer.lymphocyte(recipe), recipe[CENTROBLASTS])
    return dataclasses.replace(Yardstick.of(case, analyzer.mpp), settings=recipe[CENTROBLASTS])


def _squares(analyzer: Analyzer, case: Case, request: Request) -> set[Box]:
    squares = case.analyzed_squares()
    if "nuclei" in request.tasks:
        squares |= set(analyzer.survey.tissue)
    region = request.region
    return {square for square in squares if region is None or region.intersects(shapely.box(*square.bounds))}


def tiles_left(
    analyzer: Analyzer, squares: set[Box], first: Box | None = None, blocks: int | None = None
) -> list[list[Box]]:
    """Blocks in groups. Those at `first` are a small group of their own, and the rest follow by distance."""
    side = BLOCK_PX * (blocks or min(max(round(_TILE_UM / analyzer.mpp / BLOCK_PX), 1), 8))
    x, y = first.center if first else (0, 0)
    urgent = first.clipped(Box(int(x), int(y), 0, 0).padded(side // 4)) if first else Box(0, 0, 0, 0)
    groups: dict[tuple[int, int] | None, list[Box]] = defaultdict(list)
    for square in sorted(squares):
        groups[None if square.clipped(urgent).area else (square.x // side, square.y // side)].append(square)
    ahead = [groups.pop(None)] if None in groups else []
    return ahead + sorted(groups.values(), key=lambda group: math.dist(Box.around_all(group).center, (x, y)))


@dataclass(frozen=True)
class _Work:
    """Each method computes on a worker thread, and leaves the saving to the thread that runs the job."""

    analyzer: Analyzer
    case: Case
    request: Request
    run: int

    def follicles(self, scribbles: list[Scribble]) -> Save:
        region = self.request.region
        found = self.analyzer.follicles(
            self.case.box if region is None else box_of(region), self.request.recipe, scribbles
        )
        inside = [outline for outline in found if region is None or region.contains(outline.centroid)]
        return partial(self.case.store_follicles, self.run, region, inside, self.analyzer.survey.tissue_px)

    def nuclei(self, squares: list[Box], yardstick: Yardstick) -> Save:
        box, region = Box.around_all(squares), self.request.region
        if "nuclei" not in self.request.tasks:
            nuclei = self.case.machine_nuclei(box)
        elif region is None:
            nuclei = self.analyzer.nuclei(box, self.request.recipe, self.request.mask)
        else:
            old = self.case.machine_nuclei(box.padded(BLOCK_PX))
            old = old.take(~self._inside(old))
            new = self.analyzer.nuclei(box.clipped(box_of(region).padded(1)), self.request.recipe, self.request.mask)
            # A nucleus on the region's edge may be centered outside in one run and inside in the other.
            nuclei = Nuclei.joined([old, new.take(self._inside(new) & ~new.duplicates_of(old))])
        nuclei = nuclei.take(np.isin(blocks_of(nuclei), [block_of(square) for square in squares]))

        def judge(batch: Nuclei) -> None:
            yardstick.judge(batch, self._inside(batch))

        judge(nuclei)

        def save() -> Box:
            self.case.store_nuclei(self.run, squares, nuclei, judge)
            return box

        return save

    def _inside(self, nuclei: Nuclei) -> np.ndarray:
        if self.request.region is None:
            return np.ones(len(nuclei), bool)
        # A copy, because shapely prepares the geometry and that is not safe to share between threads.
        return np.asarray(shapely.contains_xy(shapely.from_wkb(self.request.region.wkb), nuclei["x"], nuclei["y"]))
