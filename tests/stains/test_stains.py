import numpy as np
import pytest

import napari_lymphcad as lc
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.stains.density import DAB, EOSIN, HEMATOXYLIN, WHITE
from napari_lymphcad.stains.estimate import EstimatedSettings, macenko, picked_vector


def unit(vector):
    return np.array(vector) / np.linalg.norm(vector)


def stained(amounts, first, second, white=WHITE):
    return np.rint(np.array(white) * 10 ** -(amounts @ [unit(first), unit(second)])).astype(np.uint8)


AMOUNTS = np.random.default_rng(0).uniform(-0.3, 0.8, (120, 120, 2)).clip(0)


@pytest.mark.parametrize(("method", "second"), [("he", EOSIN), ("hdab", DAB)])
def test_deconvolution_gives_back_base_10_optical_density(method, second):
    found = lc.deconvolve(stained(AMOUNTS, HEMATOXYLIN, second), method)
    assert found.dtype == np.float32
    assert np.abs(found - np.dstack([AMOUNTS, np.zeros((120, 120))])).mean() < 0.003


def test_a_slides_own_vectors_and_glass_are_estimated():
    first, second, white = (0.55, 0.76, 0.35), (0.18, 0.88, 0.44), (240, 236, 244)
    stains = macenko(stained(AMOUNTS, first, second, white), EstimatedSettings())
    assert stains.first == pytest.approx(unit(first), abs=0.03)
    assert stains.second == pytest.approx(unit(second), abs=0.03)
    assert stains.white == pytest.approx(white, abs=1)


def test_a_brown_second_stain_is_recognized_as_dab():
    assert macenko(stained(AMOUNTS, HEMATOXYLIN, DAB), EstimatedSettings()).names[1] == "DAB"


@pytest.mark.parametrize(("shape", "value"), [((200, 200), 250), ((200, 200), 0), ((200, 200), 120), ((2, 2), 90)])
def test_with_nothing_to_estimate_from_the_standard_vectors_are_used_and_it_says_so(shape, value):
    with pytest.warns(UserWarning, match="standard H&E vectors"):
        assert np.isfinite(lc.deconvolve(np.full((*shape, 3), value, np.uint8), "estimated")).all()


def test_a_vector_is_picked_from_pixels_of_one_stain():
    pixels = stained(AMOUNTS * (0, 1) + (0, 0.1), HEMATOXYLIN, DAB).reshape(-1, 3)
    assert picked_vector(pixels, WHITE) == pytest.approx(unit(DAB), abs=0.01)
    with pytest.raises(InputError, match="unstained"):
        picked_vector(np.full((50, 3), 253, np.uint8), WHITE)


def test_two_equal_vectors_are_refused():
    with pytest.raises(InputError, match="same color"):
        lc.deconvolve(np.ones((2, 2, 3), np.uint8), "custom", first=DAB, second=DAB)
