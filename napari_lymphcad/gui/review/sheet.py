"""The sheet itself: a heading, a view, and a button for each key."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtWidgets import QPushButton, QStackedWidget, QWidget

from napari_lymphcad.gui.controls import PROBLEM_STYLE, button, column, row, text, tipped
from napari_lymphcad.gui.review.views import CellView, GalleryView, SweepView, View

_MOST_BUTTONS, _FIRST_ROW = 12, 6


class Action(NamedTuple):
    title: str
    keys: tuple[str, ...]
    help: str
    run: Callable[[], object]


class Sheet(QWidget):
    def __init__(self, canvas: QWidget) -> None:
        super().__init__(canvas)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setAttribute(Qt.WidgetAttribute.WA_StyledBackground)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.heading, self.caption, self._stack = text(bold=True), text(), QStackedWidget()
        self.cell, self.gallery, self.sweep = CellView(), GalleryView(), SweepView()
        for view in (self.cell, self.gallery, self.sweep):
            self._stack.addWidget(view)
        self.caption.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.caption.setFixedHeight(3 * self.fontMetrics().lineSpacing() + 12)
        self.buttons = [button("", "", partial(self._press, at)) for at in range(_MOST_BUTTONS)]
        self.setLayout(
            column(
                self.heading,
                self._stack,
                self.caption,
                row(*self.buttons[:_FIRST_ROW]),
                row(*self.buttons[_FIRST_ROW:]),
            )
        )
        self.layout().setContentsMargins(6, 4, 6, 4)
        self._actions: Sequence[Action] = ()
        self.keys: dict[str, Callable[[], object]] = {}
        canvas.installEventFilter(self)
        self.resize(canvas.size())
        self.hide()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(self.parentWidget().size())
        return False

    @property
    def view(self) -> View:
        return self._stack.currentWidget()

    def button(self, title: str) -> QPushButton:
        return self.buttons[[action.title for action in self._actions].index(title)]

    def present(self, view: View, heading: str, caption: str, actions: Sequence[Action]) -> None:
        self._stack.setCurrentWidget(view)
        self.heading.setText(heading)
        self.say(caption)
        if [action[:2] for action in actions] != [action[:2] for action in self._actions]:
            for at, made in enumerate(self.buttons):
                made.setVisible(at < len(actions))
                if at < len(actions):
                    title, keys, help, _ = actions[at]
                    tipped(made, f"{help} Key: {' or '.join(keys)}").setText(f"{title} ({keys[0]})")
        self._actions, self.keys = actions, {key: action.run for action in actions for key in action.keys}
        self.show()
        self.raise_()
        view.update()

    def say(self, message: str, problem: bool = False) -> None:
        self.caption.setText(message)
        if bool(self.caption.styleSheet()) != problem:
            self.caption.setStyleSheet(PROBLEM_STYLE if problem else "")

    def _press(self, at: int) -> None:
        self._actions[at].run()
