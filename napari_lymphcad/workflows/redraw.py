"""Turn changed pixels into changed nuclei. Every tool that alters an outline ends here."""

import cv2
import numpy as np

from napari_lymphcad.case.blocks import oversized
from napari_lymphcad.case.decisions import Edit
from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.masks import find_bounds
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.runs import Yardstick

_CRUMB_UM2 = 1.0
_LONGEST_UM = 100.0
_OUTLINE_FIELDS = ["x", "y", "area", "left", "top", "width", "height"]


def redraw(
    edit: Edit,
    old: Nuclei,
    canvas: Labels,
    box: Box,
    *,
    slide: Slide,
    mpp: float,
    yardstick: Yardstick,
    heirs: dict[int, int] | None = None,
) -> Nuclei:
    """Replace `old` by what `canvas` shows of `box`, and give the nuclei that are new or changed.

    Labels from 1 stand for the rows of `old`, and higher ones are new nuclei; `heirs` names the old label whose
    class a new one takes. Each connected piece becomes a nucleus, and the one that has most of the old keeps its id.
    """
    labels, sources, keepers = _pieces(canvas, old.raster(box), len(old), _CRUMB_UM2 / mpp**2)
    new = extract_nuclei(slide.read(*box), labels, mpp=mpp, stains=yardstick.stains, at=box)
    if (oversized(new) | (np.maximum(new["width"], new["height"]) * mpp > _LONGEST_UM)).any():
        raise InputError("That is too large for a nucleus, so it was not kept. To mark an area, draw a region.")
    parents = np.array([(heirs or {}).get(source, source) for source in sources], np.int64)
    inherited = parents <= len(old)
    new["chosen_class"][inherited] = old["chosen_class"][parents[inherited] - 1]
    new["id"][:], new["corrected"][:] = 0, True
    yardstick.judge(new)
    former = sources[keepers] - 1
    new["id"][keepers] = old["id"][former]

    same = new.records[_OUTLINE_FIELDS][keepers] == old.records[_OUTLINE_FIELDS][former]
    edit.erase_nuclei(old.take(np.delete(np.arange(len(old)), former[same])))
    new = new.take(np.delete(np.arange(len(new)), keepers[same]))
    edit.keep_nuclei(new)
    return new


def _pieces(canvas: Labels, before: Labels, old_count: int, crumb_px: float) -> tuple[Labels, np.ndarray, np.ndarray]:
    """The pieces numbered from 1, the label that each came from, and the indices of those that keep an old id."""
    bounds = np.zeros((canvas.max() + 1, 7), np.int64)
    find_bounds(canvas, bounds)
    labels = np.zeros_like(canvas)
    sources: list[int] = []
    keepers: list[int] = []
    for label in np.flatnonzero(bounds[:, 4]).tolist():
        left, top, right, bottom = bounds[label, :4]
        where = np.s_[top:bottom, left:right]
        count, pieces = cv2.connectedComponents((canvas[where] == label).view(np.uint8))
        areas = np.bincount(pieces.ravel())
        kept = np.bincount(pieces[before[where] == label], minlength=count) + areas / areas.sum()
        keeper = 1 + kept[1:].argmax()
        for piece in range(1, count):
            if label <= old_count and piece != keeper and areas[piece] < crumb_px:
                continue
            if label <= old_count and piece == keeper:
                keepers.append(len(sources))
            sources.append(label)
            labels[where][pieces == piece] = len(sources)
    return labels, np.array(sources, np.int64), np.array(keepers, np.int64)
