"""The controls of one step, made from the registry."""

import math
from typing import Any

from magicgui.widgets import Container, Widget, create_widget
from qtpy.QtWidgets import QDoubleSpinBox, QLabel, QWidget

from napari_lymphcad.core.methods import Control, Method, Step
from napari_lymphcad.gui.controls import caption, choice, column, row, text, tipped
from napari_lymphcad.gui.session import Session


class StepForm(QWidget):
    """Shows the session's settings for a step, and writes changes back to it."""

    def __init__(self, session: Session, step: Step[Any]) -> None:
        super().__init__()
        self._session, self._step, self._methods = session, step, list(step.methods.values())
        self.method = choice("How this step is done.", [method.title for method in self._methods])
        self._summary = text()
        self.pages = {method.name: _page(method) for method in self._methods}
        chooser = [row(caption("Method"), self.method)] if len(self._methods) > 1 else []
        self.setLayout(column(*chooser, self._summary, *(page.native for page in self.pages.values())))
        self._summary.setVisible(step.name != "clean")
        self._reading = False
        self._read()
        self.method.currentIndexChanged.connect(self._write)
        for page in self.pages.values():
            page.changed.connect(self._write)
        session.recipe_changed.connect(self._read)

    def _write(self, *_: object) -> None:
        if not self._reading:
            method = self._methods[self.method.currentIndex()]
            values = {"method": method.name, **{widget.name: widget.value for widget in self.pages[method.name]}}
            self._session.set_recipe(self._session.recipe.replaced(self._step, self._step.settings(values)))

    def _read(self) -> None:
        settings = self._session.recipe[self._step]
        method = self._step.method_of(settings)
        self._reading = True
        self.method.setCurrentIndex(self._methods.index(method))
        self._summary.setText(method.summary)
        for name, page in self.pages.items():
            page.native.setVisible(name == method.name and len(page) > 0)
        for widget in self.pages[method.name]:
            if widget.value != getattr(settings, widget.name):
                widget.value = getattr(settings, widget.name)
        self._reading = False


def _page(method: Method) -> Container:
    defaults = method.settings()
    controls = method.settings.controls().items()
    page = Container(widgets=[_widget(name, getattr(defaults, name), control) for name, control in controls])
    page.margins = (0, 0, 0, 0)
    names = {control.label for control in method.settings.controls().values()}
    labels = [label for label in page.native.findChildren(QLabel) if label.text() in names]
    widest = max((label.fontMetrics().horizontalAdvance(label.text()) for label in labels), default=0)
    for label in labels:
        label.setFixedWidth(widest + 12)
    return page


def _widget(name: str, default: Any, control: Control) -> Widget:
    span = {"min": control.low, "max": control.high}
    step = 1 if isinstance(default, int) or control.high > 50 else 0.1 if control.high > 5 else 0.01
    options: dict[str, Any]
    if isinstance(default, bool):
        kind, options = "CheckBox", {}
    elif isinstance(default, tuple):
        kind, options = "TupleEdit", {"options": {**span, "step": step}}
    else:
        kind, options = "Slider" if isinstance(default, int) else "FloatSlider", {**span, "step": step}
    widget = create_widget(default, name=name, label=control.label, widget_type=kind, options=options)
    for part in (widget.native, *widget.native.findChildren(QWidget)):
        tipped(part, control.help)
        if isinstance(part, QDoubleSpinBox):
            part.setDecimals(max(-math.floor(math.log10(step)), 0) + isinstance(default, tuple) * (step < 1))
    return widget
