"""A case: the machine's results as the readers' decisions have corrected them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
import shapely

from napari_lymphcad.case import decisions, journal, tallies
from napari_lymphcad.case.blocks import BLOCK_PX
from napari_lymphcad.case.database import Database
from napari_lymphcad.case.decisions import Decisions, Edit
from napari_lymphcad.case.objects import BUILT_IN_CLASSES, CellClass, Change, Counts, Event, Region, RegionKind, Run
from napari_lymphcad.case.results import Results
from napari_lymphcad.core.arrays import Floats, Ints
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import CaseChangedError
from napari_lymphcad.core.polygons import overlapping
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.slide.calibration import Calibration

_BATCH_PX = 8 * BLOCK_PX
_VERIFIED_WHOLE_BYTES = 64 << 20
"""A larger case checks each block of nuclei when it is read, and not all of them on opening."""


class Case:
    """One slide's objects, decisions and history. Every change is saved before its method returns.

    Geometry is in level-0 pixels. A case may be used from several threads.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.reader = path, journal.default_reader()
        self._db = db = Database(path)
        self._results, self._decisions = Results(db), Decisions(db)
        try:
            with db.reading():
                db.check(["meta", "runs", "follicles", "edits", "decisions", "journal"])
                if path.stat().st_size <= _VERIFIED_WHOLE_BYTES:
                    db.check(["blocks", "tallies"])
                    self._results.verify()
                self.box = Box(0, 0, db.meta("width"), db.meta("height"))
                self.fingerprint: str = db.meta("fingerprint")
                self._seen = db.value("PRAGMA data_version")
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The slide

    @property
    def slide_name(self) -> str:
        return str(self._db.meta("slide_name"))

    @property
    def slide_path(self) -> Path | None:
        """Where the slide was when the case was made; None for an image with no file."""
        path = self._db.meta("slide_path")
        return Path(path) if path else None

    @property
    def calibration(self) -> Calibration:
        recorded = self._db.meta("mpp"), self._db.meta("mpp_source")
        return Calibration(*self._decisions.values(decisions.CALIBRATION).get(0, recorded))

    @property
    def mpp(self) -> float | None:
        return self.calibration.mpp

    def calibrate(self, mpp: float, source: str) -> Change | None:
        """Set the pixel size. Measurements follow at once; results found at another size become `stale`."""
        mpp, summary = checked_mpp(mpp), f"Set the pixel size to {mpp:g} µm"
        with self.edit(summary) as edit:
            if self.mpp is None:  # there is no earlier size for undo to return to
                self._db.set_meta("mpp", mpp)
                self._db.set_meta("mpp_source", source)
                journal.record(self._db, self.reader, "edit", summary)
                return Change(summary, None, True)
            if self.mpp != mpp:
                edit.set_pixel_size(mpp, source)
        return edit.change

    # Objects

    def nuclei(self, box: Box | None = None) -> Nuclei:
        """Those whose bounding box meets `box`; the readers' come last. For a whole slide, prefer `batches`."""
        box = box or self.box
        with self._db.reading():
            found, own = self._results.nuclei(box), self._decisions.nuclei(decisions.NUCLEUS, box)
            if len(found):
                kinds, reach = (decisions.NUCLEUS, decisions.ERASED_NUCLEUS), found.box
                claims = Nuclei.joined(self._decisions.nuclei(kind, reach) for kind in kinds)
                found = found.take(~found.duplicates_of(claims)) if len(claims) else found
            nuclei = Nuclei.joined([found, own]) if len(own) else found
            nuclei["excluded"][:] = self._excluded(nuclei["x"], nuclei["y"])
        return nuclei

    def batches(self, box: Box | None = None) -> Iterator[Nuclei]:
        """Every nucleus centered in `box` once, a bounded number at a time."""
        box = (box or self.box).clipped(self.box)
        for square in box.grid(_BATCH_PX):
            part = square.clipped(box)
            yield self.nuclei(part).centered_in(part)

    def regions(self) -> list[Region]:
        with self._db.reading():
            own, found = self._decisions.regions(RegionKind), self._results.follicles()
            claims = self._decisions.erased_follicles() + [r.outline for r in own if r.kind == RegionKind.FOLLICLE]
            hidden = overlapping([region.outline for region in found], claims)
            regions = [region for region, gone in zip(found, hidden, strict=True) if not gone] + own
            centers = shapely.get_coordinates(shapely.centroid([region.outline for region in regions]))
            return [
                dataclasses.replace(region, excluded=True)
                if excluded and region.kind == RegionKind.FOLLICLE
                else region
                for region, excluded in zip(regions, self._excluded(*centers.T), strict=True)
            ]

    def _excluded(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(x), bool)
        for region in self._decisions.regions([RegionKind.EXCLUDED]):
            inside |= shapely.contains_xy(region.outline, x, y)
        return inside

    def classes(self) -> dict[int, CellClass]:
        defined = self._decisions.values(decisions.CLASS)
        return BUILT_IN_CLASSES | {number: CellClass(*definition) for number, definition in defined.items()}

    def notes(self) -> dict[int, str]:
        """By the id of the nucleus or region."""
        return self._decisions.values(decisions.NOTE)

    def counts(self, regions: Iterable[Region] | None = None) -> Counts:
        """Pass `regions()` if you have them, to save reading them again."""
        with self._db.reading():
            regions = self.regions() if regions is None else regions
            follicles = sum(region.kind == RegionKind.FOLLICLE and not region.excluded for region in regions)
            return Counts._make([*tallies.totals(self._db).tolist(), follicles])

    def density(self, box: Box) -> Ints:
        return tallies.density(self._db, box)

    # Editing

    @contextmanager
    def edit(self, summary: str) -> Iterator[Edit]:
        """One undoable step. An error inside it leaves the case as it was."""
        with self._deciding():
            edit = Edit(self._db, summary)
            yield edit
            edit.close()
            if change := edit.change:
                self._applied("edit", edit.id, change)

    def undo(self) -> Change | None:
        return self._step(forward=False)

    def redo(self) -> Change | None:
        return self._step(forward=True)

    def next_step(self, *, forward: bool) -> Change | None:
        """What `redo`, or `undo`, would change."""
        step = self._decisions.next_step(forward=forward)
        return step[1] if step else None

    def _step(self, *, forward: bool) -> Change | None:
        with self._deciding():
            if (step := self._decisions.next_step(forward=forward)) is None:
                return None
            self._decisions.switch(step[0], on=forward)
            self._applied("redo" if forward else "undo", *step)
        return step[1]

    def _applied(self, action: str, edit: int, change: Change) -> None:
        journal.record(self._db, self.reader, action, change.summary, edit)
        if change.box:
            self._recount(self._affected_by(change.box))

    def _affected_by(self, box: Box) -> Box:
        """A decision can hide a machine nucleus that is centered some way off."""
        nearby = self._results.nuclei(box) if box.area <= _BATCH_PX**2 else None
        return box.padded(BLOCK_PX) if nearby is None else box.joined(nearby.box) if len(nearby) else box

    def _recount(self, box: Box) -> None:
        box = box.clipped(self.box).snapped(BLOCK_PX)
        for square in box.grid(_BATCH_PX):
            part = square.clipped(box)
            tallies.update(self._db, part, self.nuclei(part).centered_in(part))

    @contextmanager
    def _deciding(self) -> Iterator[None]:
        with self._db.writing():
            if self.changed_elsewhere():
                raise CaseChangedError(
                    "Another window or program has just changed this case, so this change was not saved. "
                    "Look at it again, then repeat the change."
                )
            yield

    def changed_elsewhere(self) -> bool:
        """Whether another connection has written since this was last asked."""
        seen, self._seen = self._seen, self._db.value("PRAGMA data_version")
        return bool(seen != self._seen)

    def audit_trail(self) -> list[Event]:
        return journal.events(self._db)

    # Runs

    def runs(self) -> list[Run]:
        return self._results.runs()

    def start_run(self, summary: str, request: Mapping[str, Any], fitted: Mapping[str, Any]) -> int:
        with self._db.writing():
            run = self._results.start(self.reader, request, fitted)
            journal.record(self._db, self.reader, "run", f"Run {run}: {summary}")
        return run

    def finish_run(self, run: int) -> None:
        with self._db.writing():
            self._results.require_latest(run)
            self._results.finish(run)

    def analyzed_squares(self, run: int | None = None) -> set[Box]:
        return self._results.squares(run)

    def machine_nuclei(self, box: Box) -> Nuclei:
        """As found, before any decision."""
        return self._results.nuclei(box)

    def store_nuclei(self, run: int, squares: list[Box], nuclei: Nuclei, score: Callable[[Nuclei], Floats]) -> None:
        """Replace the machine's nuclei of some blocks, and `score` the readers' nuclei there."""
        with self._db.writing():
            self._results.require_latest(run)
            self._results.put_nuclei(run, squares, nuclei)
            self._decisions.rescore(Box.around_all(squares), score)
            self._recount(Box.around_all(squares))

    def store_follicles(self, run: int, region: shapely.Geometry | None, outlines: list[shapely.Polygon]) -> None:
        """Replace the machine's follicles that are centered in `region`, or all of them."""
        with self._db.writing():
            self._results.require_latest(run)
            old = self._results.follicles()
            doubled = overlapping([follicle.outline for follicle in old], outlines)
            drop = [
                follicle.id
                for follicle, twice in zip(old, doubled, strict=True)
                if twice or region is None or region.contains(follicle.outline.centroid)
            ]
            self._results.put_follicles(run, drop, outlines)
