"""Refer to a user's model by its file, or by its content. A case keeps the content, so it outlives the file."""

import hashlib
import json
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from napari_lymphcad.core.errors import InputError

_PREFIX = "model:"
_LARGEST_BYTES = 500 << 20
_HELD: dict[str, bytes] = {}
FORMAT_VERSION = 1


def hold(content: bytes) -> str:
    """A reference by which this process can find the content again."""
    reference = _PREFIX + hashlib.sha256(content).hexdigest()[:16]
    _HELD[reference] = content
    return reference


def is_held(reference: str) -> bool:
    return reference in _HELD


def is_model(reference: str) -> bool:
    return reference.startswith(_PREFIX) or reference.lower().endswith(".safetensors")


def content_of(reference: str) -> bytes:
    if reference in _HELD:
        return _HELD[reference]
    if reference.startswith(_PREFIX):
        raise InputError(f"{reference} is kept in another case. Save it from there as a file, and give that file.")
    path = Path(reference).expanduser()
    if not path.is_file() or path.stat().st_size > _LARGEST_BYTES:
        raise InputError(f"There is no model at {reference!r}. Give a .safetensors file that LymphCAD saved.")
    return path.read_bytes()


def packed(kind: str, arrays: Mapping[str, np.ndarray], facts: Mapping[str, Any]) -> bytes:
    """A safetensors file: numbers and text, and nothing that runs."""
    about = json.dumps({"kind": kind, "format": FORMAT_VERSION, **facts})
    return safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in arrays.items()}, {"lymphcad": about})


def unpacked(kind: str, content: bytes) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    try:
        arrays = safetensors.numpy.load(content)
        facts = json.loads(
            json.loads(content[8 : 8 + struct.unpack_from("<Q", content)[0]])["__metadata__"]["lymphcad"]
        )
        fits = facts.pop("kind") == kind and all(np.isfinite(array).all() for array in arrays.values())
        newer = facts.pop("format") > FORMAT_VERSION
    except (safetensors.SafetensorError, KeyError, ValueError, TypeError, AttributeError):
        fits = False
    if not fits:
        raise not_a(kind)
    if newer:
        raise InputError(f"That {kind} was saved by a newer LymphCAD. Update LymphCAD to use it.")
    return arrays, facts


def not_a(kind: str) -> InputError:
    return InputError(f"That file is not a {kind} that LymphCAD saved, or it is damaged. Choose another.")
