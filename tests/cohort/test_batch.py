import subprocess
import sys
import threading
import time

import pandas as pd
import psutil
import pytest
from distributed import Client

import napari_lymphcad as lc
from napari_lymphcad.case.locate import case_of
from napari_lymphcad.cohort import sharing
from napari_lymphcad.cohort.cluster import connected
from napari_lymphcad.cohort.worklist import entries_in
from napari_lymphcad.core.progress import finish
from napari_lymphcad.workflows.analysis import run_analysis
from napari_lymphcad.workflows.analyzer import Analyzer
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from napari_lymphcad.workflows.recipe import Recipe
from napari_lymphcad.workflows.runs import Request
from napari_lymphcad.workflows.stages import mark_done
from tests.helpers import disc_image, outlines, write_tiff

PLAIN = {"nuclei": "watershed", "follicles": "clustering"}


def stages(folder):
    return [str(entry.stage) for entry in finish(entries_in(folder))]


def test_a_manifest_with_bad_slides_twice(lymphcad, tmp_path, discs, editor):
    editor.call(editor.at(64, 64), "Centroblast")
    for name, width in (("a", 500), ("b", 700)):
        (tmp_path / name).mkdir()
        write_tiff(tmp_path / name / "1 #é.tif", disc_image(width, 400), None)
    (tmp_path / "bad.svs").write_text("no slide")
    rows = ["a\\1 #é.tif;<b>=x;0,25", "b/1 #é.tif;=1+1;0,25", "bad.svs;3;", "slides/discs.tif;4;"]
    (tmp_path / "list.csv").write_text("\n".join(["Cohort", "Slide;Patient;Pixel size", *rows]), "utf-8-sig")
    arguments = "batch", "list.csv", "-o", "out", "--set", "nuclei.method=watershed", "--workers", 2

    code, out, error = lymphcad(*arguments)
    assert (code, "3 of 4" in out, "bad.svs" in error) == (1, True, True)
    table, page = pd.read_csv(tmp_path / "out/cohort.csv"), (tmp_path / "out/index.html").read_text("utf-8")
    assert list(table.state) == ["analyzed", "analyzed", "failed", "in review"]
    assert (table.nuclei[0], table.nuclei[1], table.patient[1]) == (42, 60, "'=1+1")
    assert (table.case_file[3], table.centroblasts_confirmed[3]) == (editor.case.path.as_posix(), 1)
    assert ("<b>" in page, page.count("<img"), page.count("reports/1%20%23")) == (False, 3, 2)

    with lc.open_case(tmp_path / "out" / table.case_file[0]) as case, lc.open_slide(table.slide[0]) as slide:
        (own := NucleusEditor(case, slide)).delete([own.at(64, 64)])
        case.calibrate(0.26, "given by the user")
        mark_done(case)
    assert stages(tmp_path / "out") == ["done", "analyzed", "new", "in review"]
    untouched = [tmp_path / "out" / table[column][1] for column in ("case_file", "report")]
    before = [path.stat().st_mtime_ns for path in untouched]
    lymphcad(*arguments)
    table = pd.read_csv(tmp_path / "out/cohort.csv")
    assert (table.nuclei[0], table.mpp[0], table.state[0]) == (41, 0.26, "done")
    assert [path.stat().st_mtime_ns for path in untouched] == before


def test_another_index_is_not_replaced(discs, tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(lc.LymphCADError, match="would be replaced"):
        lc.batch(discs.parent, tmp_path)


def test_the_local_cluster_listens_on_loopback_alone_and_asks_for_its_certificate():
    with connected(None, 1) as client:
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        hosts = {one.laddr.ip for process in processes for one in process.net_connections() if one.status == "LISTEN"}
        assert hosts == {"127.0.0.1"}
        assert client.scheduler.address.startswith("tls://")


def test_killing_a_worker_changes_no_result(lymphoma, tmp_path):
    slides = lymphoma.parent
    write_tiff(slides / "small.tif", disc_image(900, 700))
    dask, where = [sys.executable, "-m", "dask"], ["--scheduler-file", str(tmp_path / "scheduler.json")]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--no-nanny", "--nthreads", "1"]] * 2]
    processes = [subprocess.Popen([*dask, *command, *local, *where], stderr=subprocess.DEVNULL) for command in commands]
    killed = []

    def kill_its_owner(client):
        for _ in range(6000):
            if any((tmp_path / "out/cases").glob(".Doe*.tiles/*")):
                owner = next(pid for pid in client.run(lambda: psutil.Process().pid).values() if is_reading(pid))
                psutil.Process(owner).kill()
                killed.append(owner)
                break
            time.sleep(0.01)

    def is_reading(pid):
        return any("Doe" in file.path and file.path.endswith(".lymphcad") for file in psutil.Process(pid).open_files())

    try:
        with Client(scheduler_file=where[1], set_as_default=False) as client:
            client.wait_for_workers(2, 60)
            (killer := threading.Thread(target=kill_its_owner, args=(client,))).start()
            table = lc.batch(slides, tmp_path / "out", settings=PLAIN, scheduler=client.scheduler.address)
            killer.join()
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert (len(killed), list(table.error)) == (1, ["", ""])
    for row in table.itertuples():
        single = lc.analyze(row.slide, case=tmp_path / f"{row.Index}.lymphcad", settings=PLAIN)
        with single, lc.open_case(tmp_path / "out" / row.case_file) as case:
            assert (outlines(case.nuclei()), case.counts()) == (outlines(single.nuclei()), single.counts())


def test_a_helpers_tiles_are_used_and_change_nothing(lymphoma, tmp_path, monkeypatch):
    folder, path = tmp_path / "tiles", tmp_path / "helped.lymphcad"
    with lc.open_slide(lymphoma) as slide, case_of(slide, path) as case, lc.open_case(f"{lymphoma}.lymphcad") as alone:
        job = run_analysis(sharing.HelpedAnalyzer(slide, 0.5, case, folder), case, Request(Recipe(PLAIN)), workers=1)
        next(step for step in job if step.saved)
        assert sharing.help_with(lymphoma, path, folder) >= 3
        time.sleep(0.5)  # for the tiles that the owner had begun
        monkeypatch.setattr(Analyzer, "nuclei", None)
        finish(job)
        assert outlines(case.nuclei()) == outlines(alone.nuclei())
