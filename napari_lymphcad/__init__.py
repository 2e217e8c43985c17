"""LymphCAD: nuclei, follicles and centroblasts in lymph-node slides. For research use.

Importing this package loads nothing heavy; each name brings in what it needs when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from napari_lymphcad.api.annotations import convert, export, import_annotations
    from napari_lymphcad.api.cohort import batch
    from napari_lymphcad.api.images import (
        classify_cells,
        classify_centroblasts,
        deconvolve,
        detect_mitoses,
        learn_pixels,
        measure_features,
        measure_nuclei,
        normalize_stain,
        score_ihc,
        segment_follicles,
        segment_nuclei,
    )
    from napari_lymphcad.api.results import grade, other_counts, write_report
    from napari_lymphcad.api.sections import align, register
    from napari_lymphcad.api.slides import analyze
    from napari_lymphcad.api.tissue import find_similar, predict, train
    from napari_lymphcad.api.workbench import compare, evaluate_result, feature_table, normalize_slide, save_recipe
    from napari_lymphcad.case.locate import open_case
    from napari_lymphcad.core.errors import LymphCADError
    from napari_lymphcad.slide.slide import open_slide

_NAMES = {
    "api.annotations": "convert export import_annotations",
    "api.cohort": "batch",
    "api.images": "classify_cells classify_centroblasts deconvolve detect_mitoses learn_pixels measure_features "
    "measure_nuclei normalize_stain score_ihc segment_follicles segment_nuclei",
    "api.results": "grade other_counts write_report",
    "api.sections": "align register",
    "api.tissue": "find_similar predict train",
    "api.slides": "analyze",
    "api.workbench": "compare evaluate_result feature_table normalize_slide save_recipe",
    "case.locate": "open_case",
    "core.errors": "LymphCADError",
    "slide.slide": "open_slide",
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names.split()}
__all__ = [
    "LymphCADError",
    "align",
    "analyze",
    "batch",
    "classify_cells",
    "classify_centroblasts",
    "compare",
    "convert",
    "deconvolve",
    "detect_mitoses",
    "evaluate_result",
    "export",
    "feature_table",
    "find_similar",
    "grade",
    "import_annotations",
    "learn_pixels",
    "measure_features",
    "measure_nuclei",
    "normalize_slide",
    "normalize_stain",
    "open_case",
    "open_slide",
    "other_counts",
    "predict",
    "register",
    "save_recipe",
    "score_ihc",
    "segment_follicles",
    "segment_nuclei",
    "train",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
