"""The decks of the other counts."""

import dataclasses
from collections.abc import Callable

import numpy as np

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CONFIRMED, REJECTED, Change, Region, RegionKind
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.progress import Progress, Work
from napari_lymphcad.gui.review.decks import Call, Card, Deck, DoubtDeck
from napari_lymphcad.gui.review.views import Subject
from napari_lymphcad.gui.session import Document
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.workflows.learning import pool_of
from napari_lymphcad.workflows.tasks import findings, nodes


class FindingDeck(Deck):
    """Deposits or mitotic figures, the likeliest first."""

    def __init__(self, document: Document, title: str, counted: Callable[[Case], list[Region]]) -> None:
        self.title, self._counted, self._regions = title, counted, dict[int, Region]()
        self.calls = [
            Call("Yes", ("Y", "1"), CONFIRMED, "Count it."),
            Call("No", ("N", "2"), REJECTED, "It is something else."),
        ]
        super().__init__(document)

    def load(self) -> list[Card]:
        regions = self._counted(self.document.case)
        self._regions |= {region.id: region for region in regions}
        return [Card(one.id, *one.outline.envelope.centroid.coords[0]) for one in regions if not one.verdict]

    def look(self, card: Card) -> tuple[Subject, str]:
        region = self._regions[card.key]
        about = f"{region.verdict.capitalize() or 'Undecided'}" + (
            f", score {region.score:.2f}." if region.score else "."
        )
        if region.kind == RegionKind.MITOSIS:
            return Subject((card.x, card.y), 6 / self.document.calibrated().mpp), f"Is this a mitotic figure? {about}"
        row, reach = nodes.deposit_row(self.document.case, region), np.ptp(region.outline.exterior.coords, axis=0) / 2
        size = f"At {row['longest_mm']:.2f} mm it would count as {row['class']}."
        return Subject((card.x, card.y), reach.max(), region.outline), f"Is this carcinoma? {about} {size}"

    def decide(self, card: Card, name: str) -> Change | None:
        change = findings.decide(self.document.case, [self._regions[card.key]], name)
        self._regions[card.key] = dataclasses.replace(self._regions[card.key], verdict=name)
        return change

    def advance(self, *, decided: bool) -> None:
        super().advance(decided=decided)
        if not self.current:  # the hot spot may have moved
            self.reload()


class BorderlineDeck(DoubtDeck):
    title = "Hardest cells"

    def __init__(self, document: Document, pool: Nuclei, calls: list[Call], about: Callable[[Nuclei], str]) -> None:
        self.calls, self._about = calls, about
        super().__init__(document, pool)

    def describe(self, nucleus: Nuclei) -> str:
        return self._about(nucleus) if len(nucleus) else super().describe(nucleus)

    def advance(self, *, decided: bool) -> None:
        super().advance(decided=decided)
        if not self.current:
            self.reload()


def review_borderline(
    workspace: Workspace, doubt: Callable[[Nuclei], Floats], calls: list[Call], about: Callable[[Nuclei], str]
) -> None:
    def work(document: Document) -> Work[Nuclei]:
        yield Progress("Looking for hard cells")
        pool = pool_of(document.case)
        return pool.take(np.argsort(-doubt(pool), kind="stable"))

    workspace.session.compute(
        work, lambda pool: workspace.review_deck(lambda document: BorderlineDeck(document, pool, calls, about))
    )
