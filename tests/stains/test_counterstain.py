import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.stains.counterstain import deepening
from napari_lymphcad.stains.density import DAB, Stains, separate
from training.datasets import read_rgb

H_DAB = Stains(second=DAB, names=("Hematoxylin", "DAB", "Residual"))


def stripes(blue):
    """Glass, negative nuclei and positive nuclei."""
    amounts = np.repeat([[[0, 0], [blue, 0], [blue, 0.6]]], 200, axis=0)
    return np.rint(255 * 10 ** -(amounts @ H_DAB.vectors[:2])).astype(np.uint8)


def test_only_faint_blue_is_deepened():
    deepened = deepening(rgb := stripes(0.15), H_DAB)(rgb)
    assert separate(deepened, H_DAB)[0, 1, 0] == pytest.approx(0.4, abs=0.02)
    assert np.array_equal(deepened[:, ::2], rgb[:, ::2])


@pytest.mark.parametrize(("blue", "stains"), [(0.6, H_DAB), (0.15, Stains())])
def test_strong_counterstains_and_h_and_e_are_left_alone(blue, stains):
    assert np.array_equal(deepening(rgb := stripes(blue), stains)(rgb), rgb)


def test_a_faded_counterstain_keeps_its_nuclei(data):
    rgb = read_rgb(data / "lymphoid/slides/node-cytokeratin-follicle.jpg")[400:900, 400:900]
    faded = (255 * (rgb / 255) ** 0.3).astype(np.uint8)
    faded[:40, :60] = rgb[:40, :60] = (120, 80, 50)  # without any brown, so pale a slide is not taken for IHC
    assert lc.segment_nuclei(faded, 0.48).max() > 0.85 * lc.segment_nuclei(rgb, 0.48).max()
