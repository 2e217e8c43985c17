"""A serial section that is aligned to a case's slide, and what can be carried over from it."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely

from napari_lymphcad.case import decisions
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.locate import open_case, slide_of
from napari_lymphcad.case.objects import Change, Region, RegionKind
from napari_lymphcad.core.arrays import Doubles, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import overlapping, polygon_parts
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.tissue.detect import without_unscanned
from napari_lymphcad.tissue.register import Warp, aligned

_WORKING_PX, _FINEST_MPP = 1400, 2.0
_CARRIED = (RegionKind.FOLLICLE, RegionKind.REGION, RegionKind.METASTASIS, RegionKind.NODE, RegionKind.COMPONENT)


@dataclass(frozen=True)
class Section:
    """A pair is x and y on this slide, and then on the section."""

    case: str
    """The file of the section's own case."""
    pairs: list[list[float]]
    """What was found; none if the search was refused."""
    agreement: float | None = None
    landmarks: list[list[float]] = dataclasses.field(default_factory=list)

    @classmethod
    def of(cls, case: Case) -> "Section | None":
        values = case.values(decisions.SECTION).get(0)
        return cls(**values) if values else None

    @property
    def warp(self) -> Warp | None:
        """None while it is not aligned."""
        found, placed = np.reshape(self.pairs, (-1, 4)), np.reshape(self.landmarks, (-1, 4))
        if len(found):
            return Warp(found[:, :2], found[:, 2:], 1e-6).pinned(placed[:, :2], placed[:, 2:])
        spans = len(placed) >= 3 and all(np.linalg.matrix_rank(side - side[0], 1) == 2 for side in np.hsplit(placed, 2))
        return Warp(placed[:, :2], placed[:, 2:], 1e-6) if spans else None

    @property
    def facts(self) -> dict[str, object]:
        return {"agreement": self.agreement, "landmarks": len(self.landmarks)}

    def opened(self, beside: Case) -> Case:
        """Where it was, or beside this case if both have moved."""
        return open_case(self.case if Path(self.case).exists() else beside.path.with_name(Path(self.case).name))


def registered(slide: Slide, mpp: float, other: Slide, other_mpp: float) -> tuple[Doubles, float]:
    """(N, 4) pairs in level-0 pixels, and the share of the tissue that agrees."""
    sides = (slide, mpp), (other, other_mpp)
    lengths = sorted(max(one.scanned[2:]) * size for one, size in sides)
    working = max(lengths[0] / _WORKING_PX, lengths[1] / (2 * _WORKING_PX), mpp, other_mpp, _FINEST_MPP)
    boxes = [one.scanned.clipped(one.box) for one, _ in sides]
    images = [
        without_unscanned(one.read_reduced(box, working / size)) for (one, size), box in zip(sides, boxes, strict=True)
    ]
    warp, agreement = aligned(*images)
    pairs = [
        points * box[2:] / rgb.shape[1::-1] + box[:2]
        for points, box, rgb in zip((warp.source, warp(warp.source)), boxes, images, strict=True)
    ]
    return np.hstack(pairs), agreement


def found_section(case: Case, slide: Slide, other: Case) -> Section:
    if other.fingerprint == case.fingerprint:
        raise InputError("That is this slide itself. Choose another section of its block.")
    with slide_of(other) as section:
        pairs, agreement = registered(slide, checked_mpp(case.mpp), section, checked_mpp(other.mpp))
    old = Section.of(case)
    return Section(
        str(other.path),
        pairs.round(2).tolist(),
        agreement,
        old.landmarks if old and old.case == str(other.path) else [],
    )


def keep(case: Case, section: Section, summary: str) -> Change | None:
    with case.edit(summary) as edit:
        edit.set_value(decisions.SECTION, 0, dataclasses.asdict(section))
    return edit.change


def add_landmark(case: Case, here: Doubles, there: Doubles) -> Change | None:
    """It replaces one that lies at the same place."""
    if (section := Section.of(case)) is None:
        raise InputError("Choose the other section first.")
    others = [pair for pair in section.landmarks if np.hypot(*(here - pair[:2])) * checked_mpp(case.mpp) > 20]
    return keep(
        case,
        dataclasses.replace(section, landmarks=[*others, np.r_[here, there].round(2).tolist()]),
        "Placed a landmark",
    )


def seen_from(warp: Warp, section: Slide, corner: Doubles, step: float, shape: tuple[int, ...]) -> Rgb:
    """The section as it lies under a picture of this slide, which has `step` slide pixels to each of its own."""
    where = warp.grid(corner, step, shape)
    low, high = where.min((0, 1)), where.max((0, 1))
    if not (box := Box.around(*low, *high).padded(2).clipped(section.box)).area:
        return np.full((*shape[:2], 3), 255, np.uint8)
    rgb = section.for_display(
        section.read_reduced(box, max(float(np.hypot(*(high - low)) / np.hypot(shape[0], shape[1]) / 1.3), 1))
    )
    inside = ((where - box[:2]) * rgb.shape[1::-1] / box[2:] - 0.5).astype(np.float32)
    return np.asarray(cv2.remap(rgb, inside, None, cv2.INTER_LINEAR, borderValue=(255, 255, 255)))


def carry(case: Case, *, back: bool = False) -> Change | None:
    """Bring the section's follicles and regions here, or with `back` take these there. They count as imported.

    What a reader drew, and what was carried before, stays.
    """
    if (section := Section.of(case)) is None or (warp := section.warp) is None:
        raise InputError("No section is aligned to this slide yet. Align one first.")
    with section.opened(case) as other:
        source, target, move = (case, other, warp) if back else (other, case, warp.inverse())
        regions = [
            one for one in source.regions() if one.kind in _CARRIED and not one.excluded and one.verdict != "rejected"
        ]
        if not regions:
            raise InputError(f"{source.slide_name} has no follicles or regions to carry. Analyze it, or draw some.")
        present, count = [one for one in target.regions() if one.imported or one.corrected], 0
        with target.edit("") as edit:
            for region in regions:
                moved = shapely.transform(shapely.segmentize(region.outline, region.outline.length / 48), move)
                for part in polygon_parts(shapely.make_valid(moved) & shapely.box(*target.box.bounds))[:1]:
                    if not overlapping(
                        [part], [one.outline for one in present if (one.kind, one.name) == (region.kind, region.name)]
                    ).any():
                        facts, count = json.dumps({"whole": edit.new_id()}), count + 1
                        edit.keep_region(
                            Region(0, region.kind, part, region.name, left_out=region.left_out, imported=facts)
                        )
            edit.summary = f"Carried {count} outlines from a serial section"
    if not count:
        raise InputError("Every outline has been carried already, or lies off the other slide.")
    return Change(edit.summary, None, True)


def section_facts(case: Case) -> dict[str, object] | None:
    if (section := Section.of(case)) is None or section.warp is None:
        return None
    return section.facts
