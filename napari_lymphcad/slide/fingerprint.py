"""Know an image by its content, whatever it is called and wherever it lies."""

import hashlib
import os
from pathlib import Path

from napari_lymphcad.slide.formats import is_zarr
from napari_lymphcad.slide.levels import Level

_PIECES, _PIECE_BYTES = 64, 1 << 16


def of_file(path: Path) -> str:
    """The size, then a digest: of the whole file up to 64 MiB, and beyond that of 4 MiB spread from end to end."""
    if path.is_dir():
        return _of_folder(path)
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        if size <= 1 << 26:
            digest.update(file.read())
        else:
            for piece in range(_PIECES):
                file.seek((size - _PIECE_BYTES) * piece // (_PIECES - 1))
                digest.update(file.read(_PIECE_BYTES))
    return f"{size}-{digest.hexdigest()[:32]}"


def _of_folder(path: Path) -> str:
    """The names of its files, and the start of 64 of them."""
    names = sorted(
        (Path(folder) / name).relative_to(path).as_posix()
        for folder, _, files in os.walk(path)
        for name in files
        if name not in (".DS_Store", "Thumbs.db", "desktop.ini")
    )
    digest = hashlib.sha256(os.fsencode("/".join(names)))
    for name in names[:: len(names) // _PIECES + 1]:
        with (path / name).open("rb") as file:
            digest.update(file.read(_PIECE_BYTES))
    return f"folder-{digest.hexdigest()[:32]}"


def of_pixels(level: Level) -> str:
    """For an image with no file: its size, and up to 64 squares spread over it."""
    digest, squares = hashlib.sha256(repr(level.box).encode()), list(level.box.grid(1024))
    for square in squares[:: -(-len(squares) // _PIECES)]:
        digest.update(level.read(square.clipped(level.box)).tobytes())
    return f"pixels-{digest.hexdigest()[:32]}"


def matches(path: Path, fingerprint: str) -> bool:
    """Whether this is that file. Files of another size are not read."""
    try:
        if fingerprint.startswith("folder-"):
            return is_zarr(path) and of_file(path) == fingerprint
        return fingerprint.startswith(f"{path.stat().st_size}-") and path.is_file() and of_file(path) == fingerprint
    except OSError:
        return False
