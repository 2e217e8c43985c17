"""LymphCAD: nuclei, follicles and centroblasts in lymph-node slides. For research use.

Importing this package loads nothing heavy; each name brings in what it needs when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from napari_lymphcad.api.annotations import convert, export, import_annotations
    from napari_lymphcad.api.images import (
        classify_centroblasts,
        deconvolve,
        measure_nuclei,
        segment_follicles,
        segment_nuclei,
    )
    from napari_lymphcad.api.results import grade, train, write_report
    from napari_lymphcad.api.slides import analyze
    from napari_lymphcad.case.locate import open_case
    from napari_lymphcad.core.errors import LymphCADError
    from napari_lymphcad.slide.slide import open_slide

__all__ = [
    "LymphCADError",
    "analyze",
    "classify_centroblasts",
    "convert",
    "deconvolve",
    "export",
    "grade",
    "import_annotations",
    "measure_nuclei",
    "open_case",
    "open_slide",
    "segment_follicles",
    "segment_nuclei",
    "train",
    "write_report",
]

_HOMES = {
    "LymphCADError": "core.errors",
    "analyze": "api.slides",
    "convert": "api.annotations",
    "export": "api.annotations",
    "import_annotations": "api.annotations",
    "grade": "api.results",
    "train": "api.results",
    "write_report": "api.results",
    "open_case": "case.locate",
    "open_slide": "slide.slide",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api.images')}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
