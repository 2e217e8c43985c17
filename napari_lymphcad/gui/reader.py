"""File > Open, drag and drop, and File > Open Sample."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QTimer

from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.formats import READERS
from napari_lymphcad.exchange.label_reader import size_of_labels
from napari_lymphcad.gui.importing import import_into
from napari_lymphcad.gui.launch import show_panel
from napari_lymphcad.gui.pyramid import layer_data
from napari_lymphcad.gui.session import Session
from napari_lymphcad.gui.workspace import Workspace
from napari_lymphcad.slide.formats import SUFFIXES, is_slide_folder
from napari_lymphcad.slide.slide import open_slide
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.sample import sample_slide

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    paths = [Path(one) for one in ([path] if isinstance(path, str | Path) else path)]
    return read if len(paths) == 1 and (not paths[0].is_dir() or is_slide_folder(paths[0])) else None


def current_session() -> Session | None:
    """That of the viewer in front, if it has a slide open."""
    session = Workspace.of(viewer).session if (viewer := napari.current_viewer()) else None
    return session if session and session.document else None


def _is_annotation_file(path: Path) -> bool:
    """A gray TIFF or PNG of the open slide's very size is its label image."""
    if path.suffix.lower() not in SUFFIXES:
        return path.suffix.lower() in READERS
    session = current_session() if path.suffix.lower() in READERS else None
    slide = session.require().slide if session else None
    return slide is not None and path.absolute() != slide.path and size_of_labels(path) == slide.box[2:]


def read(path: str | Path | list[str]) -> list[LayerData]:
    file = Path(path[0] if isinstance(path, list) else path)
    metadata: dict[str, Any] = {}
    if _is_annotation_file(file):
        if not (session := current_session()):
            raise InputError(f"{file.name} holds annotations. Open their slide first.")
        import_into(session, file)
        return [(None,)]  # type: ignore[list-item]
    if file.suffix.lower() == SUFFIX:
        slide, case = open_slide_and_case(file)
        metadata["case"] = str(case.path)
        case.close()
    else:
        slide = open_slide(file)
    if viewer := napari.current_viewer():
        # The panel shows the pixel size or asks for it. It opens once napari has added the layer.
        QTimer.singleShot(0, lambda: viewer is napari.current_viewer() and show_panel(viewer))
    data, arguments = layer_data(slide)
    metadata |= {"mpp": slide.mpp, "mpp_source": slide.calibration.source}
    return [(data, {**arguments, "metadata": metadata}, "image")]


def sample() -> list[LayerData]:
    return read(sample_slide())
