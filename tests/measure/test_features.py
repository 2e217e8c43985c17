import mahotas
import numpy as np
import pytest
from scipy import ndimage, stats
from skimage import feature, filters

import napari_lymphcad as lc
from napari_lymphcad.measure.features import FAMILIES
from napari_lymphcad.measure.features.patterns import local_shapes
from napari_lymphcad.measure.graphs import GRAPHS

GRAY = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 200, (64, 64)), 1.2).clip(8, 250).astype(np.uint8)
Y, X = np.indices((64, 64))
DISC, WHOLE = np.hypot(X - 32, Y - 32) < 20, np.ones((64, 64), int)
STRIPES = (X // 4 % 2 * 128 + 40).astype(np.uint8)


def measured(family, gray=GRAY, labels=DISC, **options):
    return lc.measure_features(np.dstack([gray] * 3), labels, 0.5, family, **options).iloc[0]


def test_the_shape_of_a_disc_and_of_a_square():
    disc, square = measured("shape"), measured("shape", labels=(abs(X - 32) <= 15) & (abs(Y - 32) <= 15))
    assert [disc.extent, disc.curvature_mean, disc.radius_135_um] == pytest.approx([np.pi / 4, 1 / 10, 10], rel=0.06)
    assert [square.extent, square.radius_45_um / square.radius_0_um] == pytest.approx([1, 2**0.5], rel=0.04)
    assert square.ellipse_residual > 4 * disc.ellipse_residual
    assert square.fourier_4 > 0.05 > 0.005 > square.fourier_3


def test_zernike_moments_ignore_turn_and_vanish_on_a_disc():
    bar = (abs(X - 32) < 20) & (abs(Y - 30) < 6)
    assert measured("zernike", labels=bar)[3:].to_numpy() == pytest.approx(
        measured("zernike", labels=bar.T)[3:].to_numpy()
    )
    assert measured("zernike").zernike_2_2 < 0.01 < measured("zernike", labels=bar).zernike_2_2


def test_the_ring_of_cytoplasm():
    assert measured("cytoplasm", 0 * GRAY + 150).nucleus_to_cytoplasm == pytest.approx(
        20**2 / (26**2 - 20**2), rel=0.06
    )


def test_color_and_gradient_against_scipy():
    row, values = measured("color,gradient"), GRAY[DISC].astype(float)
    expected = [
        values.mean(),
        values.std(),
        stats.skew(values),
        stats.kurtosis(values),
        stats.entropy(np.bincount(GRAY[DISC] // 4), base=2),
    ]
    assert [row[f"green_{name}"] for name in ("mean", "std", "skewness", "kurtosis", "entropy")] == pytest.approx(
        expected
    )
    assert row.red_bin_3 == pytest.approx((values // 32 == 3).mean())
    slope = np.hypot(*(ndimage.sobel(GRAY.astype(float), axis) for axis in (0, 1))) / 8
    assert row.gradient_mean == pytest.approx(slope[DISC].mean())


def test_haralick_against_mahotas():
    expected = mahotas.features.haralick((GRAY >> 3) * DISC, ignore_zeros=True, use_x_minus_y_variance=True).mean(0)
    assert measured("haralick")[3:].to_numpy() == pytest.approx(expected)


def test_stripes_by_hand():
    row = measured("runs,difference,tamura,wavelet", STRIPES, WHOLE)
    # 1,024 runs of 4 across, and 64 of 64 down.
    assert [row.runs_long, row.runs_percentage] == pytest.approx([(1024 * 16 + 64 * 4096) / 1088, 1088 / 8192])
    assert row.runs_length_nonuniformity == pytest.approx((1024**2 + 64**2) / 1088)
    assert row.difference_mean == pytest.approx(16 * 30 / 124)
    assert [row.tamura_directionality, row.tamura_contrast] == pytest.approx([1, 64])
    assert [row.wavelet_1_v, row.wavelet_1_h, row.wavelet_1_d] == pytest.approx([64 * (15 / 64) ** 0.5, 0, 0], abs=1e-3)
    squares = [((X // side + Y // side) % 2 * 128).astype(np.uint8) for side in (2, 16)]
    fine, coarse = (measured("tamura", gray, WHOLE).tamura_coarseness for gray in squares)
    assert fine < 4 < 8 < coarse


def test_patterns_against_scikit_image():
    row = measured("lbp,gabor")
    assert row.lbp_3_9 == pytest.approx(
        (feature.local_binary_pattern(GRAY, 8, 3, "uniform")[DISC] == 9).mean(), abs=0.003
    )
    responses = [
        np.hypot(*filters.gabor(GRAY - GRAY.mean(), 1 / 4, turn * np.pi / 4))[DISC].mean() for turn in range(4)
    ]
    assert row.gabor_4_mean == pytest.approx(np.mean(responses), rel=0.03)


def test_autocorrelation_and_fractals_by_hand():
    row, shapes = measured("hlac,fractal", STRIPES, WHOLE), local_shapes()
    assert len(shapes) == 25
    assert [row.hlac_0, row[f"hlac_{shapes.index(((0, 0), (0, -1), (0, 1)))}"]] == [0.5, 0.25]
    assert [row.percolation_largest, row.percolation_pieces_per_um2] == [1 / 8, 8 / 1024]
    line, block = (measured("fractal", (200 * ~dark).astype(np.uint8), WHOLE) for dark in (X == 30, X < 50))
    assert (line.fractal_dimension, block.fractal_dimension) == pytest.approx((1, 2), abs=0.05)
    assert line.lacunarity_8 == pytest.approx(8)


def test_fisher_vectors_are_unit_long_and_tell_textures_apart():
    a, b, c = (measured("sift", gray, WHOLE)[3:].to_numpy() for gray in (GRAY, np.roll(GRAY, 19, 0), STRIPES))
    assert np.linalg.norm(a) == pytest.approx(1)
    assert np.linalg.norm(a - b) < np.linalg.norm(a - c)


def test_graphs_of_a_honeycomb():
    row, column = np.indices((9, 9)).reshape(2, -1)
    points = 10 * np.c_[column + row % 2 / 2, row * 0.75**0.5]
    middle = {name: values[40] for _, measure in GRAPHS.values() for name, values in measure(points).items()}
    expected = {
        "voronoi_area_um2": 86.6,
        "delaunay_neighbors": 6,
        "delaunay_edge_um": 10,
        "tree_edge_um": 10,
        "graph_clustering": 0.4,
    }
    assert {name: middle[name] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_blocks_give_the_spread_between_parts():
    row = measured("color", (X[:60, :60] // 12 * 10).astype(np.uint8), WHOLE[:60, :60], blocks=True)
    assert (row.red_mean_mean, row.red_mean_std, row.red_std_mean) == pytest.approx((20, 200**0.5, 0))


@pytest.mark.parametrize("family", FAMILIES.methods)
def test_every_family_takes_one_pixel_flat_color_and_nothing(family):
    rgb, labels = np.full((9, 7, 3), 120, np.uint8), np.zeros((9, 7), int)
    assert lc.measure_features(rgb, labels, 0.5, family).empty
    labels[0, 0], labels[4:, 3] = 70_000, 5
    for mpp in (0.5, 19):
        assert lc.measure_features(rgb, labels, mpp, family).label.tolist() == [5, 70_000]
