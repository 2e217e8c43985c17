"""The result of grading, as plain values: what the panel shows, the report prints, and signing off freezes."""

import dataclasses
import hashlib
import json
from typing import Any

import numpy as np
import shapely

from napari_lymphcad import __version__
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CENTROBLAST, SECOND_READ, Change, suggested_classes
from napari_lymphcad.cells.centroblasts import CENTROBLASTS
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.core.units import HPF_MM2
from napari_lymphcad.workflows.grading.entries import Entries
from napari_lymphcad.workflows.grading.fields import WANTED_MM2, Part, Plan
from napari_lymphcad.workflows.grading.rates import RULE, Rate, grade_of, per_hpf_text
from napari_lymphcad.workflows.grading.review import FieldCount, State, count_fields
from napari_lymphcad.workflows.grading.second_reader import last_comparison
from napari_lymphcad.workflows.grading.whole_slide import WholeSlide
from napari_lymphcad.workflows.runs import Yardstick, caveats, doubt_about_pixel_size, is_stale

SIGNED = "signed"
FEWEST_FIELDS = 5
COARSEST_MPP = 0.75
"""Beyond it, nucleoli and the chromatin of a centroblast cannot be made out."""
Result = dict[str, Any]


class Grading:
    """The fields as they stand. It reads no more of the case than they cover."""

    def __init__(self, case: Case) -> None:
        if case.read == SECOND_READ:
            raise InputError(
                "A second read has no result of its own. Merge it into the case, and compare the two there."
            )
        self._case, self.plan, self.entries = case, Plan(case), Entries.of(case)
        self.counts, self._obstacle = count_fields(case, self.plan), _obstacle(case, self.plan.mpp)
        self._rows = [field_row(count) for count in self.counts]

    def of_fields(self) -> Result:
        case, plan = self._case, self.plan
        total = sum(piece.area for part in plan.parts for piece in part.pieces)
        main, *components = (self._of_part(part, total) for part in plan.parts)
        runs = case.runs()
        result = {
            **dataclasses.asdict(self.entries),
            **main,
            "provisional": any(part["provisional"] for part in (main, *components) if part["count"])
            or not main["count"],
            "components": components,
            "fields": self._rows,
            "seed": plan.seed,
            "field_area_mm2": HPF_MM2,
            "rule": RULE,
            "mpp": plan.mpp,
            "mpp_source": case.calibration.source,
            "slide_fingerprint": case.fingerprint[-12:],
            "readers": sorted({count.mark["reader"] for count in self.counts if count.counts and count.mark}),
            "second_read": last_comparison(case),
            "caveats": caveats(case),
            "models": {name: runs[-1].request.get(name) for name in ("network", "follicle network")} if runs else {},
            "classifier": getattr(Yardstick.of(case, plan.mpp).settings, "model", "published criteria"),
        }
        state = [
            result,
            [count.digest for count in self.counts],
            case.counts(),
            [(f.outline.wkb_hex, f.left_out) for f in plan.follicles],
        ]
        digest, signed = hashlib.sha256(json.dumps(state).encode()).hexdigest()[:16], case.statements(SIGNED)
        versions = [
            {"version": number, "time": time, "reader": reader, "grade": content["grade"], "count": content["count"]}
            for number, (time, reader, content) in enumerate(signed, 1)
        ]
        same = bool(signed) and signed[-1].content["digest"] == digest
        return result | {
            "lymphcad": __version__,
            "digest": digest,
            "version": len(signed) + (not same),
            "signed": {"time": signed[-1].time, "reader": signed[-1].reader} if same else None,
            "earlier_versions": versions[: len(versions) - same],
        }

    def in_full(self) -> Result:
        """With the whole slide's figures, and under `drawing` what the report's pictures need."""
        whole, counted = WholeSlide.of(self._case, self.plan), [count for count in self.counts if count.counts]
        drawing = {
            "follicles": [{"rings": _rings(one.outline), "left_out": one.left_out} for one in self.plan.follicles],
            "components": [_rings(part.region.outline) for part in self.plan.parts if part.region],
            "field_radius": self.plan.radius,
            "centroblasts": whole.centroblasts.round().tolist(),
            "counted": [
                {
                    "x": float(cell["x"]),
                    "y": float(cell["y"]),
                    "field": count.field.number,
                    "confirmed": bool(cell["chosen_class"]),
                }
                for count in counted
                for cell in count.nuclei.records[count.centroblasts]
            ],
        }
        return self.of_fields() | {"whole_slide": whole.figures, "drawing": drawing}

    def _of_part(self, part: Part, total_area: float) -> Result:
        rows = [row for row, count in zip(self._rows, self.counts, strict=True) if count.part is part and count.counts]

        def rate(*columns: str) -> Rate | None:
            kept = [row for row in rows if row[columns[0]] is not None]
            return Rate.of([sum(row[column] for column in columns) for row in kept], [row["area_mm2"] for row in kept])

        count, unsure = rate("centroblasts"), sum(row["unsure"] for row in rows)
        rates = {"count": count, "machine": rate("machine"), "confirmed": rate("confirmed")}
        rates["count_with_unsure"] = doubtful = rate("centroblasts", "unsure") if unsure else None
        reason = self._why_no_grade(part, count)
        grade = None if reason or not count else grade_of(count.per_hpf)
        notices = []
        if count and round(count.area_mm2, 6) < WANTED_MM2:
            notices.append(
                f"Only {count.area_mm2:.2f} mm² was counted, of the {WANTED_MM2:.2f} mm² that ten fields cover."
            )
        if count and grade and (spanned := count.cut_offs_spanned):
            notices.append(
                f"The interval spans the cut-off of {' and '.join(map(str, spanned))} CB/HPF. More fields would "
                "narrow it."
            )
        if doubtful:
            effect = (
                ""
                if not grade
                else " and the same grade"
                if grade_of(doubtful.per_hpf) == grade
                else f" and grade {grade_of(doubtful.per_hpf)}"
            )
            notices.append(
                f"Counting the unsure cells too ({unsure}) would give {per_hpf_text(doubtful.per_hpf)} CB/HPF{effect}."
            )
        return {
            "name": part.region.name if part.region else None,
            "share": sum(piece.area for piece in part.pieces) / total_area if total_area else None,
            "grade": grade,
            "no_grade_because": reason,
            "provisional": not rows or any(row["confirmed"] is None for row in rows),
            **{name: value and dataclasses.asdict(value) for name, value in rates.items()},
            "spans_cut_off": bool(count and grade and count.cut_offs_spanned),
            "unsure": unsure,
            "notices": notices,
        }

    def _why_no_grade(self, part: Part, count: Rate | None) -> str | None:
        reasons, area = [self._obstacle] if self._obstacle else [], count.area_mm2 if count else 0.0
        if self.entries.diagnosis != "fl":
            reasons.append(
                "The reader has not stated that this is follicular lymphoma, and reactive follicles would count "
                "as grade 3."
            )
        if part.is_diffuse:
            reasons.append("This area holds no follicle, and only follicles are graded.")
        elif round(area, 6) < FEWEST_FIELDS * HPF_MM2:
            reasons.append(
                f"There is too little follicle: {area:.2f} mm² was counted, and a grade needs "
                f"{FEWEST_FIELDS * HPF_MM2:.3f} mm² (five fields)."
            )
        return " ".join(reasons) or None


def field_row(count: FieldCount) -> Result:
    """`centroblasts` holds the reader's calls and, where there is none, the suggestion. None is "missing"."""
    return {
        "number": count.field.number,
        "x": count.field.x,
        "y": count.field.y,
        "placed_by": "reader" if count.field.seed is None else "seed",
        "component": count.part.region.name if count.part.region else None,
        "state": str(count.state),
        "area_mm2": count.area_mm2,
        "nuclei": len(count.nuclei),
        "centroblasts": int(count.centroblasts.sum()) if count.counts else None,
        "machine": int((suggested_classes(count.found) == CENTROBLAST).sum()) if count.counts else None,
        "confirmed": int(count.confirmed.sum()) if count.state == State.DONE else None,
        "unsure": int(count.unsure.sum()),
        "undecided": int(count.undecided.sum()),
    }


def _obstacle(case: Case, mpp: float) -> str | None:
    if mpp > COARSEST_MPP:
        return f"At {mpp:g} µm per pixel centroblasts cannot be made out; {COARSEST_MPP:g} or finer is needed."
    if is_stale(case):
        return "The cells were found at another pixel size."
    if CENTROBLASTS.method_of(Yardstick.of(case, mpp).settings).name == "infiltrate":
        return "The cells are classed as lymphocyte, tumor or stromal, so no centroblasts were called."
    if Yardstick.of(case, mpp).stains.names[1] == "DAB":
        return "This is an immunostain, and centroblasts are counted on H&E."
    return "The pixel size is in doubt." if doubt_about_pixel_size(case) else None


def _rings(outline: shapely.Geometry) -> list[list[list[float]]]:
    return [np.round(ring.coords).tolist() for part in polygon_parts(outline) for ring in shapely.get_rings(part)]


def result_of(case: Case, version: int | None = None) -> Result:
    """As the case stands, or as a version was signed off."""
    signed = case.statements(SIGNED)
    if version is None:
        return Grading(case).in_full()
    if not 1 <= version <= len(signed):
        raise InputError(f"This case has no signed version {version}; it has {len(signed) or 'none'}.")
    time, reader, content = signed[version - 1]
    return content | {"signed": {"time": time, "reader": reader}, "superseded": version < len(signed)}


def sign_off(case: Case) -> Change:
    def frozen() -> Result:
        result = Grading(case).in_full()
        if result["signed"]:
            raise InputError(f"Nothing has changed since version {result['version']} was signed off.")
        if result["provisional"]:
            raise InputError("The result is provisional. Review every field before signing off.")
        if left := sum(not cell["settled"] for cell in (result["second_read"] or {}).get("disagreements", ())):
            raise InputError(f"The readers still disagree on {left}. Settle those cells before signing off.")
        return result

    return case.state(SIGNED, f"Signed off version {len(case.statements(SIGNED)) + 1}", frozen)
