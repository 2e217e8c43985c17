"""Keys that work wherever the focus is.

napari gives a key to the active layer first, where `1` deletes points and `3` deletes shapes, and the layer list takes
letters to jump to a layer. So keys are taken from the focused widget before either sees them.
"""

from collections.abc import Callable, Mapping

from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QDialog,
    QLineEdit,
    QListView,
    QMenu,
    QPlainTextEdit,
    QTextEdit,
    QWidget,
)

_NAMES = {
    Qt.Key.Key_Escape: "Esc",
    Qt.Key.Key_Delete: "Del",
    Qt.Key.Key_Backspace: "Del",
    Qt.Key.Key_Question: "?",
    Qt.Key.Key_Space: "Space",
    Qt.Key.Key_Return: "Enter",
    Qt.Key.Key_Enter: "Enter",
    Qt.Key.Key_Left: "Left",
    Qt.Key.Key_Right: "Right",
}
_TEXT_ENTRIES = (QLineEdit, QAbstractSpinBox, QTextEdit, QPlainTextEdit)


def key_name(event: QKeyEvent) -> str:
    """Such as "Shift+X". Qt reports the Command key of a Mac as Control."""
    key, held, modifier = event.key(), event.modifiers(), Qt.KeyboardModifier
    name = next((name for code, name in _NAMES.items() if key == code), chr(key) if 32 < key < 127 else "")
    shifted = bool(held & modifier.ShiftModifier) and name.isalpha()  # some layouts need Shift for digits and "?"
    prefixes = ["Ctrl+" * bool(held & modifier.ControlModifier), "Alt+" * bool(held & modifier.AltModifier)]
    return "".join(prefixes) + "Shift+" * shifted + name


class Keys(QObject):
    space_held = Signal(bool)

    def __init__(
        self, window: QWidget, canvas: QWidget, bindings: Callable[[], Mapping[str, Callable[[], object]]]
    ) -> None:
        super().__init__(window)
        self._window, self._bindings = window, bindings
        for widget in (window, canvas):
            widget.installEventFilter(self)
        self._watch(None, QApplication.focusWidget())
        QApplication.instance().focusChanged.connect(self._watch)

    def _watch(self, _: QWidget | None, focused: QWidget | None) -> None:
        if focused is None or isinstance(focused, _TEXT_ENTRIES):
            return
        widget = focused
        while widget is not None and widget is not self._window and not isinstance(widget, QDialog | QMenu):
            widget = widget.parentWidget()
        if widget is self._window and focused.window().windowType() != Qt.WindowType.Popup:
            focused.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or isinstance(QApplication.focusWidget(), _TEXT_ENTRIES):
            return False
        name, kind = key_name(event), event.type()
        if name == "Space" and kind != QEvent.Type.ShortcutOverride and not event.isAutoRepeat():
            self.space_held.emit(kind == QEvent.Type.KeyPress)
        if name == "Del" and isinstance(watched, QListView):  # in the layer list it deletes the layer
            return False
        if (action := self._bindings().get(name)) is None:
            return False
        if kind == QEvent.Type.KeyPress and (not event.isAutoRepeat() or name.startswith("Ctrl")):
            action()
        event.accept()  # for a ShortcutOverride, this keeps the key from napari's menus
        return True
