"""The annotation formats. To add one, write its reader or writer and list it here."""

import csv
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import shapely

from napari_lymphcad.core.errors import DAMAGE, InputError, LymphCADError
from napari_lymphcad.core.methods import known
from napari_lymphcad.exchange import coco, imagej, label_images, tables, xml_files
from napari_lymphcad.exchange.geojson import read_json, write_geojson
from napari_lymphcad.exchange.label_reader import read_labels
from napari_lymphcad.exchange.objects import Context, Objects
from napari_lymphcad.exchange.table_reader import read_table

_EVERYTHING = (*tables.HOLDS, "outlines", "nuclei within cells")


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    """The first format that has a file's ending is the one that the ending picks. A folder has none."""
    write: Callable[..., Any]
    holds: tuple[str, ...]
    """Of what `count_lost` counts."""


FORMATS = {
    "geojson": Format("QuPath (GeoJSON)", (".geojson", ".geojson.gz", ".json.gz", ".json"), write_geojson, _EVERYTHING),
    "csv": Format("Measurements (CSV)", (".csv",), tables.write_csv, tables.HOLDS),
    "wkt": Format(
        "Measurements with outlines (CSV)", (".csv",), partial(tables.write_csv, outlines=True), _EVERYTHING[:-1]
    ),
    "parquet": Format("Measurements with outlines (Parquet)", (".parquet",), tables.write_parquet, _EVERYTHING[:-1]),
    "points": Format(
        "QuPath points (TSV)",
        (".tsv",),
        tables.write_qupath_points,
        ("classes", "colors", "names", "holes", "the grouping of parts"),
    ),
    "asap": Format("ASAP (XML)", (".xml",), xml_files.write_asap, xml_files.ASAP_HOLDS),
    "imagescope": Format("ImageScope (XML)", (".xml",), xml_files.write_imagescope, xml_files.IMAGESCOPE_HOLDS),
    "imagej": Format("ImageJ regions (zip)", (".zip", ".roi"), imagej.write_imagej, imagej.HOLDS),
    "coco": Format("COCO (JSON)", (".coco.json", ".json"), coco.write_coco, coco.HOLDS),
    "tiff": Format("Label image (TIFF)", (".tif", ".tiff"), label_images.write_label_tiff, label_images.HOLDS),
    "ome-tiff": Format(
        "Label pyramid (OME-TIFF)",
        (".ome.tif", ".ome.tiff"),
        partial(label_images.write_label_tiff, pyramid=True),
        label_images.HOLDS,
    ),
    "png": Format("Label image (PNG)", (".png",), label_images.write_label_png, label_images.HOLDS),
    "tiles": Format("Image and mask tiles (folder)", (), label_images.write_tiles, label_images.TRAINING_HOLDS),
    "crops": Format("Cell crops by class (folder)", (), label_images.write_crops, label_images.TRAINING_HOLDS),
}
READERS: dict[str, Callable[[Path, Context], Iterable[Objects]]] = {
    **dict.fromkeys((".geojson", ".json", ".gz"), read_json),
    **dict.fromkeys((".xml", ".annotations", ".ndpa"), xml_files.read_xml),
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_table),
    **dict.fromkeys((".roi", ".zip"), imagej.read_imagej),
    **dict.fromkeys((".tif", ".tiff", ".png"), read_labels),
}


def format_of(path: Path, name: str | None, also: Iterable[str] = ()) -> str:
    """By its name, or else by the longest ending that the file has."""
    if name:
        return known(name.lower(), [*FORMATS, *also], "format")
    endings = [
        (len(end), key) for key, entry in FORMATS.items() for end in entry.suffixes if path.name.lower().endswith(end)
    ]
    if not endings:
        raise InputError(
            f"The name {path.name} does not say which format to write. End it in .geojson, .csv, .xml or .tif, or give "
            f"--format ({', '.join([*FORMATS, *also])})."
        )
    return max(endings, key=lambda ending: ending[0])[1]


def read_objects(path: Path, context: Context) -> Iterator[Objects]:
    """In the slide's frame, valid, and none without a geometry."""
    path = path.expanduser()
    if not path.is_file():
        raise InputError(f"There is no file at {path}. Give the path of an annotation file.")
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(
            f"{path.name} is not an annotation file that LymphCAD reads. Those end in {', '.join(READERS)}."
        )
    try:
        for objects in reader(path, context):
            present = objects.shapes.present
            context.lost["objects with no outline"] += int((~present).sum())
            if present.any():
                yield objects if present.all() else objects.take(present)
    except LymphCADError as error:
        raise InputError(f"{path.name} cannot be used. {error}") from error
    except (*DAMAGE, zipfile.BadZipFile, csv.Error, shapely.errors.ShapelyError, StopIteration) as error:
        raise InputError(
            f"{path.name} is damaged, cut short, or not what its name says ({str(error)[:150]}). Export it again."
        ) from error
