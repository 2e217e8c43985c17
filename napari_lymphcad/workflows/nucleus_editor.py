"""Correct nuclei. Each method is one undoable step, saved before it returns; it gives None when nothing changed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import cv2
import numpy as np
import shapely

from napari_lymphcad.case.case import Case
from napari_lymphcad.case.decisions import Edit
from napari_lymphcad.case.objects import CENTROBLAST, NON_CENTROBLAST, REVIEW_CLASSES, CellClass, Change
from napari_lymphcad.core.arrays import Doubles, Ints, Labels, Mask
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import box_of
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.nuclei import assist
from napari_lymphcad.preprocess.clean import nuclear_stain
from napari_lymphcad.preprocess.picture import disk
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.redraw import redraw
from napari_lymphcad.workflows.runs import Yardstick

_WIDEST_GAP_UM = 1.5
"""Half of the gap that a merge closes smoothly."""


class NucleusEditor:
    """Positions are level-0 pixels; a path is an (N, 2) array of x and y."""

    def __init__(self, case: Case, slide: Slide) -> None:
        self.case, self.slide = case, slide

    @property
    def _mpp(self) -> float:
        return checked_mpp(self.case.mpp)

    def at(self, x: float, y: float) -> Nuclei:
        """The nucleus under a point, or none."""
        pixel = Box(int(np.floor(x)), int(np.floor(y)), 1, 1)
        near = self.case.nuclei(pixel)
        return near.take(np.arange(len(near)) + 1 == near.raster(pixel)[0, 0])

    def within(self, area: shapely.Geometry) -> Iterator[Nuclei]:
        """Batches of the nuclei centered in an area."""
        for batch in self.case.batches(box_of(area)) if not area.is_empty else ():
            yield batch.take(shapely.contains_xy(area, batch["x"], batch["y"]))

    def classify(self, batches: Iterable[Nuclei], number: int) -> Change | None:
        with self.case.edit("") as edit:
            count = sum(self._classify(edit, batch, number) for batch in batches)
            edit.summary = f"Marked {_some(count)} as {self.case.classes()[number].name}"
        return edit.change

    def call(self, nuclei: Nuclei, name: str) -> Change | None:
        """Give a class by its name. One of the `REVIEW_CLASSES` is defined if the case lacks it."""
        with self.case.edit(f"Marked {_some(len(nuclei))} as {name}") as edit:
            self._classify(edit, nuclei, self.number_of(edit, name))
        return edit.change

    def sort_out(self, accepted: Nuclei, rejected: Nuclei) -> Change | None:
        """Make some nuclei centroblasts and others not. A rejected one that is already a look-alike stays that."""
        with self.case.edit("") as edit:
            open_to_change = rejected.take(np.isin(rejected["chosen_class"], (0, CENTROBLAST)))
            counts = self._classify(edit, accepted, CENTROBLAST), self._classify(edit, open_to_change, NON_CENTROBLAST)
            edit.summary = "Accepted {:,} and rejected {:,} candidates".format(*counts)
        return edit.change

    def number_of(self, edit: Edit, name: str) -> int:
        if (number := self.case.class_named(name)) is None:
            edit.set_class(
                number := self.case.unused_class_number(), CellClass(name, REVIEW_CLASSES.get(name, "#ffffff"))
            )
        return number

    def _classify(self, edit: Edit, nuclei: Nuclei, number: int) -> int:
        if number not in self.case.classes():
            raise InputError(f"This case has no class number {number}. Add the class first.")
        changed = nuclei.take(nuclei["chosen_class"] != number)
        changed["chosen_class"][:] = number
        edit.keep_nuclei(changed)
        return len(changed)

    def delete(self, batches: Iterable[Nuclei]) -> Change | None:
        with self.case.edit("") as edit:
            count = 0
            for batch in batches:
                edit.erase_nuclei(batch)
                count += len(batch)
            edit.summary = f"Deleted {_some(count)}"
        return edit.change

    def note(self, nuclei: Nuclei, text: str) -> Change | None:
        """An empty text removes the note. A noted nucleus outlasts later runs, like a corrected one."""
        with self.case.edit(f"Noted: {text}" if text else "Removed a note") as edit:
            edit.keep_nuclei(nuclei)
            for key in nuclei["id"].tolist():
                edit.set_note(key, text)
        return edit.change

    def add(self, x: float, y: float, number: int = 0) -> Change | None:
        """Outline the missed nucleus at a point. With a class `number`, the nucleus there gets that class."""
        if not self.case.box.holds(x, y):
            raise InputError("That is outside the slide. Click on a nucleus.")
        if len(present := self.at(x, y)):
            if not number:
                raise InputError("That nucleus is already outlined.")
            return self.classify([present], number)
        with self.case.edit("Added a nucleus") as edit:
            self.put(edit, x, y, number)
        return edit.change

    def put(self, edit: Edit, x: float, y: float, number: int) -> None:
        """As part of a larger edit: give a class to the nucleus at a point, outlining one if there is none."""
        if not len(nucleus := self.at(x, y)):
            mpp = self._mpp
            box = Box(int(x), int(y), 1, 1).padded(round(assist.REACH_UM / mpp)).clipped(self.case.box)
            stain = nuclear_stain(self.slide.read(*box), Yardstick.of(self.case, mpp).stains, mpp)
            mask = assist.outline_at(stain, x - box.x, y - box.y, mpp, self.case.nuclei(box).raster(box) > 0)
            nucleus = self._redraw(edit, Nuclei.joined(), mask.astype(np.int32), box)
        if number:
            self._classify(edit, nucleus, number)

    def split(self, path: Doubles) -> Change | None:
        """Cut every nucleus that a line crosses."""
        with self._along(path, "Split") as (edit, old, box):
            before = old.raster(box)
            canvas, heirs = before.copy(), dict[int, int]()
            cut = _stroke(_extended(path, 1 / self._mpp), box)
            for label in range(1, len(old) + 1):
                sides = _sides(before == label, cut)
                for side in range(2, sides.max() + 1):
                    canvas[sides == side] = heir = len(old) + len(heirs) + 1
                    heirs[heir] = label
            if not heirs:
                raise InputError("Nothing was split. Draw the line right across the nucleus, from outside to outside.")
            self._redraw(edit, old, canvas, box, heirs)
            edit.summary = f"Split {_some(len(set(heirs.values())))}"
        return edit.change

    def merge(self, path: Doubles) -> Change | None:
        """Join the nuclei that a line touches. The result keeps their notes, and a reader's class if they agree."""
        with self._along(path, "Merge") as (edit, old, box):
            if len(old) < 2:
                raise InputError("Nothing was merged. Drag from inside one nucleus into the next.")
            own = (old.raster(box) > 0).view(np.uint8)
            free = (self.case.nuclei(box).raster(box) == 0) | own.view(bool)
            joined = cv2.morphologyEx(own, cv2.MORPH_CLOSE, disk(_WIDEST_GAP_UM / self._mpp)) & free
            if cv2.connectedComponents(joined)[0] > 2:
                cv2.fillConvexPoly(joined, cv2.convexHull(cv2.findNonZero(own)), (1,))
                joined &= free
            chosen = set(old["chosen_class"].tolist()) - {0}
            old["chosen_class"][0] = chosen.pop() if len(chosen) == 1 else 0
            notes = self.case.notes()
            if text := "; ".join(notes[key] for key in old["id"].tolist() if key in notes):
                edit.set_note(int(old["id"][0]), text)
            self._redraw(edit, old, joined.astype(np.int32), box)
            edit.summary = f"Merged {_some(len(old))}"
        return edit.change

    def move(self, nuclei: Nuclei, shifts: Ints) -> Change | None:
        """Shift outlines by (N, 2) whole pixels in x and y. They take their new pixels from any other nucleus."""
        dx, dy = shifts.T
        moved = nuclei.take(slice(None))
        moved["left"][:] += dx
        moved["top"][:] += dy
        if not self.case.box.holds(nuclei["x"] + dx, nuclei["y"] + dy).all():
            raise InputError("A nucleus cannot be moved off the slide.")
        with self.case.edit(f"Moved {_some(len(nuclei))}") as edit:
            under = self.case.nuclei(moved.box)
            under = under.take(~np.isin(under["id"], nuclei["id"]))
            old = Nuclei.joined([under, nuclei])
            new = Nuclei.joined([under, moved])
            box = new.box.clipped(self.case.box)
            hit = np.unique(under.raster(box)[moved.raster(box) > 0])
            rows = np.r_[hit[hit > 0] - 1, len(under) : len(old)]
            self._redraw(edit, old.take(rows), new.take(rows).raster(box), box)
        return edit.change

    def paint(self, seen: Nuclei, box: Box, before: Labels, after: Labels) -> Change | None:
        """Save what a brush did to a picture of `box`, in which label `n` showed row `n - 1` of `seen`.

        Other labels are new nuclei. The parts of a nucleus that lie outside the picture are kept.
        """
        changed = before != after
        if not changed.any():
            return None
        x, y, width, height = cv2.boundingRect(changed.view(np.uint8))
        stroke = Box(box.x + x, box.y + y, width, height)
        changed, was, now = (image[stroke.within(box)] for image in (changed, before, after))
        brushes = np.setdiff1d(now[changed], [0])
        # A brush that still holds the label of some far-off nucleus makes a new one.
        near = np.flatnonzero(np.isin(seen["id"], seen.touching(stroke.padded(1))["id"])) + 1
        involved = np.union1d(np.setdiff1d(was[changed], [0]), np.intersect1d(brushes, near))
        order = np.r_[0, involved, np.setdiff1d(brushes, involved)]
        old = seen.take(involved - 1)
        area = stroke.joined(old.box) if len(old) else stroke
        canvas = old.raster(area)
        sorter = np.argsort(order)
        canvas[stroke.within(area)][changed] = sorter[np.searchsorted(order, now[changed], sorter=sorter)]
        with self.case.edit("Painted" if len(brushes) else "Erased") as edit:
            self._redraw(edit, old, canvas, area)
        return edit.change

    @contextmanager
    def _along(self, path: Doubles, summary: str) -> Iterator[tuple[Edit, Nuclei, Box]]:
        """An edit of the nuclei that a path touches, and a box around them."""
        with self.case.edit(summary) as edit:
            box = Box.around(*path.min(0), *path.max(0)).padded(1).clipped(self.case.box)
            near = self.case.nuclei(box)
            touched = near.take(np.setdiff1d(near.raster(box)[_stroke(path, box)], [0]) - 1) if box.area else near
            if not len(touched):
                raise InputError("That line touches no nucleus.")
            yield edit, touched, touched.box.padded(round(_WIDEST_GAP_UM / self._mpp) + 1).clipped(self.case.box)

    def _redraw(self, edit: Edit, old: Nuclei, canvas: Labels, box: Box, heirs: dict[int, int] | None = None) -> Nuclei:
        yardstick = Yardstick.of(self.case, self._mpp)
        return redraw(edit, old, canvas, box, slide=self.slide, mpp=self._mpp, yardstick=yardstick, heirs=heirs)


def _some(count: int) -> str:
    return "a nucleus" if count == 1 else f"{count:,} nuclei"


def _stroke(path: Doubles, box: Box) -> Mask:
    canvas = np.zeros((box.height, box.width), np.uint8)
    points = np.floor(np.vstack([path, path[-1:]]) - box[:2]).astype(np.int32)
    return np.asarray(cv2.polylines(canvas, [points], False, (1,), lineType=cv2.LINE_4), bool)


def _extended(path: Doubles, length: float) -> Doubles:
    """A little longer at both ends, to forgive a line that stops just short."""
    direction = (path[-1] - path[0]) / max(float(np.linalg.norm(path[-1] - path[0])), 1e-6)
    return np.vstack([path[0] - length * direction, path, path[-1] + length * direction])


def _sides(nucleus: Mask, cut: Mask) -> Labels:
    """The parts of a nucleus on each side of a cut. The cut itself, and any slivers, join the nearest part."""
    pieces = cv2.connectedComponents((nucleus & ~cut).view(np.uint8))[1]
    large = np.bincount(pieces.ravel()) >= 0.05 * nucleus.sum()
    large[0] = False
    if large.sum() < 2:
        return np.zeros(nucleus.shape, np.int32)
    away = [cv2.distanceTransform((pieces != piece).view(np.uint8), cv2.DIST_L2, 3) for piece in np.flatnonzero(large)]
    return np.where(nucleus, np.argmin(away, axis=0) + 1, 0).astype(np.int32)
