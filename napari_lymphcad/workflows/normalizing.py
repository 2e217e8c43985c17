"""Write a slide in normalized colors."""

from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.parallel import aside
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.exporting import protect
from napari_lymphcad.slide.writing import write_slide
from napari_lymphcad.stains.normalize import REACH_PX
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe


def write_normalized(analyzer: Analyzer, mpp: float | None, recipe: Recipe, path: Path, *, overwrite: bool) -> Job:
    """As a pyramidal OME-TIFF, with none of the slide's metadata but `mpp`."""
    slide, cancelled, reached = analyzer.slide, Event(), 0
    if path.suffix.lower() not in (".tif", ".tiff"):
        raise InputError(f"A slide is written as OME-TIFF, and {path.name} is not named so. End it in .ome.tif.")
    protect(path, slide.fingerprint)
    with replacing(path, overwrite=overwrite) as draft:
        yield Progress("Measuring the stains")
        recolor = analyzer.recolor(recipe)

        def render(box: Box) -> Rgb:
            nonlocal reached
            if cancelled.is_set():
                raise CancelledError
            reached, outer = box.y, box.padded(REACH_PX).clipped(slide.box)
            return recolor(slide.read(*outer))[box.within(outer)]

        yield from aside(
            lambda: write_slide(draft, slide.box, mpp, render, quality=92, name="Normalized"),
            lambda: Progress("Writing", reached, slide.height),
            cancelled.set,
        )
