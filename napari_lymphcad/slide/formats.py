"""Choose the reader of a slide by what the file is, whatever it is called. Each is imported only when needed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tifffile import COMPRESSION, TiffFile

from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.slide import tiff
from napari_lymphcad.slide.picture import open_picture
from napari_lymphcad.slide.source import Source, is_dicom

SUFFIXES = (
    *(".svs", ".ndpi", ".vms", ".vmu", ".mrxs", ".scn", ".bif", ".czi", ".svslide", ".avs", ".dcm", ".zarr"),
    *(".tif", ".tiff", ".btf", ".tf8", ".qptiff", ".png", ".jpg", ".jpeg", ".bmp"),
)
"""For file dialogs."""
_ZARR_FILES = ("zarr.json", ".zattrs", ".zgroup")


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in _ZARR_FILES)


def open_source(path: Path) -> Source:
    if path.is_dir() and is_zarr(path):
        from napari_lymphcad.slide.omezarr import open_zarr

        return open_zarr(path)
    if path.name in _ZARR_FILES:  # a file dialog cannot pick the folder
        return replace(open_source(path.parent), path=path.parent)
    if path.is_dir() or is_dicom(path):
        from napari_lymphcad.slide.dicom import open_dicom

        return open_dicom(path)
    from napari_lymphcad.slide.vendor import open_vendor, vendor_of

    with path.open("rb") as file:
        head, vendor = file.read(4), vendor_of(path)
    if head in tiff.SIGNATURES and (
        vendor in (None, "generic-tiff") or (vendor == "aperio" and not _is_ycbcr_jpeg_2000(path))
    ):
        return tiff.open_tiff(path)
    if vendor:
        return open_vendor(path)
    if path.suffix.lower() == ".mrxs":  # on its own it is a small JPEG, which would open as if it were the slide
        raise SlideError(f"{path.name} needs the folder {path.stem} beside it. Copy both together.")
    return open_picture(path)


def _is_ycbcr_jpeg_2000(path: Path) -> bool:
    """Its tiles do not say that they are YCbCr, which OpenSlide knows."""
    with TiffFile(path) as file:
        return bool(file.pages.first.compression == COMPRESSION.APERIO_JP2000_YCBC)


def is_slide_folder(path: Path) -> bool:
    return path.is_dir() and (is_zarr(path) or any(map(is_dicom, islice(path.iterdir(), 200))))


def slides_in(folder: Path) -> Iterator[Path]:
    """At any depth, by name. Hidden files, and the data folders of MRXS slides, are passed over."""
    if is_slide_folder(folder):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "__")):
            continue
        if path.is_dir() and not path.is_symlink() and not (path / "Slidedat.ini").exists():
            yield from slides_in(path)
        elif path.is_file() and path.suffix.lower() in SUFFIXES:
            yield path
