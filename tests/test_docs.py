import re
import shlex
import shutil
from pathlib import Path

import pytest

import napari_lymphcad as lc
from napari_lymphcad.cohort.order import slides_of
from napari_lymphcad.workflows.recipe_files import recipe_of
from napari_lymphcad.workflows.sample import sample_slide
from tests.helpers import write_tiff
from tests.tissues import blotchy, class_folders, immunostained

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return "".join(re.findall(rf"```{language}(\n.*?)```", page.read_text("utf-8"), re.DOTALL))


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(sample_slide(), "slide.svs")
    exec(blocks(ROOT / "docs/interfaces.md", "python"), names := {})
    assert len(names["table"]) == len(names["cells"]) > 300
    assert Path("cells.geojson").stat().st_size > 10_000


@pytest.mark.parametrize(
    "page", [page.name for page in sorted(ROOT.glob("docs/*.md")) if blocks(page, "sh").count("\nlymphcad ")]
)
def test_the_commands_run(page, lymphcad, rendered, tmp_path):
    (tmp_path / "slides").mkdir()
    shutil.copy(write_tiff(tmp_path / "slide.svs", rendered[0][:700, :700], 0.35), "slides")
    with lc.analyze("slide.svs") as case:
        lc.export(case, "reference.geojson", only=["nuclei"])
    immunostained(tmp_path / "ki67.svs")
    write_tiff(tmp_path / "he.svs", blotchy(0), 3)
    write_tiff(tmp_path / "cd10.svs", blotchy(0)[::-1], 3)
    class_folders(tmp_path / "classes")
    for line in blocks(ROOT / "docs" / page, "sh").splitlines():
        if line.startswith("lymphcad "):
            code, _, error = lymphcad(*shlex.split(line, comments=True)[1:])
            assert code == 0, (line, error)


def test_the_other_examples_are_read(tmp_path):
    (tmp_path / "r.toml").write_text(blocks(ROOT / "docs/workbench.md", "toml"), "utf-8")
    assert recipe_of(tmp_path / "r.toml").changes()["split"] == {"method": "ellipses"}
    (tmp_path / "m.csv").write_text(blocks(ROOT / "docs/cohorts.md", "csv"), "utf-8")
    assert [(one.case, one.mpp) for one in slides_of(tmp_path / "m.csv")] == [("P1", None), ("P2", 0.25)]


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
