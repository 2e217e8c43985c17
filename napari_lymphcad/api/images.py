"""Functions on images in memory. They take any size and pixel size;

`settings` are values as in docs/methods.md, a recipe file, or the name of a preset.
"""

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_lymphcad.cells import mitoses
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.cells.ihc import IHC, IhcSettings, dyes_of, scores_of
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core.arrays import Floats, Labels, Rgb
from napari_lymphcad.core.files import PathLike
from napari_lymphcad.core.models import hold
from napari_lymphcad.core.pixels import as_labels, as_rgb, renumbered
from napari_lymphcad.core.polygons import rasterize
from napari_lymphcad.core.progress import finish
from napari_lymphcad.core.units import COARSEST_MPP_FOR_NUCLEI, checked_mpp
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.features import FEATURES, Scene
from napari_lymphcad.measure.records import CALL_SCORE
from napari_lymphcad.measure.table import measurements
from napari_lymphcad.preprocess.scribbles import scribbled, traits_of
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.density import Stains, separate
from napari_lymphcad.stains.estimate import STAINS
from napari_lymphcad.stains.normalize import NORMALIZE
from napari_lymphcad.stains.target import target_of
from napari_lymphcad.workflows.analyzer import Analyzer, segmenter_for
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.recipe_files import RecipeLike, recipe_of
from napari_lymphcad.workflows.tasks.mitotic import figures_on

if TYPE_CHECKING:
    import pandas as pd

_NUCLEUS_UM2 = 400.0
"""Objects that are on average no larger are nuclei."""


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


def normalize_stain(rgb: ArrayLike, method: str = "macenko", target: ArrayLike | PathLike | None = None) -> Rgb:
    """In the colors of `target`, an image or its file, or else of a built-in H&E. Glass keeps its color.

    `method` is "macenko", "vahadane", "reinhard", "histogram", or "white", which only balances the white.
    """
    image, values = as_rgb(rgb), {"method": method}
    if target is not None:
        values["target"] = (
            os.fspath(target) if isinstance(target, str | os.PathLike) else hold(target_of(as_rgb(target)))
        )
    recolored = NORMALIZE.run(image, settings=NORMALIZE.settings(values))(image)
    return recolored.copy() if recolored is image else recolored


def learn_pixels(rgb: ArrayLike, scribbles: ArrayLike, mpp: float) -> str:
    """From an image of 1 on nuclei, 2 on background and 0 elsewhere, a `model` for the methods that need scribbles."""
    traits = traits_of(image := as_rgb(rgb), checked_mpp(mpp))
    marks = as_labels(scribbles, image.shape)
    return scribbled(traits[marks == 1], traits[marks == 2])


def measure_features(
    rgb: ArrayLike, labels: ArrayLike, mpp: float, families: str | Iterable[str] = "all", *, blocks: bool = False
) -> "pd.DataFrame":
    """A row per object: `label`, `x`, `y`, and the features of the families named. Objects may be of any size."""
    import pandas as pd

    image, mpp = as_rgb(rgb), checked_mpp(mpp)
    names, numbered = renumbered(as_labels(labels, image.shape))
    scene = Scene(
        image, numbered, mpp, are_nuclei=int(np.count_nonzero(numbered)) * mpp**2 <= _NUCLEUS_UM2 * len(names)
    )
    settings = FEATURES.settings({"families": families, "blocks": blocks})
    x, y = scene.centers.T + 0.5
    return pd.DataFrame({"label": names, "x": x, "y": y, **FEATURES.run(scene, settings=settings)})


def segment_nuclei(rgb: ArrayLike, mpp: float, method: str | None = None, settings: RecipeLike = None) -> Labels:
    """A label image of the nuclei, by the "network" (the default) or by "watershed"."""
    image, mpp = as_rgb(rgb), checked_mpp(mpp)
    recipe = recipe_of(settings).updated({"nuclei": {"method": method}} if method else {})
    if mpp > COARSEST_MPP_FOR_NUCLEI:
        warnings.warn(f"Nuclei cannot be resolved at {mpp:g} µm per pixel, so none are returned.", stacklevel=2)
        return np.zeros(image.shape[:2], np.int32)
    return segmenter_for(image, mpp, recipe)(image)


def measure_nuclei(rgb: ArrayLike, labels: ArrayLike, mpp: float) -> "pd.DataFrame":
    """A row per nucleus: `label`, center `x` and `y` in pixels, shape in µm, and stain as `deconvolve` gives it."""
    import pandas as pd

    image, mpp = as_rgb(rgb), checked_mpp(mpp)
    nuclei = extract_nuclei(image, as_labels(labels, image.shape), mpp=mpp, stains=Stains())
    return pd.DataFrame({"label": nuclei["id"], "x": nuclei["x"], "y": nuclei["y"], **measurements(nuclei, mpp)})


def classify_centroblasts(rgb: ArrayLike, labels: ArrayLike, mpp: float, settings: RecipeLike = None) -> "pd.DataFrame":
    """A row per nucleus: `label`, `x`, `y`, `score` and `is_centroblast`, judged against this image's lymphocytes.

    A trained classifier adds `class`.
    """
    import pandas as pd

    image, mpp, recipe = as_rgb(rgb), checked_mpp(mpp), recipe_of(settings)
    nuclei = extract_nuclei(image, as_labels(labels, image.shape), mpp=mpp, stains=_stains(image, recipe))
    verdicts = CENTROBLASTS.run(nuclei, Lymphocyte.among(nuclei, mpp), settings=recipe[CENTROBLASTS])
    columns = {"label": nuclei["id"], "x": nuclei["x"], "y": nuclei["y"], "score": verdicts.score}
    named = {} if verdicts.which is None else {"class": np.array(list(verdicts.classes))[verdicts.which]}
    return pd.DataFrame({**columns, "is_centroblast": verdicts.score >= CALL_SCORE, **named})


def classify_cells(rgb: ArrayLike, labels: ArrayLike, mpp: float) -> "pd.DataFrame":
    """A row per nucleus: `label`, `x`, `y`, and a `class` of Lymphocyte, Tumor or Stromal."""
    return classify_centroblasts(rgb, labels, mpp, {"centroblasts": {"method": "infiltrate"}})[
        ["label", "x", "y", "class"]
    ]


def score_ihc(rgb: ArrayLike, labels: ArrayLike, mpp: float, **settings: Any) -> "pd.DataFrame":
    """A row per nucleus: `label`, `x`, `y`, the chromogen's `density`, its `grade` from 0 to 3, and `is_positive`.

    `settings` are those of the step `ihc`. `attrs` holds the index, H-score and Allred score. H&E is refused.
    """
    import pandas as pd

    image, mpp, chosen = as_rgb(rgb), checked_mpp(mpp), IHC.settings(settings)
    nuclei = extract_nuclei(image, as_labels(labels, image.shape), mpp=mpp, stains=(stains := _stains(image, Recipe())))
    assert isinstance(chosen, IhcSettings)
    grades = chosen.grades(density := IHC.run(nuclei, stains, dyes_of(nuclei, stains, chosen), settings=chosen))
    table = pd.DataFrame(
        {
            "label": nuclei["id"],
            "x": nuclei["x"],
            "y": nuclei["y"],
            "density": density,
            "grade": grades,
            "is_positive": grades > 0,
        }
    )
    table.attrs = scores_of(np.bincount(grades, minlength=4))
    return table


def detect_mitoses(rgb: ArrayLike, mpp: float, *, candidates: bool = False) -> "pd.DataFrame":
    """A row per call, the likeliest first: `x`, `y` and `score`. With `candidates`, also the doubtful ones."""
    import pandas as pd

    found, _ = finish(figures_on(Analyzer(Slide.from_arrays([as_rgb(rgb)]), checked_mpp(mpp))))
    return pd.DataFrame(found[(found[:, 2] >= mitoses.CALL) | candidates], columns=["x", "y", "score"])


def segment_follicles(rgb: ArrayLike, mpp: float, settings: RecipeLike = None) -> Labels:
    """A label image of the follicle centers, without their mantles."""
    slide = Slide.from_arrays([as_rgb(rgb)])
    return rasterize(Analyzer(slide, checked_mpp(mpp)).follicles(slide.box, recipe_of(settings)), slide.box)


def _stains(image: Rgb, recipe: Recipe) -> Stains:
    return STAINS.run(image, settings=recipe[STAINS])
