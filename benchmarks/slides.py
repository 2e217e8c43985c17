"""Whole slides from launch to finished case: `python -m benchmarks.slides FOLDER`. FOLDER keeps mosaics and cases."""

import json
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.common import launch, mosaic, node, row
from benchmarks.features import slides_of


def analyze(title: str, slide: Path, case: Path, *options: object, **environment: str) -> float:
    case.unlink(missing_ok=True)
    output, seconds, peak = launch(
        "napari_lymphcad", "analyze", slide, "--case", case, "--json", *options, **environment
    )
    row(title, json.loads(output)["nuclei"], seconds, peak)
    return seconds


def main(folder: Path) -> None:
    os.environ["LYMPHCAD_HOME"] = str(folder)
    slides = {area: mosaic(folder, area) for area in (10, 100)}
    row("Run", "Nuclei", "Seconds", "Peak memory (GB)")
    with tempfile.TemporaryDirectory() as empty:
        analyze("Node, first run after installing", node(), folder / "node.lymphcad", NUMBA_CACHE_DIR=empty)
        ours = analyze("Node", node(), folder / "node.lymphcad", NUMBA_CACHE_DIR=empty)
    output, theirs, _ = launch("benchmarks.plain_slide", node(), OMP_NUM_THREADS="1")
    row("Node, plain recipe", output.strip(), theirs, "")
    small, large = (analyze(f"{area} mm²", slide, Path(f"{slide}.lymphcad")) for area, slide in slides.items())
    for task in ("follicles", "metastasis", "mitoses", "lymphocytes"):
        analyze(f"100 mm², --task {task}", slides[100], folder / "task.lymphcad", "--task", task)
    for options in ([], ["--task", "ihc"]):
        analyze(f"10 mm² of Ki-67 {' '.join(options)}", slides_of(folder, 10)[1], folder / "task.lymphcad", *options)
    both = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(both)})
    single = analyze("100 mm², one core", slides[100], folder / "one-core.lymphcad")
    os.sched_setaffinity(0, both)
    row("Recipe / LymphCAD on the node", theirs / ours)
    row("100 mm² / 10 mm²", large / small)
    row("One core / two", single / large)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
