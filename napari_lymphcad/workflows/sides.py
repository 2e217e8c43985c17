"""The two sides of an evaluation, from cases, annotation files and arrays."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import shapely

from napari_lymphcad.case import decisions
from napari_lymphcad.case.blocks import square_of
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import UNSURE, RegionKind, classes_of
from napari_lymphcad.core.arrays import Labels
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.exchange.formats import read_objects
from napari_lymphcad.exchange.image_tables import read_listed
from napari_lymphcad.exchange.label_reader import outline_labels
from napari_lymphcad.exchange.objects import About, Context, Objects
from napari_lymphcad.exchange.selection import Selection, context_of
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.outlines import Outlines
from napari_lymphcad.measure.table import SCORE_TITLE
from napari_lymphcad.workflows.evaluation import Evaluation, evaluate_classes, evaluate_lesions, evaluate_objects, like

_CELL_UM = 60.0
_WHOLE_IMAGES = (".png", ".tif", ".tiff")


def joined(batches: Iterable[Objects]) -> Objects:
    """A group of points counts as that many objects."""
    objects = Objects.joined([Objects.of(Shapes.none(0), []), *batches])
    if not any(shape.geom_type == "MultiPoint" for shape in objects.shapes.others.values()):
        return objects
    points, rows = shapely.get_parts(objects.shapes.geometries(), return_index=True)
    return dataclasses.replace(objects.take(rows), shapes=Shapes.of(points)[0])


def in_file(path: Path, context: Context) -> Objects:
    return joined(read_objects(path, context))


def in_labels(labels: Labels) -> Objects:
    whole = Box.of(labels)
    return joined(outline_labels(whole, lambda box: labels[box.within(whole)], Context()))


def _singular(name: str) -> str:
    return name.strip().casefold().replace("ses", "sis").removesuffix("s")


def narrowed(objects: Objects, only: Iterable[str], area: shapely.Geometry | None) -> Objects:
    """Objects with no class pass any filter of classes."""
    names = {_singular(name) for name in only if name.strip()}
    wanted = (not a.excluded and (not names or _singular(a.class_name) in (*names, "")) for a in objects.abouts)
    keep = objects.each(wanted, bool)
    return objects.take(keep if area is None else keep & shapely.contains_xy(area, *objects.shapes.middles.T))


def in_case(case: Case, area: shapely.Geometry | None, *, cells: bool) -> Objects:
    """Its nuclei, or else its follicles, deposits and imported outlines."""
    selection = Selection(case, within=area)
    if cells:
        return joined(map(selection.nuclei, selection.parts))
    objects = joined(selection.regions())
    drawn_on = (RegionKind.REGION, RegionKind.CORRECTED, RegionKind.COMPONENT)
    return objects.take(objects.each((about.class_name not in drawn_on for about in objects.abouts), bool))


def scored(result: Objects, reference: Objects, mpp: float | None, radius: float | None, lesions: bool) -> Evaluation:
    if lesions:
        return evaluate_lesions(result, reference, mpp)
    return evaluate_objects(like(result, reference, mpp), like(reference, reference, mpp), mpp, radius)


def case_against(
    case: Case,
    reference: Objects | Path,
    *,
    only: Iterable[str] = (),
    area: shapely.Geometry | None = None,
    radius: float | None = None,
    lesions: bool = False,
) -> Evaluation:
    """A file of cells seldom covers a slide, so with no `area` only the rectangle around them is scored."""
    covers_all, notes = isinstance(reference, Path) and reference.suffix.lower() in _WHOLE_IMAGES, []
    objects = in_file(reference, context_of(case)) if isinstance(reference, Path) else reference
    widths = objects.shapes.bounds[:, 2:] - objects.shapes.bounds[:, :2]
    cells = (
        not lesions
        and "mitos" not in ",".join(only).lower()
        and (not len(objects) or bool(np.median(widths) * (case.mpp or 0.25) <= _CELL_UM))
    )
    if area is None and cells and len(objects) and not covers_all:
        bounds = like(objects, objects, case.mpp).shapes.bounds
        box = Box.around(*bounds[:, :2].min(0), *bounds[:, 2:].max(0)).padded(round(2 / (case.mpp or 0.25)))
        area, notes = shapely.box(*box.bounds), ["Only the rectangle around the reference's cells was scored."]
    result = narrowed(in_case(case, area, cells=cells), ["metastasis", "tumor"] if lesions else only, None)
    evaluation = scored(result, narrowed(objects, only, area), case.mpp, radius, lesions)
    return dataclasses.replace(evaluation, notes=notes)


def of_tables(scores: Path, labels: Path) -> Evaluation:
    """Rows are paired by the end of their paths: as much of it as it takes to tell the files apart."""
    given, true = ([row for row in read_listed(path) if row.label] for path in (scores, labels))
    for depth in range(1, 40):
        by_name = [{row.path.parts[-depth:]: row for row in rows} for rows in (given, true)]
        if list(map(len, by_name)) == [len({row.path for row in rows}) for rows in (given, true)]:
            break
    if not (names := [name for name in by_name[0] if name in by_name[1]]):
        raise InputError(
            f"No file has a label in both {scores.name} and {labels.name}. Each needs columns file and label."
        )
    given, true = ([rows[name] for name in names] for rows in by_name)
    classes = {row.label.casefold() for row in (*given, *true)}
    try:
        titles = [title for title in given[0].cells if title.casefold() in classes]
        chances = {
            title: np.array([float(row.cells[title].replace(",", ".") or "nan") for row in given]) for title in titles
        }
    except ValueError as error:
        raise InputError(f"{scores.name} holds a probability that is no number ({error}). Mend it.") from None
    evaluation = evaluate_classes([row.label for row in true], [row.label for row in given], chances)
    left = sum(map(len, by_name)) - 2 * len(names)
    return dataclasses.replace(evaluation, notes=[f"Left out, as they are in only one table: {left:,}."] * bool(left))


def against_corrections(case: Case, area: shapely.Geometry | None = None) -> Evaluation:
    """The machine's outlines where the reader corrected them all, and its classes wherever the reader chose one."""
    whole = shapely.union_all([region.outline for region in case.regions() if region.kind == RegionKind.CORRECTED])
    area, decided = (whole if area is None else area) - case.excluded_area(), case.decided_nuclei(decisions.NUCLEUS)
    decided = decided.take(~np.isin(decided["chosen_class"], (0, case.class_named(UNSURE) or 0)) & ~decided["excluded"])
    if not area.area and not len(decided):
        raise InputError(
            "There are no corrections to score against. Classify some cells, or correct every nucleus in a view and "
            "mark it as fully corrected."
        )
    suggested = decided.take(slice(None))
    suggested["chosen_class"][:] = 0
    classes = evaluate_objects(_objects(case, suggested), _objects(case, decided), case.mpp)
    notes = [
        f"Classes are scored on the {len(decided):,} cells that a reader decided, which are no random sample."
    ] * bool(len(decided))
    if not area.area:
        notes.append("Outlines were not scored, because no region is marked as fully corrected.")
        return Evaluation({"compared": len(decided)}, classes.confusion, classes.curves, notes=notes)
    found, true = (
        narrowed(_objects(case, read(box_of(area))), (), area) for read in (case.machine_nuclei, case.nuclei)
    )
    return dataclasses.replace(
        evaluate_objects(found, true, case.mpp), confusion=classes.confusion, curves=classes.curves, notes=notes
    )


def against_imports(case: Case, area: shapely.Geometry | None = None) -> Evaluation:
    """The machine's nuclei, or its follicles, against the imported ones that hide them."""
    sources = (source for block in case.imports.filled_blocks() for *_, source in case.imports.blocks(square_of(block)))
    if len(reference := joined(map(Objects.from_bytes, sources))):
        box = Box.around(*reference.shapes.bounds[:, :2].min(0), *reference.shapes.bounds[:, 2:].max(0)).padded(8)
        area = shapely.box(*box.bounds) if area is None else area
        found = _objects(case, case.machine_nuclei(box_of(area)))
    elif outlines := [region.outline for region in case.regions() if region.imported]:
        reference, found = (
            Objects.of(Shapes.of(shapes)[0], [About()] * len(shapes))
            for shapes in (outlines, [region.outline for region in case.machine_follicles()])
        )
    else:
        raise InputError("This case has no imported annotations. Import some, or choose their file as the reference.")
    return evaluate_objects(narrowed(found, (), area), narrowed(reference, (), area), case.mpp)


def _objects(case: Case, nuclei: Nuclei) -> Objects:
    names = {number: About(known.name) for number, known in case.classes().items()}
    abouts = [names.get(number, About()) for number in classes_of(nuclei).tolist()]
    objects = Objects.of(Shapes.from_outlines(Outlines.of(nuclei)), abouts)
    return dataclasses.replace(objects, names=[SCORE_TITLE], values=nuclei["score"][:, None].astype(float))
