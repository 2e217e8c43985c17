"""The slide and case that one viewer has open. Widgets and layers watch this, and change the case through it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from napari import Viewer
from napari.layers import Image
from napari.utils.notifications import show_error
from qtpy.QtCore import QObject, Qt, QTimer, Signal
from qtpy.QtWidgets import QApplication

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CENTROBLAST, SECOND_READ, CellClass, Change, Counts, Region, Scribble
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, LymphCADError, UncalibratedSlideError
from napari_lymphcad.core.progress import Job, Progress, T, Work
from napari_lymphcad.exchange.objects import Objects
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.jobs import Background, JobRunner
from napari_lymphcad.gui.pyramid import layer_data, slide_in
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request, Yardstick, caveats, last_recipe

_POLL_MS = 1500


@dataclass
class Document:
    """An open slide, with what was last read from its case, so that showing it cannot fail."""

    slide: Slide
    case: Case
    layer: Image
    frame: Frame
    editor: NucleusEditor
    analyzer: Analyzer | None = None
    regions: list[Region] = field(default_factory=list)
    classes: dict[int, CellClass] = field(default_factory=dict)
    notes: dict[int, str] = field(default_factory=dict)
    scribbles: list[Scribble] = field(default_factory=list)
    marks: list[Objects] = field(default_factory=list)
    """Imported points and lines."""
    caveats: list[str] = field(default_factory=list)
    counts: Counts = Counts(0, 0, 0, 0, 0, 0, 0)
    pixel_size: str = ""
    analyzed: bool = False
    yardstick: Yardstick | None = None
    undo: Change | None = None
    redo: Change | None = None

    def read(self, *, regions: bool) -> None:
        case = self.case
        if regions:
            self.regions, self.classes, self.notes = case.regions(), case.classes(), case.notes()
            calibration, self.caveats = case.calibration, caveats(case)
            self.pixel_size, self.scribbles = str(calibration), case.scribbles()
            self.marks = [Objects.from_bytes(content) for content in case.imports.marks()]
            self.analyzed = bool(case.runs())
            self.yardstick = Yardstick.of(case, calibration.mpp) if calibration.mpp and self.analyzed else None
            if calibration.mpp and (self.analyzer is None or self.analyzer.mpp != calibration.mpp):
                self.analyzer = Analyzer(self.slide, calibration.mpp)
        self.counts = case.counts(self.regions)
        self.undo, self.redo = case.next_step(forward=False), case.next_step(forward=True)

    def calibrated(self) -> Analyzer:
        if self.analyzer is None:
            raise UncalibratedSlideError("The pixel size is unknown. Set it under Open in the LymphCAD panel.")
        return self.analyzer


class Session(QObject):
    closing = Signal()
    opened = Signal()
    """Also when nothing is open any more."""
    settling = Signal()
    """Layers must save their pending edits now."""
    changed = Signal(object)
    rescaled = Signal()
    selection_changed = Signal()
    recipe_changed = Signal()
    told = Signal(str, bool)
    """A message, and whether it is about a problem."""

    def __init__(self, viewer: Viewer, parent: QObject) -> None:
        super().__init__(parent)
        self.viewer, self.recipe = viewer, Recipe()
        self.document: Document | None = None
        self.selection, self.current_class = Nuclei.joined(), CENTROBLAST
        self.selected_region: Region | None = None
        self.reader = ""
        self.shows_nuclei = False
        """Whether the view is close enough for single nuclei."""
        self.jobs, self.previews = JobRunner(self), Background(self)
        self.jobs.progressed.connect(self._progressed)
        self.jobs.failed.connect(self._job_failed)
        self.previews.failed.connect(self.report)
        self._poll = QTimer(self, interval=_POLL_MS)
        self._poll.timeout.connect(self.look_for_other_writers)

    # Opening

    def open(self, path: Path, case: Path | None = None) -> None:
        with self.guarded():
            self.show(*open_slide_and_case(path, case_path=case))

    def show(self, slide: Slide, case: Case, layer: Image | None = None) -> None:
        """Replace what is open. Without a `layer` that shows the slide, one is added."""
        self.close()
        fresh = layer is None
        if layer is None:
            data, arguments = layer_data(slide)
            layer = Image(data, **arguments)
        if second_reader := case.second_reader:
            case = case.as_read(SECOND_READ)
        case.reader = second_reader or self.reader or case.reader
        frame = Frame(self.viewer, case.mpp, tuple(layer.translate))
        self.document = document = Document(slide, case, layer, frame, NucleusEditor(case, slide))
        moved = fresh or tuple(layer.scale) != frame.placement()["scale"]
        frame.place(layer)
        if fresh:
            self.viewer.add_layer(layer)
        self.viewer.canvas.overlays.scale_bar.visible = True
        self.viewer.canvas.overlays.scale_bar.box = True
        if moved:
            frame.show(slide.scanned)
        self.tell("")
        with self.guarded():
            document.read(regions=True)
            self.recipe = last_recipe(case)
        self.opened.emit()
        self.recipe_changed.emit()
        self._poll.start()

    def close(self) -> None:
        if document := self.document:
            self.settling.emit()
            self._poll.stop()
            self.jobs.stop()
            self.previews.stop()
            self.closing.emit()
            self.document, self.current_class = None, CENTROBLAST
            self.select()
            if slide_in(document.layer) and document.layer in self.viewer.layers:  # a user's own layer stays
                self.viewer.layers.remove(document.layer)
            document.case.close()
            self.opened.emit()

    @property
    def folder(self) -> Path:
        """Where file dialogs start."""
        path = self.document.slide.path if self.document else None
        return path.parent if path else Path.home()

    def require(self) -> Document:
        if self.document is None:
            raise InputError("Open a slide first.")
        return self.document

    # Changing the case

    def attempt(self, edit: Callable[[Document], Change | None], *, prefix: str = "") -> Change | None:
        """Make an edit, and show it only once it is saved."""
        self.settling.emit()
        return self.save(edit, prefix=prefix)

    def save(
        self, edit: Callable[[Document], Change | None], *, prefix: str = "", first: Callable[[], None] = lambda: None
    ) -> Change | None:
        """`attempt`, for whatever saves its own pending edit. Once saved, `first` runs before the layers follow."""
        try:
            change = edit(self.require())
        except LymphCADError as error:
            if not isinstance(error, InputError):
                self.refresh()
            self.report(error)
            return None
        if change:
            self.tell(f"{prefix}{change.summary}. Saved.")
            with self.guarded():
                self.require().classes = self.require().case.classes()
        with self.guarded():
            first()
        if change:
            self.announce(change)
        return change

    def undo(self) -> None:
        self._reveal(self.attempt(lambda document: document.case.undo(), prefix="Undone: "))

    def redo(self) -> None:
        self._reveal(self.attempt(lambda document: document.case.redo(), prefix="Redone: "))

    def _reveal(self, change: Change | None) -> None:
        if change and change.box and self.document and not change.box.clipped(self.document.frame.view).area:
            self.document.frame.look_at(*change.box.center)

    def announce(self, change: Change) -> None:
        if not (document := self.document):
            return
        with self.guarded():
            document.read(regions=change.regions)
            if change.regions and document.analyzer and document.analyzer.mpp != document.frame.mpp:
                self._rescale(document, document.analyzer.mpp)
            self._reselect(document, change)
        self.changed.emit(change)

    def refresh(self) -> None:
        if self.document:
            self.announce(Change("", self.document.case.box, True))

    def look_for_other_writers(self) -> None:
        # An edit under way rests on what was shown when it began, so the case must be left to refuse it.
        if QApplication.activeModalWidget() or QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            return
        with self.guarded(quietly=True):
            # A job may hold the case for seconds, and the window must not wait for it.
            if self.document and not self.jobs.running and self.document.case.changed_elsewhere():
                self.refresh()

    def _rescale(self, document: Document, mpp: float) -> None:
        old = document.frame
        center, zoom = old.center, old.screen_per_pixel
        document.frame = Frame(self.viewer, mpp, old.origin)
        document.frame.place(document.layer)
        self.viewer.scene.camera.zoom = zoom / mpp
        document.frame.look_at(*center)
        self.rescaled.emit()

    # Selection

    def select(self, nuclei: Nuclei | None = None, region: Region | None = None) -> None:
        self.selection, self.selected_region = (nuclei or Nuclei.joined()).compact(), region
        self.selection_changed.emit()

    def _reselect(self, document: Document, change: Change) -> None:
        """Keep the selection in step with the case, so that nothing acts on an outline that is gone."""
        nuclei, region = self.selection, self.selected_region
        if len(nuclei) and change.box:
            area = nuclei.box.joined(change.box) if change.box.area < 1 << 22 else nuclei.box
            near = area if area.area < 1 << 25 else nuclei.box
            nuclei = Nuclei.joined(batch.with_ids(nuclei["id"]).compact() for batch in document.case.batches(near))
        if region and change.regions:
            region = next((other for other in document.regions if other.id == region.id), None)
        if len(self.selection) or self.selected_region:
            self.select(nuclei, region)

    # Long work

    def set_recipe(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.recipe_changed.emit()

    def analyze(self, request: Request) -> None:
        def job(document: Document) -> Job:
            return run_analysis(document.calibrated(), document.case, request, first=document.frame.view)

        def then(complete: bool) -> None:
            self.announce(Change("", None, True))
            self.tell("Analysis finished and saved." if complete else "Stopped. Run it again to resume from here.")

        self.start(job, then)

    def start(self, make: Callable[[Document], Job], then: Callable[[bool], object]) -> None:
        with self.guarded():
            self.run(make(self.require()), then)

    def compute(self, make: Callable[[Document], Work[T]], use: Callable[[T], object]) -> None:
        with self.guarded():
            self.perform(make(self.require()), use)

    def perform(self, work: Work[T], use: Callable[[T], object]) -> None:
        """`use` is given the work's value, unless it was cancelled. No slide need be open."""
        results: list[T] = []

        def job() -> Job:
            results.append((yield from work))

        def then(complete: bool) -> None:
            self.tell("" if complete else "Stopped.")
            if complete:
                with self.guarded():
                    use(results[0])

        with self.guarded():
            self.run(job(), then)

    def run(self, job: Job, then: Callable[[bool], object]) -> None:
        if self.jobs.running:
            raise InputError("Something is still running. Wait for it, or cancel it.")
        self.settling.emit()
        self.tell("")
        self.jobs.start(job, then)

    def _progressed(self, progress: Progress) -> None:
        if progress.saved:
            self.announce(Change("", progress.changed, progress.changed is None))

    def _job_failed(self, error: LymphCADError) -> None:
        self.announce(Change("", None, True))
        self.report(error)

    # Messages

    def tell(self, message: str) -> None:
        self.told.emit(message, False)

    def report(self, error: LymphCADError) -> None:
        self.told.emit(str(error), True)
        if not isinstance(error, InputError):
            show_error(str(error))

    @contextmanager
    def guarded(self, *, quietly: bool = False) -> Iterator[None]:
        """Show an error to the user instead of raising it."""
        try:
            yield
        except LymphCADError as error:
            if quietly:
                self.told.emit(str(error), True)
            else:
                self.report(error)

    @property
    def view(self) -> Box:
        """What is on screen of the slide."""
        document = self.require()
        return document.frame.view.clipped(document.slide.box)
