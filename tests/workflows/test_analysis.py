import re
import subprocess
import sys

import numpy as np
import pytest
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.locate import case_of
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import CaseChangedError, UncalibratedSlideError
from napari_lymphcad.core.progress import finish
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.stains.density import Stains
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request, caveats
from tests.helpers import BLASTS, SITES, WATERSHED, disc_image, outlines, write_tiff


@pytest.fixture
def run(rendered, tissue, tmp_path):
    analyzer, cases = Analyzer(Slide.from_arrays([rendered[0]]), tissue.mpp), []

    def start(name, request=None, **options):
        cases.append(case := case_of(analyzer.slide, tmp_path / name))
        case.calibrate(tissue.mpp, "test")
        return case, run_analysis(analyzer, case, request or Request(), **options)

    yield start
    for case in cases:
        case.close()


def test_every_disc_is_counted_once_and_the_large_pale_ones_are_called(case):
    counts = case.counts()
    assert (counts.nuclei, counts.centroblasts, counts.centroblasts_confirmed) == (len(SITES), len(BLASTS), 0)
    assert caveats(case) == []


@pytest.mark.parametrize("method", ["network", "watershed"])
def test_nuclei_do_not_depend_on_tile_size_or_workers(run, method):
    results = []
    for tile_blocks, workers in ((1, 2), (2, 1), (8, 1)):
        request = Request(Recipe({"nuclei": {"method": method}}))
        case, job = run(f"{tile_blocks}.lymphcad", request, tile_blocks=tile_blocks, workers=workers)
        finish(job)
        results.append((outlines(case.nuclei()), case.counts()))
    assert results[0][1].nuclei > 3000
    assert results[0] == results[1] == results[2]


def test_a_slide_gives_the_nuclei_that_its_array_does(run, rendered, tissue):
    case, job = run("a.lymphcad", tile_blocks=1)
    finish(job)
    labels = lc.segment_nuclei(rendered[0], tissue.mpp)
    assert outlines(case.nuclei()) == outlines(extract_nuclei(rendered[0], labels, mpp=tissue.mpp, stains=Stains()))


def test_the_view_comes_first_and_a_cancelled_run_resumes(run):
    view = Box(1100, 1050, 150, 100)
    case, job = run("a.lymphcad", first=view, tile_blocks=1)
    assert next(step for step in job if step.saved).changed.covers(view)
    job.close()
    first = case.nuclei()
    assert len(first.centered_in(view)) > 10
    assert any("Incomplete" in caveat for caveat in caveats(case))

    case, job = run("a.lymphcad", tile_blocks=1)
    assert [step.total for step in job][-1] == 8 + 1  # the other blocks, and the follicles
    whole, job = run("b.lymphcad")
    finish(job)
    assert outlines(case.nuclei()) == outlines(whole.nuclei())
    assert len(case.nuclei().with_ids(first["id"])) == len(first)
    assert (len(case.runs()), caveats(case)) == (1, [])


def test_a_region_is_run_again_alone_and_doubles_nothing(run):
    case, job = run("a.lymphcad")
    finish(job)
    before, region = case.nuclei(), shapely.Point(500, 520).buffer(260)
    case, job = run("a.lymphcad", Request(Recipe(WATERSHED), ("nuclei",), region))
    finish(job)
    after = case.nuclei()
    inside = shapely.contains_xy(region, after["x"], after["y"])
    assert outlines(after.take(~inside)) == outlines(
        before.take(~shapely.contains_xy(region, before["x"], before["y"]))
    )
    assert inside.sum() > 200
    assert not np.isin(after["id"][inside], before["id"]).any()
    assert not after.take(inside).duplicates_of(after.take(~inside)).any()


def test_a_newer_run_stops_an_older_one(run):
    _, older = run("a.lymphcad", tile_blocks=1)
    next(step for step in older if step.saved)
    finish(run("a.lymphcad", Request(Recipe(WATERSHED)))[1])
    with pytest.raises(CaseChangedError):
        finish(older)


def test_classifying_again_changes_calls_and_no_outline(discs, case):
    before = outlines(case.nuclei())
    with lc.analyze(discs, tasks=["centroblasts"], settings={"centroblasts": {"size_ratio": 6}}) as again:
        assert (outlines(again.nuclei()), again.counts().centroblasts) == (before, 0)


def test_a_new_pixel_size_marks_results_stale_until_the_next_run(discs, case):
    case.calibrate(0.3, "test")
    assert "Stale" in caveats(case)[0]
    with lc.analyze(discs, settings=WATERSHED) as again:
        assert (again.mpp, caveats(again)) == (0.3, [])
    with lc.analyze(discs, 2.0, settings=WATERSHED) as coarse:
        assert coarse.counts().nuclei == 0
        assert "cannot be resolved" in caveats(coarse)[0]


def test_an_unknown_pixel_size_is_asked_for_once(tmp_path):
    path = write_tiff(tmp_path / "a.tif", disc_image(300, 300), None)
    with pytest.raises(UncalibratedSlideError, match="--mpp"):
        lc.analyze(path)
    assert list(tmp_path.iterdir()) == [path]
    lc.analyze(path, 0.25).close()
    with lc.analyze(path) as case:
        assert case.mpp == 0.25


def test_a_lone_nucleus_on_glass_is_found_and_bare_glass_has_none(tmp_path):
    rgb = np.full((1500, 1700, 3), 244, np.uint8)
    with lc.analyze(write_tiff(tmp_path / "glass.tif", rgb)) as case:
        assert not any(case.counts())
        assert caveats(case) == ["Too little stained tissue to estimate from: using the standard H&E vectors."]
    rgb[1200:1250, 600:650] = disc_image(90, 90)[40:, 40:]
    with lc.analyze(write_tiff(tmp_path / "one.tif", rgb)) as case:
        assert case.counts().nuclei == 1


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_the_real_node_fits_in_2_gb(data, tmp_path):
    slide, path = data / "lymphoid/slides/reactive-node.ome.tif", tmp_path / "node.lymphcad"
    # The process reports its own peak, because the one that a parent is told includes the parent's.
    code = "from napari_lymphcad.cli.main import main\ntry: main()\nfinally: print(open('/proc/self/status').read())"
    status = subprocess.check_output([sys.executable, "-c", code, "analyze", slide, "--case", path], text=True)
    assert int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) < 2e6
    with lc.open_case(path) as case:
        ids = np.concatenate([batch["id"] for batch in case.batches()])
        assert 150_000 < case.counts().nuclei == len(np.unique(ids))
        assert case.counts().follicles >= 2
