import numpy as np
import pytest

from napari_lymphcad.core.box import Box
from napari_lymphcad.core.units import HPF_MM2
from napari_lymphcad.synthetic.population import Kind
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue


def test_a_part_equals_that_part_of_the_whole(tissue, rendered):
    box = Box(333, 501, 200, 150)
    rgb, labels = tissue.render(box)
    assert np.abs(rgb.astype(int) - rendered[0][box.within(tissue.box)]).max() <= 1
    assert np.array_equal(labels, rendered[1][box.within(tissue.box)])


def test_the_seed_decides_the_pixels():
    first, again, other = (SyntheticTissue(200, 100, seed=seed).render()[0] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("density", [0, 10, 25])
def test_follicles_hold_the_centroblasts_asked_for(density):
    tissue = SyntheticTissue(3000, 3000, mpp=0.5, specimen=Specimen(centroblasts_per_hpf=density))
    fields = sum(follicle.area for follicle in tissue.follicles()) * 0.25e-6 / HPF_MM2
    assert (tissue.cells.kind == Kind.CENTROBLAST).sum() / fields == pytest.approx(density, abs=0.5)
