"""The correction tools. Each has a button, a key, and a line of help, all from this one list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from napari_lymphcad.case.objects import Change, RegionKind
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import enclosed
from napari_lymphcad.gui.session import Session
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.workflows import region_editor

ZOOM_IN = "Zoom in to 20× or more to edit single nuclei."

Act = Callable[[Session, Doubles], Change | None]
"""Takes the path of the mouse in slide pixels; a click is a path of one point."""


@dataclass(frozen=True)
class Tool:
    title: str
    key: str
    help: str
    act: Act | None = None
    layer: str = ""
    """For one of napari's own tools: the view in `Overlays` whose layer gets `mode`."""
    mode: str = ""
    lasso: bool = False
    needs_nuclei: bool = False
    """It works only when zoomed in far enough to see them."""


def _nuclei_at(session: Session, path: Doubles) -> Iterable[Nuclei]:
    editor = session.require().editor
    if len(path) == 1 and not session.shows_nuclei:
        raise InputError(ZOOM_IN)
    return [editor.at(*path[0])] if len(path) == 1 else editor.within(enclosed(path))


def select(session: Session, path: Doubles) -> None:
    batches = _nuclei_at(session, path) if len(path) > 1 or session.shows_nuclei else []
    nuclei = Nuclei.joined(batch.compact() for batch in batches)
    is_click = len(path) == 1 and not len(nuclei)
    session.select(
        nuclei,
        region_editor.region_at(region_editor.outlined(session.require().regions), *path[0]) if is_click else None,
    )


def draw_region(kind: RegionKind, session: Session, path: Doubles) -> Change | None:
    document = session.require()
    outline = shapely.simplify(enclosed(path), 1 / document.frame.screen_per_pixel)
    return region_editor.draw(document.case, kind, outline)


def _follicle(session: Session, path: Doubles) -> Change | None:
    document = session.require()
    if len(path) == 1:
        return region_editor.grow_follicle(document.case, document.slide, *path[0])
    return draw_region(RegionKind.FOLLICLE, session, path)


def _remove_regions(session: Session, path: Doubles) -> Change | None:
    regions, lasso = region_editor.outlined(session.require().regions), enclosed(path)
    chosen = [region_editor.region_at(regions, *path[0])] if len(path) == 1 else []
    chosen += [region for region in regions if lasso.contains(region.outline.centroid)]
    if not any(chosen):
        raise InputError("There is no follicle or region there.")
    return region_editor.delete(session.require().case, [region for region in chosen if region])


def _measure(session: Session, path: Doubles) -> None:
    session.tell(f"Length: {ruler_text(path, session.require().frame.mpp)}")


def ruler_text(path: Doubles, mpp: float | None) -> str:
    length = float(np.linalg.norm(path[-1] - path[0])) * (mpp or 1)
    return f"{length:,.0f} pixels" if not mpp else f"{length:.1f} µm" if length < 1000 else f"{length / 1000:.2f} mm"


PAN = Tool("Pan", "Esc", "Drag to move about. Click a nucleus or follicle to select it.")
RULER = Tool("Ruler", "L", "Drag a line to measure it.", _measure)
DRAW_REGION = Tool(
    "Region",
    "R",
    "Draw around an area, to name it or analyze it again.",
    partial(draw_region, RegionKind.REGION),
    lasso=True,
)

NUCLEUS_TOOLS = [
    PAN,
    Tool("Select", "S", "Click a nucleus, or draw around several.", select, lasso=True),
    Tool(
        "Classify",
        "C",
        "Click a nucleus, or draw around several, to give them the class chosen below.",
        lambda session, path: session.require().editor.classify(_nuclei_at(session, path), session.current_class),
        lasso=True,
    ),
    Tool(
        "Delete",
        "D",
        "Click what is not a nucleus, or draw around several.",
        lambda session, path: session.require().editor.delete(_nuclei_at(session, path)),
        lasso=True,
    ),
    Tool(
        "Add",
        "A",
        "Click a missed nucleus, and it is outlined for you.",
        lambda session, path: session.require().editor.add(*path[0]),
        needs_nuclei=True,
    ),
    Tool(
        "Split",
        "X",
        "Draw a line across a clump to part it.",
        lambda session, path: session.require().editor.split(path),
        needs_nuclei=True,
    ),
    Tool(
        "Merge",
        "M",
        "Drag across the pieces of one nucleus to join them.",
        lambda session, path: session.require().editor.merge(path),
        needs_nuclei=True,
    ),
    *(
        Tool(title, key, help, layer=layer, mode=mode, needs_nuclei=True)
        for title, key, layer, mode, help in [
            ("Move", "T", "points", "select", "Drag a nucleus by its point."),
            ("Brush", "P", "nuclei", "paint", "Paint a new nucleus, or add to the selected one. [ and ] set the size."),
            ("Eraser", "E", "nuclei", "erase", "Rub out part of a nucleus. [ and ] set the size."),
            ("Fill", "F", "nuclei", "fill", "Click a hole or a neighbor to make it part of the selected nucleus."),
            ("Polygon", "G", "nuclei", "polygon", "Click around a nucleus, then press Enter."),
        ]
    ),
]

REGION_TOOLS = [
    Tool(
        "Follicle",
        "O",
        "Click inside a follicle center to grow its outline, or draw around it, without its mantle.",
        _follicle,
        lasso=True,
    ),
    DRAW_REGION,
    Tool(
        "Exclude",
        "U",
        "Draw around a fold, crush or blur. Nothing in it is counted.",
        partial(draw_region, RegionKind.EXCLUDED),
        lasso=True,
    ),
    Tool(
        "Reshape",
        "W",
        "Click a follicle or region, then drag the points of its outline.",
        layer="regions",
        mode="direct",
    ),
    Tool(
        "Cut",
        "Shift+X",
        "Draw a line across a follicle or region to part it.",
        lambda session, path: region_editor.cut(session.require().case, path),
    ),
    Tool(
        "Join",
        "Shift+M",
        "Drag from one follicle or region into another to join them.",
        lambda session, path: region_editor.merge(session.require().case, path),
    ),
    Tool(
        "Remove",
        "Shift+D",
        "Click a follicle or region, or draw around several. Their nuclei stay.",
        _remove_regions,
        lasso=True,
    ),
]

TOOLS = [*NUCLEUS_TOOLS, *REGION_TOOLS, RULER]
