import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image

import napari_lymphcad as lc
from napari_lymphcad.case.objects import RegionKind
from napari_lymphcad.core.progress import finish
from napari_lymphcad.tissue.describe import Describer
from napari_lymphcad.tissue.heads import Bag, pooled
from napari_lymphcad.tissue.networks import ByAttention
from napari_lymphcad.workflows.tissue.examples import examples_in
from napari_lymphcad.workflows.tissue.validation import folds_of
from tests.helpers import write_tiff
from tests.tissues import class_folders, dotted

QUICK = {"level": "features", "settings": {"features": {"families": "gradient,lbp"}}}


@pytest.fixture
def folder(tmp_path):
    return class_folders(tmp_path / "classes")


def test_train_and_predict_past_bad_files(folder, lymphcad, tmp_path):
    (folder / "fine/fine-0/cut.png").write_bytes(b"\x89PNG")
    shutil.copy(folder / "fine/fine-0/0.png", folder / "fine/fine-1/again.png")
    options = "--level", "features", "--report", "v.html", "--json"
    code, out, error = lymphcad("train", folder, "-o", "m.safetensors", *options)
    assert (code, json.loads(out)["cases"], json.loads(out)["accuracy"]) == (0, 6, 1)
    assert "cut.png" in error
    assert "again.png is a duplicate" in error
    Image.fromarray(dotted(99, 6, 40)).save(tmp_path / "=patch.png")
    Image.fromarray(dotted(98, 2)[..., [1, 0, 2]]).save(tmp_path / "green.png")
    assert lymphcad("predict", "m.safetensors", "=patch.png", "gone.png", "green.png", "-o", "s.csv")[0] == 0
    table = pd.read_csv(tmp_path / "s.csv")
    assert (list(table.file), table.label[0], table.unfamiliar[1]) == (["'=patch.png", "green.png"], "coarse", True)
    assert np.allclose(table.coarse + table.fine, 1)


def test_too_little_to_learn_from(tmp_path):
    few = class_folders(tmp_path / "few", 1)
    with pytest.raises(lc.LymphCADError, match="too few cases"):
        lc.train(few, tmp_path / "m.safetensors", **QUICK)
    shutil.rmtree(few / "fine")
    with pytest.raises(lc.LymphCADError, match="only the class 'coarse'"):
        lc.train(few, tmp_path / "m.safetensors", **QUICK)


def test_a_table_without_cases_is_called_optimistic(folder, tmp_path):
    rows = [f"{path.relative_to(folder)};{path.parts[-3]}" for path in folder.rglob("*.png")]
    (folder / "list.csv").write_text("\n".join(["My study", "", "File;Class", *rows]), "utf-8-sig")
    assert "likely too high" in " ".join(lc.train(folder / "list.csv", tmp_path / "m.safetensors", **QUICK)["notes"])


def test_no_case_is_on_both_sides_of_a_fold():
    cases = np.random.default_rng(0).integers(0, 14, 200)
    folds = folds_of(cases % 3, cases, 1)
    assert sorted(np.concatenate(folds)) == list(range(200))
    assert sum(len(set(cases[fold])) for fold in folds) == 14


def test_public_file_names_give_their_cases(data):
    counts = [len({one.case for one in examples_in(data / "tissue" / name)}) for name in ("iicbu", "breakhis")]
    assert counts == [29, 33]


def test_a_cancelled_training_keeps_what_it_described(folder, tmp_path, monkeypatch):
    def cancel(step):
        if step.task == "Validating":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        lc.train(folder, tmp_path / "m.safetensors", progress=cancel, **QUICK)
    assert not (tmp_path / "m.safetensors").exists()
    monkeypatch.setattr(Describer, "__call__", None)
    assert lc.train(folder, tmp_path / "m.safetensors", **QUICK)["accuracy"] == 1


def test_a_slide_gets_regions_and_finds_its_like(folder, tmp_path):
    lc.train(folder, tmp_path / "m.safetensors", mpp=1.5, **QUICK)
    slide = write_tiff(tmp_path / "s.tif", np.hstack([dotted(1, 2, 960), dotted(2, 6, 960)]), 1.5)
    lc.predict(tmp_path / "m.safetensors", slide)
    with lc.open_case(slide) as case:
        largest = sorted(case.regions(), key=lambda region: -region.outline.area)[:2]
        sides = {(one.kind, one.name): one.outline.centroid.x > 960 for one in largest}
        assert sides == {(RegionKind.TISSUE, "fine"): False, (RegionKind.TISSUE, "coarse"): True}
        assert all(match["x"] >= 896 for match in lc.find_similar(case, shapely.box(1200, 200, 1500, 500)))


def test_attention_finds_the_few_tiles_that_matter():
    rng, classes = np.random.default_rng(0), np.arange(80) % 2
    rows = rng.normal(size=(80, 60, 6)).astype(np.float32)
    rows[classes == 1, :3, 0] += 5
    bags = [Bag(one, one) for one in rows]
    head = finish(ByAttention.trained(2, bags[:50], classes[:50]))
    assert np.mean([pooled(*head(bag)).argmax() for bag in bags[50:]] == classes[50:]) > 0.9
    assert head(bags[51])[1].argmax() < 3


@pytest.mark.parametrize(
    "options", [{}, {"backbone": "timm/resnet18.a1_in1k"}, {"level": "fine-tune", "steps": 4}], ids=str
)
def test_pretrained_backbones(data, tmp_path, options):
    """They are downloaded, so this runs with the real-data tests."""
    folder = class_folders(tmp_path / "classes", 2)
    lc.train(folder, tmp_path / "m.safetensors", **options)
    for radius in (2, 6):
        Image.fromarray(dotted(77, radius)).save(tmp_path / f"{radius}.png")
    assert list(lc.predict(tmp_path / "m.safetensors", sorted(tmp_path.glob("*.png"))).label) == ["fine", "coarse"]


def test_a_backbone_that_is_not_there(folder, tmp_path):
    (tmp_path / "empty").mkdir()
    with pytest.raises(lc.LymphCADError, match="could not be downloaded or read"):
        lc.train(folder, tmp_path / "m.safetensors", backbone=str(tmp_path / "empty"))


def test_a_model_of_format_1_still_predicts(tmp_path):
    table = lc.predict(Path(__file__).with_name("format-1.safetensors"), class_folders(tmp_path, 1))
    assert list(table.label) == ["coarse", "coarse", "fine", "fine"]
