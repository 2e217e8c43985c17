"""The mouse tools of the Grade tab, and the fields as they are drawn on the slide."""

from collections.abc import Mapping
from functools import partial

from qtpy.QtCore import QPointF, Qt
from qtpy.QtGui import QColor, QPainter

from napari_lymphcad.case.objects import NOT_GRADED, REACTIVE, Change, RegionKind
from napari_lymphcad.core.arrays import Doubles
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.polygons import enclosed
from napari_lymphcad.gui.controls import outlined
from napari_lymphcad.gui.frame import Frame
from napari_lymphcad.gui.session import Session
from napari_lymphcad.gui.tools import Tool
from napari_lymphcad.workflows.grading import field_editor
from napari_lymphcad.workflows.grading.fields import Plan
from napari_lymphcad.workflows.grading.review import State
from napari_lymphcad.workflows.region_editor import region_at


def _place(session: Session, path: Doubles) -> Change | None:
    case = session.require().case
    plan = Plan(case)
    held = (f for f in plan.fields if not f.excluded and float(((path[0] - (f.x, f.y)) ** 2).sum()) < plan.radius**2)
    if field := next(held, None):
        x, y = (path[-1] - path[0] + (field.x, field.y)).tolist()
        return field_editor.place(case, x, y, field.number) if len(path) > 1 else None
    return field_editor.place(case, *path[-1].tolist())


def _leave_out(why: str, session: Session, path: Doubles) -> Change | None:
    document = session.require()
    if not (follicle := region_at([r for r in document.regions if r.kind == RegionKind.FOLLICLE], *path[0])):
        raise InputError("There is no follicle there. Click inside a green outline.")
    return field_editor.leave_out(document.case, follicle, "" if follicle.left_out == why else why)


GRADE_TOOLS = [
    Tool("Place", "", "Drag a field to move it, or click in a follicle to add one.", _place),
    Tool(
        "Reactive",
        "",
        "Click a reactive follicle to leave it out, or again to take that back.",
        partial(_leave_out, REACTIVE),
    ),
    Tool(
        "Leave out",
        "",
        "Click a follicle that cannot be counted, or again to take that back.",
        partial(_leave_out, NOT_GRADED),
    ),
    Tool(
        "Component",
        "",
        "Draw around a part of the tumor to grade it separately.",
        lambda session, path: field_editor.add_component(session.require().case, enclosed(path)),
        lasso=True,
    ),
]


def draw_fields(painter: QPainter, frame: Frame, plan: Plan, states: Mapping[int, str]) -> None:
    radius = plan.radius * frame.screen_per_pixel
    for field in (field for field in plan.fields if not field.excluded):
        center, done = QPointF(*frame.to_canvas((field.x, field.y))), states.get(field.number) == State.DONE
        outlined(painter, "#56d4ff" if done else "white", partial(painter.drawEllipse, center, radius, radius))
        label = f"{field.number}{' ✓' * done}"
        plate = painter.fontMetrics().boundingRect(label).adjusted(-4, 0, 4, 0)
        plate.moveCenter((center - QPointF(0, radius + 7)).toPoint())
        painter.fillRect(plate, QColor(0, 0, 0, 200))
        painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, label)
