import json

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import napari_lymphcad as lc
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, SlideError
from tests.helpers import write_tiff

RGB = np.random.default_rng(0).integers(90, 256, (300, 420, 3), np.uint8)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: tifffile.imwrite(path, RGB, tile=(64, 128), compression="zlib"),
        lambda path: tifffile.imwrite(path, RGB, rowsperstrip=37, compression="lzw"),
        lambda path: tifffile.imwrite(
            path, np.moveaxis(RGB, 2, 0), planarconfig="separate", photometric="rgb", tile=(64, 64)
        ),
        lambda path: tifffile.imwrite(path, RGB.astype(np.uint16) * 257, photometric="rgb"),
        lambda path: tifffile.imwrite(path, np.moveaxis(RGB, 2, 0).astype(">u2") * 257, byteorder=">", imagej=True),
        lambda path: tifffile.imwrite(
            path, np.moveaxis(RGB, 2, 0), ome=True, photometric="minisblack", metadata={"axes": "CYX"}
        ),
        lambda path: tifffile.imwrite(
            path, np.dstack([RGB, 0 * RGB[..., 0]]), photometric="rgb", extrasamples=["unspecified"]
        ),
        lambda path: Image.fromarray(RGB).convert("CMYK").save(path, "TIFF"),
        lambda path: path.write_bytes(imagecodecs.png_encode(np.rint(RGB * (4095 / 255)).astype(np.uint16))),
        lambda path: Image.fromarray(RGB).save(path, "PNG"),
        lambda path: Image.fromarray(RGB).convert("RGBA").save(path, "PNG"),
        lambda path: Image.fromarray(RGB).save(path, "BMP"),
    ],
)
def test_any_container_gives_the_same_pixels(tmp_path, write):
    write(path := tmp_path / "Lymphknoten é 淋巴.TIF")
    with lc.open_slide(path) as slide:
        assert (slide.width, slide.height, slide.mpp) == (420, 300, None)
        assert np.array_equal(slide.read(50, 30, 370, 270), RGB[30:, 50:])


def test_beyond_the_edge_is_white(tmp_path):
    with lc.open_slide(write_tiff(tmp_path / "a.tif", RGB)) as slide:
        rgb = slide.read(-5, 290, 20, 20)
    assert np.array_equal(rgb[:10, 5:], RGB[290:, :15])
    assert (rgb[10:] == 255).all()
    assert (rgb[:, :5] == 255).all()


@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turned_tiff_is_read_upright(tmp_path, orientation):
    tifffile.imwrite(tmp_path / "a.tif", RGB, tile=(64, 64), extratags=[(274, "H", 1, orientation)])
    stored = Image.fromarray(RGB)
    stored.getexif()[274] = orientation
    with lc.open_slide(tmp_path / "a.tif") as slide:
        assert np.array_equal(slide.read(10, 40, 100, 70), np.array(ImageOps.exif_transpose(stored))[40:110, 10:110])


def test_a_reduced_read_averages_the_pixels(tmp_path):
    with lc.open_slide(write_tiff(tmp_path / "a.tif", RGB)) as slide:
        small = slide.read_reduced(Box(20, 60, 400, 240), 4)
    assert np.abs(small - RGB[60:, 20:].reshape(60, 4, 100, 4, 3).mean((1, 3))).max() <= 0.5


def test_the_pixel_size_comes_with_its_source(tmp_path):
    metadata = {"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm"}
    tifffile.imwrite(tmp_path / "a.ome.tif", RGB, metadata=metadata)
    Image.fromarray(RGB).save(tmp_path / "a.jpg", dpi=(72, 72))
    assert str(lc.open_slide(tmp_path / "a.ome.tif").calibration) == "0.25 µm (OME metadata)"
    assert lc.open_slide(tmp_path / "a.jpg").mpp is None
    assert "72 dpi" in lc.open_slide(tmp_path / "a.jpg").calibration.source
    assert lc.open_slide(tmp_path / "a.jpg", mpp=0.5).mpp == 0.5
    with pytest.raises(InputError, match="not a plausible"):
        lc.open_slide(tmp_path / "a.jpg", mpp=0)


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg"])
@pytest.mark.parametrize("share", [0, 0.0001, 0.001, 0.5, 0.97])
def test_a_truncated_file_is_refused(tmp_path, name, share):
    path = tmp_path / name
    write_tiff(path, RGB) if name == "a.tif" else Image.fromarray(RGB).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(SlideError, match="cut short|not an image"):
        lc.open_slide(path)


def test_fluorescence_is_refused_as_channels_and_as_a_picture(tmp_path):
    glowing, channels = np.zeros_like(RGB), {"axes": "CYX", "Channel": {"Name": ["DAPI", "FITC", "Cy5"]}}
    glowing[50:90, 50:90, 2] = 200
    tifffile.imwrite(tmp_path / "a.ome.tif", np.moveaxis(RGB, 2, 0), photometric="minisblack", metadata=channels)
    tifffile.imwrite(
        tmp_path / "b.ome.tif", np.moveaxis(glowing, 2, 0), photometric="minisblack", metadata={"axes": "CYX"}
    )
    Image.fromarray(glowing).save(tmp_path / "a.png")
    for name in ("a.ome.tif", "b.ome.tif", "a.png"):
        with pytest.raises(SlideError, match="fluorescence"):
            lc.open_slide(tmp_path / name)


def test_every_slide_from_other_tools(data):
    for name, expected in json.loads((data / "formats" / "expected.json").read_text())["slides"].items():
        if "fluorescence" in name:
            with pytest.raises(SlideError, match="fluorescence"):
                lc.open_slide(data / "formats" / name)
            continue
        turned = "size_after_exif" in expected or "orientation_tag" in expected
        with lc.open_slide(data / "formats" / name) as slide:
            assert slide.box[2:] == (expected["width"], expected["height"])[:: -1 if turned else 1], name
            assert (len(slide.levels), slide.mpp) == (expected["levels"], expected["mpp"]), name
            x, y, width, height = expected["region"]
            rgb = slide.read(slide.width - y - height, x, height, width) if turned else slide.read(x, y, width, height)
            for key in (key for key in expected if key.startswith("mean_rgb")):
                assert rgb.mean((0, 1)) == pytest.approx(expected[key], abs=2), name
