"""Kill a process at random moments of editing and of analysis, and check that nothing it had reported done is lost."""

import argparse
import hashlib
import os
import signal
import sqlite3
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.progress import finish
from napari_lymphcad.slide.writing import write_slide
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request

Report = Callable[[str], object]
# The watershed, because torch does not survive a fork. Saving does not depend on the method.
REQUESTS = [Request(Recipe({"split": {"neck_um": neck}}).by_watershed()) for neck in (0.1, 0.3)]


def digest(case: Case, *, machine: bool | None = None) -> str:
    """Of what is shown; or of the machine's nuclei alone (True), or the reader's (False)."""
    nuclei = case.machine_nuclei(case.box) if machine else case.nuclei()
    if machine is False:
        nuclei = nuclei.take(nuclei["corrected"] | (nuclei["chosen_class"] > 0))
    rows = np.sort(nuclei.records[["x", "y", "area", "chosen_class"]].astype("f8,f8,f4,i2")).tobytes()
    drawn = [] if machine else sorted(region.outline.wkb for region in case.regions() if region.corrected)
    return hashlib.sha256(b"".join([rows, *drawn])).hexdigest()


def edit_forever(path: Path, seed: int, report: Report) -> None:
    rng, case = np.random.default_rng(seed), lc.open_case(path)
    editor = NucleusEditor(case, lc.open_slide(path))
    while True:
        x, y = rng.uniform(40, 1000, 2)
        lasso = shapely.Point(x, y).buffer(rng.uniform(15, 60))
        edits: list[Callable[[], object]] = [
            partial(editor.classify, editor.within(lasso), int(rng.integers(1, 3))),
            partial(editor.delete, editor.within(lasso.buffer(-10))),
            partial(editor.add, x, y),
            partial(editor.split, np.array([(x - 20, y), (x + 20, y)])),
            partial(editor.merge, np.array([(x - 15, y), (x + 15, y)])),
            partial(region_editor.draw, case, RegionKind.FOLLICLE, lasso),
            case.undo,
            case.redo,
        ]
        with suppress(InputError):
            edits[rng.integers(len(edits))]()
        report(f"{len(case.audit_trail())} {digest(case)}")


def analyze(analyzer: Analyzer, path: Path, request: Request, report: Report = str) -> None:
    with lc.open_case(path) as case:
        report("started")
        finish(run_analysis(analyzer, case, request, tile_blocks=1))


def killed(work: Callable[[Report], None], delay: float) -> list[str]:
    """What `work` reported before it was killed, `delay` seconds after its first report."""
    read, write = os.pipe()
    if (child := os.fork()) == 0:
        try:
            work(lambda line: os.write(write, f"{line}\n".encode()))
            time.sleep(60)
        finally:
            os._exit(1)
    os.close(write)
    with os.fdopen(read) as pipe:
        first = pipe.readline()
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL, "the process failed before it was killed"
        return (first + pipe.read()).splitlines()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    kills, rng, seen = parser.parse_args().kills, np.random.default_rng(0), Counter[str]()
    cv2.setNumThreads(0)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["LYMPHCAD_HOME"], path = folder, Path(folder, "synthetic.ome.tif")
        tissue = SyntheticTissue(1300, 1100, mpp=0.35, specimen=Specimen(follicle_um=250))
        write_slide(path, tissue.box, tissue.mpp, lambda box: tissue.render(box)[0])
        analyzer, uninterrupted, case_path = Analyzer(lc.open_slide(path), tissue.mpp), [], Path(f"{path}.lymphcad")
        lc.analyze(path, settings=REQUESTS[1].recipe).close()
        for request in REQUESTS:
            started = time.monotonic()
            analyze(analyzer, path, request)
            duration = time.monotonic() - started
            with lc.open_case(path) as case:
                uninterrupted.append(digest(case, machine=True))

        for kill in range(kills):
            analyzing, which = kill % 2, kill // 2 % 2
            with lc.open_case(path) as case:
                decisions = digest(case, machine=False)
            work = partial(analyze, analyzer, path, REQUESTS[which]) if analyzing else partial(edit_forever, path, kill)
            reports = killed(work, rng.uniform(0, duration if analyzing else 0.15))
            seen["inside a transaction"] += Path(f"{case_path}-journal").exists()
            with lc.open_case(path) as case:
                assert case.counts().nuclei == len(case.nuclei())
                if analyzing:
                    seen["in an unfinished analysis"] += case.runs()[-1].finished is None
                    finish(run_analysis(analyzer, case, REQUESTS[which]))
                    assert (digest(case, machine=True), digest(case, machine=False)) == (
                        uninterrupted[which],
                        decisions,
                    )
                else:
                    length, shown = reports[-1].split()
                    unreported = case.audit_trail()[int(length) :]
                    assert len(case.audit_trail()) - int(length) in (0, 1)
                    for event in unreported:
                        case.redo() if event.action == "undo" else case.undo()
                    assert digest(case) == shown
            with closing(sqlite3.connect(case_path)) as db:
                assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    print(f"{kills} kills lost nothing;", ", ".join(f"{count} were {where}" for where, count in seen.items()))


if __name__ == "__main__":
    main()
