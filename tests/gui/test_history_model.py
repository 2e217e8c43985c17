"""Random edits, pans, undos, runs and reopenings in the real window, against a model of a few dictionaries."""

import shutil
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import shapely
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request
from tests.helpers import SITES

PLACES = [(512, 512), (576, 512), (1536, 1024), (2240, 1792)]
places = st.sampled_from(PLACES)


@dataclass(frozen=True)
class Cell:
    present: bool = True
    chosen: int = 0
    note: str = ""
    trimmed: bool = False
    exclusions: int = 0


def test_the_case_and_its_layers_follow_the_model(user, discs, tmp_path):
    session, copies = user.session, count()

    class Review(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.path = shutil.copy(f"{discs}.lymphcad", tmp_path / f"{next(copies)}.lymphcad")
            self.past, self.future, self.cells = [], [], dict.fromkeys(PLACES, Cell())
            self.reopen()

        def expect(self, place, **changes):
            self.past.append(self.cells)
            self.future, self.cells = [], {**self.cells, place: replace(self.cells[place], **changes)}

        @rule(place=places, number=st.integers(1, 2))
        def classify(self, place, number):
            session.attempt(lambda document: document.editor.classify([user.at(*place)], number))
            if self.cells[place].present and self.cells[place].chosen != number:
                self.expect(place, chosen=number)

        @rule(place=places)
        def delete_or_add(self, place):
            if self.cells[place].present:
                session.attempt(lambda document: document.editor.delete([user.at(*place)]))
                self.expect(place, present=False, chosen=0, note="", trimmed=False)
            else:
                session.attempt(lambda document: document.editor.add(*place))
                self.expect(place, present=True)

        @rule(place=places, note=st.sampled_from(["a", "b"]))
        def note(self, place, note):
            if self.cells[place].present:
                session.attempt(lambda document: document.editor.note(user.at(*place), note))
                self.expect(place, note=note)

        @rule(place=places)
        def trim_in_the_layer(self, place):
            self.pan(place)
            window = user.overlays.nuclei
            x, y = np.subtract(place, window.box[:2])
            window.layer.paint_polygon([(y - 20, x + 4), (y - 20, x + 20), (y + 20, x + 20), (y + 20, x + 4)], 0)
            session.settling.emit()
            if self.cells[place].present and not self.cells[place].trimmed:
                self.expect(place, trimmed=True)

        @rule(place=places)
        def exclude(self, place):
            session.attempt(lambda d: region_editor.draw(d.case, RegionKind.EXCLUDED, shapely.Point(place).buffer(20)))
            self.expect(place, exclusions=self.cells[place].exclusions + 1)

        @rule(place=places)
        def pan(self, place):
            session.document.frame.magnify(80)
            session.document.frame.look_at(*place)
            user.overlays.follow()

        @rule()
        def undo(self):
            session.undo()
            if self.past:
                self.future.append(self.cells)
                self.cells = self.past.pop()

        @rule()
        def redo(self):
            session.redo()
            if self.future:
                self.past.append(self.cells)
                self.cells = self.future.pop()

        @rule(strictness=st.sampled_from([0.8, 1.0]), around=st.none() | places)
        def run_again(self, strictness, around):
            recipe = Recipe({"threshold": {"strictness": strictness}}).by_watershed()
            session.analyze(Request(recipe, ("nuclei",), around and shapely.Point(around).buffer(64.5)))
            user.wait_for_job()

        @rule()
        def reopen(self):
            session.close()
            session.show(*open_slide_and_case(discs, case_path=self.path))

        @invariant()
        def agrees(self):
            case, window = user.case, user.overlays.nuclei
            for (x, y), cell in self.cells.items():
                nucleus = user.at(x, y)
                assert len(nucleus) == cell.present
                assert len(user.at(x + 7, y)) == (cell.present and not cell.trimmed)
                if cell.present:
                    assert (nucleus["chosen_class"], nucleus["excluded"]) == (cell.chosen, cell.exclusions > 0)
                    assert case.notes().get(nucleus["id"][0], "") == cell.note
            uncounted = sum(not cell.present or cell.exclusions > 0 for cell in self.cells.values())
            assert session.document.counts.nuclei == case.counts().nuclei == len(SITES) - uncounted
            assert len(case.nuclei()) == len(SITES) - sum(not cell.present for cell in self.cells.values())
            if window.box.area:
                nuclei = case.nuclei(window.box)
                shown = np.append(0, window.rows["id"])[window.layer.data]
                assert np.array_equal(shown, nuclei.raster(window.box, nuclei["id"]))

    run_state_machine_as_test(Review, settings=settings(max_examples=5, stateful_step_count=30))
