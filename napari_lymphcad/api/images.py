"""Functions on images in memory. They take any size and pixel size; `settings` are those of docs/methods.md."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Floats, Labels, Rgb
from napari_lymphcad.core.pixels import as_labels, as_rgb
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.units import COARSEST_MPP_FOR_NUCLEI, checked_mpp
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.records import CALL_SCORE
from napari_lymphcad.measure.table import measurements
from napari_lymphcad.nuclei.segmenters import NUCLEI, SlideFacts
from napari_lymphcad.nuclei.split import SPLIT
from napari_lymphcad.preprocess.clean import CLEAN
from napari_lymphcad.preprocess.threshold import THRESHOLD
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.density import Stains, separate
from napari_lymphcad.stains.estimate import STAINS
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe

if TYPE_CHECKING:
    import pandas as pd

Values = Mapping[str, Mapping[str, Any]] | None


def deconvolve(rgb: ArrayLike, method: str = "he", **settings: Any) -> Floats:
    """(H, W, 3) base-10 optical density of hematoxylin, eosin and the residual.

    `method` is "he", "hdab" (DAB in place of eosin), "estimated", or "custom" with `first`, `second` and `white`.
    An estimate that has to fall back to the standard vectors warns.
    """
    image = as_rgb(rgb)
    stains = STAINS.run(image, settings=STAINS.settings({"method": method, **settings}))
    if stains.is_fallback:
        warnings.warn(stains.note, stacklevel=2)
    return separate(image, stains)


def segment_nuclei(rgb: ArrayLike, mpp: float, method: str | None = None, settings: Values = None) -> Labels:
    """A label image of the nuclei, by the "network" (the default) or by "watershed"."""
    image, mpp, values = as_rgb(rgb), checked_mpp(mpp), dict(settings or {})
    if method:
        values[NUCLEI.name] = {**values.get(NUCLEI.name, {}), "method": method}
    recipe = Recipe(values)
    if mpp > COARSEST_MPP_FOR_NUCLEI:
        warnings.warn(f"Nuclei cannot be resolved at {mpp:g} µm per pixel, so none are returned.", stacklevel=2)
        return np.zeros(image.shape[:2], np.int32)
    facts = SlideFacts(image, mpp, _stains(image, recipe), recipe[THRESHOLD], recipe[CLEAN], recipe[SPLIT])
    return NUCLEI.run(facts, settings=recipe[NUCLEI])(image)


def measure_nuclei(rgb: ArrayLike, labels: ArrayLike, mpp: float) -> "pd.DataFrame":
    """A row per nucleus: `label`, center `x` and `y` in pixels, shape in µm, and stain as `deconvolve` gives it."""
    import pandas as pd

    image, mpp = as_rgb(rgb), checked_mpp(mpp)
    nuclei = extract_nuclei(image, as_labels(labels, image.shape), mpp=mpp, stains=Stains())
    return pd.DataFrame({"label": nuclei["id"], "x": nuclei["x"], "y": nuclei["y"], **measurements(nuclei, mpp)})


def classify_centroblasts(rgb: ArrayLike, labels: ArrayLike, mpp: float, settings: Values = None) -> "pd.DataFrame":
    """A row per nucleus: `label`, `x`, `y`, `score` and `is_centroblast`, judged against this image's lymphocytes.

    A trained classifier adds `class`.
    """
    import pandas as pd

    image, mpp, recipe = as_rgb(rgb), checked_mpp(mpp), Recipe(settings)
    nuclei = extract_nuclei(image, as_labels(labels, image.shape), mpp=mpp, stains=_stains(image, recipe))
    verdicts = CENTROBLASTS.run(nuclei, Lymphocyte.among(nuclei, mpp), settings=recipe[CENTROBLASTS])
    columns = {"label": nuclei["id"], "x": nuclei["x"], "y": nuclei["y"], "score": verdicts.score}
    named = {} if verdicts.which is None else {"class": np.array(list(verdicts.classes))[verdicts.which]}
    return pd.DataFrame({**columns, "is_centroblast": verdicts.score >= CALL_SCORE, **named})


def segment_follicles(rgb: ArrayLike, mpp: float, settings: Values = None) -> Labels:
    """A label image of the follicle centers, without their mantles."""
    slide = Slide.from_arrays([as_rgb(rgb)])
    return rasterize(Analyzer(slide, checked_mpp(mpp)).follicles(slide.box, Recipe(settings)), slide.box)


def _stains(image: Rgb, recipe: Recipe) -> Stains:
    return STAINS.run(image, settings=recipe[STAINS])
