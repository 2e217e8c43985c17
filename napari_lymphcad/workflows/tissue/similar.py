"""Find the tiles that look most like a region."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from napari_lymphcad.case.locate import SUFFIX, open_case, slide_of
from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, LymphCADError
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.slide.slide import Slide, open_slide
from napari_lymphcad.tissue.tiles import Tiling
from napari_lymphcad.workflows.tissue.bags import Bagger
from napari_lymphcad.workflows.tissue.training import Plan

TILING = Tiling(1.5, 112)
_MOST_ASKED = 32


class Match(NamedTuple):
    case: Path | None
    """None for the slide that the region is on."""
    box: Box
    distance: float
    rgb: Rgb


def find_similar(
    slide: Slide,
    mpp: float,
    area: shapely.Geometry,
    folder: Path | None = None,
    *,
    plan: Plan | None = None,
    count: int = 12,
) -> Work[tuple[list[Match], list[str]]]:
    """In the same slide outside the region, or in a folder's cases. Also gives what had to be skipped."""
    bagger, skipped = Bagger(TILING, (plan or Plan("features")).describer(TILING.mpp)), []
    yield Progress("Finding the tissue")
    if not (asked := TILING.boxes(slide, mpp, area)):
        raise InputError("That region holds no tissue. Draw it on the slide.")
    wanted = np.nanmean((yield from bagger.whole(slide, mpp, asked[:: len(asked) // _MOST_ASKED + 1])).rows, axis=0)
    paths: Sequence[Path | None] = sorted(folder.rglob(f"*{SUFFIX}")) if folder else [None]
    places, rows = [], []
    for path in paths:
        try:
            other, size = _opened(path) if path else (slide, mpp)
            is_own = other.fingerprint == slide.fingerprint
            if boxes := TILING.boxes(other, size):
                bag = yield from bagger.whole(other, size, boxes)
                outside = [not (is_own and shapely.contains_xy(area, *box.center)) for box in boxes]
                rows.append(bag.rows[outside])
                places += [
                    (None if is_own else path, other.path, size, box)
                    for box, kept in zip(boxes, outside, strict=True)
                    if kept
                ]
        except LymphCADError as error:
            skipped.append(f"Skipped: {error}")
    if not places:
        raise InputError(
            " ".join(["There is no other tissue to search. Choose a folder that holds cases.", *skipped[:1]])
        )
    found = np.nan_to_num(np.concatenate(rows))
    distances = np.sqrt((((found - np.nan_to_num(wanted)) / (found.std(0) + 1e-6)).clip(-5, 5) ** 2).mean(1))
    matches = []
    for at in np.argsort(distances)[:count]:
        case, file, size, box = places[at]
        matches.append(
            Match(case, box, float(distances[at]), TILING.read(open_slide(file) if case and file else slide, size, box))
        )
    return matches, skipped


def _opened(path: Path) -> tuple[Slide, float | None]:
    with open_case(path) as case:
        return slide_of(case), case.mpp
