"""ImageJ's regions: one .roi file, or a zip of them. The class is kept as a property."""

import zipfile
from collections.abc import Iterable, Iterator
from functools import reduce
from pathlib import Path

import numpy as np
import shapely
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import polygon_parts
from napari_lymphcad.exchange.json_stream import MOST_INFLATION
from napari_lymphcad.exchange.objects import About, Context, Item, Objects, batched, color_of, ellipse, outline
from napari_lymphcad.exchange.shapes import MOST_VERTICES, Shapes

HOLDS = ("classes", "colors", "names", "outlines", "holes", "the grouping of parts")
_LARGEST_ROI_BYTES = 12 * MOST_VERTICES
_LINES = (ROI_TYPE.LINE, ROI_TYPE.POLYLINE, ROI_TYPE.FREELINE, ROI_TYPE.ANGLE)
_HEADER_RANGE = (-5000, 60535)
"""Of the whole numbers in a header. Beyond it ImageJ goes by the fractional coordinates."""


def read_imagej(path: Path, context: Context) -> Iterator[Objects]:
    return batched((_item(ImagejRoi.frombytes(content)) for content in _contents(path)), context)


def _contents(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        if file.read(4) == b"Iout":
            yield b"Iout" + file.read(_LARGEST_ROI_BYTES)
            return
    with zipfile.ZipFile(path) as archive:
        members = [
            m for m in archive.infolist() if m.filename.lower().endswith(".roi") and "__MACOSX" not in m.filename
        ]
        if not members and archive.infolist():
            raise InputError("It is a zip with no .roi file in it. Unpack it, and give the annotation file.")
        sizes = [member.file_size for member in members]
        if (
            max(sizes, default=0) > _LARGEST_ROI_BYTES
            or sum(sizes) > _LARGEST_ROI_BYTES + MOST_INFLATION * path.stat().st_size
        ):
            raise InputError("It unpacks to far more than any regions take. Save them again from ImageJ's ROI Manager.")
        for member in members:
            with archive.open(member) as file:
                yield file.read(member.file_size)


def _item(roi: ImagejRoi) -> Item:
    properties = dict(line.split(": ", 1) for line in roi.props.splitlines() if ": " in line)
    color = color_of(list(roi.stroke_color[1:])) if roi.stroke_color else ""
    return Item(_geometry(roi), About(properties.get("class", ""), color, roi.name))


def _geometry(roi: ImagejRoi) -> shapely.Geometry | None:
    if roi.multi_coordinates is not None:
        rings = Shapes.of([outline(ring) for ring in roi.coordinates(multi=True) if len(ring) > 2])[0].geometries()
        return reduce(shapely.symmetric_difference, filter(None, rings), shapely.Polygon())
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        fine = roi.xd, roi.yd, roi.xd + roi.widthd, roi.yd + roi.heightd
        bounds = fine if roi.widthd else (roi.left, roi.top, roi.right, roi.bottom)
        return shapely.box(*bounds) if roi.roitype == ROI_TYPE.RECT else ellipse(*bounds)
    points = np.asarray(roi.coordinates(), float)
    if roi.roitype == ROI_TYPE.POINT and len(points) > 1:
        return shapely.MultiPoint(points)
    return shapely.LineString(points) if roi.roitype in _LINES and len(points) > 1 else outline(points)


def write_imagej(batches: Iterable[Objects], path: Path, context: Context) -> None:
    rois = (_roi(part, item.about) for batch in batches for item in batch.items() for part in _wholes(item.geometry))
    if path.suffix.lower() == ".roi":
        if (roi := next(rois, None)) is None or next(rois, None):
            raise InputError("A .roi file holds exactly one object. End the name in .zip to write them all.")
        path.write_bytes(roi.tobytes())
        return
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, roi in enumerate(rois, 1):
            archive.writestr(f"{number:07d}.roi", roi.tobytes())


def _wholes(geometry: shapely.Geometry) -> list[shapely.Geometry]:
    return list(geometry.geoms) if geometry.geom_type == "MultiLineString" else [geometry]


def _roi(geometry: shapely.Geometry, about: About) -> ImagejRoi:
    roi, rings = (
        ImagejRoi(name=about.name),
        [np.array(ring.coords[:-1]) for ring in shapely.get_rings(polygon_parts(geometry))],
    )
    bounds = np.r_[np.floor(geometry.bounds[:2]), np.ceil(geometry.bounds[2:])].clip(*_HEADER_RANGE)
    roi.left, roi.top, roi.right, roi.bottom = bounds.astype(int).tolist()
    roi.props = f"class: {' '.join(about.shown_class.split())}\n" * bool(about.shown_class)
    roi.stroke_color = b"\xff" + bytes.fromhex(about.shown_color[1:]) if about.shown_color else None
    if len(rings) > 1:  # a path of moves (0), lines (1) and closings (4)
        steps = [np.r_[np.c_[np.arange(len(ring)) > 0, ring].ravel(), 4] for ring in rings]
        roi.roitype, roi.multi_coordinates = ROI_TYPE.RECT, np.concatenate(steps).astype(np.float32)
        roi.shape_roi_size = len(roi.multi_coordinates)
        return roi
    points = rings[0] if rings else shapely.get_coordinates(geometry)
    roi.roitype = (ROI_TYPE.POINT, ROI_TYPE.POLYLINE, ROI_TYPE.POLYGON)[shapely.get_dimensions(geometry)]
    roi.options, roi.n_coordinates = ROI_OPTIONS.SUB_PIXEL_RESOLUTION, len(points)
    roi.subpixel_coordinates = points.astype(np.float32)
    roi.integer_coordinates = (points - bounds[:2]).clip(0, 32767).astype(np.int32)
    return roi
