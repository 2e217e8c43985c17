import numpy as np
import pytest
from skimage import color, exposure

import napari_lymphcad as lc
from napari_lymphcad.stains.estimate import sparse_colors
from tests.helpers import write_tiff

AMOUNTS = np.random.default_rng(0).gamma(0.7, 0.7, (120, 120, 2)).clip(0, 2) + 0.06
VECTORS = np.array([(0.6, 0.74, 0.3), (0.2, 0.9, 0.39)])
TARGET, OTHER = ((225 * np.exp(-AMOUNTS @ v)).astype(np.uint8) for v in (VECTORS, [(0.55, 0.5, 0.25), (0.3, 1, 0.7)]))


@pytest.mark.parametrize("method", ["macenko", "vahadane"])
def test_one_section_in_two_stains_comes_out_alike(method):
    before, after = (
        np.abs(rgb - TARGET.astype(int)).mean() for rgb in (OTHER, lc.normalize_stain(OTHER, method, TARGET))
    )
    assert after < 3.5 < 8 < before


def test_sparse_factors_find_the_stains():
    amounts = AMOUNTS.reshape(-1, 2) * np.eye(2)[np.arange(14400) % 3 // 2]
    assert sparse_colors(amounts @ VECTORS) == pytest.approx(VECTORS, abs=0.02)


def test_reinhard_and_histogram_matching_against_scikit_image():
    own, wanted = color.rgb2lab(OTHER), color.rgb2lab(TARGET)
    shifted = (own - own.mean((0, 1))) / own.std((0, 1)) * wanted.std((0, 1)) + wanted.mean((0, 1))
    expected = {
        "reinhard": 255 * color.lab2rgb(shifted),
        "histogram": exposure.match_histograms(OTHER, TARGET, channel_axis=2),
    }
    for method, rgb in expected.items():
        assert np.abs(lc.normalize_stain(OTHER, method, TARGET) - rgb.astype(float)).mean() < 1.2


@pytest.mark.parametrize("method", ["macenko", "vahadane", "reinhard", "histogram", "white"])
@pytest.mark.parametrize("glass", [255, 236])
def test_glass_stays_white_alone_and_beside_tissue(method, glass):
    blank = np.full((120, 400, 3), glass, np.uint8)
    for rgb in (blank, np.hstack([blank, OTHER]), blank[:1, :1]):
        assert lc.normalize_stain(rgb, method)[:, :400].min() >= glass


def test_gaps_between_cells_are_recolored_with_the_tissue():
    rgb = OTHER.copy()
    rgb[:, 60:64] = rgb[:40, :40] = 250
    normalized = lc.normalize_stain(rgb, "reinhard", TARGET // 2)
    assert normalized[:, 60:64].max() < 200
    assert normalized[:24, :24].min() == 250


def test_white_balance_by_hand():
    assert lc.normalize_stain(np.uint8([[(250, 200, 150), (50, 40, 30)]]), "white").tolist() == [[[255] * 3, [51] * 3]]


def test_a_slide_is_written_in_a_references_colors_and_never_over_itself(lymphcad, tmp_path):
    slide, target = (
        write_tiff(tmp_path / "a.tif", np.repeat(np.repeat(OTHER, 9, 0), 9, 1)),
        write_tiff(tmp_path / "b.tif", TARGET),
    )
    assert lymphcad("normalize", slide, "-o", "out.ome.tif", "--target", target)[0] == 0
    with lc.open_slide(tmp_path / "out.ome.tif") as written:
        assert (written.mpp, len(written.levels)) == (0.25, 2)
        assert np.abs(written.read(*written.box)[4::9, 4::9] - TARGET.astype(int)).mean() < 6
    assert "never written over" in lymphcad("normalize", slide, "-o", slide, "--overwrite")[2]
    with pytest.raises(lc.LymphCADError, match="almost blank"):
        lc.normalize_stain(OTHER, target=np.full((9, 9, 3), 250, np.uint8))
