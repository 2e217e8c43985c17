"""Errors that a user can act on. Each message names the cause and the remedy."""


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
