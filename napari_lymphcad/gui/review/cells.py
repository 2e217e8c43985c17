"""Review a deck of cells, one key for each."""

from collections.abc import Callable
from functools import partial

from napari_lymphcad.case.objects import Change
from napari_lymphcad.gui.learner import Learner
from napari_lymphcad.gui.review.decks import CENTROBLAST_CALLS, Deck
from napari_lymphcad.gui.review.sheet import Action, Sheet
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.measure.nuclei import Nuclei


class CellReview:
    """It owns the sheet until `leave`. A subclass adds stages after the last cell."""

    def __init__(self, session: Session, learner: Learner, sheet: Sheet, deck: Deck) -> None:
        self.session, self._learner, self.sheet, self.deck = session, learner, sheet, deck
        self.document, self._saving, self.is_open = deck.document, False, True
        for view in (sheet.cell, sheet.gallery, sheet.sweep):
            view.document = self.document
        self._links = [(session.changed, self._changed), (session.closing, self.leave), (session.told, self._told)]
        for signal, slot in self._links:
            signal.connect(slot)

    def start(self) -> None:
        self.rank()
        self.show()

    def leave(self) -> None:
        if self.is_open:
            self.is_open, self.sheet.keys = False, {}
            for signal, slot in self._links:
                signal.disconnect(slot)
            self.sheet.hide()

    def show(self) -> None:
        if self.deck.current:
            self.show_cell()
        else:
            self.session.tell(f"{self.deck.title}: none left.")
            self.leave()

    def show_cell(self, *more: Action) -> None:
        deck, view = self.deck, self.sheet.cell
        if not (card := deck.current):
            return
        view.subject, about = deck.look(card)
        actions = [Action(title, keys, help, partial(self._call, name)) for title, keys, name, help in deck.calls]
        actions += [
            Action("Back", ("B", "Left"), "Look at the one before, and change it if you like.", self.back),
            *more,
        ]
        if not more:
            actions.append(Action("Skip", ("Right",), "Come back to this one later.", self._skip))
        self.sheet.present(
            view, deck.heading, "\n".join(filter(None, [card.remark, about])), [*actions, *self.general_actions()]
        )
        classes = self.document.classes if deck.calls is CENTROBLAST_CALLS else {}
        own = {str(number): partial(self._call, known.name) for number, known in classes.items() if number < 10}
        self.sheet.keys |= {**own, "Right": self._skip}

    def general_actions(self) -> list[Action]:
        return [
            Action("Undo", ("Z", "Ctrl+Z"), "Take back the last decision.", self.session.undo),
            Action("Leave", ("Esc",), "Everything is saved, and you can resume here.", self.leave),
        ]

    def save(self, edit: Callable[[Document], Change | None], then: Callable[[], None]) -> None:
        """`then` runs once it is saved, and before the layers catch up, so that the next cell is not kept waiting."""
        self._saving = True
        try:
            self.session.save(edit, first=then)
        finally:
            self._saving = False

    def _call(self, name: str) -> None:
        def advance() -> None:
            self.deck.advance(decided=True)
            self.show()
            self.sheet.repaint()

        if card := self.deck.current:
            self.save(lambda _: self.deck.decide(card, name), advance)
            self.rank()

    def _skip(self) -> None:
        self.deck.advance(decided=False)
        self.show()

    def back(self) -> None:
        if self.deck.back():
            self.show()

    def rank(self) -> None:
        deck = self.deck

        def reorder(ranked: Nuclei) -> None:
            if self.is_open:
                deck.reorder(ranked)

        if deck.calls is CENTROBLAST_CALLS:
            self._learner.learn(deck.to_rank(), reorder, by_doubt=deck.by_doubt)

    def _changed(self, change: Change) -> None:
        if not self._saving:
            with self.session.guarded():
                self.catch_up(change)

    def catch_up(self, change: Change) -> None:
        """With a change that came from elsewhere, such as an undo."""
        self.deck.reload()
        self.show()
        self.rank()

    def _told(self, message: str, problem: bool) -> None:
        if problem:
            self.sheet.say(message, True)
