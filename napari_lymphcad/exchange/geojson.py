"""GeoJSON as QuPath reads it: a Feature per object, in level-0 pixels."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import shapely

from napari_lymphcad.case.objects import REGION_COLORS, CellClass, Region, RegionKind, classes_of
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.core.progress import Job, Progress
from napari_lymphcad.exchange.selection import Selection, author
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.outlines import Outlines
from napari_lymphcad.measure.table import TITLES, measurements

_IGNORED = CellClass("Ignore*", "#b4b4b4")
"""QuPath's class for what must not be counted."""
_MEASUREMENTS = "{" + ",".join(f"{json.dumps(title)}:%.5g" for title in [*TITLES.values(), "Centroblast score"]) + "}"


def write_geojson(selection: Selection, path: Path) -> Job:
    # Ids are UUIDs, as QuPath wants: the slide's own prefix, then the object's id.
    prefix = str(uuid.UUID(bytes=hashlib.sha256(selection.case.fingerprint.encode()).digest()[:16], version=4))[:24]
    with path.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        separator = "\n"
        for feature in (_region(region, selection, prefix) for region in selection.regions):
            file.write(separator + feature)
            separator = ",\n"
        for done, part in enumerate(selection.parts, 1):
            if len(nuclei := selection.nuclei(part).centered_in(part)):
                file.write(separator + ",\n".join(_nuclei(nuclei, selection, prefix)))
                separator = ",\n"
            yield Progress("Exporting", done, len(selection.parts))
        file.write("\n]}\n")


def _classification(definition: CellClass) -> dict[str, object]:
    return {"name": definition.name, "color": list(bytes.fromhex(definition.color[1:]))}


def _region(region: Region, selection: Selection, prefix: str) -> str:
    ignored = region.excluded or region.kind == RegionKind.EXCLUDED
    note = {"note": selection.notes[region.id]} if region.id in selection.notes else {}
    properties = {
        "objectType": "annotation",
        **({"name": region.name} if region.name else {}),
        "classification": _classification(_IGNORED if ignored else CellClass(region.kind, REGION_COLORS[region.kind])),
        "measurements": {TITLES["area_um2"]: round(region.outline.area * selection.mpp**2)}
        if selection.case.mpp
        else {},
        "metadata": {"outline_by": author(region.corrected), **note},
    }
    parts = polygon_parts(shapely.set_precision(region.outline, 1 / 64)) or [region.outline]
    geometry = shapely.geometry.mapping(parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts))
    feature = {"type": "Feature", "id": f"{prefix}{region.id:012x}", "geometry": geometry, "properties": properties}
    return json.dumps(feature, separators=(",", ":"))


def _nuclei(nuclei: Nuclei, selection: Selection, prefix: str) -> Iterator[str]:
    outlines = Outlines.of(nuclei)
    values, which = np.unique(outlines.half_pixels, return_inverse=True)
    texts = np.array([f"{value / 2:.1f}".removesuffix(".0") for value in values.tolist()], object)
    x, y = which.reshape(-1, 2).T
    points = (("[" + texts + ",")[x] + (texts + "]")[y]).tolist()
    starts, firsts = outlines.ring_starts.tolist(), outlines.first_rings.tolist()
    classes = {key: json.dumps(_classification(value)) for key, value in {0: _IGNORED, **selection.classes}.items()}
    rows = zip(
        nuclei["id"].tolist(),
        np.where(nuclei["excluded"], 0, classes_of(nuclei)).tolist(),
        nuclei["corrected"].tolist(),
        nuclei["chosen_class"].tolist(),
        np.nan_to_num([*measurements(nuclei, selection.mpp).values(), nuclei["score"]]).T.tolist(),
        strict=True,
    )
    for index, (key, number, corrected, chosen, measured) in enumerate(rows):
        if firsts[index + 1] - firsts[index] == 1:
            ring = points[starts[firsts[index]] : starts[firsts[index] + 1]]
            geometry = f'{{"type":"Polygon","coordinates":[[{",".join(ring)},{ring[0]}]]}}'
        else:
            geometry = shapely.to_geojson(outlines.geometry(index))
        note = f',"note":{json.dumps(selection.notes[key])}' if key in selection.notes else ""
        yield (
            f'{{"type":"Feature","id":"{prefix}{key:012x}","geometry":{geometry},"properties":{{'
            f'"objectType":"detection","classification":{classes[number]},'
            f'"measurements":{_MEASUREMENTS % (*measured,)},'
            f'"metadata":{{"outline_by":"{author(corrected)}","class_by":"{author(chosen)}"{note}}}}}}}'
        )
