"""The controls of one step, made from the registry."""

import math
from typing import Any

from magicgui.widgets import Widget, create_widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractItemView, QAbstractSpinBox, QDoubleSpinBox, QFormLayout, QLabel, QWidget

from napari_lymphcad.core.methods import Control, Method, Step
from napari_lymphcad.gui.controls import caption, choice, column, row, text, tipped
from napari_lymphcad.gui.session import Session


class StepForm(QWidget):
    """Shows the session's settings for a step, and writes changes back to it."""

    def __init__(self, session: Session, step: Step[Any], *, brief: bool = False) -> None:
        """A `brief` form is headed by its step's name, and says when to use a method only in a tooltip."""
        super().__init__()
        self._session, self._step, self._methods = session, step, list(step.methods.values())
        self.method = choice("How this step is done.", [method.title for method in self._methods])
        self._summary = text()
        self.pages: dict[str, Page] = {}
        """Each is made when its method is first chosen."""
        chooser = (
            [row(caption(step.name.capitalize() if brief else "Method"), self.method)] if len(self._methods) > 1 else []
        )
        self.setLayout(column(*chooser, self._summary))
        self._summary.setVisible(not brief)
        self._reading = False
        self._read()
        self.method.currentIndexChanged.connect(self._write)
        for at, method in enumerate(self._methods):
            self.method.setItemData(at, f"<p>{method.summary}</p>", Qt.ItemDataRole.ToolTipRole)
        session.recipe_changed.connect(self._read)

    def _page(self, method: Method) -> "Page":
        if method.name not in self.pages:
            self.pages[method.name] = page = Page(method)
            self.layout().addWidget(page)
            for widget in page.controls.values():
                widget.changed.connect(self._write)
        return self.pages[method.name]

    def _write(self, *_: object) -> None:
        if not self._reading:
            method = self._methods[self.method.currentIndex()]
            controls = self._page(method).controls
            values = {"method": method.name, **{name: _value(widget) for name, widget in controls.items()}}
            with self._session.guarded():
                self._session.set_recipe(self._session.recipe.replaced(self._step, self._step.settings(values)))

    def _read(self) -> None:
        settings = self._session.recipe[self._step]
        method = self._step.method_of(settings)
        self._reading = True
        self.method.setCurrentIndex(self._methods.index(method))
        self._summary.setText(method.summary)
        tipped(self.method, method.summary)
        controls = self._page(method).controls
        for name, page in self.pages.items():
            page.setVisible(name == method.name and bool(page.controls))
        for widget in controls.values():
            if _value(widget) != (value := getattr(settings, widget.name)):
                getattr(widget, "line_edit", widget).value = list(value) if widget.widget_type == "Select" else value
        self._reading = False


class Page(QWidget):
    """The controls of one method, by the names of its settings."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        layout, defaults = QFormLayout(self), method.settings()
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        self.controls: dict[str, Widget] = {}
        for name, control in method.settings.controls().items():
            self.controls[name] = widget = _widget(name, getattr(defaults, name), control)
            label = [] if widget.widget_type == "CheckBox" else [tipped(QLabel(control.label), control.help)]
            layout.addRow(*label, widget.native)


def _value(widget: Widget) -> Any:
    """A model may be named by its content, which is no path."""
    value = getattr(widget, "line_edit", widget).value
    return tuple(value) if isinstance(value, list) else value


def _widget(name: str, default: Any, control: Control) -> Widget:
    span = {"min": control.low, "max": control.high}
    step = 1 if isinstance(default, int) or control.high > 50 else 0.1 if control.high > 5 else 0.01
    options: dict[str, Any]
    if isinstance(default, bool):
        kind, options = "CheckBox", {}
    elif control.choices:
        kind, options = "ComboBox" if isinstance(default, str) else "Select", {"choices": control.choices}
        default = default if isinstance(default, str) else list(default)
    elif control.files:
        kind, options = "FileEdit", {"filter": control.files, "nullable": True}
    elif isinstance(default, tuple):
        kind, options = "TupleEdit", {"options": {**span, "step": step}}
    else:
        kind, options = "Slider" if isinstance(default, int) else "FloatSlider", {**span, "step": step}
    widget = create_widget(default, name=name, label=control.label, widget_type=kind, options=options)
    for part in (widget.native, *widget.native.findChildren(QWidget)):
        tipped(part, control.help)
        if isinstance(part, QAbstractSpinBox):
            part.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
            part.setStyleSheet(
                "min-width: 44px; max-width: 44px; padding: 1px 2px; background: rgba(128, 128, 128, 50)"
            )
        if isinstance(part, QDoubleSpinBox):
            part.setDecimals(max(-math.floor(math.log10(step)), 0) + isinstance(default, tuple) * (step < 1))
    if kind == "Select":
        widget.native.setSelectionMode(QAbstractItemView.SelectionMode.MultiSelection)
        widget.native.setFixedHeight(120)
    return widget
