"""Write a file whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from napari_lymphcad.core.errors import InputError

PathLike = str | os.PathLike[str]


def check_writable(path: Path, *, overwrite: bool) -> None:
    path = path.expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder, and none is ever replaced. Choose a new name.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists. Choose another name, or replace it with --overwrite.")
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Make it, or choose another.")


@contextmanager
def replacing(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Gives a draft file or folder to write, which becomes `path` only if all goes well."""
    path = path.expanduser()
    check_writable(path, overwrite=overwrite)
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror}). Free some space, or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
