import subprocess
import sys

import numpy as np
import pytest

import napari_lymphcad as lc


def test_importing_the_package_and_analyzing_classically_load_no_viewer_and_no_torch():
    code = (
        "import sys, napari_lymphcad as lc; assert 'numpy' not in sys.modules; import numpy;"
        "lc.segment_nuclei(numpy.zeros((9, 9, 3), 'u1'), 0.5, 'watershed'); lc.analyze;"
        "print({'napari', 'qtpy', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (131, 77)])
@pytest.mark.parametrize("mpp", [0.1, 0.37, 1.1])
def test_any_size_and_pixel_size_gives_that_shape(rendered, shape, mpp):
    rgb = rendered[0][: shape[0], : shape[1]]
    for method in ("network", "watershed"):
        labels = lc.segment_nuclei(rgb, mpp, method)
        assert labels.shape == shape
        assert len(lc.classify_centroblasts(rgb, labels, mpp)) == len(np.unique(labels[labels > 0]))
    assert lc.segment_follicles(rgb, mpp).shape == shape


@pytest.mark.parametrize("method", ["network", "watershed"])
@pytest.mark.parametrize(("value", "noise"), [(255, 0), (238, 3), (0, 0)])
def test_blank_glass_has_no_objects(method, value, noise):
    rgb = np.random.default_rng(0).normal(value, noise, (300, 300, 3)).clip(0, 255).astype(np.uint8)
    assert lc.segment_nuclei(rgb, 0.5, method).max() == 0
    assert lc.segment_follicles(rgb, 2).max() == 0


def test_other_depths_and_alpha_give_the_same_result(rendered):
    rgb = rendered[0][:90, :90]
    for other in (rgb / 255, rgb.astype(np.uint16) * 257, np.dstack([rgb, np.full((90, 90), 255, np.uint8)])):
        assert np.array_equal(lc.deconvolve(other), lc.deconvolve(rgb))


def test_bad_arguments_name_the_cause():
    rgb = np.zeros((5, 5, 3), np.uint8)
    for call, cause in [
        (lambda: lc.segment_nuclei(rgb[..., 0], 0.5), "color image"),
        (lambda: lc.segment_nuclei(rgb, None), "pixel size is unknown"),
        (lambda: lc.segment_nuclei(rgb, -1), "not a plausible"),
        (lambda: lc.segment_nuclei(rgb, 0.5, "watersed"), "Did you mean 'watershed'"),
        (lambda: lc.measure_nuclei(rgb, np.zeros((4, 5), int), 0.5), "must match"),
    ]:
        with pytest.raises(lc.LymphCADError, match=cause):
            call()
    with pytest.warns(UserWarning, match="cannot be resolved"):
        assert not lc.segment_nuclei(rgb, 4).any()
