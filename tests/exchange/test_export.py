import csv
import json
import subprocess
import sys
import uuid
from collections import Counter

import numpy as np
import pytest
import shapely
import tifffile

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, RegionKind
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.exporting import export_case
from napari_lymphcad.workflows import region_editor
from tests.helpers import BLASTS, SITES, outlines


@pytest.fixture
def corrected(editor):
    case, box = editor.case, Box(100, 100, 60, 60)
    editor.classify([editor.at(64, 64)], CENTROBLAST)
    editor.note(editor.at(64, 64), '=1+1, "é"')
    before = (seen := case.nuclei(box)).raster(box)
    holed = before.copy()
    holed[26:30, 26:30] = 0
    editor.paint(seen, box, before, holed)
    region_editor.draw(case, RegionKind.FOLLICLE, shapely.box(100, 900, 700, 1500))
    region_editor.draw(case, RegionKind.EXCLUDED, shapely.box(1580, 1260, 1620, 1300))
    return case


def features(case, path, **options):
    lc.export(case, path, overwrite=True, **options)
    return json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)["features"]


def classes(found):
    return Counter(feature["properties"]["classification"]["name"] for feature in found)


def test_geojson_holds_every_object_valid_and_in_place(corrected, tmp_path):
    found = features(corrected, tmp_path / "a.geojson")
    assert classes(found) == {"Follicle": 1, "Ignore*": 2, "Centroblast": 3, "Non-centroblast": len(SITES) - 4}
    assert len({uuid.UUID(feature["id"]) for feature in found}) == len(found)
    shapes = [shapely.geometry.shape(feature["geometry"]) for feature in found]
    assert shapely.is_valid(shapes).all()
    assert sum(len(shape.interiors) for shape in shapes) == 1
    (noted,) = (f for f, shape in zip(found, shapes, strict=True) if shape.contains(shapely.Point(64, 64)))
    assert noted["properties"]["metadata"] == {"outline_by": "machine", "class_by": "reader", "note": '=1+1, "é"'}
    assert shapely.geometry.shape(noted["geometry"]).centroid.coords[0] == pytest.approx((64.5, 64.5), abs=0.2)
    assert noted["properties"]["measurements"]["Area (µm²)"] == pytest.approx(np.pi * 2.75**2, rel=0.1)


def test_only_keeps_the_named_classes(corrected, tmp_path):
    found = features(corrected, tmp_path / "a.geojson", only=["Follicles", "centroblasts"])
    assert classes(found) == {"Follicle": 1, "Centroblast": corrected.counts().centroblasts}
    with pytest.raises(InputError, match="Did you mean 'follicle'"):
        lc.export(corrected, tmp_path / "b.geojson", only=["folicles"])


def test_csv_tells_reader_from_machine_and_keeps_text_as_text(corrected, tmp_path):
    lc.export(corrected, tmp_path / "a.csv")
    lc.export(corrected, tmp_path / "audit.csv", format="audit")
    rows, audit = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines())) for name in ("a.csv", "audit.csv")
    )
    assert len(rows) == len(SITES) + 2
    assert Counter(row["class_by"] for row in rows if row["class"] == "Centroblast") == {
        "reader": 1,
        "machine": len(BLASTS),
    }
    assert [row["note"] for row in rows if row["note"]] == ['\'=1+1, "é"']
    assert [row["action"] for row in audit] == ["run"] + ["edit"] * 5


def test_the_label_image_holds_the_ids_and_the_pixel_size(corrected, tmp_path):
    lc.export(corrected, tmp_path / "a.tif")
    lc.export(corrected, tmp_path / "follicles.tif", only=["follicles"])
    nuclei = corrected.nuclei()
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert np.array_equal(file.asarray(), nuclei.raster(corrected.box, nuclei["id"]))
        assert file.pages[0].resolution == pytest.approx((40_000, 40_000))
    assert np.count_nonzero(tifffile.imread(tmp_path / "follicles.tif")) == pytest.approx(600**2, rel=0.01)


def test_the_script_repeats_the_runs(discs, tmp_path):
    settings = {
        "nuclei": {"method": "watershed"},
        "threshold": {"method": "manual", "level": 0.8},
        "clean": {"pale_share": 1},
    }
    with lc.analyze(discs, settings=settings, tasks=["nuclei"], region=shapely.box(0, 0, 600, 600)) as case:
        lc.export(case, tmp_path / "again.py")
        subprocess.run([sys.executable, tmp_path / "again.py", discs, tmp_path / "again.lymphcad"], check=True)
        with lc.open_case(tmp_path / "again.lymphcad") as again:
            assert outlines(again.nuclei()) == outlines(case.nuclei())
            assert again.runs()[-1].request == case.runs()[-1].request


def test_nothing_is_replaced_unasked_and_the_slide_never(case, discs, tmp_path):
    (taken := tmp_path / "a.csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        lc.export(case, taken)
    for path in (discs, case.path):
        with pytest.raises(InputError, match="never written over"):
            lc.export(case, path, format="csv", overwrite=True)
    job = export_case(case, taken, overwrite=True)
    next(job)
    job.close()
    assert taken.read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "slides"]
