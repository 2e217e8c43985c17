"""Every feature through every interface: `xvfb-run python -m benchmarks.interfaces FOLDER [FEATURE...]`.

Each run starts from a fresh copy of its case. The command line is always cold. Python and the viewer run the small
input twice, in a process of their own, and then the large one.
"""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import napari_lymphcad as lc
from benchmarks.common import launch, mosaic, row, seconds
from benchmarks.features import FEATURES, Feature, Inputs, slides_of
from napari_lymphcad.workflows.opening import open_slide_and_case
from training.datasets import data_folder

SMALL_MM2, LARGE_MM2 = 0.5, 10


def inputs_of(folder: Path, area: float) -> Inputs:
    slide, ihc = slides_of(folder, area)
    kept = (folder / f"{area:g}-{name}" for name in ("section.ome.tif", "classes", "nuclei.geojson"))
    section, classes, annotations = kept
    return Inputs(slide, ihc, section, classes, annotations, folder / "model.safetensors", folder / "run")


def prepare(folder: Path, area: float) -> None:
    given = inputs_of(folder, area)
    if given.annotations.exists():
        return
    for kind in ("benign", "malignant"):
        files = sorted(
            path for path in (data_folder() / "tissue/breakhis").rglob("*.jpg") if f"SOB_{kind[0].upper()}" in path.name
        )
        (given.classes / kind).mkdir(parents=True, exist_ok=True)
        for path in files[:: len(files) // (4 if area == SMALL_MM2 else 20)]:
            shutil.copy(path, given.classes / kind)
    if not given.model.exists():
        lc.train(given.classes, given.model, level="features", mpp=1.5)
    with lc.open_slide(given.slide) as slide:
        turned = np.rot90(slide.read_reduced(slide.box, 4))
    mosaic(folder, area, "turned", (turned, 2.0)).replace(given.section)
    with lc.analyze(given.slide, case=given.annotations.with_suffix(".case")) as case:
        lc.export(case, given.annotations)


def fresh(folder: Path, area: float, feature: Feature) -> Inputs:
    given = inputs_of(folder, area)
    shutil.rmtree(given.out, ignore_errors=True)
    given.out.mkdir()
    os.environ["LYMPHCAD_HOME"] = str(given.out / "home")
    for old in folder.glob("*.lymphcad"):
        old.unlink()
    if feature.needs_analysis:
        shutil.copy(given.annotations.with_suffix(".case"), f"{given.slide}.lymphcad")
    return given


def by_command(given: Inputs, feature: Feature) -> list[float]:
    return [launch("napari_lymphcad", *(part.format(**given._asdict()) for part in feature.command.split()))[1]]


def by_python(given: Inputs, feature: Feature) -> list[float]:
    with open_slide_and_case(given.slide)[1] as case:
        return [seconds(lambda: feature.python(given, case))]


def by_viewer(workspace: Any, given: Inputs, feature: Feature) -> list[float]:
    """Seconds, and the longest time in which the window handled no event. Drawing is included."""
    from qtpy.QtCore import QTimer

    from benchmarks.viewer import idle
    from napari_lymphcad.gui import dialogs

    def answer(*arguments: Any, **_: object) -> None:
        arguments[-1](Path(feature.answer.format(**given._asdict())))

    vars(dialogs).update(choose_file=answer, choose_folder=answer)
    session, beats, problems = workspace.session, list[float](), list[str]()
    session.open(given.ihc if "{ihc}" in feature.command else given.slide)
    widget = workspace.show_dock(feature.widget)
    idle(600)
    session.told.connect(note := lambda message, problem: problems.extend([message] * problem))
    (heart := QTimer(interval=20)).timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()
    beats.append(time.perf_counter())
    feature.press(widget)
    while session.jobs.running or not getattr(widget, "is_current", True):
        idle(50)
        assert not problems, problems
    ended = time.perf_counter()
    idle(300)
    heart.stop()
    session.told.disconnect(note)
    session.close()
    assert not problems, problems
    return [ended - beats[0], float(np.diff(beats).max())]


def measure(folder: Path, interface: str, titles: list[str]) -> dict[str, list[list[float]]]:
    run: Callable[[Inputs, Feature], list[float]] = by_command if interface == "command" else by_python
    if interface == "viewer":
        from benchmarks.viewer import window

        run = partial(by_viewer, window())
    times: dict[str, list[list[float]]] = {}
    for title in titles:
        for area in (*[SMALL_MM2] * (1 if interface == "command" else 2), LARGE_MM2):
            times.setdefault(title, []).append(run(fresh(folder, area, FEATURES[title]), FEATURES[title]))
    return times


def start_up(folder: Path) -> None:
    slide = slides_of(folder, SMALL_MM2)[0]
    for title, arguments in {"--help": ["--help"], "info": ["info", str(slide)]}.items():
        row(f"lymphcad {title} (s)", min(launch("napari_lymphcad", *arguments)[1] for _ in range(3)))
    row("The window with its panel (s)", launch("benchmarks.interfaces", folder, "--viewer")[1])


def main(folder: Path, titles: list[str]) -> None:
    os.environ["LYMPHCAD_HOME"] = str(folder / "home")
    for area in (SMALL_MM2, LARGE_MM2):
        prepare(folder, area)
    start_up(folder)
    command, python, viewer = (
        json.loads(launch("benchmarks.interfaces", folder, f"--{interface}", *titles)[0])
        for interface in ("command", "python", "viewer")
    )
    row("Feature", "Command: small, large", "Python: first, again, large", "Viewer: first, again, large", "Freeze (ms)")
    for title in titles:
        cells = (", ".join(f"{run[0]:.1f}" for run in times[title]) for times in (command, python, viewer))
        row(title, *cells, round(1000 * max(run[1] for run in viewer[title])))


if __name__ == "__main__":
    place, words = Path(sys.argv[1]).absolute() / "interfaces", sys.argv[2:]
    if words and words[0].startswith("--"):
        print(json.dumps(measure(place.parent, words[0][2:], words[1:])), flush=True)
    else:
        main(place, words or list(FEATURES))
