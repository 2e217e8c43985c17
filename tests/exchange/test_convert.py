import gzip
import json
import shutil
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import roifile
import shapely
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import napari_lymphcad as lc
from napari_lymphcad.core.errors import InputError
from tests.exchange.samples import CELL, FEATURES, HOLED, TWO_PARTS, converted, read_geojson, write_geojson
from tests.helpers import disc_image
from tests.slide import containers

reusing_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
TEXT_FORMATS = [
    ("a.geojson", None),
    ("a.geojson.gz", None),
    ("a.csv", "wkt"),
    ("a.xml", "imagescope"),
    ("a.zip", None),
    ("a.xml", None),
    ("a.coco.json", None),
]


@pytest.fixture
def source(tmp_path):
    return write_geojson(tmp_path / "source.geojson")


@pytest.mark.parametrize(("name", "format"), TEXT_FORMATS)
def test_a_round_trip_keeps_everything_or_says_what_it_lost(source, tmp_path, name, format):
    lost = " ".join(lc.convert(source, tmp_path / name, format=format))
    found = converted(tmp_path / name)[0]
    for geometry, class_name, color, title, measurements in FEATURES:
        same = [one for one in found if one[1] == class_name]
        if not same:
            assert (geometry.geom_type, "lines (1)" in lost) == ("LineString", True)
            continue
        expected = shapely.Polygon(geometry.exterior) if geometry is HOLED and "holes (1)" in lost else geometry
        assert shapely.union_all([one[0] for one in same]).equals(expected)
        assert len(same) == 1 or "grouping of parts" in lost
        assert same[0][2:] == (color, title, {} if "measurements (2)" in lost else measurements)
    assert lost == "" or name not in ("a.geojson", "a.geojson.gz", "a.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_tables_keep_centers_and_keep_text_as_text(source, tmp_path, name):
    assert "outlines (4)" in lc.convert(source, tmp_path / name)[0]
    assert "'=1+1" in (tmp_path / name).read_text("utf-8")
    for (point, *about, _), (geometry, *expected, _) in zip(converted(tmp_path / name)[0], FEATURES, strict=True):
        assert point.distance(geometry.centroid) < 0.01
        assert about[:2] == expected[:2]


def test_parquet_holds_measurements_and_outlines(source, tmp_path):
    lc.convert(source, tmp_path / "a.parquet")
    table = pd.read_parquet(tmp_path / "a.parquet")
    assert (table["class"][1], table["Mass"][2], shapely.from_wkb(table["geometry"][0])) == ("=1+1", -31234.5, HOLED)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.ome.tif"])
def test_label_images_keep_holes_and_objects_across_tiles(tmp_path, name):
    wide = shapely.box(1900, 1990, 2300, 2100) - shapely.box(2030, 2030, 2070, 2060)
    shapes = [HOLED, CELL, wide, shapely.Point(2048, 700).buffer(20)]
    source = write_geojson(tmp_path / "in.geojson", [(shape, "A", [0, 0, 0], "", {}) for shape in shapes])
    assert "classes (4)" in lc.convert(source, tmp_path / name)[0]
    found = sorted((one[0] for one in converted(tmp_path / name)[0]), key=lambda shape: shape.area)
    for after, before in zip(found, sorted(shapes, key=lambda shape: shape.area), strict=True):
        assert (after ^ before).area < 0.4 * before.length
        assert len(after.interiors) == len(before.interiors)


def test_a_cell_keeps_its_nucleus_and_old_qupath_files_are_read(tmp_path):
    cell = {
        "type": "Feature",
        "id": "PathCellObject",
        "geometry": CELL.__geo_interface__,
        "nucleusGeometry": CELL.buffer(-8).__geo_interface__,
    }
    cell["properties"] = {
        "classification": {"name": "A", "colorRGB": -3670016},
        "measurements": [{"name": "a", "value": float("nan")}, {"name": "b", "value": 2}],
    }
    (tmp_path / "a.json").write_text("\ufeff" + json.dumps([cell], indent=1), "utf-8")
    assert converted(tmp_path / "a.json")[0] == [(CELL, "A", [200, 0, 0], "", {"b": 2})]
    (feature,) = json.loads((tmp_path / "converted.geojson").read_text())["features"]
    assert feature["properties"]["objectType"] == "cell"
    assert shapely.geometry.shape(feature["nucleusGeometry"]).area == pytest.approx(CELL.buffer(-8).area, abs=0.5)


@pytest.mark.parametrize("chunk", [7, 64, 1000])
def test_reading_does_not_depend_on_where_the_chunks_end(source, monkeypatch, chunk):
    source.write_text(
        '{"name": "\\"features\\": [{", "bbox": [0, 1],' + source.read_text()[1:-1] + ', "crs": {"a": [1]}}'
    )
    monkeypatch.setattr("napari_lymphcad.exchange.json_stream._CHUNK_BYTES", chunk)
    assert converted(source)[0] == FEATURES


@reusing_tmp_path
@given(st.lists(st.tuples(*[st.floats(0, 0.2) | st.floats(-50, 50)] * 2), min_size=4, max_size=12))
def test_any_outline_is_written_valid_after_rounding(tmp_path, points):
    polygon = shapely.Polygon(points)
    found, notes = converted(write_geojson(tmp_path / "a.json", [(polygon, "A", [0, 0, 0], "", {})]))
    rounded = shapely.transform(polygon, lambda xy: xy.round(2))
    assert sum(one[0].area for one in found) == pytest.approx(
        shapely.make_valid(rounded).area, abs=0.02 * polygon.length + 1e-6
    )
    assert rounded.is_valid or "repaired: 1" in notes[0]


def layer(*regions, vertex="Vertex"):
    def region(box, negative):
        corners = "".join(f'<{vertex} X="{x}" Y="{y}"/>' for x, y in shapely.box(*box).exterior.coords)
        return f'<Region Type="0" NegativeROA="{negative}"><Vertices>{corners}</Vertices></Region>'

    drawn = "".join(region(*one) for one in regions)
    return f'<Annotations><Annotation Name="A"><Regions>{drawn}</Regions></Annotation></Annotations>'


def test_a_negative_region_is_a_hole_only_inside_a_positive_one(tmp_path):
    regions = [((20, 30, 60, 50), 1), ((0, 10, 200, 110), 0), ((190, 20, 400, 30), 1), ((30, 35, 40, 40), 0)]
    (tmp_path / "a.xml").write_text(layer(*regions))
    found, notes = converted(tmp_path / "a.xml")
    assert [one[0].area for one in found] == [200 * 100 - 40 * 20, 50]
    assert "lie in no region (1)" in notes[0]


def test_qupath_and_halo_count_from_the_scan_and_asap_from_the_canvas(tmp_path):
    slide = containers.leica(tmp_path / "a.scn", disc_image(400, 300), 0.25, (700, 100), (1500, 900))
    (tmp_path / "a.annotations").write_text(layer(((10, 20, 250, 90), 0), vertex="V"))
    assert converted(tmp_path / "a.annotations", slide=slide)[0][0][0].bounds == (10, 20, 250, 90)
    lc.convert(tmp_path / "converted.geojson", tmp_path / "asap.xml", slide=slide)
    assert converted(tmp_path / "asap.xml")[0][0][0].bounds == (710, 120, 950, 190)


def test_ndpa_counts_from_the_center_of_the_glass(tmp_path):
    slide = containers.ndpi(tmp_path / "a.ndpi", disc_image(400, 240), 0.5, (3_000_000, -1_000_000))
    circle = '<annotation type="circle" color="#ff0000"><x>3050000</x><y>-1020000</y><radius>5000</radius></annotation>'
    (tmp_path / "a.ndpa").write_text(
        f"<annotations><ndpviewstate><title>here</title>{circle}</ndpviewstate></annotations>"
    )
    ((shape, _, _, name, _),) = converted(tmp_path / "a.ndpa", slide=slide)[0]
    assert (shape.bounds, name) == ((290, 70, 310, 90), "here")
    with pytest.raises(InputError, match="--slide"):
        converted(tmp_path / "a.ndpa")


def test_coco_run_lengths_plain_and_compressed(tmp_path):
    # On 4 rows: column 1 rows 1-3, and column 2 rows 0-1. The compressed counts are worked out by hand.
    for counts in ([5, 5, 2], "552"):
        entry = {"image_id": 1, "category_id": 1, "segmentation": {"size": [4, 3], "counts": counts}}
        (tmp_path / "a.json").write_text(json.dumps({"images": [{"id": 1}], "annotations": [entry]}))
        assert converted(tmp_path / "a.json")[0][0][0].equals(shapely.box(1, 1, 2, 4) | shapely.box(2, 0, 3, 2))


def test_imagej_takes_coordinates_beyond_its_header(tmp_path):
    far = shapely.transform(TWO_PARTS, lambda xy: xy + (90_000, 70_000))
    lc.convert(
        write_geojson(tmp_path / "a.json", [(part, "A", [1, 2, 3], "", {}) for part in (far, far.geoms[0])]),
        tmp_path / "a.zip",
    )
    assert roifile.roiread(tmp_path / "a.zip")[1].coordinates().min(0).tolist() == [90_100, 70_900]
    assert converted(tmp_path / "a.zip")[0][0][0].equals(far)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,class,Area\n1200.5,30.25,é,7.5\n8,1000,B,\n",
        "\ufeffX;Y;CLASS;Area\r\n1200,5;30,25;é;7,5\r\n;;;\r\n8;1.000;B;\r\n",
        'Cells of 3 May\n\n"Centroid-X", Y (px) ,Classification,Area\n"1,200.5",30.25,é,7.5\n\n8,"1,000",B,NA\n',
        "sep=;\nclass;y;x;Area;\né;30.25;1200.5;7.5;\nB;1000;8;;\n",
    ],
)
def test_a_table_as_people_save_it_reads_as_a_clean_one(tmp_path, text):
    (tmp_path / "a.CSV").write_text(text, "utf-8", newline="")
    expected = [
        (shapely.Point(1200.5, 30.25), "é", None, "", {"Area": 7.5}),
        (shapely.Point(8, 1000), "B", None, "", {}),
    ]
    assert converted(tmp_path / "a.CSV")[0] == expected


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"x;y\n1,234;5\n", "Line 2.*fraction or thousands"),
        (b"x,y\n1,5,2,5\n", "more cells"),
        (b"x,y\n1,b\n", "Line 2 has no position"),
        (b"a,b\n1,2\n", "header with x and y"),
        (b"x,y,class\n1,2,\xe9\n", "CSV UTF-8"),
    ],
)
def test_an_unclear_table_names_the_cause(tmp_path, content, words):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(InputError, match=words):
        converted(tmp_path / "a.csv")


def test_bombs_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_lymphcad.exchange.json_stream.LARGEST_PIECE_BYTES", 8 << 20)
    (tmp_path / "entities.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><Annotations>&b;</Annotations>')
    (tmp_path / "deep.xml").write_text("<Annotations>" * 5000)
    (tmp_path / "deep.json").write_text("[" * 5000)
    (tmp_path / "blank.json.gz").write_bytes(gzip.compress(b"[" + b" " * (40 << 20), 1))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.roi", bytes(40 << 20))
    Image.new("1", (20_000, 20_000)).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "noise.tif", np.random.default_rng(0).integers(255, size=(600, 600), dtype="u1"))
    tangle = shapely.Polygon(np.random.default_rng(0).uniform(0, 999, (20_000, 2)))
    write_geojson(tmp_path / "tangle.json", [(tangle, "A", [0, 0, 0], "", {})])
    causes = {
        "entities.xml": "entities",
        "deep.xml": "nested",
        "deep.json": "nested",
        "blank.json.gz": "MB in one piece",
        "a.zip": "unpacks",
        "a.png": "too large",
        "noise.tif": "photograph",
        "tangle.json": "crosses itself",
    }
    for name, words in causes.items():
        with pytest.raises(InputError, match=words):
            converted(tmp_path / name)
    assert not (tmp_path / "converted.geojson").exists()


@pytest.mark.parametrize(
    ("name", "format"), [*TEXT_FORMATS, ("a.tsv", None), ("a.csv", None), ("a.png", None), ("a.tif", None)]
)
@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@reusing_tmp_path
@given(st.data())
def test_a_damaged_file_ends_in_a_clear_error_or_valid_objects(tmp_path, name, format, data):
    if not (whole := tmp_path / f"whole-{name}").exists():
        small = [(shapely.transform(shape, lambda xy: xy / 8), *rest) for shape, *rest in FEATURES]
        lc.convert(write_geojson(tmp_path / "source.geojson", small), whole, format=format)
    content = bytearray(whole.read_bytes())
    for at in data.draw(st.lists(st.integers(0, len(content) - 1), max_size=3)):
        content[at] = data.draw(st.sampled_from(b'09.-e,"[]{}<>') | st.integers(0, 255))
    (tmp_path / name).write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        converted(tmp_path / name)
    except InputError as error:
        message = str(error)
        assert message.startswith(name)


def test_converting_replaces_nothing_unasked_and_never_its_input(source, tmp_path):
    (tmp_path / "a.xml").write_text("mine")
    for target, options, words in (
        (tmp_path / "a.xml", {}, "already exists"),
        (source, {"overwrite": True}, "being converted"),
    ):
        with pytest.raises(InputError, match=words):
            lc.convert(source, target, **options)
    assert ((tmp_path / "a.xml").read_text(), read_geojson(source)) == ("mine", FEATURES)


def test_every_annotation_file_from_other_tools(data, tmp_path):
    slide = containers.ndpi(tmp_path / "a.ndpi", disc_image(80, 64), 0.5, (0, 0))
    for name, expected in json.loads((data / "formats" / "expected.json").read_text())["annotations"].items():
        is_ndpa = name.endswith("ndpa")
        found = converted(tmp_path / shutil.copy(data / "formats" / name, tmp_path), slide=slide if is_ndpa else None)[
            0
        ]
        shapes = shapely.transform(
            [one[0] for one in found], lambda xy, nm=is_ndpa: (xy - (40, 32)) * 500 if nm else xy
        )
        assert len(found) == expected["objects"], name
        if "union_minus_negatives_area" in expected:
            assert shapely.union_all(shapes).area == pytest.approx(expected["union_minus_negatives_area"], rel=1e-4), (
                name
            )
        elif "total_area" in expected:
            assert shapely.area(shapes).sum() == pytest.approx(expected["total_area"], rel=1e-3), name
        bounds = expected.get("bounds") or expected["header_bounds"]
        assert shapely.total_bounds(shapes) == pytest.approx(
            bounds, abs=5 if is_ndpa else 1.2 if "imagej" in name else 0.01
        ), name
        unnamed = ("(none)", "None", "(layer 1)")
        if "by_class" in expected and not is_ndpa:
            assert Counter(one[1] for one in found) == {
                None if key in unnamed else key: count for key, count in expected["by_class"].items()
            }, name
