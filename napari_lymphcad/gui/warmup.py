"""Compile and import what analyzing, panning and editing need while the user is still choosing a slide."""

import gc
import threading
from functools import cache

import numpy as np

from napari_lymphcad.gui.internals import inner_edges
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.nuclei.segmenters import predictor
from napari_lymphcad.preprocess.clean import nuclear_stain
from napari_lymphcad.stains.density import Stains


@cache
def warm_up_soon() -> None:
    threading.Thread(target=_warm_up, name="lymphcad-warm-up").start()


def _warm_up() -> None:
    labels = np.ones((4, 4), np.int32)
    inner_edges(labels, 0, 0, 1, labels.copy())
    nuclear_stain(rgb := np.zeros((4, 4, 3), np.uint8), Stains(), 1)
    nuclei = extract_nuclei(rgb, labels, mpp=1, stains=Stains())
    nuclei.duplicates_of(nuclei)
    predictor(None)
    # A full garbage collection stops the window for as long as it takes to visit napari's and torch's objects.
    gc.freeze()
