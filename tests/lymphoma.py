"""A synthetic slide whose grade can be worked out by hand: any field holds the five centroblasts of its follicle."""

import cv2
import numpy as np
import shapely

import napari_lymphcad as lc
from napari_lymphcad.case.objects import CENTROBLAST, NON_CENTROBLAST, suggested_classes
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.review import count_fields, mark_done
from tests.helpers import PALE_PURPLE, PINK, PURPLE, WATERSHED, add_nucleoli, write_tiff

MPP, RADIUS = 0.5, 475
CENTERS = [(x, y) for y in range(500, 3000, 1000) for x in range(500, 4000, 1000)]
BLASTS = [(-100, -100), (100, -100), (0, 0), (-100, 100), (100, 100)]
LOOK_ALIKE, SMALL = (0, 150), (50, 50)
"""From the center of each follicle. The look-alike is a candidate, but is not called."""


def _cell(radius, nucleoli):
    big = np.full((64, 64, 3), PINK, np.uint8)
    cv2.circle(big, (32, 32), radius, PALE_PURPLE if radius > 15 else PURPLE, -1)
    if nucleoli:
        add_nucleoli(big, 32, 32, radius - 1)
    return cv2.resize(big, (32, 32), interpolation=cv2.INTER_AREA)


def make(folder):
    rgb = np.full((3000, 4000, 3), PINK, np.uint8)
    cells = [((x, y), _cell(11, False)) for y in range(50, 3000, 50) for x in range(50, 4000, 50)]
    for x, y in CENTERS:
        cells += [((x + dx, y + dy), _cell(21, True)) for dx, dy in BLASTS]
        cells.append(((x + LOOK_ALIKE[0], y + LOOK_ALIKE[1]), _cell(22, False)))
    for (x, y), cell in cells:
        rgb[y - 16 : y + 16, x - 16 : x + 16] = cell
    path = write_tiff(folder / "Doe Jane 1950.tif", rgb, MPP)
    with lc.analyze(path, settings={**WATERSHED, "follicles": {"method": "clustering"}}) as case:
        follicles = [shapely.Point(center).buffer(RADIUS) for center in CENTERS]
        case.store_follicles(case.runs()[-1].id, None, follicles, case.box.area)
    return path


def center_of(field):
    return np.array(min(CENTERS, key=lambda center: np.hypot(center[0] - field.x, center[1] - field.y)))


def agree_with_the_machine(editor, numbers=None):
    """Review fields, or all of them, by confirming every suggestion."""
    for count in count_fields(editor.case, Plan(editor.case)):
        if count.counts and (numbers is None or count.field.number in numbers):
            cells = count.nuclei.take(count.undecided)
            for number in (CENTROBLAST, NON_CENTROBLAST):
                editor.classify([cells.take(suggested_classes(cells) == number)], number)
            mark_done(editor.case, count.field.number)
