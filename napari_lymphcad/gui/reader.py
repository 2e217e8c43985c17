"""File > Open, drag and drop, and File > Open Sample."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QTimer

from napari_lymphcad.case.locate import SUFFIX
from napari_lymphcad.gui.launch import show_panel
from napari_lymphcad.gui.pyramid import layer_data
from napari_lymphcad.slide.slide import open_slide
from napari_lymphcad.workflows.opening import open_slide_and_case
from napari_lymphcad.workflows.sample import sample_slide

LayerData = tuple[Any, dict[str, Any], str]


def get_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    return read if isinstance(path, str | Path) or len(path) == 1 else None


def read(path: str | Path | list[str]) -> list[LayerData]:
    file = Path(path[0] if isinstance(path, list) else path)
    metadata: dict[str, Any] = {}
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
