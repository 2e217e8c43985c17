"""Start from the Gaussian mixture, and let neighboring pixels agree."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import sparse, special

from napari_lymphcad.core.arrays import Floats, Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.methods import setting
from napari_lymphcad.preprocess.picture import Picture
from napari_lymphcad.preprocess.threshold.clusters import ClusterSettings, nuclear_chance
from napari_lymphcad.preprocess.threshold.step import THRESHOLD, Foreground

_SUREST = 5.0
_CUT_PX, _CUT_CONTEXT_PX = 192, 16


@dataclass(frozen=True, kw_only=True)
class SmoothnessSettings(ClusterSettings):
    smoothness: float = setting(1.0, "Smoothness", "What a long outline costs, against the colors' evidence.", 0.1, 3)


@dataclass(frozen=True, kw_only=True)
class GeodesicSettings(ClusterSettings):
    reach_um: float = setting(1.25, "Reach (µm)", "How far an outline may move toward an edge.", 0.25, 2.5)


@THRESHOLD.method("graph-cut", "Graph cut")
def graph_cut(sample: Picture, settings: SmoothnessSettings) -> Foreground:
    """For speckled masks: the exact best balance of color and outline length (a Markov random field)."""
    chance = nuclear_chance(sample, settings.clusters)

    def find(picture: Picture) -> Mask:
        odds, mask = _log_odds(chance(picture)), np.empty(picture.stain.shape, bool)
        whole = Box.of(mask)
        for square in (square.clipped(whole) for square in whole.grid(_CUT_PX)):  # which keeps the time linear
            outer = square.padded(_CUT_CONTEXT_PX).clipped(whole)
            mask[square.within(whole)] = best_cut(odds[outer.within(whole)], settings.smoothness)[square.within(outer)]
        return mask

    return Foreground.by(find, sample, (chance(sample) > 0.5).mean())


@THRESHOLD.method("level-set", "Level set")
def level_set(sample: Picture, settings: SmoothnessSettings) -> Foreground:
    """For round outlines where edges are soft: a front that curvature and color move (Chan and Vese's model)."""
    chance = nuclear_chance(sample, settings.clusters)

    def find(picture: Picture) -> Mask:
        inside = (force := _log_odds(chance(picture)) / (16 * settings.smoothness)) > 0
        for _ in range(8):  # blurring and thresholding moves a front by its curvature (Merriman et al. 1994)
            inside = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.6 / picture.mpp) + force > 0.5
        return inside

    return Foreground.by(find, sample, (chance(sample) > 0.5).mean())


@THRESHOLD.method("geodesic", "Geodesic active contour")
def geodesic(sample: Picture, settings: GeodesicSettings) -> Foreground:
    """For crisp nuclear membranes: draws each outline to the strongest edge nearby."""
    from skimage.filters import sobel
    from skimage.segmentation import morphological_geodesic_active_contour

    def edges(picture: Picture) -> Floats:
        return np.asarray(sobel(cv2.GaussianBlur(picture.stain, (0, 0), 0.5 / picture.mpp)))

    def find(picture: Picture) -> Mask:
        inside, flatness = (chance(picture) > 0.5).view(np.uint8), 1 / np.sqrt(1 + edges(picture) / usual)
        for _ in range(max(round(settings.reach_um / picture.mpp), 1) * (min(inside.shape) > 1)):
            # scikit-image's own smoothing keeps a global state, which threads would share.
            moved = morphological_geodesic_active_contour(flatness, 1, inside, smoothing=0, threshold=0)
            inside = cv2.medianBlur(moved.view(np.uint8), 3)
        return inside > 0

    chance, usual = nuclear_chance(sample, settings.clusters), float(edges(sample).mean()) + 1e-6
    return Foreground.by(find, sample, (chance(sample) > 0.5).mean())


def _log_odds(chance: Floats) -> Floats:
    return np.asarray(special.logit(chance.clip(1e-4, 1 - 1e-4)).clip(-_SUREST, _SUREST))


def best_cut(odds: Floats, smoothness: float) -> Mask:
    """The mask with the most `odds` inside it, less `smoothness` for each pixel edge of its outline."""
    from scipy.sparse.csgraph import breadth_first_order, maximum_flow

    pixels, source, sink = np.arange(odds.size, dtype=np.int32).reshape(odds.shape), odds.size, odds.size + 1
    first = np.r_[pixels[1:].ravel(), pixels[:, 1:].ravel()]
    second = np.r_[pixels[:-1].ravel(), pixels[:, :-1].ravel()]
    pull = np.rint(8 * odds).astype(np.int32).ravel()
    starts = np.r_[first, second, np.where(pull > 0, source, pixels.ravel())].astype(np.int32)
    ends = np.r_[second, first, np.where(pull > 0, pixels.ravel(), sink)].astype(np.int32)
    capacities = np.r_[np.full(2 * len(first), round(8 * smoothness), np.int32), np.abs(pull)]
    graph = sparse.csr_array((capacities, (starts, ends)), (sink + 1,) * 2)
    inside = np.zeros(sink + 1, bool)
    inside[breadth_first_order(graph - maximum_flow(graph, source, sink).flow > 0, source, True, False)] = True
    return inside[:source].reshape(odds.shape)
