"""The XML of ASAP, ImageScope, HALO and NDP.view."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np
import shapely
from defusedxml import DefusedXmlException, ElementTree

from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.exchange.json_stream import DEEPEST
from napari_lymphcad.exchange.losses import pieces
from napari_lymphcad.exchange.objects import About, Context, Item, Objects, batched, color_of, ellipse, outline
from napari_lymphcad.exchange.shapes import MOST_VERTICES, Shapes
from napari_lymphcad.exchange.spool import Spool

ASAP_HOLDS = ("classes", "colors", "names", "outlines")
IMAGESCOPE_HOLDS = (*ASAP_HOLDS, "holes", "measurements")
_NOT_IN_XML = re.compile("[^\t\n\r -\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def read_xml(path: Path, context: Context) -> Iterator[Objects]:
    elements = _elements(path)
    readers = {"ASAP_Annotations": _asap, "Annotations": _layers, "annotations": _ndpa}
    if (reader := readers.get(next(elements).tag)) is None:
        raise InputError(
            "It is not the XML of ASAP, ImageScope, HALO or NDP.view. Export the annotations from one of those."
        )
    return batched(reader(elements, context), context)


def _elements(path: Path) -> Iterator[Element]:
    """The root as it starts, then every element as it ends. Clear each object once it is read."""
    depth = held = 0
    try:
        with path.open("rb") as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                depth, held = depth + (1 if event == "start" else -1), held + 1
                if depth > DEEPEST or held > 2 * MOST_VERTICES:
                    raise InputError(
                        f"It is nested over {DEEPEST} deep, or an object has over {MOST_VERTICES:,} parts. Export "
                        "it again."
                    )
                if event == "end" or depth == 1:
                    yield element
                    if event == "end" and element.tag in ("Annotation", "Region", "ndpviewstate"):
                        element.clear()
                        held = 0
    except DefusedXmlException:
        raise InputError("It defines XML entities, which no annotation program writes. Export it again.") from None


def _points(elements: Iterable[Element]) -> Doubles:
    """Some programs write a decimal comma where the computer's language has one."""
    return np.array([[float(element.attrib[axis].replace(",", ".")) for axis in "XY"] for element in elements]).reshape(
        -1, 2
    )


def _line(points: Doubles) -> shapely.Geometry | None:
    return shapely.LineString(points) if len(points) > 1 else outline(points)


def _asap(elements: Iterator[Element], context: Context) -> Iterator[Item]:
    for element in (element for element in elements if element.tag == "Annotation"):
        points = _points(sorted(element.iter("Coordinate"), key=lambda point: int(point.get("Order", 0))))
        name, group = element.get("Name", ""), element.get("PartOfGroup", "None")
        build = {"pointset": shapely.MultiPoint, "measurement": _line}.get(element.get("Type", "").lower(), outline)
        name = "" if re.fullmatch(r"Annotation \d+", name) else name
        yield Item(build(points), About(group * (group != "None"), color_of(element.get("Color")), name))


def _layers(elements: Iterator[Element], context: Context) -> Iterator[Item]:
    """ImageScope and HALO. A layer's name is the class of its regions."""
    regions: list[Item] = []
    negatives: list[shapely.Geometry | None] = []
    for element in elements:
        if element.tag == "Region":
            points, kind = _points(element.iter("Vertex")), element.get("Type", "0").lower()
            points = points if len(points) else _points(element.iter("V")) + context.origin
            box = (*points.min(0), *points.max(0)) if len(points) else None
            if box and kind in ("2", "ellipse"):
                geometry = ellipse(*box)
            elif box and kind in ("1", "rectangle") and len(points) == 2:
                geometry = shapely.box(*box)
            else:
                geometry = _line(points) if kind in ("3", "4", "ruler") else outline(points)
            attributes = ((a.get("Name", ""), a.get("Value", "")) for a in element.iter("Attribute"))
            numbers = {
                name: float(value)
                for name, value in attributes
                if not name.isdigit() and re.fullmatch(r"-?\d+\.?\d*(e[-+]?\d+)?", value)
            }
            if element.get("NegativeROA", "0").lower() in ("1", "true"):
                negatives.append(geometry)
            else:
                regions.append(Item(geometry, About(name=element.get("Text", "")), numbers))
        elif element.tag == "Annotation":
            packed = element.get("LineColor")
            color = color_of(list(int(packed).to_bytes(8, "little", signed=True))) if packed else ""
            for item in _with_holes(regions, negatives, context):
                yield item._replace(about=item.about._replace(class_name=element.get("Name", ""), color=color))
            regions, negatives = [], []


def _with_holes(regions: list[Item], negatives: list[shapely.Geometry | None], context: Context) -> list[Item]:
    """A negative region is a hole in each region that holds most of it. One that lies in none is nothing."""
    if not negatives:
        return regions
    (shapes, repaired), holes = Shapes.of([item.geometry for item in regions]), Shapes.of(negatives)[0].geometries()
    areas, context.repaired = shapes.geometries(), context.repaired + repaired
    tree, cut = shapely.STRtree(areas), areas.copy()
    for hole in holes:
        hosts = [
            at for at in tree.query(hole) if 2 * (areas[at] & hole).area > hole.area > 0 and areas[at].area > hole.area
        ]
        context.lost["negative regions that lie in no region"] += not hosts
        cut[hosts] = shapely.difference(cut[hosts], hole)
    return [item._replace(geometry=geometry) for item, geometry in zip(regions, cut, strict=True)]


def _ndpa(elements: Iterator[Element], context: Context) -> Iterator[Item]:
    """Nanometers from the center of the glass slide."""
    if not (context.size and context.mpp and context.center_offset_nm):
        raise InputError(
            "NDPA counts from the center of the glass, which only its NDPI file records. Give that slide (--slide)."
        )
    per_nm = 1 / (1000 * context.mpp)
    middle = np.divide(context.size, 2) - np.multiply(context.center_offset_nm, per_nm)

    def place(element: Element, x: str = "x", y: str = "y") -> Doubles:
        return middle + per_nm * np.array([float(element.findtext(axis, "")) for axis in (x, y)])

    for state in (element for element in elements if element.tag == "ndpviewstate"):
        for shape in state.iter("annotation"):
            if shape.find("pointlist") is not None:
                points = np.array([place(point) for point in shape.iter("point")])
                geometry = _line(points) if shape.findtext("closed") == "0" else outline(points)
            elif shape.find("radius") is not None:
                radius = per_nm * float(shape.findtext("radius", ""))
                geometry = ellipse(*(place(shape) - radius), *(place(shape) + radius))
            elif shape.find("x1") is not None:
                geometry = shapely.LineString([place(shape, "x1", "y1"), place(shape, "x2", "y2")])
            else:
                geometry = shapely.Point(place(shape))
            yield Item(
                geometry,
                About(
                    "",
                    color_of(shape.get("color")),
                    state.findtext("title") or "",
                    note=state.findtext("details") or "",
                ),
            )


def _tag(name: str, end: str = ">", /, **attributes: object) -> str:
    texts = (f" {key}={quoteattr(_NOT_IN_XML.sub('?', str(value)))}" for key, value in attributes.items())
    return f"<{name}{''.join(texts)}{end}\n"


def write_asap(batches: Iterable[Objects], path: Path, context: Context) -> None:
    groups: dict[str, str] = {}
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="utf-8"?>\n<ASAP_Annotations>\n<Annotations>\n')
        for number, (geometry, about, _) in enumerate(pieces(batches)):
            kind = {"Point": "Dot", "MultiPoint": "PointSet", "LineString": "Measurement"}.get(
                geometry.geom_type, "Polygon"
            )
            points = geometry.exterior.coords[:-1] if kind == "Polygon" else shapely.get_coordinates(geometry).tolist()
            if kind == "Measurement" and len(points) > 2:
                context.lost["lines with bends"] += 1
                continue
            color = groups.setdefault(about.shown_class, about.shown_color or "#f4fa58")
            name, group = about.name or f"Annotation {number}", about.shown_class or "None"
            file.write(
                _tag("Annotation", Name=name, Type=kind, PartOfGroup=group, Color=about.shown_color or color)
                + "<Coordinates>\n"
            )
            file.writelines(f'<Coordinate Order="{order}" X="{x}" Y="{y}"/>\n' for order, (x, y) in enumerate(points))
            file.write("</Coordinates></Annotation>\n")
        file.write("</Annotations>\n<AnnotationGroups>\n")
        file.writelines(
            _tag("Group", "><Attributes/></Group>", Name=name, PartOfGroup="None", Color=color)
            for name, color in groups.items()
            if name
        )
        file.write("</AnnotationGroups>\n</ASAP_Annotations>\n")


def write_imagescope(batches: Iterable[Objects], path: Path, context: Context) -> None:
    """A layer for each class and color. An object with holes gets a layer of its own, so that they cut no other."""
    with Spool() as layers, path.open("wb") as file:
        count = 0
        for geometry, about, measurements in pieces(batches):
            is_area, rings = geometry.geom_type == "Polygon", []
            if geometry.geom_type == "LineString" and len(geometry.coords) > 2:
                context.lost["lines with bends"] += 1
                continue
            for part in shapely.get_parts(geometry):
                rings += [ring.coords[:] for ring in shapely.get_rings(part)] if is_area else [part.coords[:]]
            layer = about.shown_class, about.shown_color, count + 1 if is_area and len(rings) > 1 else 0
            for index, ring in enumerate(rings):
                count, is_hole = count + 1, is_area and index > 0
                text = _tag(
                    "Region",
                    Id=count,
                    Type=0 if is_area else 4 if len(ring) == 2 else 5,
                    Text=about.name,
                    NegativeROA=int(is_hole),
                )
                attributes = "".join(
                    _tag("Attribute", "/>", Name=name, Id=0, Value=value)
                    for name, value in measurements.items()
                    if not is_hole
                )
                vertices = "".join(f'<Vertex X="{x}" Y="{y}" Z="0"/>\n' for x, y in ring)
                layers.put(
                    layer,
                    f"{text}<Attributes>{attributes}</Attributes><Vertices>\n{vertices}</Vertices></Region>\n".encode(),
                )
        file.write(_tag("Annotations", **({"MicronsPerPixel": context.mpp} if context.mpp else {})).encode())
        for number, layer in enumerate(layers.spans, 1):
            packed = int.from_bytes(bytes.fromhex((layer[1] or "#00ff00")[1:]), "little")
            file.write(
                _tag(
                    "Annotation",
                    "><Attributes/><Regions>",
                    Id=number,
                    Name=layer[0],
                    Type=4,
                    LineColor=packed,
                    Visible=1,
                ).encode()
            )
            file.writelines(layers.get(layer))
            file.write(b"</Regions><Plots/></Annotation>\n")
        file.write(b"</Annotations>\n")
