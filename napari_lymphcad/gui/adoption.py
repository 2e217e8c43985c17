"""Work on an image layer that is already in the viewer."""

from pathlib import Path

import numpy as np
from napari.layers import Image, Layer

from napari_lymphcad.case.locate import case_of
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError, SlideError
from napari_lymphcad.core.units import is_plausible
from napari_lymphcad.gui.pyramid import slide_in
from napari_lymphcad.gui.session import Session
from napari_lymphcad.slide.slide import Slide, open_slide


def is_rgb_image(layer: Layer) -> bool:
    return isinstance(layer, Image) and bool(layer.rgb) and layer.ndim == 2


def microns_per_pixel(layer: Layer) -> float | None:
    """A layer's pixel size, if its scale is in a unit of length."""
    unit = layer.units[-1]
    if not unit.is_compatible_with("um"):
        return None
    mpp = float((layer.scale[-1] * unit).to("um").magnitude)
    return mpp if is_plausible(mpp) else None


def adopt(session: Session, layer: Image) -> None:
    if session.document and session.document.layer is layer:
        return
    with session.guarded():
        plain = np.allclose(layer.rotate, np.eye(2)) and np.allclose(layer.affine.affine_matrix, np.eye(3))
        if not plain or np.any(layer.shear) or not np.isclose(*layer.scale):
            raise InputError(f"{layer.name} is rotated or stretched. Reset its transform to analyze it.")
        slide = slide_in(layer) or _slide_of_pixels(layer)
        case = case_of(slide, Path(layer.metadata["case"]) if slide_in(layer) and "case" in layer.metadata else None)
        if case.mpp is None and (mpp := microns_per_pixel(layer)):
            case.calibrate(mpp, "the layer's scale")
        session.show(slide, case, layer)


def _slide_of_pixels(layer: Image) -> Slide:
    """The file that another reader took the layer from, if it still shows that; so its case is found."""
    pixels = Slide.from_arrays(list(layer.data) if layer.multiscale else [layer.data], name=layer.name)
    if not layer.source.path:
        return pixels
    try:
        file = open_slide(layer.source.path)
    except SlideError:
        return pixels
    middle = Box(pixels.width // 2, pixels.height // 2, 0, 0).padded(128)
    same = file.box == pixels.box and np.abs(file.read(*middle).astype(int) - pixels.read(*middle)).mean() < 1
    return file if same else pixels
