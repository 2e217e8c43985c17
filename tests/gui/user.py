"""Real mouse and key events, aimed by slide coordinates."""

import numpy as np
from qtpy.QtCore import QEvent, QPointF, Qt
from qtpy.QtGui import QKeySequence, QMouseEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QDialog, QDialogButtonBox, QFileDialog, QLineEdit

from napari_lymphcad.gui.launch import show_panel
from napari_lymphcad.gui.workspace import Workspace

LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def send(widget, kind, point, button=NONE, held=NONE):
    local = QPointF(*np.rint(point))
    on_screen = QPointF(widget.mapToGlobal(local.toPoint()))
    QApplication.sendEvent(widget, QMouseEvent(kind, local, on_screen, button, held, Qt.KeyboardModifier.NoModifier))


class User:
    def __init__(self, viewer, qtbot):
        self.viewer, self.qtbot = viewer, qtbot
        self.workspace = Workspace.of(viewer)
        self.window, self.canvas, self.session = self.workspace.window, self.workspace.canvas, self.workspace.session
        self.panel = show_panel(viewer)
        self.window.resize(1366, 740)
        self.window.activateWindow()
        self.settle()

    @property
    def case(self):
        return self.session.document.case

    @property
    def overlays(self):
        return self.workspace.overlays

    @property
    def message(self):
        return self.panel.status.message.text()

    def at(self, x, y):
        return self.session.document.editor.at(x, y)

    def settle(self):
        for _ in range(3):
            self.qtbot.wait(15)

    def wait_for_job(self):
        self.qtbot.waitUntil(lambda: not self.session.jobs.running, timeout=120_000)
        self.settle()

    def press(self, button):
        assert button.isVisible()
        assert button.isEnabled()
        QTest.mouseClick(button, LEFT)
        self.settle()

    def tab(self, index):
        bar = self.panel.tabs.tabBar()
        QTest.mouseClick(bar, LEFT, pos=bar.tabRect(index).center())
        self.settle()

    def choose_file(self, path):
        dialog = next(dialog for dialog in self.window.findChildren(QFileDialog) if dialog.isVisible())
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.settle()

    def fill_in(self, *texts):
        dialog = next(dialog for dialog in self.window.findChildren(QDialog) if dialog.isVisible())
        fields = [field for field in dialog.findChildren(QLineEdit) if field.parent() is dialog]
        for field, text in zip(fields, texts, strict=True):
            field.clear()
            QTest.keyClicks(field, text)
        self.press(dialog.findChild(QDialogButtonBox).button(QDialogButtonBox.StandardButton.Ok))
        self.window.activateWindow()
        self.canvas.setFocus()
        self.settle()

    def open(self, path):
        self.tab(0)
        self.press(self.panel.open_tab.open_button)
        self.choose_file(path)
        self.window.activateWindow()
        self.canvas.setFocus()
        self.settle()

    def look(self, x, y, magnification=40):
        self.session.document.frame.magnify(magnification)
        self.session.document.frame.look_at(x, y)
        self.overlays.follow()
        self.settle()

    def key(self, name, widget=None):
        QTest.keySequence(widget or QApplication.focusWidget() or self.canvas, QKeySequence(name))
        self.settle()

    def hover(self, x, y):
        send(self.canvas, QEvent.Type.MouseMove, self.session.document.frame.to_canvas(np.array([x, y])))
        self.settle()

    def drag(self, *points, button=LEFT):
        """A single point is a click."""
        self.drag_on(self.canvas, self.session.document.frame.to_canvas(np.array(points, float)), button)

    def drag_on(self, widget, points, button=LEFT):
        send(widget, QEvent.Type.MouseMove, points[0])
        send(widget, QEvent.Type.MouseButtonPress, points[0], button, button)
        for start, end in zip(points, points[1:], strict=False):
            for point in np.linspace(start, end, 3)[1:]:
                send(widget, QEvent.Type.MouseMove, point, held=button)
                self.qtbot.wait(12)
        send(widget, QEvent.Type.MouseButtonRelease, points[-1], button)
        self.settle()
