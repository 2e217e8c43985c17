import shutil

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis.strategies import binary, integers
from typer.testing import CliRunner

import napari_lymphcad as lc
from napari_lymphcad.case.objects import RegionKind, classes_of
from napari_lymphcad.cells.classifier import CellClassifier, Cells, Examples, classifier_from
from napari_lymphcad.cli.main import app
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.learn.kernel import fit_kernel
from napari_lymphcad.workflows import learning, region_editor, tuning
from napari_lymphcad.workflows.nucleus_editor import NucleusEditor
from tests.helpers import write_tiff
from tests.lymphoma import CENTERS, LOOK_ALIKE, agree_with_the_machine


def call_look_alikes(editor, name, count=8):
    for x, y in CENTERS[:count]:
        editor.call(editor.at(x + LOOK_ALIKE[0], y + LOOK_ALIKE[1]), name)
        editor.call(editor.at(x, y), "Centroblast")


def test_leave_one_out_equals_fitting_without_each():
    rng = np.random.default_rng(0)
    features, classes = rng.normal(0, 0.4, (25, 4)).astype("f4"), rng.integers(3, size=25)
    prior = rng.dirichlet([1] * 3, 25).astype("f4")
    for index, support in enumerate(fit_kernel(features, classes, prior)[1]):
        model = fit_kernel(*(np.delete(part, index, 0) for part in (features, classes, prior)))[0]
        assert support == pytest.approx(model(features[[index]], prior[[index]])[0], abs=0.01)


def test_it_replaces_the_criteria_only_when_it_agrees_better(grader):
    with pytest.raises(InputError, match="too little"):
        learning.train_on([grader.case])
    agree_with_the_machine(grader, [1, 2, 3])
    assert not learning.train_on([grader.case]).agreement.is_better
    call_look_alikes(grader, "Centroblast", 12)
    grader.classify(grader.within(shapely.box(0, 0, 220, 220)), 2)
    assert learning.train_on([grader.case]).agreement.is_better


def test_a_trained_classifier_brings_its_classes_to_another_case_and_stays_with_it(grader, lymphoma, tmp_path):
    other = shutil.copy(grader.case.path, tmp_path / "other.lymphcad")
    call_look_alikes(grader, "Dendritic cell")
    run = CliRunner().invoke(app, ["train", str(lymphoma), "-o", str(model := tmp_path / "a.safetensors")])
    assert "Agrees with 100% of 16 decisions" in run.stdout
    lc.analyze(lymphoma, case=other, tasks=["centroblasts"], settings={"centroblasts": {"model": model}}).close()
    model.unlink()
    with lc.analyze(lymphoma, case=other, tasks=["centroblasts"], region=shapely.box(0, 0, 999, 999)) as case:
        assert case.classes()[3].name == "Dendritic cell"
        assert np.bincount(classes_of(case.nuclei())).tolist() == [0, 60, 79 * 59 - 72, 12]
        assert case.counts().centroblasts_confirmed == 0


def test_with_several_slides_each_is_judged_unseen():
    rng = np.random.default_rng(0)

    def slide(shift, names):
        features = (rng.normal(0, 0.01, (20, 26)) + shift + np.repeat([0, 0.2], 10)[:, None]).astype("f4")
        return Examples(Cells(features, np.zeros(20, "f4"), np.ones(20, "f4")), np.repeat(names, 10).tolist())

    alike = CellClassifier.trained([slide(0, ["A", "B"]), slide(0, ["A", "B"])], {})
    unlike = CellClassifier.trained([slide(0, ["A", "B"]), slide(5, ["A", "B"])], {})
    assert (alike.agreement.learned, unlike.agreement.learned) == (40, 0)


@given(integers(0, 900), binary(max_size=3))
def test_a_damaged_classifier_is_refused_or_works(at, damage):
    cells = Cells(np.eye(26, dtype="f4")[:4], np.zeros(4, "f4"), np.ones(4, "f4"))
    content = CellClassifier.trained([Examples(cells, ["A", "A", "B", "B"])], {}).to_bytes()
    try:
        classifier = classifier_from(content[:at] + damage + content[at + max(len(damage), 1) :])
    except InputError:
        return
    assert len(classifier(cells).score) == 4


def test_fine_tuning_learns_a_readers_way_of_outlining(rendered, tmp_path):
    with (
        lc.analyze(path := write_tiff(tmp_path / "a.tif", rendered[0][:400, :500], 0.35)) as case,
        lc.open_slide(path) as slide,
    ):
        with pytest.raises(InputError, match="hold 0 nuclei"):
            next(tuning.tune(tuning.corrected_parts(case, slide), 0.35))
        nuclei = case.nuclei()
        NucleusEditor(case, slide).delete(
            [nuclei.take(nuclei["hematoxylin_mean"] < np.median(nuclei["hematoxylin_mean"]))]
        )
        region_editor.draw(case, RegionKind.CORRECTED, shapely.box(*case.box.bounds))
        job, corrected = tuning.tune(tuning.corrected_parts(case, slide), 0.35, steps=60), case.counts().nuclei
        with pytest.raises(StopIteration) as end:  # noqa: PT012
            while True:
                next(job)
    tuned = end.value.value
    assert 0.2 * corrected < tuned.held_back < 0.45 * corrected
    assert tuned.after.precision > tuned.before.precision + 0.05
    counts = [
        lc.segment_nuclei(rendered[0][:400, :500], 0.35, settings={"nuclei": {"model": model}}).max()
        for model in (tuned.settings.model, "")
    ]
    assert counts[0] < 0.9 * counts[1]
