"""A reader's verdicts on deposits and mitoses, and the mark that their review is complete."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Any

from napari_lymphcad.case import decisions, journal
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CONFIRMED, Change, Region, RegionKind
from napari_lymphcad.core.errors import InputError

_KEYS = {RegionKind.METASTASIS: 1, RegionKind.MITOSIS: 2}
"""Under which each kind's mark is stored."""


def ranked(case: Case, kind: RegionKind) -> list[Region]:
    """The likeliest first. One that a reader drew or reshaped counts as confirmed, until they say otherwise."""
    regions = (region for region in case.regions() if region.kind == kind and not region.excluded)
    judged = (dataclasses.replace(r, verdict=CONFIRMED) if r.corrected and not r.verdict else r for r in regions)
    return sorted(judged, key=lambda region: -(1 if region.score is None else region.score))


def decide(case: Case, regions: Sequence[Region], verdict: str) -> Change | None:
    changed = [region for region in regions if region.verdict != verdict]
    with case.edit("") as edit:
        for region in changed:
            edit.keep_region(dataclasses.replace(region, verdict=verdict))
            what = f"a {region.kind.lower()}" if len(changed) == 1 else f"{len(changed):,} candidates"
            edit.summary = f"{verdict.capitalize()} {what}"
    return edit.change


def finish_review(case: Case, kind: RegionKind, regions: Sequence[Region]) -> Change | None:
    """Say that these are all decided, and that the tissue was searched for missed ones."""
    if left := sum(not region.verdict for region in regions):
        raise InputError(f"There are still {left} to decide. Review them first.")
    with case.edit(f"Completed the review of {kind.lower()}") as edit:
        edit.set_value(
            decisions.TASK_DONE,
            _KEYS[kind],
            {"reader": case.reader, "time": journal.now(), "digest": _digest(case, regions)},
        )
    return edit.change


def completed(case: Case, kind: RegionKind, regions: Sequence[Region]) -> dict[str, Any] | None:
    """Who completed the review and when, unless anything has changed since."""
    mark = case.values(decisions.TASK_DONE).get(_KEYS[kind], {})
    return {"reader": mark["reader"], "time": mark["time"]} if mark.get("digest") == _digest(case, regions) else None


def _digest(case: Case, regions: Sequence[Region]) -> str:
    counted = sorted(
        (region.verdict, region.outline.wkb_hex) for region in regions if region.verdict in ("", CONFIRMED)
    )
    return hashlib.sha256(repr([case.mpp, counted]).encode()).hexdigest()[:16]
