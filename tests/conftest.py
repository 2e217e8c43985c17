import os
import shutil
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import napari_lymphcad as lc
from napari_lymphcad.cli.main import main
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from tests import lymphoma as plain_lymphoma
from tests.helpers import WATERSHED, disc_slide

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LYMPHCAD_HOME", str(folder))
    monkeypatch.setenv("LYMPHCAD_READER", "first reader")
    return folder


@pytest.fixture(scope="session")
def data():
    if "LYMPHCAD_DATA" not in os.environ:
        pytest.skip("LYMPHCAD_DATA is not set")
    return Path(os.environ["LYMPHCAD_DATA"]).resolve()


@pytest.fixture(scope="session")
def tissue():
    specimen = Specimen(follicle_um=260, mantle_um=35, centroblasts_per_hpf=60)
    return SyntheticTissue(1300, 1200, mpp=0.35, seed=1, specimen=specimen)


@pytest.fixture(scope="session")
def rendered(tissue):
    return tissue.render()


@pytest.fixture(scope="session")
def analyzed_discs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("discs")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LYMPHCAD_HOME", str(tmp_path_factory.mktemp("home")))
        lc.analyze(disc_slide(folder / "discs.tif"), settings=WATERSHED).close()
    return folder


@pytest.fixture
def discs(analyzed_discs, tmp_path):
    """The path of a slide of evenly spaced nuclei, with its analyzed case beside it."""
    shutil.copytree(analyzed_discs, tmp_path / "slides")
    return tmp_path / "slides" / "discs.tif"


@pytest.fixture
def case(discs):
    with lc.open_case(discs) as opened:
        yield opened


@pytest.fixture
def editor(case, discs):
    with lc.open_slide(discs) as slide:
        yield NucleusEditor(case, slide)


@pytest.fixture(scope="session")
def analyzed_lymphoma(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LYMPHCAD_HOME", str(tmp_path_factory.mktemp("home")))
        return plain_lymphoma.make(tmp_path_factory.mktemp("lymphoma"))


@pytest.fixture
def lymphoma(analyzed_lymphoma, tmp_path):
    """The path of a slide with twelve follicles of known count, with its analyzed case beside it."""
    shutil.copytree(analyzed_lymphoma.parent, tmp_path / "lymphoma")
    return tmp_path / "lymphoma" / analyzed_lymphoma.name


@pytest.fixture
def grader(lymphoma):
    with lc.open_case(lymphoma) as case, lc.open_slide(lymphoma) as slide:
        yield NucleusEditor(case, slide)


@pytest.fixture
def lymphcad(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["lymphcad", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run
