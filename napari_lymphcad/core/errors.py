"""Errors that a user can act on. Each message names the cause and the remedy."""

import struct
import zlib

DAMAGE = (
    *(OSError, EOFError, ValueError, SyntaxError, RuntimeError, LookupError, TypeError, AttributeError),
    *(ArithmeticError, MemoryError, struct.error, zlib.error),
)
"""What libraries raise on a file that is not what it says."""


class LymphCADError(Exception):
    """Not a RuntimeError, because napari's workers swallow those."""


class InputError(LymphCADError, ValueError):
    """An argument or a setting that cannot be used."""


class SlideError(LymphCADError):
    """A file that cannot be read as a brightfield image."""


class UncalibratedSlideError(InputError):
    """The pixel size is needed and unknown."""


class CaseError(LymphCADError):
    """A case that cannot be opened or saved."""


class CaseChangedError(CaseError):
    """Another window or process changed the case first."""
