"""PNG, JPEG and BMP. They have no tiles, so they are decoded whole, once."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.pixels import as_rgb
from napari_lymphcad.slide.calibration import MICRONS_PER, Calibration
from napari_lymphcad.slide.levels import ArrayLevel, Level


def open_picture(path: Path) -> tuple[list[Level], Calibration]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(path, formats=["PNG", "JPEG", "BMP"])
    except UnidentifiedImageError:
        raise SlideError(
            f"{path.name} is not an image that LymphCAD reads. Use TIFF, OME-TIFF, SVS, PNG, JPEG or BMP."
        ) from None
    except Image.DecompressionBombError:
        raise SlideError(f"{path.name} is too large for its format. Save it as a tiled TIFF.") from None
    with image:
        dpi = float(image.info.get("dpi", (0,))[0])
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # 16-bit gray, which converting would clip
            pixels = np.dstack([np.asarray(image)] * 3)
        else:
            pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    calibration = Calibration.recorded(MICRONS_PER["inch"] / dpi, "the file's dpi") if dpi > 0 else Calibration()
    return [ArrayLevel(as_rgb(pixels))], calibration
