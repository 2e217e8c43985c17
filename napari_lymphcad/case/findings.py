"""What a search of the whole slide found: deposits, mitoses or classes of tissue, with its map."""

import json
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from napari_lymphcad.case import journal
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import Region, RegionKind
from napari_lymphcad.case.results import Results
from napari_lymphcad.core.arrays import Floats
from napari_lymphcad.core.box import Box


class ScoreMap(NamedTuple):
    values: Floats
    """(channels, rows, columns) from 0 to 1, and NaN off the tissue."""
    box: Box
    facts: dict[str, Any]
    """At least the `mpp` that it was made at, and the `model`."""


def store_findings(case: Case, kind: RegionKind, regions: list[Region], found: ScoreMap) -> None:
    """Replace the machine's regions of a kind. What readers decided about them stays."""
    levels = np.nan_to_num(np.rint(254 * found.values), nan=255).astype(np.uint8)
    facts = json.dumps({**found.facts, "box": found.box, "shape": levels.shape})
    with case.db.writing():
        results = Results(case.db)
        results.put_regions(0, [region.id for region in results.regions() if region.kind == kind], regions)
        case.db.write("INSERT OR REPLACE INTO maps VALUES (?, ?, ?)", str(kind), facts, imagecodecs.zstd_encode(levels))
        journal.record(case.db, case.reader, "run", f"{kind}: {len(regions):,} found by {found.facts['model']}")


def facts_of(case: Case, kind: RegionKind) -> dict[str, Any] | None:
    """None before there was a search."""
    return json.loads(case.db.value("SELECT facts FROM maps WHERE kind = ?", str(kind)) or "null")


def map_of(case: Case, kind: RegionKind) -> ScoreMap | None:
    for text, content in case.db.rows("SELECT facts, content FROM maps WHERE kind = ?", str(kind)):
        facts = json.loads(text)
        try:
            levels = np.frombuffer(imagecodecs.zstd_decode(content), np.uint8).reshape(facts["shape"])
        except (RuntimeError, ValueError) as error:
            raise case.db.damaged(f"the map of {kind.lower()} cannot be read") from error
        return ScoreMap(np.where(levels == 255, np.nan, levels / 254).astype(np.float32), Box(*facts["box"]), facts)
    return None
