"""The tiles that look most like a region."""

from pathlib import Path

import shapely
from napari import Viewer

from napari_lymphcad.core.progress import Work
from napari_lymphcad.gui import dialogs
from napari_lymphcad.gui.controls import Gallery, button, choice, main_button, row, text
from napari_lymphcad.gui.dock import Dock
from napari_lymphcad.gui.session import Document
from napari_lymphcad.workflows.tissue.similar import Match, find_similar
from napari_lymphcad.workflows.tissue.training import Plan


class FindSimilar(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.matches: list[Match] = []
        self._asked_in: Path | None = None
        self.level = choice("Embeddings are slower, and download a network once.", ["Features", "Embeddings"])
        self.here = main_button("Search this slide", "Outside the region itself.", lambda: self._search(None))
        self.there = button(
            "Search a folder of cases…",
            "Tiles that were described once are remembered.",
            lambda: dialogs.choose_folder(self, "The cases", self.session.folder, self._search),
        )
        self.tiles = Gallery(94, "The most alike come first. Click one to go there.")
        self.tiles.clicked.connect(lambda index: self._go(self.matches[index.row()]))
        hint = text("It looks for the selected region, or else for what is in view.")
        body = self.arrange(hint, row(self.level, self.there), self.here, self.tiles, None)
        body.layout().setStretchFactor(self.tiles, 1000)

    def _search(self, folder: Path | None) -> None:
        def work(document: Document) -> Work[tuple[list[Match], list[str]]]:
            region, plan = self.session.selected_region, Plan(self.level.currentText())
            area = region.outline if region else shapely.box(*self.session.view.bounds)
            return find_similar(document.slide, document.calibrated().mpp, area, folder, plan=plan)

        self.session.compute(work, self._present)

    def _present(self, found: tuple[list[Match], list[str]]) -> None:
        self.matches, self._asked_in = found[0], self.session.require().case.path
        self.tiles.clear()
        for match in self.matches:
            self.tiles.add(match.rgb, match.case.stem if match.case else "")
        self.session.tell(" ".join(found[1][:3]))

    def _go(self, match: Match) -> None:
        path, document = match.case or self._asked_in, self.session.document
        if path and not (document and document.case.path == path):
            self.session.open(path)
        if (document := self.session.document) and document.case.path == path:
            document.frame.show(match.box.padded(match.box.width // 2))
