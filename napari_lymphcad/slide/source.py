"""What a reader of one format makes of a file."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.slide.calibration import Calibration
from napari_lymphcad.slide.levels import Level

LONGEST_PX = 2_000_000
LARGEST_PIECE_PX = 178_000_000
"""Of what has to be decoded in one piece: a tile, a strip, or a whole PNG or JPEG."""


@dataclass(frozen=True)
class Source:
    levels: Sequence[Level]
    calibration: Calibration
    close: Callable[[], None] = lambda: None
    icc: bytes | None = None
    scanned: Box | None = None
    """The part of the canvas that holds the scan, where that is not all of it."""
    center_offset_nm: tuple[float, float] | None = None
    """Of the image's center from the glass slide's, in an NDPI file."""
    path: Path | None = None
    """The file that stands for the slide, if it was opened by another."""
    has_separate_channels: bool = False


def is_dicom(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
    return False


def check_piece(name: str, width: int, height: int) -> None:
    if not 0 < width * height <= LARGEST_PIECE_PX:
        raise SlideError(
            f"{name} is damaged, or too large for its layout: {width:,} by {height:,} pixels in one piece. "
            "Save it as a tiled TIFF."
        )


def not_brightfield(name: str, why: str) -> SlideError:
    return SlideError(
        f"{name} {why}, as a fluorescence scan does. LymphCAD reads brightfield images such as H&E or IHC."
    )


def cut_short(name: str) -> SlideError:
    return SlideError(f"{name} is cut short: part of the image is missing. Copy or export the file again.")
