"""The cells that are put to a reader one after another, and what a decision on each does."""

from typing import Any, NamedTuple

import numpy as np

from napari_lymphcad.case.objects import BUILT_IN_CLASSES, CENTROBLAST, NON_CENTROBLAST, UNSURE, Change
from napari_lymphcad.core.box import Box
from napari_lymphcad.gui.review.views import Subject
from napari_lymphcad.gui.session import Document
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.report.descriptions import describe_candidate
from napari_lymphcad.workflows.grading import second_reader
from napari_lymphcad.workflows.grading.fields import Field, Plan
from napari_lymphcad.workflows.grading.review import FieldCount


class Call(NamedTuple):
    """An answer that a reader can give."""

    title: str
    keys: tuple[str, ...]
    name: str
    help: str


OTHER = BUILT_IN_CLASSES[NON_CENTROBLAST].name
CENTROBLAST_CALLS = [
    Call(
        "CB",
        ("Y", "1"),
        BUILT_IN_CLASSES[CENTROBLAST].name,
        "Large, round and vesicular, with 1 to 3 nucleoli at the membrane.",
    ),
    Call("Not CB", ("N", "2"), OTHER, "Anything else."),
    Call("Unsure", ("U",), UNSURE, "Not counted. The result says what counting it would change."),
    Call("Centrocyte", ("C",), "Centrocyte", "Angulated or cleaved, with inconspicuous nucleoli."),
    Call("Dendritic", ("D",), "Dendritic cell", "Delicate membrane, bland chromatin and one central nucleolus."),
    Call("Macrophage", ("M",), "Macrophage", "A histiocyte."),
    Call("Endothelium", ("E",), "Endothelium", "A cell that lines a vessel."),
]


class Card(NamedTuple):
    key: int
    x: float
    y: float
    remark: str = ""


def cards_of(nuclei: Nuclei) -> list[Card]:
    return list(map(Card, nuclei["id"].tolist(), nuclei["x"].tolist(), nuclei["y"].tolist()))


class Deck:
    """Subclasses say which cards wait. The one in front stays there when the rest are put in a new order."""

    title, calls = "", CENTROBLAST_CALLS
    by_doubt = False

    def __init__(self, document: Document) -> None:
        self.document, self.waiting, self._seen, self._steps_back = document, list[Card](), list[Card](), 0
        self.reload()

    def load(self) -> list[Card]:
        raise NotImplementedError

    def to_rank(self) -> Nuclei:
        """What a classifier may put in order."""
        return Nuclei.joined()

    def nucleus(self, card: Card) -> Nuclei:
        return self.document.case.nuclei(Box(int(card.x), int(card.y), 1, 1)).with_ids([card.key])

    @property
    def heading(self) -> str:
        return f"{self.title}: {len(self.waiting)} to decide"

    def look(self, card: Card) -> tuple[Subject, str]:
        nucleus = self.nucleus(card)
        radius = float(nucleus["major_axis"].max(initial=0)) / 2
        return Subject((card.x, card.y), radius), self.describe(nucleus)

    def describe(self, nucleus: Nuclei) -> str:
        document = self.document
        return describe_candidate(nucleus, document.calibrated().mpp, document.yardstick, document.classes)

    def decide(self, card: Card, name: str) -> Change | None:
        return self.document.editor.call(self.nucleus(card), name)

    @property
    def current(self) -> Card | None:
        return self._seen[-self._steps_back] if self._steps_back else next(iter(self.waiting), None)

    def advance(self, *, decided: bool) -> None:
        """A card that is passed over comes up again last."""
        if self._steps_back:
            card = self._seen[-self._steps_back]
            self.waiting = [other for other in self.waiting if not (decided and other.key == card.key)]
            self._steps_back -= 1
        elif self.waiting:
            self._seen.append(card := self.waiting.pop(0))
            self.waiting += [card] * (not decided)

    def back(self) -> bool:
        before, self._steps_back = self._steps_back, min(self._steps_back + 1, len(self._seen))
        return self._steps_back > before

    def reload(self) -> None:
        """After a change from elsewhere. Cards that wait again, as after an undo, come first."""
        order = {card.key: place for place, card in enumerate(self.waiting)}
        self.waiting, self._steps_back = sorted(self.load(), key=lambda card: order.get(card.key, -1)), 0
        waiting = {card.key for card in self.waiting}
        self._seen = [card for card in self._seen if card.key not in waiting]

    def reorder(self, ranked: Nuclei) -> None:
        rank = dict(zip(ranked["id"].tolist(), range(len(ranked)), strict=True))
        passed = {card.key for card in self._seen}
        self.waiting[1:] = sorted(self.waiting[1:], key=lambda card: (card.key in passed, rank.get(card.key, 0)))


class FieldDeck(Deck):
    """The candidates of one field."""

    def __init__(self, document: Document, plan: Plan, field: Field) -> None:
        self.plan, self.field, self.title = plan, field, f"Field {field.number}"
        super().__init__(document)

    def count(self) -> FieldCount:
        return FieldCount.of(self.document.case, self.plan, self.field)

    def load(self) -> list[Card]:
        count = self.count()
        undecided = count.nuclei.take(count.undecided)
        self._ranked = undecided.take(np.argsort(-undecided["score"], kind="stable"))
        return cards_of(self._ranked)

    def to_rank(self) -> Nuclei:
        return self._ranked


class DoubtDeck(Deck):
    """From all over the slide, the cells that the classifier is least sure of."""

    title, by_doubt = "Hardest cells", True
    _AHEAD = 40

    def __init__(self, document: Document, pool: Nuclei) -> None:
        self._pool = pool
        super().__init__(document)

    @property
    def heading(self) -> str:
        return self.title

    def _undecided(self, nuclei: Nuclei) -> Nuclei:
        decided = self.document.case.decided_nuclei()
        return nuclei.take(~np.isin(nuclei["id"], decided["id"][decided["chosen_class"] > 0]))

    def load(self) -> list[Card]:
        return cards_of(self._undecided(self._pool).take(slice(self._AHEAD)))

    def to_rank(self) -> Nuclei:
        return self._pool

    def reorder(self, ranked: Nuclei) -> None:
        self._pool, front = ranked, self.waiting[:1]
        known = {card.key for card in (*self._seen, *front)}
        ahead = cards_of(self._undecided(ranked).take(slice(self._AHEAD + len(known))))
        self.waiting = [*front, *(card for card in ahead if card.key not in known)]


class DisagreementDeck(Deck):
    title = "Disagreements"

    def load(self) -> list[Card]:
        comparison = second_reader.last_comparison(self.document.case) or {"disagreements": []}
        self._cells: dict[int, dict[str, Any]] = {cell["key"]: cell for cell in comparison["disagreements"]}
        return [
            Card(key, cell["x"], cell["y"], f"First reader: {cell['first']}. Second reader: {cell['second']}.")
            for key, cell in self._cells.items()
            if not cell["settled"]
        ]

    def nucleus(self, card: Card) -> Nuclei:
        return self.document.editor.at(card.x, card.y)

    def decide(self, card: Card, name: str) -> Change | None:
        return second_reader.settle(self.document.editor, self._cells[card.key], name)
