"""A case: the machine's results as the readers' decisions have corrected them."""

import copy
import dataclasses
import json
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
from napari_lymphcad.case.imports import Imports
from napari_lymphcad.case.migrations import migrate
from napari_lymphcad.case.objects import (
    BUILT_IN_CLASSES,
    FIRST_READ,
    FOUND_KINDS,
    SECOND_READ,
    CellClass,
    Change,
    Counts,
    Event,
    Region,
    RegionKind,
    Run,
    Scribble,
    Statement,
)
from napari_lymphcad.case.results import Results
from napari_lymphcad.cells.criteria import CriteriaSettings, criteria_score
from napari_lymphcad.cells.lymphocyte import Lymphocyte
from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Ints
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

    Geometry is in level-0 pixels. A case may be used from several threads. As the second `read`, it shows the machine's
    results and the second reader's own decisions, and nothing of what the first decided about any cell.
    """

    def __init__(self, path: Path, read: int = FIRST_READ) -> None:
        self.path, self.reader = path, journal.default_reader()
        self.db = db = Database(path)
        try:
            migrate(db)
            self.is_blind_copy = bool(db.meta("blind copy"))
            self.read = SECOND_READ if self.is_blind_copy else read
            self._results, self._decisions, self.imports = Results(db), Decisions(db, self.read), Imports(db, self.read)
            with db.reading():
                db.check(["meta", "runs", "regions", "maps", "edits", "decisions", "journal", "statements", "models"])
                if path.stat().st_size <= _VERIFIED_WHOLE_BYTES:
                    db.check(["blocks", "tallies"])
                    self._results.verify()
                self.box = Box(0, 0, db.meta("width"), db.meta("height"))
                self.fingerprint: str = db.meta("fingerprint")
                self.changed_elsewhere()
        except BaseException:
            db.close()
            raise

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def as_read(self, read: int) -> "Case":
        """The same open file, as the first or the second reader sees it."""
        view = copy.copy(self)
        view.read, view._decisions, view.imports = read, Decisions(self.db, read), Imports(self.db, read)
        return view

    # The slide

    @property
    def slide_name(self) -> str:
        return str(self.db.meta("slide_name"))

    @property
    def slide_path(self) -> Path | None:
        """Where the slide was when the case was made; None for an image with no file."""
        path = self.db.meta("slide_path")
        return Path(path) if path else None

    @property
    def calibration(self) -> Calibration:
        recorded = self.db.meta("mpp"), self.db.meta("mpp_source")
        return Calibration(*self._decisions.values(decisions.CALIBRATION).get(0, recorded))

    @property
    def mpp(self) -> float | None:
        return self.calibration.mpp

    @property
    def tissue_px(self) -> float | None:
        """The stained area, as the last search for follicles measured it."""
        return self.db.meta("tissue_px")

    def calibrate(self, mpp: float, source: str) -> Change | None:
        """Set the pixel size. Measurements follow at once; results found at another size become `stale`."""
        mpp, summary = checked_mpp(mpp), f"Set the pixel size to {mpp:g} µm"
        with self.edit(summary) as edit:
            if self.mpp is None:  # there is no earlier size for undo to return to
                self.db.set_meta("mpp", mpp)
                self.db.set_meta("mpp_source", source)
                journal.record(self.db, self.reader, "edit", summary)
                return Change(summary, None, True)
            if self.mpp != mpp:
                edit.set_pixel_size(mpp, source)
        return edit.change

    # Objects

    def nuclei(self, box: Box | None = None) -> Nuclei:
        """Those whose bounding box meets `box`; the readers' come last. For a whole slide, prefer `batches`."""
        box = box or self.box
        with self.db.reading():
            found, own = self._results.nuclei(box), self._decisions.nuclei(decisions.NUCLEUS, box)
            if len(imported := self.imports.nuclei(box)):
                rivals = self.imports.nuclei(found.box) if len(found) else imported
                found = Nuclei.joined([found.take(~found.duplicates_of(rivals)), imported])
            if len(found):
                kinds, reach = (decisions.NUCLEUS, decisions.ERASED_NUCLEUS), found.box
                claims = Nuclei.joined(self._decisions.nuclei(kind, reach) for kind in kinds)
                found = found.take(~found.duplicates_of(claims)) if len(claims) else found
            nuclei = Nuclei.joined([found, own]) if len(own) else found
            nuclei["excluded"][:] = self._excluded(nuclei["x"], nuclei["y"])
            if self.read == SECOND_READ and self.has_trained_scores:
                self._score_by_criteria(nuclei)
        return nuclei

    def decided_nuclei(self, kind: str = decisions.NUCLEUS) -> Nuclei:
        """All that the reader has classified, noted or outlined."""
        nuclei = self._decisions.all_nuclei(kind)
        nuclei["excluded"][:] = self._excluded(nuclei["x"], nuclei["y"])
        return nuclei

    def batches(self, box: Box | None = None) -> Iterator[Nuclei]:
        """Every nucleus centered in `box` once, a bounded number at a time."""
        box = (box or self.box).clipped(self.box)
        for square in box.grid(_BATCH_PX):
            part = square.clipped(box)
            yield self.nuclei(part).centered_in(part)

    def regions(self) -> list[Region]:
        with self.db.reading():
            own, found, regions = self._decisions.regions(RegionKind), self._results.regions(), list[Region]()
            for kind in FOUND_KINDS:
                theirs = [region for region in found if region.kind == kind]
                claims = theirs and self._decisions.erased(kind) + [r.outline for r in own if r.kind == kind]
                hidden = overlapping([region.outline for region in theirs], claims)
                regions += [region for region, gone in zip(theirs, hidden, strict=True) if not gone]
            regions += _without_rivals(own)
            outlines = [region.outline for region in regions]
            covered = 2 * shapely.area(shapely.intersection(outlines, self.excluded_area())) > shapely.area(outlines)
            return [
                dataclasses.replace(region, excluded=True) if excluded and region.kind in FOUND_KINDS else region
                for region, excluded in zip(regions, covered, strict=True)
            ]

    def excluded_area(self) -> shapely.Geometry:
        return shapely.union_all([region.outline for region in self._decisions.regions([RegionKind.EXCLUDED])])

    def _excluded(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(x), bool)
        for region in self._decisions.regions([RegionKind.EXCLUDED]):
            inside |= shapely.contains_xy(region.outline, x, y)
        return inside

    def classes(self) -> dict[int, CellClass]:
        defined = self._decisions.values(decisions.CLASS)
        suggested = json.loads(self.read == FIRST_READ and self.db.meta("suggested classes") or "{}")
        named = sorted(({int(number): value for number, value in suggested.items()} | defined).items())
        return BUILT_IN_CLASSES | {number: CellClass(*definition) for number, definition in named}

    def class_named(self, name: str) -> int | None:
        return next((key for key, known in self.classes().items() if known.name.casefold() == name.casefold()), None)

    def unused_class_number(self) -> int:
        return max(*self.classes(), self._decisions.highest_key(decisions.CLASS)) + 1

    def values(self, kind: str) -> dict[int, Any]:
        """What `Edit.set_value` stored, by key."""
        return self._decisions.values(kind)

    def scribbles(self, kind: str = decisions.SCRIBBLE) -> list[Scribble]:
        return [Scribble(*value) for value in self.values(kind).values()]

    def notes(self) -> dict[int, str]:
        """By the id of the nucleus or region."""
        return self._decisions.values(decisions.NOTE)

    def counts(self, regions: Iterable[Region] | None = None) -> Counts:
        """Pass `regions()` if you have them, to save reading them again. A second read counts no nuclei."""
        with self.db.reading():
            regions = self.regions() if regions is None else regions
            follicles = sum(region.kind == RegionKind.FOLLICLE and not region.excluded for region in regions)
            return Counts._make([*(tallies.totals(self.db) * (self.read == FIRST_READ)).tolist(), follicles])

    def density(self, box: Box) -> Ints:
        return tallies.density(self.db, box) * (self.read == FIRST_READ)

    # Editing

    @contextmanager
    def edit(self, summary: str) -> Iterator[Edit]:
        """One undoable step. An error inside it leaves the case as it was."""
        with self._deciding():
            edit = Edit(self.db, summary, self.read)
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
        journal.record(self.db, self.reader, action, change.summary, edit)
        if change.box and self.read == FIRST_READ:
            self._recount(self._affected_by(change.box))

    def _affected_by(self, box: Box) -> Box:
        """A decision can hide a machine nucleus that is centered some way off."""
        nearby = self._results.nuclei(box) if box.area <= _BATCH_PX**2 else None
        return box.padded(BLOCK_PX) if nearby is None else box.joined(nearby.box) if len(nearby) else box

    def _recount(self, box: Box) -> None:
        box = box.clipped(self.box).snapped(BLOCK_PX)
        for square in box.grid(_BATCH_PX):
            part = square.clipped(box)
            tallies.update(self.db, part, self.nuclei(part).centered_in(part))

    @contextmanager
    def _deciding(self) -> Iterator[None]:
        with self.db.writing():
            if self.changed_elsewhere():
                raise CaseChangedError(
                    "Another window or program has just changed this case, so this change was not saved. "
                    "Look at it again, then repeat the change."
                )
            yield

    def changed_elsewhere(self) -> bool:
        """Whether another connection has written since this was last asked."""
        seen, self.db.version_seen = self.db.version_seen, self.db.value("PRAGMA data_version")
        return bool(seen != self.db.version_seen)

    def audit_trail(self) -> list[Event]:
        return journal.events(self.db, self.read)

    # Outside the undo history

    def statements(self, kind: str) -> list[Statement]:
        """Oldest first. A second reader sees none."""
        rows = self.db.rows("SELECT time, reader, content FROM statements WHERE kind = ? ORDER BY id", kind)
        return [Statement(time, reader, json.loads(text)) for time, reader, text in rows if self.read == FIRST_READ]

    def state(self, kind: str, summary: str, make: Callable[[], Mapping[str, Any]]) -> Change:
        """Freeze what `make` gives, which is asked while nothing else can write."""
        with self._deciding():
            row = kind, journal.now(), self.reader, json.dumps(make(), allow_nan=False)
            self.db.write("INSERT INTO statements VALUES (NULL, ?, ?, ?, ?)", *row)
            journal.record(self.db, self.reader, "statement", summary)
        return Change(summary, None, True)

    @property
    def second_reader(self) -> str | None:
        """Who is in the middle of a blind read, so that the viewer must not open on the first reader's calls."""
        return self.db.meta("second reader")

    @second_reader.setter
    def second_reader(self, name: str | None) -> None:
        with self.db.writing():
            self.db.set_meta("second reader", name)
            journal.record(self.db, name or self.reader, "read", f"{'Began' if name else 'Ended'} a blind read")

    @property
    def bookmark(self) -> Any:
        """Where this read's review stopped."""
        return json.loads(self.db.meta(f"bookmark {self.read}") or "null")

    @bookmark.setter
    def bookmark(self, place: Any) -> None:
        with self.db.writing():
            self.db.set_meta(f"bookmark {self.read}", json.dumps(place))

    # Runs

    @property
    def last_order(self) -> str | None:
        """What a batch last finished on it, as a digest."""
        return self.db.meta("last order")

    @last_order.setter
    def last_order(self, digest: str) -> None:
        with self.db.writing():
            self.db.set_meta("last order", digest)

    def runs(self) -> list[Run]:
        """Oldest first. The models that they name can be used from then on."""
        for (reference,) in self.db.rows("SELECT reference FROM models"):
            if not models.is_held(reference):
                models.hold(self.db.value("SELECT content FROM models WHERE reference = ?", reference))
        return self._results.runs()

    @property
    def lymphocyte(self) -> Lymphocyte | None:
        """As the last run on nuclei measured it."""
        return next((Lymphocyte(**run.fitted["lymphocyte"]) for run in reversed(self.runs()) if run.fitted), None)

    @property
    def has_findings(self) -> bool:
        """Whether deposits, mitoses or classes of tissue were searched for."""
        return bool(self.db.value("SELECT 1 FROM maps"))

    @property
    def has_trained_scores(self) -> bool:
        runs = self.runs() if self.db.value("SELECT 1 FROM models") else []
        return any(run.request["settings"]["centroblasts"]["method"] == "trained" for run in runs)

    def _score_by_criteria(self, nuclei: Nuclei) -> None:
        if lymphocyte := self.lymphocyte:
            nuclei["score"][:], nuclei["suggested_class"][:] = criteria_score(nuclei, lymphocyte, CriteriaSettings()), 0

    def restore_criteria_scores(self, square: Box) -> None:
        """Of one block, inside a transaction."""
        self._score_by_criteria(nuclei := self.machine_nuclei(square).centered_in(square))
        self._results.put_nuclei(self.runs()[-1].id, [square], nuclei)

    def keep_model(self, reference: str) -> None:
        with self.db.writing():
            self.db.write("INSERT OR IGNORE INTO models VALUES (?, ?)", reference, models.content_of(reference))

    def suggest_classes(self, colors: Mapping[str, str]) -> None:
        """Define the classes that a classifier will suggest. Undo cannot take them from under its results."""
        with self.db.writing():
            suggested = json.loads(self.db.meta("suggested classes") or "{}")
            for name, color in colors.items():
                number = self.class_named(name) or self.unused_class_number()
                suggested[str(number)] = self.classes().get(number, (name, color))
                self.db.set_meta("suggested classes", json.dumps(suggested))

    def start_run(self, summary: str, request: Mapping[str, Any], fitted: Mapping[str, Any]) -> int:
        with self.db.writing():
            run = self._results.start(self.reader, request, fitted)
            journal.record(self.db, self.reader, "run", f"Run {run}: {summary}")
        return run

    def finish_run(self, run: int) -> None:
        with self.db.writing():
            self._results.require_latest(run)
            self._results.finish(run)

    def analyzed_squares(self, run: int | None = None) -> set[Box]:
        return self._results.squares(run)

    def machine_nuclei(self, box: Box) -> Nuclei:
        """As found, before any decision."""
        return self._results.nuclei(box)

    def machine_follicles(self) -> list[Region]:
        return [region for region in self._results.regions() if region.kind == RegionKind.FOLLICLE]

    def store_nuclei(self, run: int, squares: list[Box], nuclei: Nuclei, judge: Callable[[Nuclei], None]) -> None:
        """Replace the machine's nuclei of some blocks, and `judge` the readers' nuclei there."""
        with self.db.writing():
            self._results.require_latest(run)
            self._results.put_nuclei(run, squares, nuclei)
            self._decisions.rescore(Box.around_all(squares), judge)
            self.imports.rescore(Box.around_all(squares), judge)
            self._recount(Box.around_all(squares))

    def store_follicles(
        self, run: int, region: shapely.Geometry | None, outlines: list[shapely.Polygon], tissue_px: float
    ) -> None:
        """Replace the machine's follicles that are centered in `region`, or all of them."""
        with self.db.writing():
            self._results.require_latest(run)
            old = self.machine_follicles()
            doubled = overlapping([follicle.outline for follicle in old], outlines)
            drop = [
                follicle.id
                for follicle, twice in zip(old, doubled, strict=True)
                if twice or region is None or region.contains(follicle.outline.centroid)
            ]
            self._results.put_regions(run, drop, [Region(0, RegionKind.FOLLICLE, outline) for outline in outlines])
            self.db.set_meta("tissue_px", tissue_px)


def _without_rivals(regions: list[Region]) -> list[Region]:
    """A follicle that a reader drew outranks an imported one in its place."""
    follicles = [region for region in regions if region.kind == RegionKind.FOLLICLE]
    imported = [region for region in follicles if region.imported and not region.corrected]
    rivaled = overlapping([region.outline for region in imported], [r.outline for r in follicles if r.corrected])
    hidden = {region.id for region, gone in zip(imported, rivaled, strict=True) if gone}
    return [region for region in regions if region.id not in hidden]
