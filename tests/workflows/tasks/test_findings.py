import json

import pandas as pd
import pytest
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CONFIRMED, REJECTED
from napari_lymphcad.workflows import region_editor
from napari_lymphcad.workflows.tasks import findings, mitotic, nodes
from tests.tissues import plant, plant_mitoses
from training.datasets import index, read_rgb

CLUSTER = [(2500 + 60 * at, 1500) for at in range(7)]


def review(case, kind, regions, verdict=CONFIRMED):
    findings.decide(case, regions(), verdict)
    findings.finish_review(case, kind, regions())


def test_a_mitotic_score_needs_a_complete_review_and_follows_edits(grader):
    case = grader.case
    plant_mitoses(case, [*CLUSTER, (30, 30)])
    count = mitotic.mitotic_count(case)
    assert (count["score"], count["per_mm2"], count["undecided"]) == (None, None, 7)
    with pytest.raises(lc.LymphCADError, match="still 7"):
        findings.finish_review(case, mitotic.KIND, mitotic.in_hot_spot(case))
    review(case, mitotic.KIND, lambda: mitotic.in_hot_spot(case))
    count = mitotic.mitotic_count(case)
    assert (count["score"], count["per_mm2"]) == (2, pytest.approx(7 / 1.59))
    plant_mitoses(case, [*CLUSTER, (30, 30)])
    assert mitotic.mitotic_count(case)["score"] == 2
    mitotic.toggle(case, *CLUSTER[0])
    assert mitotic.mitotic_count(case)["score"] is None
    case.undo()
    assert mitotic.mitotic_count(case)["score"] == 2


def test_too_little_tissue_gets_no_mitotic_score(discs):
    with lc.analyze(discs, tasks=["mitoses"]) as case:
        review(case, mitotic.KIND, lambda: mitotic.in_hot_spot(case))
        assert "only 0.2" in lc.other_counts(case)["mitoses"]["no_score_because"]


def test_the_stage_waits_for_every_node(grader, case, lymphcad, tmp_path):
    own = grader.case
    plant(own, nodes.KIND, [shapely.box(100, 100, 3900, 2000), shapely.box(100, 2500, 200, 2600)])
    plant(case, nodes.KIND, [])
    assert nodes.staged(own)["stage"] is None
    review(own, nodes.KIND, lambda: findings.ranked(own, nodes.KIND), REJECTED)
    assert nodes.staged(own)["stage"] == "pN0"
    review(own, nodes.KIND, lambda: findings.ranked(own, nodes.KIND))
    assert [one["longest_mm"] for one in nodes.staged(own)["deposits"]] == pytest.approx([2.124, 0.0707], rel=0.01)
    assert lymphcad("report", own.path, "--node", case.path, "-o", "r.json")[0] == 0
    result = json.loads((tmp_path / "r.json").read_text())["tasks"]["metastasis"]
    assert (result["stage"], result["no_stage_because"]) == (None, "The review of slide 2 is not complete.")
    findings.finish_review(case, nodes.KIND, [])
    lc.write_report(own, tmp_path / "r.html")
    assert "Suggested stage pN1." in (tmp_path / "r.html").read_text("utf-8")
    region_editor.draw(case, nodes.KIND, shapely.box(0, 0, 900, 900))
    assert nodes.staged(own)["stage"] is None


def test_real_patches_and_figures(data, lymphcad, tmp_path):
    patches = pd.DataFrame(index(data / "tissue/pcam")).query("split != 'train'").groupby("label").head(30)
    files = [data / "tissue/pcam" / name for name in patches.file]
    assert lymphcad("predict", "metastasis", *files, "--mpp", 0.972, "-o", "s.csv")[0] == 0
    table = pd.read_csv(tmp_path / "s.csv")
    assert list(table)[:4] == ["file", "label", "normal", "tumor"]
    assert (table.label.to_numpy() == patches.label).mean() > 0.75
    crops = [lc.detect_mitoses(read_rgb(path), 0.25) for path in sorted((data / "mitoses").rglob("*.jpg"))[::70]]
    assert sum(((table[["x", "y"]] - 64).abs().max(axis=1) < 30).any() for table in crops) >= 0.85 * len(crops) > 0
