"""Objects in a pathologist's words."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from napari_lymphcad.case.objects import CellClass, Region, classes_of
from napari_lymphcad.cells.centroblasts import Lymphocyte
from napari_lymphcad.measure.nuclei import Nuclei


def describe_nuclei(
    nuclei: Nuclei,
    mpp: float,
    lymphocyte: Lymphocyte | None,
    classes: Mapping[int, CellClass],
    notes: Mapping[int, str],
) -> str:
    names = Counter(classes[number].name for number in classes_of(nuclei).tolist() if number in classes)
    area = float(np.median(nuclei["area"]))
    if len(nuclei) > 1:
        lines = [f"{len(nuclei):,} nuclei selected", *(f"{count:,} {name}" for name, count in names.most_common(4))]
        return "\n".join([*lines, f"Median area {area * mpp**2:.0f} µm²"])
    cell = nuclei.records[0]
    state = "excluded" if cell["excluded"] else "confirmed" if cell["chosen_class"] else "suggested"
    lines = [
        f"{', '.join(names)} ({state})",
        f"{cell['major_axis'] * mpp:.1f} × {cell['minor_axis'] * mpp:.1f} µm, {area * mpp**2:.0f} µm²",
    ]
    if lymphocyte:
        lines.append(f"Area {area / lymphocyte.area_px:.1f}× a lymphocyte")
        lines.append(f"Chromatin {cell['chromatin_center'] / lymphocyte.hematoxylin:.0%} as dark")
    lines.append(f"Centroblast score {cell['score']:.2f}")
    return "\n".join([*lines, *_note(int(cell["id"]), notes)])


def describe_region(region: Region, mpp: float, notes: Mapping[int, str]) -> str:
    state = "excluded" if region.excluded else "drawn or corrected" if region.corrected else "suggested"
    lines = [f"{region.name or region.kind} ({state})", f"Area {region.outline.area * mpp**2 / 1e6:.3f} mm²"]
    return "\n".join([*lines, *_note(region.id, notes)])


def _note(key: int, notes: Mapping[int, str]) -> list[str]:
    return [f"Note: {notes[key]}"] if key in notes else []
