"""The peers' side of `benchmarks.against_peers`. It runs in their own environment, which has no LymphCAD."""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import MagicMock

import cv2
import numpy as np


def best_of(repeats: int, work: Callable[[], Any]) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        started, result = time.process_time(), work()
        times.append(time.process_time() - started)
    return min(times), result


def main(source: str, output: str) -> None:
    # What is timed needs none of these, which want a server's packages or a CUDA build.
    unused = ["histomicstk.cli", "torchvision", "torchvision.models", "torchvision.transforms", "tiatoolbox.models"]
    sys.modules.update(dict.fromkeys([*unused, "tiatoolbox.tools.registration"], MagicMock()))
    from histomicstk.features import compute_nuclei_features
    from tiatoolbox.tools.stainnorm import ReinhardNormalizer
    from torchstain.base.normalizers import MacenkoNormalizer

    warnings.simplefilter("ignore")  # printing them would count against the peers
    cv2.setNumThreads(1)
    given, found = np.load(source), dict[str, Any]()
    macenko, reinhard = MacenkoNormalizer(backend="numpy"), ReinhardNormalizer()
    macenko.fit(given["target"])
    reinhard.fit(given["target"])
    for name, apply in (
        ("macenko", lambda rgb: macenko.normalize(rgb, stains=False)[0]),
        ("reinhard", reinhard.transform),
    ):
        found[f"{name} seconds"], found[name] = zip(
            *(best_of(3, partial(apply, rgb)) for rgb in given["images"]), strict=True
        )
    first = given["images"][0]
    found["features seconds"] = best_of(1, lambda: compute_nuclei_features(given["labels"], first[..., 0]))[0]
    np.savez(output, **found)


if __name__ == "__main__":
    main(*sys.argv[1:])
