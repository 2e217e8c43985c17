"""Edits, pans, reopening and previews in the real window: `xvfb-run python -m benchmarks.viewer FOLDER`.

Times run until the layers hold the new state, and leave out OpenGL drawing.
"""

import gc
import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEvent, QEventLoop, QTimer
from qtpy.QtWidgets import QApplication

import napari_lymphcad as lc
from benchmarks.common import mosaic, node, row, seconds
from napari_lymphcad.case.objects import Change
from napari_lymphcad.gui.launch import show_panel
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.opening import open_slide_and_case

SLIDERS = [
    ("Follicle segmentation", 1, "follicles", "network", "certainty"),
    ("Color deconvolution", 20, "stains", "estimated", "outlier_percent"),
    ("Nuclei", 20, "nuclei", "network", "certainty"),
    ("Thresholding", 20, "threshold", "adaptive", "strictness"),
    ("Watershed splitting", 20, "split", "distance", "neck_um"),
    ("Follicle segmentation", 4, "follicles", "network", "certainty"),
    ("Centroblast classification", 20, "centroblasts", "criteria", "size_ratio"),
]
_HOUR_ROUNDS = 720
"""A pan, two edits and an undo every five seconds."""


def idle(milliseconds: int = 1) -> None:
    loop = QEventLoop()
    QTimer.singleShot(milliseconds, loop.quit)
    loop.exec()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def review(workspace: Workspace, rounds: int, magnification: int, seed: int = 0) -> dict[str, list[float]]:
    session, overlays, rng = workspace.session, workspace.overlays, np.random.default_rng(seed)
    assert overlays
    document, times = session.require(), defaultdict(list)
    document.frame.magnify(magnification)

    def attempt(edit: Callable[[], Change | None]) -> None:
        session.attempt(lambda _: edit())

    for turn in range(rounds):
        document.frame.look_at(*rng.uniform(700, np.subtract(document.slide.box[2:], 700)))
        times["Pan"].append(seconds(overlays.follow))
        idle()
        nuclei = overlays.nuclei.nuclei.centered_in(session.view.padded(-50))
        first, second = (nuclei.take([index]) for index in rng.choice(len(nuclei), 2, replace=False))
        x, y = second["x"][0], second["y"][0]
        stroke = np.array([(x - 25, y), (x + 25, y)])
        editor = document.editor
        edits = [partial(editor.classify, [first], 1), partial(editor.delete, [first])]
        edits += [partial(editor.split, stroke), partial(editor.merge, stroke)]
        times["Edit"].append(seconds(partial(attempt, edits[turn % 4])))
        overlays.nuclei.layer.paint(overlays.nuclei.layer.world_to_data(np.array([y, x]) * document.frame.mpp), 0)
        times["Edit"].append(seconds(overlays.flush))
        times["Undo"].append(seconds(session.undo))
    return times


def previews(workspace: Workspace) -> None:
    frame = workspace.session.require().frame
    for name, magnification, step, method, setting in SLIDERS:
        frame.magnify(magnification)
        frame.look_at(8050, 3050)
        widget, loop, times = workspace.show_dock(name), QEventLoop(), []
        slider, show = widget.forms[step].pages[method].controls[setting], widget.show_result
        widget.show_result = lambda *result, show=show, loop=loop: (show(*result), loop.quit())
        loop.exec()
        for _ in range(7):
            idle(200)
            started, slider.value = time.perf_counter(), slider.value + slider.step
            loop.exec()
            times.append(time.perf_counter() - started)
        del widget.show_result
        row(f"{name} at {magnification}×", 1000 * float(np.median(times)), 1000 * max(times))


def keyboard_review(workspace: Workspace) -> None:
    workspace.show_dock("LymphCAD")
    workspace.review_fields()
    sheet, loop, shown, ranked = workspace.sheet, QEventLoop(), [], []
    workspace.learner.learned.connect(loop.quit)
    loop.exec()
    for turn in range(40):
        started = time.perf_counter()
        sheet.keys["N" if turn % 3 else "Y"]()
        shown.append(time.perf_counter() - started)
        loop.exec()
        ranked.append(time.perf_counter() - started)
        idle(50)
    row("Next cell, and re-ranking (ms, 95%)", *(1000 * np.percentile(times, 95) for times in (shown, ranked)))
    sheet.keys["Esc"]()


def scribbling(workspace: Workspace) -> None:
    document, recipe = workspace.session.require(), workspace.session.recipe
    for y, is_follicle in ((2050, True), (2900, False)):
        region_editor.scribble(document.case, np.array([(7900.0, y), (8200.0, y)]), is_wanted=is_follicle)
    search = partial(document.calibrated().follicles, document.slide.box, recipe, document.case.scribbles())
    row("Retraining on scribbles, whole node (s)", seconds(search))


def window() -> Workspace:
    show_panel(viewer := napari.Viewer())
    (workspace := Workspace.of(viewer)).window.resize(1366, 740)
    idle()
    return workspace


def main(folder: Path) -> None:
    os.environ["LYMPHCAD_HOME"] = str(folder)
    workspace = window()

    def reopen(slide: Path) -> float:
        workspace.session.close()
        idle()
        return seconds(lambda: workspace.session.show(*open_slide_and_case(slide, case_path=folder / "copy.lymphcad")))

    row("Nuclei", "Objective", "Pan (ms, 95%)", "Edit", "Undo", "Reopen (s)")
    for slide in (mosaic(folder, 1), mosaic(folder, 100)):
        with lc.analyze(slide, case=f"{slide}.lymphcad") as case:
            count = case.counts().nuclei
        workspace.session.close()
        shutil.copy(case.path, folder / "copy.lymphcad")
        reopen(slide)
        review(workspace, 8, 40)
        for magnification in (40, 20):
            times = review(workspace, 60, magnification, magnification)
            row(count, magnification, *(1000 * np.percentile(times[kind], 95) for kind in times), reopen(slide))
    memory = []
    for quarter in range(4):
        review(workspace, _HOUR_ROUNDS // 4, 40, quarter + 1)
        gc.collect()
        memory.append(round(psutil.Process().memory_info().rss / 1e6))
    row("MB after each quarter of an hour of review", *memory)
    workspace.session.close()
    (folder / "node.lymphcad").unlink(missing_ok=True)
    lc.analyze(node(), case=folder / "node.lymphcad").close()
    workspace.session.show(*open_slide_and_case(node(), case_path=folder / "node.lymphcad"))
    row("Control moved", "Median (ms)", "Worst")
    previews(workspace)
    scribbling(workspace)
    keyboard_review(workspace)
    workspace.viewer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
