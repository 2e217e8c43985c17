"""Every method and preset: `python -m benchmarks.methods` writes docs/method-scores.md."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import napari_lymphcad as lc
from benchmarks.common import node
from benchmarks.follicles import dice
from napari_lymphcad.core.arrays import Labels, Rgb
from napari_lymphcad.evaluate.instances import Overlap
from napari_lymphcad.follicles.finders import FOLLICLES
from napari_lymphcad.measure.features import FAMILIES
from napari_lymphcad.workflows.comparison import candidates
from napari_lymphcad.workflows.recipe import NUCLEI_STEPS, Recipe
from training.datasets import NODE_MPP, Annotated, nuclei_set
from training.follicles import sources

PAGE = Path(__file__).parents[1] / "docs/method-scores.md"
SETS = {
    "MoNuSeg": ("monuseg", "held-out"),
    "CoNSeP": ("consep", "held-out"),
    "TNBC": ("tnbc", "held-out"),
    "DeepLIIF": ("deepliif-ki67", "test"),
}
HEAD = """# Scores of every method

Written by `python -m benchmarks.methods`, on the [usual hardware](performance.md). Your own slides may rank the methods
otherwise: [compare them there](workbench.md#compare-and-tune).

## Nuclei

Each row changes one step of `watershed`, or is a preset, with its default settings. The images are those that the
network never trained on: 5 of MoNuSeg, 3 of CoNSeP, 2 patients of TNBC, and the 6 Ki-67 tiles of DeepLIIF. Dice and
the Hausdorff distance between paired outlines are means over the four sets. Methods that need scribbles got them from
the outlines of one training image of each set, and for DeepLIIF from its own first tile. Times are processor seconds
per megapixel on one thread, fitting included, on 1 and 10 megapixels of the node.
"""


def cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def line(*cells: object) -> str:
    return "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |"


def header(*titles: str) -> str:
    return f"\n{line(*titles)}\n{'|---' * len(titles)}|"


def recipes(teacher: Annotated) -> dict[str, Recipe]:
    """Without the rows that would repeat `watershed`."""
    model, base = lc.learn_pixels(teacher.rgb, np.where(teacher.labels > 0, 1, 2), teacher.mpp), Recipe().by_watershed()
    steps = [step for step in NUCLEI_STEPS if step.name != "nuclei"]
    names = [f"{step.name}={name}" for step in steps for name in list(step.methods)[1:] if name != "custom"]
    found = candidates(["network", "watershed", *names, "presets"], base)
    for name in ("channel=discriminant", "threshold=scribbles"):
        found[name] = found[name].updated({name.split("=")[0]: {"model": model}})
    return found


def nuclei(sizes: list[Rgb]) -> Iterator[str]:
    images = {title: list(nuclei_set(*part)) for title, part in SETS.items()}
    chosen = {title: recipes(next(nuclei_set(name, "train"), images[title][0])) for title, (name, _) in SETS.items()}
    yield header("Method", *(f"PQ, {title}" for title in SETS), "Dice", "Hausdorff (µm)", "1 MP", "10 MP")
    seen: dict[bytes, str] = {}
    for name, recipe in chosen["CoNSeP"].items():
        means = []
        for title, group in images.items():
            overlaps = [
                Overlap.of(one.labels, lc.segment_nuclei(one.rgb, one.mpp, settings=chosen[title][name]))
                for one in group
            ]
            scores = [(o.scores().panoptic_quality, o.scores().dice, o.distances()[0] * group[0].mpp) for o in overlaps]
            means.append(np.ma.masked_invalid(scores).mean(0).filled(np.nan))
        if seen.setdefault(np.array(means).tobytes(), name) != name:
            raise SystemExit(f"{name} gives the very results of {seen[np.array(means).tobytes()]}.")
        times = [
            cpu_seconds(partial(lc.segment_nuclei, rgb, NODE_MPP, settings=recipe)) * 3e6 / rgb.size for rgb in sizes
        ]
        yield line(f"`{name}`", *(float(mean[0]) for mean in means), *np.nanmean(means, axis=0)[1:].tolist(), *times)


def follicles(sizes: list[Rgb]) -> Iterator[str]:
    yield (
        "\n## Follicles\n\nDice against model-labelled outlines, which the network trained on; its "
        "[model card](follicle-model.md) has fair scores.\n`brown` is the preset `samsi-2010`, and needs a marker of "
        "follicle centers, which none of these images has. `contour` is\n`belkacem-boussaid-2010-follicles`."
    )
    sections = [one for one in sources.real() if one.name.startswith("slides/") and one.centers.any()]
    yield header("Method", "Dice", "1 MP", "10 MP")
    for name in FOLLICLES.methods:
        find = partial(lc.segment_follicles, settings={"follicles": {"method": name}})
        score = np.mean([dice((find(one.rgb, 4.0) > 0) & ~one.unsure, one.centers > 0) for one in sections])
        yield line(f"`{name}`", float(score), *(cpu_seconds(partial(find, rgb, 4.0)) * 3e6 / rgb.size for rgb in sizes))


def features(sizes: list[Rgb]) -> Iterator[str]:
    yield "\n## Features\n\nProcessor seconds per megapixel of the node, with about 2,000 nuclei in each."
    labels: list[Labels] = [lc.segment_nuclei(rgb, NODE_MPP) for rgb in sizes]
    yield header("Family", "Features", "1 MP", "10 MP")
    for name in FAMILIES.methods:
        runs = [partial(lc.measure_features, rgb, own, NODE_MPP, name) for rgb, own in zip(sizes, labels, strict=True)]
        count = runs[0]().shape[1] - 3
        yield line(
            f"`{name}`", count, *(cpu_seconds(run) * 3e6 / rgb.size for run, rgb in zip(runs, sizes, strict=True))
        )


def main() -> None:
    cv2.setNumThreads(1)
    with lc.open_slide(node()) as slide:
        sizes = [slide.read(4000, 4000, side, side) for side in (1000, 3162)]
    lc.segment_nuclei(sizes[0], NODE_MPP)
    threadpool_limits(1)
    lines = [HEAD.rstrip()]
    for part in (nuclei, follicles, features):
        for text in part(sizes):
            print(text, flush=True)
            lines.append(text)
    PAGE.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
