import re
import shutil
from pathlib import Path

from napari_lymphcad.workflows.sample import sample_slide

ROOT = Path(__file__).parents[1]


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(sample_slide(), "slide.svs")
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/interfaces.md").read_text("utf-8"), re.DOTALL)
    exec(example, names := {})
    assert len(names["table"]) == len(names["cells"]) > 300
    assert Path("cells.geojson").stat().st_size > 10_000


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
