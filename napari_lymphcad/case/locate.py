"""Find the case of a slide, and the slide of a case, by content."""

import contextlib
import json
import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import platformdirs

from napari_lymphcad.case import database
from napari_lymphcad.case.case import Case
from napari_lymphcad.core.errors import CaseError, SlideError
from napari_lymphcad.slide import fingerprint
from napari_lymphcad.slide.slide import Slide, open_slide

SUFFIX = ".lymphcad"
_MOST_FILES_SEARCHED = 20_000


def data_folder() -> Path:
    """Holds the cases that cannot lie beside their slides, and an index of where each case and slide was last seen."""
    return Path(os.environ.get("LYMPHCAD_HOME") or platformdirs.user_data_dir("lymphcad", appauthor=False))


def case_of(slide: Slide, path: Path | None = None, *, in_passing: bool = False) -> Case:
    """The slide's case: at `path` if given, else wherever this user made it, else a new one.

    It becomes the one that the slide opens with, unless this is `in_passing` and there is one already.
    """
    path = path.expanduser().absolute() if path else None
    path = existing_case(slide, path) or _new_case(slide, path)
    case = Case(path)
    if case.fingerprint != slide.fingerprint:
        message = f"{path} belongs to another slide ({case.slide_name} as it was then), not to this {slide.name}."
        case.close()
        raise CaseError(f"{message} Rename or move that case, or choose another file with --case.")
    if not (case.is_blind_copy or (in_passing and _recalled(slide.fingerprint, "case"))):
        _remember(slide.fingerprint, "case", path)
    if slide.path:
        _remember(slide.fingerprint, "slide", slide.path)
    return case


def open_case(path: str | os.PathLike[str]) -> Case:
    """Reopen a case from its own file, or from its slide's. The slide need not be at hand."""
    path = Path(path).expanduser().absolute()
    is_case = path.suffix.lower() == SUFFIX
    if not (is_case and path.exists()):  # the case that would be beside a slide may have been made elsewhere
        with contextlib.suppress(SlideError), open_slide(path.with_suffix("") if is_case else path) as slide:
            if not existing_case(slide):
                raise CaseError(f"{slide.name} has no case yet. Make one with `lymphcad analyze`.")
            return case_of(slide)
    case = Case(path)
    if not (case.is_blind_copy or _recalled(case.fingerprint, "case")):
        _remember(case.fingerprint, "case", path)
    return case


def slide_of(case: Case) -> Slide:
    """The case's slide, even if it was renamed or moved to a folder near the case or its old place."""
    known = [case.path.with_suffix(""), _recalled(case.fingerprint, "slide"), case.slide_path]
    for path in _with_neighbors([path for path in known if path]):
        if fingerprint.matches(path, case.fingerprint):
            _remember(case.fingerprint, "slide", path)
            return open_slide(path)
    raise SlideError(
        f"The slide of this case, {case.slide_name}, was not found. Open the slide itself, wherever it is now."
    )


def _with_neighbors(paths: list[Path]) -> Iterator[Path]:
    yield from paths
    for pattern in ("*", "*/*", "../*", "../*/*"):
        for folder in dict.fromkeys(path.parent for path in paths):
            with contextlib.suppress(OSError):
                yield from (path.resolve() for path in islice(folder.glob(pattern), _MOST_FILES_SEARCHED))


def _places(slide: Slide) -> list[Path]:
    """Where a new case goes, in order of preference."""
    beside = [slide.path.with_name(slide.path.name + SUFFIX)] if slide.path else []
    return [*beside, data_folder() / "cases" / f"{slide.fingerprint}{SUFFIX}"]


def known_cases(slide: Slide) -> list[Path]:
    """The files where its case is looked for first."""
    first, *others = _places(slide)
    return [path for path in (first, _recalled(slide.fingerprint, "case"), *others) if path and path.exists()]


def existing_case(slide: Slide, path: Path | None = None) -> Path | None:
    """The file that `case_of` would open, or None if it would make one."""
    if path:
        return path if path.expanduser().exists() else None
    # A case under the slide's own name, or the one last used, is opened even if damaged, so that the user hears of it.
    places, taken = _places(slide), known_cases(slide)
    for path in taken:
        if _owner(path) in (slide.fingerprint, None):
            return path
    nearby = sorted(slide.path.parent.glob(f"*{SUFFIX}")) if slide.path else []
    orphans = (path for path in nearby if not path.with_suffix("").exists())
    return next(
        (path for path in orphans if _owner(path, copies=False) == slide.fingerprint),
        places[0] if places[0] in taken else None,
    )


def _owner(path: Path, *, copies: bool = True) -> str | None:
    with contextlib.suppress(CaseError), contextlib.closing(database.Database(path)) as db:
        return str(db.meta("fingerprint")) if copies or not db.meta("blind copy") else ""
    return None


def _new_case(slide: Slide, path: Path | None) -> Path:
    meta = {
        "fingerprint": slide.fingerprint,
        "slide_name": slide.name,
        "slide_path": str(slide.path or ""),
        "width": slide.width,
        "height": slide.height,
        "mpp": slide.mpp,
        "mpp_source": slide.calibration.source,
        "origin": json.dumps(slide.scanned[:2]),
        "center_offset_nm": json.dumps(slide.center_offset_nm),
        "next_id": 1,
    }
    for place in [path] if path else _places(slide):
        try:
            place.parent.mkdir(parents=True, exist_ok=True)
            if not path and not place.parent.stat().st_mode & 0o222:  # read-only also for administrators
                raise PermissionError(0, "the folder is read-only")
            database.create(place, meta)
            return place
        except OSError as error:
            reason = error.strerror
    raise CaseError(f"A case cannot be saved as {place} ({reason}). Choose another place with --case.")


def _remember(key: str, what: str, path: Path) -> None:
    with contextlib.suppress(OSError):  # the index only speeds up finding; a case works without it
        if _recalled(key, what) != path:
            (data_folder() / "index").mkdir(parents=True, exist_ok=True)
            (data_folder() / "index" / f"{key}.{what}").write_bytes(os.fsencode(path))


def _recalled(key: str, what: str) -> Path | None:
    with contextlib.suppress(OSError):
        path = Path(os.fsdecode((data_folder() / "index" / f"{key}.{what}").read_bytes()))
        return path if path.exists() else None
    return None
