"""Take a reader through the fields: the candidates, one by one or as a gallery, and then a sweep for missed cells."""

from functools import partial

import numpy as np
import shapely

from napari_lymphcad.case.objects import CENTROBLAST, FIRST_READ, Change, classes_of
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.gui.learner import Learner
from napari_lymphcad.gui.review.cells import CellReview
from napari_lymphcad.gui.review.decks import OTHER, FieldDeck
from napari_lymphcad.gui.review.sheet import Action, Sheet
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.workflows.grading import review
from napari_lymphcad.workflows.grading.field_editor import fix_fields
from napari_lymphcad.workflows.grading.fields import Field, Plan
from napari_lymphcad.workflows.grading.review import FieldCount, State


def next_unfinished(document: Document, plan: Plan, start: int) -> Field | None:
    """From the field of this number on, and then from the first."""
    counts = (
        FieldCount.of(document.case, plan, field) for field in sorted(plan.fields, key=lambda f: f.number < start)
    )
    return next((count.field for count in counts if count.counts and count.state != State.DONE), None)


class FieldReview(CellReview):
    deck: FieldDeck

    def __init__(self, session: Session, learner: Learner, sheet: Sheet, number: int | None) -> None:
        """At the field of this number, or where the reader stopped."""
        document = session.require()
        if document.case.read == FIRST_READ:
            session.attempt(lambda document: fix_fields(document.case))
        plan, place = Plan(document.case), document.case.bookmark or {"field": 0, "view": 0, "gallery": False}
        chosen = (
            field
            for field in plan.fields
            if field.number == number and FieldCount.of(document.case, plan, field).counts
        )
        if not (field := next(chosen, None) or next_unfinished(document, plan, place["field"])):
            raise InputError("No field is waiting for review. To look at one again, double-click it in the list.")
        super().__init__(session, learner, sheet, FieldDeck(document, plan, field))
        self._view, self._prefers_gallery = place["view"] * (field.number == place["field"]), place["gallery"]
        self._in_gallery, self._page = self._prefers_gallery and bool(self.deck.waiting), 0
        for link in ((sheet.sweep.clicked, self._clicked), (sheet.gallery.marks_changed, self._present_gallery)):
            link[0].connect(link[1])
            self._links.append(link)

    def start(self) -> None:
        self._remember()
        super().start()

    def _remember(self) -> None:
        with self.session.guarded():
            self.document.case.bookmark = {
                "field": self.deck.field.number,
                "view": self._view,
                "gallery": self._prefers_gallery,
            }

    def _go_to(self, plan: Plan, field: Field | None) -> None:
        if field is None:
            self.session.tell("Every field is reviewed.")
            self.leave()
        else:
            self.deck, self._view, self._page = FieldDeck(self.document, plan, field), 0, 0
            self._in_gallery = self._prefers_gallery and bool(self.deck.waiting)
            self.start()

    def catch_up(self, change: Change) -> None:
        """An undo may reach back into another field, and then the review follows it there."""
        plan, number = Plan(self.document.case) if change.regions else self.deck.plan, self.deck.field.number
        here = next((field for field in plan.fields if field.number == number), None)
        if change.box and change.box != self.document.case.box:
            here = next(
                (f for f in plan.fields if shapely.contains_xy(plan.circle(f.x, f.y), *change.box.center)), here
            )
        elif change.regions:
            earliest = next_unfinished(self.document, plan, 0)
            here = (change.summary and earliest) or here
        if here == self.deck.field:
            self.deck.plan = plan
            super().catch_up(change)
        else:
            self._go_to(plan, here or next_unfinished(self.document, plan, 0))

    def show(self) -> None:
        if self._in_gallery:
            self._show_gallery()
        elif self.deck.current:
            self.show_cell(self._gallery_action())
        else:
            self._show_sweep()

    # Gallery

    def _gallery_action(self) -> Action:
        if self._in_gallery:
            return Action("One by one", ("G",), "Decide each cell among its neighbors.", self._switch)
        return Action("Gallery", ("G",), "See the candidates by rank, and decide many at once.", self._switch)

    def _switch(self) -> None:
        self._in_gallery = self._prefers_gallery = not self._in_gallery
        self._page = 0
        self._remember()
        self.show()

    def _show_gallery(self) -> None:
        """The undecided candidates; once there are none, all of them, to look over."""
        count, view = self.deck.count(), self.sheet.gallery
        rank = {card.key: place for place, card in enumerate(self.deck.waiting)}
        cells = count.nuclei.take(count.undecided if rank else count.candidates)
        places = np.array([rank.get(key, 0) for key in cells["id"].tolist()])
        order = np.lexsort((-cells["score"], cells["chosen_class"] != CENTROBLAST, places))
        self._present_gallery()  # so that the view has its size
        self.sheet.layout().activate()
        self._pages = max(-(-len(cells) // view.capacity), 1)
        self._page = min(self._page, self._pages - 1)
        view.cells = cells.take(order[self._page * view.capacity :][: view.capacity])
        view.marked = classes_of(view.cells) == CENTROBLAST
        self._present_gallery()

    def _present_gallery(self) -> None:
        view = self.sheet.gallery
        actions = [
            Action(
                "Confirm",
                ("Enter",),
                "Framed cells are centroblasts, and the others on this page are not.",
                self._confirm_page,
            ),
            Action("All", ("A",), "Frame every cell on this page.", partial(self._mark, True)),
            Action("None", ("N",), "Frame no cell on this page.", partial(self._mark, False)),
            Action(
                "Finish",
                ("R",),
                "Confirm this page, and reject every candidate after it.",
                partial(self._confirm_page, True),
            ),
            self._gallery_action(),
        ]
        self.sheet.present(
            view,
            f"{self.deck.title}: {len(self.deck.waiting)} to decide, the likeliest first",
            f"{view.marked.sum()} of {len(view.cells)} framed as centroblasts. Click a cell to frame it or not; "
            "Shift-click "
            "frames all up to it. Confirm counts the framed cells and rejects the others. Each square is 24 µm wide.",
            [*actions, *self.general_actions()],
        )

    def _mark(self, marked: bool) -> None:
        self.sheet.gallery.marked[:] = marked
        self._present_gallery()

    def _confirm_page(self, and_reject_rest: bool = False) -> None:
        view, looking_over = self.sheet.gallery, not self.deck.waiting
        accepted, rejected = view.cells.take(view.marked), view.cells.take(~view.marked)
        if and_reject_rest:
            count = self.deck.count()
            rejected = Nuclei.joined(
                [rejected, count.nuclei.take(count.undecided & ~np.isin(count.nuclei["id"], view.cells["id"]))]
            )

        def turn_page() -> None:
            self.deck.reload()
            self._page += looking_over
            self._in_gallery = bool(self.deck.waiting) or (
                looking_over and not and_reject_rest and self._page < self._pages
            )
            self.show()

        self.save(lambda document: document.editor.sort_out(accepted, rejected), turn_page)
        self.rank()

    # Sweep

    def _show_sweep(self) -> None:
        count, view = self.deck.count(), self.sheet.sweep
        if not count.counts:
            self._go_to(self.deck.plan, next_unfinished(self.document, self.deck.plan, 0))
            return
        boxes = count.sweep(self.deck.plan.mpp)
        self._view = min(self._view, len(boxes) - 1)
        view.box, view.area, view.counted = boxes[self._view], count.area, count.nuclei.take(count.confirmed)
        onward = (
            Action("Field done", ("Enter",), "Every centroblast of this field is now ringed.", self._done)
            if self._view == len(boxes) - 1
            else Action("Next", ("Enter", "Right"), "Go on to the next part of the field.", partial(self._move, 1))
        )
        back = Action("Back", ("B", "Left"), "Return to the part, or the cell, before.", partial(self._move, -1))
        self.sheet.present(
            view,
            f"{self.deck.title}: sweep for missed centroblasts, view {self._view + 1} of {len(boxes)}",
            f"{len(view.counted)} counted in this field, ringed in yellow. Click a centroblast that has no ring "
            "to count it, "
            "or a ringed cell to take it out.",
            [onward, back, self._gallery_action(), *self.general_actions()],
        )

    def _move(self, step: int) -> None:
        if self._view + step < 0:
            self.back()
        else:
            self._view += step
            self._remember()
            self.show()

    def _clicked(self, x: float, y: float) -> None:
        def toggle(document: Document) -> Change | None:
            if not shapely.contains_xy(self.sheet.sweep.area, x, y):
                raise InputError("That is outside the counted part of this field.")
            if CENTROBLAST in (nucleus := document.editor.at(x, y))["chosen_class"]:
                return document.editor.call(nucleus, OTHER)
            return document.editor.add(x, y, CENTROBLAST)

        self.save(toggle, self.show)

    def _done(self) -> None:
        plan, number = self.deck.plan, self.deck.field.number
        self.save(
            lambda document: review.mark_done(document.case, number),
            lambda: self._go_to(plan, next_unfinished(self.document, plan, number)),
        )
