"""Follicles and regions, as a real Shapes layer."""

from typing import Any

import numpy as np
import shapely
from napari.layers import Shapes
from qtpy.QtCore import QObject

from napari_lymphcad.case.objects import REGION_COLORS, REJECTED, Region, RegionKind
from napari_lymphcad.core.polygons import enclosed
from napari_lymphcad.exchange.selection import imported_as
from napari_lymphcad.gui import internals
from napari_lymphcad.gui.frame import from_data, to_data
from napari_lymphcad.gui.layers.base import EditableView
from napari_lymphcad.gui.session import Document, Session
from napari_lymphcad.workflows import region_editor

_EXCLUDED_FACE = "#22222266"


class RegionShapes(EditableView):
    """A shape drawn with napari's own tools becomes a plain region."""

    def __init__(self, session: Session, document: Document, parent: QObject) -> None:
        features = {"id": np.zeros(0, np.int64), "name": np.zeros(0, object)}
        layer = Shapes(
            ndim=2,
            name="Follicles and regions",
            features=features,
            text={"string": "{name}", "color": "white", "size": 11, "anchor": "center"},
            face_color="transparent",
            edge_color="white",
            opacity=1,
            **document.frame.placement(),
        )
        super().__init__(session, document, layer, parent)
        self._shown: list[Region] = []
        self._width = 1.0
        layer.events.data.connect(self._edited)

    def _edited(self, event: Any) -> None:
        if str(event.action) in ("added", "removed", "changed"):
            self.touch()

    def set_line_width(self, pixels: float) -> None:
        if pixels != self._width:
            self._width = self.layer.current_edge_width = pixels
            if self._shown and len(self.layer.data) == len(self._shown):
                self.layer.edge_width = pixels

    def show(self, stale: set[int] | None = None) -> None:
        """Bring the layer up to date, redrawing only the regions that differ and the shapes at `stale`."""
        layer, wanted = self.layer, {r.id: r for r in region_editor.outlined(self.document.regions)}
        gone = (stale or set()) | {i for i, region in enumerate(self._shown) if region != wanted.get(region.id)}
        kept = [region for index, region in enumerate(self._shown) if index not in gone]
        added = [wanted[key] for key in sorted(wanted.keys() - {region.id for region in kept})]
        if not gone and not added:
            return
        self._shown = kept + added
        with self.filling(), internals.one_refresh(layer):
            layer.selected_data = set()
            layer.remove(sorted(gone))
            if added:
                layer.add_polygons(
                    [to_data(region.outline.exterior.coords[:-1]) for region in added],
                    edge_width=self._width,
                    edge_color=[_color(r) for r in added],
                    face_color=[_EXCLUDED_FACE if r.kind == RegionKind.EXCLUDED else "transparent" for r in added],
                )
            if self._shown:
                layer.features = {
                    "id": [r.id for r in self._shown],
                    "name": [r.name or r.left_out or _imported_class(r) for r in self._shown],
                }
            layer.feature_defaults = {"id": [0], "name": [""]}
        layer.refresh()

    def _save_edits(self) -> None:
        layer, before = self.layer, {region.id: region for region in self._shown}
        changes: dict[Region, shapely.Geometry | None] = {}
        added, stale, self._shown = [], set(), []
        for index, (key, vertices, kind) in enumerate(
            zip(layer.features["id"], layer.data, layer.shape_type, strict=True)
        ):
            region, points = before.pop(key, None), from_data(vertices)
            original = np.array(region.outline.exterior.coords[:-1]) if region else np.empty(0)
            if region is None or points.shape != original.shape or not np.allclose(points, original, 0, 0.05):
                stale.add(index)
                if region:
                    changes[region] = area_of(points, kind).difference(
                        shapely.Polygon(region.outline.exterior) - region.outline
                    )
                else:
                    added.append(region := Region(0, RegionKind.REGION, area_of(points, kind)))
            self._shown.append(region)
        changes |= dict.fromkeys(before.values())
        with self.filling():
            layer.selected_data = set()
            layer.remove(sorted(stale))
        self._shown = [region for index, region in enumerate(self._shown) if index not in stale]
        if changes or added:
            summary = "Drew a region" if added else "Deleted an outline" if before else "Reshaped an outline"
            self.session.save(lambda document: region_editor.replace(document.case, summary, changes, added))
        self.show()


def _imported_class(region: Region) -> str:
    return imported_as(region).about.class_name if region.kind == RegionKind.REGION else ""


def _color(region: Region) -> str:
    own = imported_as(region).about.shown_color if region.kind == RegionKind.REGION else ""
    return (
        own
        or REGION_COLORS[
            RegionKind.EXCLUDED if region.excluded or region.left_out or region.verdict == REJECTED else region.kind
        ]
    )


def area_of(points: np.ndarray, kind: str) -> shapely.Geometry:
    if kind == "ellipse":  # given by the corners of its box
        turns = np.linspace(0, 2 * np.pi, 48, endpoint=False)[:, None]
        points = (
            points.mean(0) + (np.cos(turns) * (points[1] - points[0]) + np.sin(turns) * (points[3] - points[0])) / 2
        )
    return enclosed(points)
