"""PNG, JPEG and BMP. They have no tiles, so they are decoded whole, once."""

import warnings
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.pixels import as_rgb
from napari_lymphcad.slide.calibration import Calibration
from napari_lymphcad.slide.levels import ArrayLevel, upright
from napari_lymphcad.slide.source import Source, check_piece

_ORIENTATION = 0x0112


def opened(path: Path) -> ImageFile.ImageFile:
    """Not yet decoded, and known to be of a size that can be."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=["PNG", "JPEG", "BMP"])
    except UnidentifiedImageError:
        raise SlideError(
            f"{path.name} is not an image that LymphCAD reads. Use a scanner's own format, DICOM, OME-Zarr, TIFF, PNG, "
            "JPEG or BMP."
        ) from None
    except Image.DecompressionBombError:
        raise SlideError(f"{path.name} is too large for its format. Save it as a tiled TIFF.") from None
    check_piece(path.name, *image.size)
    return image


def open_picture(path: Path) -> Source:
    with opened(path) as image:
        # Pillow keeps only the high byte of 16-bit color, and a camera may use no more than the low twelve bits.
        if image.format == "PNG" and ";16" in str(image.tile[0].args):
            pixels = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
            pixels = pixels if pixels.shape[2] >= 3 else pixels[..., [0, 0, 0]]
        else:
            mode = "RGBA" if image.has_transparency_data else "RGB"
            pixels = np.asarray(image if image.mode == mode else image.convert(mode))
        across, down = (float(value) for value in image.info.get("dpi", (0, 0)))
        level = upright(ArrayLevel(as_rgb(pixels)), image.getexif().get(_ORIENTATION, 1))
        icc = image.info.get("icc_profile") if image.mode.startswith(("RGB", "P")) else None
    recorded = (
        Calibration.recorded(1 / across, 1 / down, "inch", "the file's dpi") if across > 0 < down else Calibration()
    )
    return Source([level], recorded, icc=icc)
