import io

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

import napari_lymphcad as lc
from napari_lymphcad.case.locate import slide_of
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.slide.calibration import Calibration
from tests.helpers import WATERSHED, disc_image, write_tiff
from tests.slide import containers

RGB = cv2.GaussianBlur(disc_image(416, 290), (0, 0), 1)
WRITERS = {
    "a.tif": lambda path: write_tiff(path, RGB, 0.25),
    "a.DCM": lambda path: containers.dicom(path, RGB, 0.25),
    "b.dcm": lambda path: containers.dicom(path, RGB, 0.25, codec="jpeg", fragments=2),
    "c.dcm": lambda path: containers.dicom(path, RGB, 0.25, codec="jpeg2k"),
    "a.ndpi": lambda path: containers.ndpi(path, RGB, 0.25, (0, 0)),
    "a.scn": lambda path: containers.leica(path, RGB, 0.25, (0, 0), (416, 291)),
    "a.ome.zarr": lambda path: containers.ome_zarr(path, RGB, 0.25),
    "b.zarr": lambda path: containers.ome_zarr(path, RGB, 0.25, 2),
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_slide_in_any_container_gives_the_same_colors_size_and_counts(tmp_path, name):
    (folder := tmp_path / "淋巴 é").mkdir()
    with (
        lc.analyze(WRITERS[name](folder / name), settings=WATERSHED, tasks=["nuclei"]) as case,
        slide_of(case) as slide,
    ):
        assert slide.mpp == 0.25
        assert np.abs(slide.read(30, 20, 380, 260) - RGB[20:280, 30:410].astype(int)).max() <= 4
        assert case.counts()[:2] == (24, 1)


def test_a_dicom_folder_and_any_of_its_files_are_one_slide_whose_label_is_no_level(tmp_path):
    files = [
        containers.dicom(tmp_path / "scan" / "0", 255 - RGB, 5, kind="LABEL"),
        containers.dicom(tmp_path / "scan" / "1", RGB[::2, ::2], 0.5),
        containers.dicom(tmp_path / "scan" / "2", RGB, 0.25, without=[(128, 64)]),
    ]
    for path in (tmp_path / "scan", *files):
        with lc.open_slide(path) as slide:
            assert (slide.path, slide.mpp, [level.box.width for level in slide.levels]) == (files[2], 0.25, [416, 208])
            assert (slide.read(128, 64, 64, 64) == 255).all()
            assert np.array_equal(slide.read(0, 128, 416, 100), RGB[128:228])
    with lc.analyze(tmp_path / "scan", settings=WATERSHED, tasks=["nuclei"]) as case:
        for name in ("a.geojson", "a.csv", "a.coco.json"):
            lc.export(case, tmp_path / name)
        lc.write_report(case, tmp_path / "a.html")
    assert not any(b"Doe" in path.read_bytes() for path in (case.path, *tmp_path.glob("a.*")))


def test_transparent_and_unscanned_areas_are_glass(tmp_path):
    Image.fromarray(
        np.dstack([RGB * (np.arange(416) < 200)[:, None], np.tile(255 * (np.arange(416) < 200), (290, 1))]).astype("u1")
    ).save(tmp_path / "a.png")
    containers.ome_zarr(tmp_path / "a.zarr", np.where((np.arange(416) < 192)[:, None], RGB, 0), 0.25)
    for name in ("a.png", "a.zarr"):
        assert (lc.open_slide(tmp_path / name).read(200, 0, 216, 290) == 255).all()
    with lc.open_slide(containers.leica(tmp_path / "a.scn", RGB, 0.25, (700, 100), (1500, 900))) as slide:
        assert (slide.box[2:], slide.scanned) == ((1500, 900), (700, 100, 416, 290))
        assert (slide.read(0, 0, 700, 900) == 255).all()
        assert np.array_equal(slide.read(*slide.scanned), RGB)


@pytest.mark.parametrize("compression", ["jpeg", None])
def test_ycbcr_keeps_its_colors(tmp_path, compression):
    stored = RGB if compression else cv2.cvtColor(RGB, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]]
    tifffile.imwrite(
        tmp_path / "a.tif",
        stored,
        photometric="rgb" if compression else "ycbcr",
        compression=compression,
        subsampling=(1, 1),
    )
    assert lc.open_slide(tmp_path / "a.tif").read(0, 0, 416, 290).mean((0, 1)) == pytest.approx(
        RGB.mean((0, 1)), abs=1.5
    )


def test_a_color_profile_changes_the_display_and_not_the_pixels(tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red : red + 4], profile[blue : blue + 4] = b"bXYZ", b"rXYZ"
    ImageCms.ImageCmsProfile(io.BytesIO(profile))
    tifffile.imwrite(tmp_path / "a.tif", RGB, iccprofile=bytes(profile))
    with lc.open_slide(tmp_path / "a.tif") as slide:
        assert np.array_equal(slide.read(*slide.box), RGB)
        assert np.abs(slide.thumbnail(500) - RGB[..., ::-1].astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("stated", "mpp", "words"),
    [
        ((250, 250, "nm"), 0.25, "file"),
        ((0.0005, None, "Millimeters"), 0.5, "file"),
        ((0.25, 0.26, "µm"), pytest.approx(0.25495, abs=1e-5), "0.25 by 0.26"),
        ((0.25, 0.5, "µm"), None, "not square"),
        ((0, 0, "µm"), None, "no microscope's"),
        ((25, 25, "µm"), None, "no microscope's"),
        ((0.0025, None, "µm"), None, "no microscope's"),
        ((1 / 96, None, "inch"), None, "96 dpi"),
        ((1, 1, "pixel"), None, "not recorded"),
    ],
)
def test_stated_pixel_sizes(stated, mpp, words):
    calibration = Calibration.recorded(*stated, "file")
    assert calibration.mpp == mpp
    assert words in calibration.source


def test_a_size_that_does_not_fit_the_objective_is_not_believed():
    assert [Calibration.recorded(mpp, None, "um", "file", 60).mpp for mpp in (0.17, 17)] == [0.17, None]


def test_refusals_name_their_cause(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.mrxs", "JPEG")
    Image.new("1", (20_000, 20_000)).save(tmp_path / "bomb.png")
    tifffile.imwrite(
        tmp_path / "bomb.tif", iter([b"x"]), shape=(60_000, 60_000), dtype="u1", compression="zlib", rowsperstrip=60_000
    )
    (tmp_path / "empty").mkdir()
    for name, words in (
        ("a.mrxs", "needs the folder"),
        ("bomb.png", "too large"),
        ("bomb.tif", "too large"),
        ("empty", "no DICOM"),
    ):
        with pytest.raises(SlideError, match=words):
            lc.open_slide(tmp_path / name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*list(WRITERS)[:6], "a.png", "a.jpg", "a.ome.tif"])
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.data())
def test_a_damaged_slide_is_refused_or_read(tmp_path, name, data):
    if not (whole := tmp_path / "whole" / name).exists():
        whole.parent.mkdir()
        plain = {"a.ome.tif": lambda path: tifffile.imwrite(path, RGB, metadata={"PhysicalSizeX": 0.25}, tile=(64, 64))}
        (WRITERS | plain).get(name, Image.fromarray(RGB).save)(whole)
    content = bytearray(whole.read_bytes())
    for at in data.draw(st.lists(st.integers(-500, 900), max_size=3)):
        content[at] = data.draw(st.integers(0, 255))
    (tmp_path / name).write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        with lc.open_slide(tmp_path / name) as slide:
            assert slide.read(0, 0, 420, 300).shape == (300, 420, 3)
    except SlideError as error:
        message = str(error)
        assert name in message
