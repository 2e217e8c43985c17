"""Objects in a pathologist's words."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from napari_lymphcad.case.objects import CellClass, Region, classes_of
from napari_lymphcad.cells.criteria import CriteriaSettings, criteria
from napari_lymphcad.measure.detail import SMALLEST_UM2
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.report.wording import counted
from napari_lymphcad.workflows.runs import Yardstick


def describe_nuclei(
    nuclei: Nuclei,
    mpp: float,
    yardstick: Yardstick | None,
    classes: Mapping[int, CellClass],
    notes: Mapping[int, str],
) -> str:
    names = Counter(classes[number].name for number in classes_of(nuclei).tolist() if number in classes)
    area = float(np.median(nuclei["area"]))
    if len(nuclei) > 1:
        lines = [f"{len(nuclei):,} nuclei selected", *(f"{count:,} {name}" for name, count in names.most_common(4))]
        return "\n".join([*lines, f"Median area {area * mpp**2:.0f} µm²"])
    cell = nuclei.records[0]
    state = (
        "excluded"
        if cell["excluded"]
        else "confirmed"
        if cell["chosen_class"]
        else "imported"
        if cell["imported"]
        else "suggested"
    )
    lines = [
        f"{', '.join(names)} ({state})",
        f"{cell['major_axis'] * mpp:.1f} × {cell['minor_axis'] * mpp:.1f} µm, {area * mpp**2:.0f} µm²",
    ]
    if yardstick:
        lines += [f"Centroblast score {cell['score']:.2f}", *reasons(nuclei, mpp, yardstick)]
    return "\n".join([*lines, *_note(int(cell["id"]), notes)])


def describe_candidate(
    nucleus: Nuclei, mpp: float, yardstick: Yardstick | None, classes: Mapping[int, CellClass]
) -> str:
    if not len(nucleus):
        return "No nucleus is outlined here."
    name = classes[int(classes_of(nucleus)[0])].name
    state = f"Marked as {name}" if nucleus["chosen_class"][0] else f"Suggested: {name}, score {nucleus['score'][0]:.2f}"
    return f"{state}.\n" + "".join(f"{reason}. " for reason in (reasons(nucleus, mpp, yardstick) if yardstick else ()))


def reasons(nucleus: Nuclei, mpp: float, yardstick: Yardstick) -> list[str]:
    """What was measured of one nucleus, and what speaks most against its being a centroblast."""
    cell, settings = nucleus.records[0], yardstick.settings
    seen = [f"{cell['area'] / yardstick.lymphocyte.area_px:.1f}× a lymphocyte"]
    if cell["area"] * mpp**2 >= SMALLEST_UM2 and np.isfinite(cell["nucleoli"]):
        rim, central = int(cell["nucleoli_at_membrane"]), int(cell["nucleoli"] - cell["nucleoli_at_membrane"])
        spots = [f"{counted(rim, 'nucleolus', 'nucleoli')} at the membrane"] * bool(rim)
        spots += [f"{central} central" if rim else counted(central, "central nucleolus", "central nucleoli")] * bool(
            central
        )
        seen.append(", ".join(spots) or "no nucleolus")
    evidence, vetoes = criteria(
        nucleus, yardstick.lymphocyte, settings if isinstance(settings, CriteriaSettings) else CriteriaSettings()
    )
    failed = [name for name, odds in vetoes.items() if odds[0] < 0][:1]
    failed = failed or [
        name for name in sorted(evidence, key=lambda name: evidence[name][0])[:2] if evidence[name][0] < -0.5
    ]
    return ["; ".join(seen), *[f"Against: {'; '.join(failed)}"] * bool(failed)]


def describe_region(
    region: Region, mpp: float, notes: Mapping[int, str], row: Mapping[str, float] | None = None
) -> str:
    """`row` is a follicle's, from the census."""
    state = "drawn or corrected" if region.corrected else "imported" if region.imported else "suggested"
    state = "excluded" if region.excluded else region.left_out or region.verdict or state
    lines = [f"{region.name or region.kind} ({state})", f"Area {region.outline.area * mpp**2 / 1e6:.3f} mm²"]
    if row:
        lines += [f"Circularity {row['circularity']:.2f}", f"{row['nuclei']:,} nuclei"]
        lines.append(
            f"{row['centroblasts']:,} CB ({row['centroblasts_confirmed']:,} confirmed), "
            f"{row['centroblasts_per_hpf']:.1f} per HPF"
        )
    return "\n".join([*lines, *_note(region.id, notes)])


def _note(key: int, notes: Mapping[int, str]) -> list[str]:
    return [f"Note: {notes[key]}"] if key in notes else []
