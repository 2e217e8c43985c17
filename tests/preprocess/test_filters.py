import numpy as np
import pytest
from scipy import ndimage, stats
from skimage import color, exposure

import napari_lymphcad as lc
from napari_lymphcad.preprocess.channels import CHANNEL
from napari_lymphcad.preprocess.filters import BACKGROUND, CONTRAST, SMOOTH
from napari_lymphcad.preprocess.picture import Picture, disk
from napari_lymphcad.stains.density import Stains, nuclear_density

RGB = (
    ndimage.gaussian_filter(np.random.default_rng(0).normal(150, 160, (96, 96, 3)), (2, 2, 0.4))
    .clip(30, 250)
    .astype("u1")
)
STAIN = nuclear_density(RGB, Stains())
R, G, B = RGB.astype(float).transpose(2, 0, 1)


def applied(step, method, stain=STAIN, **values):
    picture = Picture(RGB, 0.5, Stains(), stain.copy())
    return step.run(picture, settings=step.settings({"method": method, **values}))(picture)


def alike(a, b):
    return abs(np.corrcoef(a.ravel(), b.ravel())[0, 1])


CHANNELS = {
    "stain": lc.deconvolve(RGB)[..., 0],
    "gray": 0.299 * R + 0.587 * G + 0.114 * B,
    "red": R,
    "blue-ratio": B / (1 + R + G) / (1 + R + G + B),
    "unitone": np.linalg.svd(RGB.reshape(-1, 3) - RGB.mean((0, 1)), full_matrices=False)[0][:, 0],
    "hsv": color.rgb2hsv(RGB)[..., 1],
    "hsi": R + G + B,
    "lab": color.rgb2lab(RGB)[..., 0],
    "luv": color.rgb2luv(RGB)[..., 1],
    "ycbcr": B - (0.299 * R + 0.587 * G + 0.114 * B),
    "yiq": 0.596 * R - 0.275 * G - 0.321 * B,
    "yuv": R - (0.299 * R + 0.587 * G + 0.114 * B),
}


@pytest.mark.parametrize("name", sorted(CHANNEL.methods.keys() - {"discriminant"}))
def test_each_channel_is_its_formula_turned_and_scaled_like_the_stain(name):
    channel = applied(CHANNEL, name)
    assert alike(channel, CHANNELS[name]) > 0.999
    assert np.corrcoef(channel.ravel(), STAIN.ravel())[0, 1] > 0
    assert (channel.mean(), channel.std()) == pytest.approx((STAIN.mean(), STAIN.std()), abs=1e-3)


def test_the_discriminant_finds_the_color_that_the_scribbles_differ_in():
    a = color.rgb2lab(RGB)[..., 1]
    assert alike(applied(CHANNEL, "discriminant", model=lc.learn_pixels(RGB, np.where(a > 0, 1, 2), 0.5)), a) > 0.98
    with pytest.raises(lc.LymphCADError, match="scribbl"):
        applied(CHANNEL, "discriminant")


POSITIVE = STAIN.clip(0.05)


@pytest.mark.parametrize(
    ("step", "method", "values", "expected"),
    [
        (SMOOTH, "gaussian", {"sigma_um": 1}, ndimage.gaussian_filter(POSITIVE, 2)),
        (SMOOTH, "median", {"radius_um": 1}, ndimage.median_filter(POSITIVE, 5)),
        (SMOOTH, "rank", {"radius_um": 1}, ndimage.percentile_filter(POSITIVE, 70, footprint=disk(2))),
        (BACKGROUND, "none", {}, POSITIVE),
        (BACKGROUND, "flatten", {"radius_um": 4}, POSITIVE - ndimage.uniform_filter(POSITIVE, 25) + POSITIVE.mean()),
        (BACKGROUND, "top-hat", {"radius_um": 4}, ndimage.white_tophat(POSITIVE, 17)),
        (BACKGROUND, "bottom-hat", {}, POSITIVE - ndimage.black_tophat(POSITIVE, footprint=disk(3))),
        (
            CONTRAST,
            "stretch",
            {"clipped": 0.5},
            exposure.rescale_intensity(POSITIVE, tuple(np.percentile(POSITIVE, [0.5, 99.5]))),
        ),
        (CONTRAST, "sigmoid", {}, exposure.adjust_sigmoid(POSITIVE, np.percentile(POSITIVE, 70), 2.5 / POSITIVE.std())),
        (CONTRAST, "equalize", {}, stats.rankdata(POSITIVE.round(2), "max").reshape(96, 96) / 96**2),
    ],
)
def test_each_filter_against_scipy_or_scikit_image(step, method, values, expected):
    assert np.abs(applied(step, method, POSITIVE, **values) - expected)[20:-20, 20:-20].max() < 0.011


def test_clahe_gives_a_faint_half_more_of_the_contrast():
    stain = np.where(np.arange(96) < 48, 0.3 + 0.2 * POSITIVE, POSITIVE).astype(np.float32)
    before, after = (image[:, :24].std() / image[:, 72:].std() for image in (stain, applied(CONTRAST, "clahe", stain)))
    assert after > 1.25 * before
