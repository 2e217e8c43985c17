import json
import threading

import numpy as np
import pytest
import shapely
import tifffile
from PIL import Image
from typer.testing import CliRunner

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, NON_CENTROBLAST, RegionKind
from napari_lymphcad.cli.main import app
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.parallel import in_worker
from napari_lymphcad.exchange.objects import Objects
from napari_lymphcad.workflows import learning, region_editor
from tests.exchange.samples import FEATURES, read_geojson, write_geojson
from tests.helpers import BLASTS, SITES, WATERSHED, outlines, state, write_tiff


@pytest.fixture
def source(tmp_path):
    return write_geojson(tmp_path / "source.geojson")


def exported(case, path, **options):
    lc.export(case, path, overwrite=True, **options)
    return read_geojson(path)


def test_an_import_is_one_step_makes_no_duplicates_and_comes_back_intact(case, source, tmp_path):
    before = state(case)
    assert lc.import_annotations(case, source) == ["Objects imported: 5."]
    once = state(case)
    assert (case.counts().nuclei, case.counts().follicles, case.counts().centroblasts_confirmed) == (len(SITES), 1, 0)
    assert lc.import_annotations(case, source) == ["Objects imported: 0.", "Already in the case: 5."]
    assert state(case) == once
    found = exported(case, tmp_path / "out.geojson")
    for geometry, *about, measurements in FEATURES:
        (same,) = (one for one in found if one[0].equals(geometry))
        assert list(same[1:4]) == about
        assert measurements.items() <= same[4].items()
    assert (tmp_path / "out.geojson").read_text().count('"outline_by":"import"') == 5
    assert exported(case, tmp_path / "out.geojson", confirmed=True) == []
    case.undo()
    assert (state(case), case.undo(), case.imports.marks()) == (before, None, [])


def test_imported_objects_outlast_runs_and_yield_to_the_reader(editor, discs, source):
    case = editor.case
    editor.classify([editor.at(1280, 64)], CENTROBLAST)
    lc.import_annotations(case, source)
    assert editor.at(1280, 64)["chosen_class"][0] == CENTROBLAST
    imported = outlines(editor.at(320, 192))
    lc.analyze(discs, settings={**WATERSHED, "centroblasts": {"size_ratio": 6}}).close()
    case.changed_elsewhere()
    assert (outlines(editor.at(320, 192)), case.counts().centroblasts_unreviewed, case.counts().follicles) == (
        imported,
        1,
        1,
    )
    editor.classify([editor.at(320, 192)], NON_CENTROBLAST)
    assert (case.counts().centroblasts_unreviewed, case.counts().nuclei) == (0, len(SITES))


def test_a_whole_case_moves_through_geojson_into_a_new_one(editor, discs, tmp_path):
    case = editor.case
    editor.call(editor.at(64, 64), "Macrophage")
    region_editor.draw(case, RegionKind.FOLLICLE, shapely.box(100, 900, 700, 1500))
    region_editor.draw(case, RegionKind.EXCLUDED, shapely.box(1580, 1260, 1620, 1300))
    first, before = exported(case, tmp_path / "a.geojson"), case.counts()
    lc.import_annotations(case, tmp_path / "a.geojson")
    assert case.counts() == before
    case.close()
    case.path.unlink()
    assert (
        CliRunner().invoke(app, ["import", str(discs), str(tmp_path / "a.geojson")]).stdout
        == f"Objects imported: {len(first)}.\n"
    )
    with lc.open_case(discs) as new:
        assert new.counts() == before
        assert sorted(map(str, exported(new, tmp_path / "b.geojson"))) == sorted(map(str, first))


def test_a_failed_import_changes_nothing(case, source, tmp_path):
    far = [(shapely.transform(shape, lambda xy: xy + (1500, 1700)), *rest) for shape, *rest in FEATURES]
    source.write_text(source.read_text()[:-40])
    Image.new("L", (500, 500), 1).save(tmp_path / "a.png")
    before = case.path.read_bytes()
    for path, words in (
        (write_geojson(tmp_path / "far.json", far), "another slide's"),
        (source, "cut short"),
        (tmp_path / "a.png", "another slide's"),
    ):
        with pytest.raises(InputError, match=words):
            lc.import_annotations(case, path)
    assert case.path.read_bytes() == before


def test_points_with_classes_teach_a_classifier(case, tmp_path):
    rows = [f"{x}\t{y}\tBlast" for x, y in BLASTS] + [f"{x + 3}\t{y}\tSmall" for x, y in SITES[:9]]
    (tmp_path / "a.tsv").write_text("\n".join(["x\ty\tclass", *rows]))
    before = outlines(case.nuclei())
    lc.import_annotations(case, tmp_path / "a.tsv")
    assert outlines(case.nuclei()) == before
    assert learning.train_on([case]).agreement[:2] == (12, 12)


def test_coco_gives_this_slides_image_alone(case, tmp_path):
    images = [{"id": 1, "file_name": "other.png"}, {"id": 2, "file_name": "C:\\scans\\DISCS.png"}]
    boxes = [{"image_id": key, "bbox": [100 * key, 30, 400, 300]} for key in (1, 2)]
    (tmp_path / "a.json").write_text(json.dumps({"images": images, "annotations": boxes}))
    lc.import_annotations(case, tmp_path / "a.json")
    assert [region.outline.bounds for region in case.regions()] == [(200, 30, 600, 330)]


def test_export_by_region_and_for_training_elsewhere(editor, tmp_path):
    case = editor.case
    region_editor.draw(case, RegionKind.REGION, shapely.box(290, 30, 420, 230))
    region_editor.describe(case, case.regions()[0], name="Corner", note="", kind=RegionKind.REGION)
    region_editor.define_class(case, "../a/b", "#010203")
    editor.classify([editor.at(384, 64)], 3)
    assert len(exported(case, tmp_path / "a.geojson", within="corner", only=["nuclei"])) == 6
    assert [one[1] for one in exported(case, tmp_path / "a.geojson", confirmed=True)] == ["Region", "../a/b"]
    lc.export(case, tmp_path / "crops", format="crops", within="Corner")
    assert {folder.name: len(list(folder.iterdir())) for folder in (tmp_path / "crops").iterdir()} == {
        "Centroblast": 1,
        "Non-centroblast": 4,
        "___a_b": 1,
    }
    lc.export(case, tmp_path / "tiles", format="tiles", within="Corner")
    image, labels, classes = (
        np.array(Image.open(tmp_path / "tiles" / kind / "x0_y0.png")) for kind in ("images", "labels", "classes")
    )
    assert np.array_equal(image, editor.slide.read(0, 0, 512, 512))
    assert (labels.max(), classes.max(), (labels == labels[192, 320]).sum()) == (6, 3, editor.at(320, 192)["area"][0])
    with pytest.raises(InputError, match="is a folder"):
        lc.export(case, tmp_path / "tiles", format="tiles", overwrite=True)
    lc.export(case, tmp_path / "a.ome.tif")
    with tifffile.TiffFile(tmp_path / "a.ome.tif") as file:
        full, reduced = (level.asarray() for level in file.series[0].levels)
        assert np.array_equal(full[::4, ::4], reduced)
        assert 'PhysicalSizeX="0.25"' in file.ome_metadata


def test_two_tiles_add_to_one_block_at_once(tmp_path, monkeypatch):
    """The wedge's box is centered in the left tile, and its pixels in the right one."""
    cells = [shapely.Polygon([(2020, 110), (2070, 90), (2070, 130)]), shapely.box(2100, 100, 2120, 120)]
    features = [{"type": "Feature", "geometry": cell.__geo_interface__, "properties": {}} for cell in cells]
    (tmp_path / "a.geojson").write_text(json.dumps(features))
    meeting, take = threading.Barrier(2, timeout=30), Objects.take

    def in_step(objects, rows):
        if in_worker():
            meeting.wait()
        return take(objects, rows)

    monkeypatch.setattr("napari_lymphcad.core.parallel.default_workers", lambda: 2)
    with lc.analyze(write_tiff(tmp_path / "s.tif", np.full((256, 2300, 3), 255, np.uint8)), settings=WATERSHED) as case:
        with monkeypatch.context() as patch:
            patch.setattr(Objects, "take", in_step)
            lc.import_annotations(case, tmp_path / "a.geojson")
        found = exported(case, tmp_path / "b.geojson")
    assert sorted(one[0].area for one in found) == [400, 1000]
