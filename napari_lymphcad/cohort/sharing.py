"""Idle workers help with a large slide. They find its last tiles' nuclei, and leave them in files for its owner.

The owner alone writes the case, in the usual order, and computes whatever it finds no file for. So help can only
save time, and a helper that dies costs nothing.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from napari_lymphcad.case import imports
from napari_lymphcad.case.case import Case
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import LymphCADError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.slide.slide import Slide, open_slide
from napari_lymphcad.workflows.analysis import tiles_left
from napari_lymphcad.workflows.analyzer import Analyzer, GivenMask
from napari_lymphcad.workflows.recipe import Recipe

_WAIT_S = 0.5


class HelpedAnalyzer(Analyzer):
    """The folder exists while help is welcome."""

    def __init__(self, slide: Slide, mpp: float, case: Case, folder: Path) -> None:
        super().__init__(slide, mpp)
        self._case, self._folder = case, folder
        self.dismiss_helpers()

    def nuclei(self, box: Box, recipe: Recipe, mask: GivenMask | None = None) -> Nuclei:
        path = _file_of(self._folder, self._case.runs()[-1].id, box)
        self._folder.mkdir(exist_ok=True)
        if not _claim(path):
            with suppress(OSError, ValueError):
                if (found := imports.unpacked(path.read_bytes())) is not None:
                    return found
        return super().nuclei(box, recipe, mask)

    def dismiss_helpers(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def help_with(slide_path: Path, case_path: Path, folder: Path) -> int | None:
    """The number of tiles that it computed, or None if their owner has not begun."""
    if not folder.exists():
        time.sleep(_WAIT_S)
        return None
    count = 0
    with suppress(LymphCADError, OSError), open_slide(slide_path) as slide:
        with Case(case_path) as case:
            run = case.runs()[-1]
            analyzer, done = Analyzer(slide, run.request["mpp"]), case.analyzed_squares(run.id)
        for tile in reversed(tiles_left(analyzer, set(analyzer.survey.tissue) - done)):
            if _claim(path := _file_of(folder, run.id, box := Box.around_all(tile))):
                content = imports.packed(analyzer.nuclei(box, Recipe(run.request["settings"])))
                with replacing(path, overwrite=True) as draft:
                    draft.write_bytes(content)
                count += 1
    return count


def _file_of(folder: Path, run: int, box: Box) -> Path:
    return folder / "-".join(map(str, (run, *box)))


def _claim(path: Path) -> bool:
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        return False
    return True
