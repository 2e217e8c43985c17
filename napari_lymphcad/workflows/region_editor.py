"""Correct follicles and regions, and define classes. Each function is one undoable step."""

import dataclasses
import re
from collections.abc import Mapping, Sequence

import shapely
from shapely import ops

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.decisions import SCRIBBLE
from napari_lymphcad.case.objects import BUILT_IN_CLASSES, CellClass, Change, Region, RegionKind, Scribble
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.follicle_search import grown_at


def outlined(regions: Sequence[Region]) -> list[Region]:
    """All but mitoses, which are too many for shapes, and the marks of what has been reviewed."""
    return [region for region in regions if region.kind not in (RegionKind.REVIEWED, RegionKind.MITOSIS)]


def region_at(regions: Sequence[Region], x: float, y: float) -> Region | None:
    """The smallest of them that holds a point."""
    holding = [region for region in regions if shapely.contains_xy(region.outline, x, y)]
    return min(holding, key=lambda region: region.outline.area, default=None)


def replace(
    case: Case, summary: str, changes: Mapping[Region, shapely.Geometry | None], added: Sequence[Region] = ()
) -> Change | None:
    """Give regions new outlines, or delete them (None), and add others. An outline in several parts becomes several."""
    with case.edit(summary) as edit:
        for region in changes:
            edit.erase_region(region)
        drawn = [(region, outline) for region, outline in changes.items() if outline is not None]
        for region, outline in [*drawn, *((region, region.outline) for region in added)]:
            parts = polygon_parts(outline)
            if not parts:
                raise InputError("That outline encloses nothing. Draw a loop around the area.")
            for index, part in enumerate(parts):
                edit.keep_region(
                    dataclasses.replace(region, id=0 if index else region.id, outline=part, corrected=True)
                )
    return edit.change


def draw(case: Case, kind: RegionKind, outline: shapely.Geometry) -> Change | None:
    summary = "Excluded an area" if kind == RegionKind.EXCLUDED else f"Drew a {kind.lower()}"
    return replace(case, summary, {}, [Region(0, kind, outline)])


def grow_follicle(case: Case, slide: Slide, x: float, y: float) -> Change | None:
    """Outline the follicle center around a point. It stops at its neighbors, and replaces one that holds the point."""
    if not case.box.holds(x, y):
        raise InputError("That is outside the slide. Click inside a follicle center.")
    follicles = [region for region in case.regions() if region.kind == RegionKind.FOLLICLE]
    old, grown = region_at(follicles, x, y), grown_at(slide, checked_mpp(case.mpp), x, y)
    others = [region.outline for region in follicles if region is not old and region.outline.intersects(grown)]
    outline = next(iter(polygon_parts(grown - shapely.union_all(others))), shapely.Polygon())
    if old:
        return replace(case, "Grew a follicle again", {old: outline})
    return replace(case, "Grew a follicle", {}, [Region(0, RegionKind.FOLLICLE, outline)])


def scribble(case: Case, path: Doubles, *, is_wanted: bool, kind: str = SCRIBBLE) -> Change | None:
    """Mark the tissue along a line as a follicle center, or as a nucleus, or as not that."""
    points = path[case.box.holds(*path.T)]
    if not len(points):
        raise InputError("That is outside the slide. Scribble on the tissue.")
    what = "follicle" if kind == SCRIBBLE else "nucleus"
    with case.edit(f"Scribbled on {'a' if is_wanted else 'what is no'} {what}") as edit:
        edit.set_value(kind, edit.new_id(), Scribble(points.round(1).tolist(), is_wanted))
    return edit.change


def clear_scribbles(case: Case, kind: str = SCRIBBLE) -> Change | None:
    with case.edit("Cleared the scribbles") as edit:
        for key in case.values(kind):
            edit.set_value(kind, key, None)
    return edit.change


def delete(case: Case, regions: Sequence[Region]) -> Change | None:
    return replace(case, f"Deleted {_some(regions)}", dict.fromkeys(regions))


def cut(case: Case, path: Doubles) -> Change | None:
    line = shapely.LineString([*path, path[-1]])
    pieces = {region: ops.split(region.outline, line) for region in _touched(case, line)}
    pieces = {region: parts for region, parts in pieces.items() if len(parts.geoms) > 1}
    if not pieces:
        raise InputError("Nothing was cut. Draw the line right across the follicle or region.")
    return replace(case, f"Cut {_some(list(pieces))}", pieces)


def merge(case: Case, path: Doubles) -> Change | None:
    """Join the regions of one kind that a line touches, with their names and notes."""
    touched = _touched(case, shapely.LineString([*path, path[-1]]))
    first = region_at(touched, *path[0]) or next(iter(touched), None)
    group = [region for region in touched if first and region.kind == first.kind]
    if len(group) < 2:
        raise InputError("Nothing was merged. Drag from inside one follicle or region into another of its kind.")
    outline = shapely.union_all([region.outline for region in group])
    outline = outline if isinstance(outline, shapely.Polygon) else outline.convex_hull
    notes, name = case.notes(), " + ".join(region.name for region in group if region.name)
    with case.edit(f"Merged {_some(group)}") as edit:
        for region in group:
            edit.erase_region(region)
        key = edit.keep_region(
            dataclasses.replace(group[0], outline=shapely.Polygon(outline.exterior), name=name, corrected=True)
        )
        edit.set_note(key, "; ".join(notes[region.id] for region in group if region.id in notes))
    return edit.change


def describe(case: Case, region: Region, *, name: str, note: str, kind: RegionKind) -> Change | None:
    """Set a region's name, note and kind. A follicle described in this way outlasts later runs."""
    with case.edit(f"Described a {region.kind.lower()}: {', '.join(filter(None, [kind, name, note]))}") as edit:
        if (name, note, kind) != (region.name, case.notes().get(region.id, ""), region.kind):
            edit.erase_region(region)
            edit.keep_region(dataclasses.replace(region, name=name, kind=kind))
            edit.set_note(region.id, note)
    return edit.change


def mark_reviewed(case: Case, box: Box) -> Change | None:
    with case.edit("Marked an area as reviewed") as edit:
        if (box := box.clipped(case.box)).area:
            edit.keep_region(Region(0, RegionKind.REVIEWED, shapely.box(*box.bounds), corrected=True))
    return edit.change


def define_class(case: Case, name: str, color: str, number: int | None = None) -> Change | None:
    """Add a class of nuclei, or rename or recolor the one with this number."""
    name, classes = " ".join(name.split()), case.classes()
    taken = {other.name.casefold() for key, other in classes.items() if key != number}
    if not name or name.casefold() in taken | {kind.casefold() for kind in RegionKind}:
        raise InputError(f"The name {name!r} is empty or already in use. Choose another.")
    if number in BUILT_IN_CLASSES and name != BUILT_IN_CLASSES[number].name:
        raise InputError("The built-in classes keep their names, which counts and exports rely on.")
    if not re.fullmatch("#[0-9a-fA-F]{6}", color):
        raise InputError(f"{color!r} is not a color. Write it as #rrggbb.")
    with case.edit(f"Defined the class {name}") as edit:
        edit.set_class(number or case.unused_class_number(), CellClass(name, color.lower()))
    return edit.change


def _touched(case: Case, line: shapely.LineString) -> list[Region]:
    return [region for region in outlined(case.regions()) if region.outline.intersects(line)]


def _some(regions: Sequence[Region]) -> str:
    noun = "follicle" if all(region.kind == RegionKind.FOLLICLE for region in regions) else "region"
    return f"a {noun}" if len(regions) == 1 else f"{len(regions)} {noun}s"
