"""The method registry. A method is registered once; its widget, options and reference table come from that."""

import dataclasses
import difflib
import inspect
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.models import content_of

R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Control:
    """How a setting is shown. Numbers have a range, which is enforced."""

    label: str
    help: str
    low: float = 0.0
    high: float = 1.0
    choices: tuple[str, ...] = ()
    files: str = ""
    """For a setting that names a file: a pattern of their names."""
    content_of: Callable[[str], bytes] = content_of
    """What a case keeps of that file."""


def setting(default: R, label: str, help: str, low: float = 0.0, high: float = 1.0) -> R:
    """Declare a field of `Settings`: a bool, a number, or a tuple of numbers."""
    return dataclasses.field(default=default, metadata={"control": Control(label, help, low, high)})


def choice_setting(default: R, label: str, help: str, *choices: str) -> R:
    """One of the choices, or with a tuple as the default, any of them."""
    return dataclasses.field(default=default, metadata={"control": Control(label, help, choices=choices)})


def file_setting(label: str, help: str, files: str = "*.safetensors", read: Callable[[str], bytes] = content_of) -> str:
    return dataclasses.field(default="", metadata={"control": Control(label, help, files=files, content_of=read)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of every method's settings. The class of a settings value says which method it is for."""

    def __post_init__(self) -> None:
        for name, control in self.controls().items():
            value = getattr(self, name)
            parts = value if isinstance(value, tuple) else [value]
            if control.choices:
                for part in parts or [""]:
                    known(part, control.choices, f"choice of {name}")
            elif not (control.files or all(control.low <= part <= control.high for part in parts)):
                raise InputError(f"{name} is {value}; give a value from {control.low:g} to {control.high:g}.")

    @classmethod
    def controls(cls) -> dict[str, Control]:
        return {field.name: field.metadata["control"] for field in dataclasses.fields(cls)}


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    summary: str
    """When to use it."""
    settings: type[Settings]
    function: Callable[..., Any]


class Step(Generic[R]):
    """One stage of the analysis, whose methods take the same inputs and return an `R`. The first is the default."""

    def __init__(self, name: str, title: str) -> None:
        self.name, self.title = name, title
        self.methods: dict[str, Method] = {}

    def method(self, name: str, title: str) -> Callable[[F], F]:
        """Register a function whose last parameter is `settings` and whose docstring opens with when to use it."""

        def register(function: F) -> F:
            summary = " ".join((inspect.getdoc(function) or "").split("\n\n")[0].split())
            kind = function.__annotations__["settings"]
            if kind is Settings or any(method.settings is kind for method in self.methods.values()):
                kind = type(kind.__name__, (kind,), {})
            self.methods[name] = Method(name, title, summary, kind, function)
            return function

        return register

    def method_of(self, settings: Settings) -> Method:
        return next(method for method in self.methods.values() if type(settings) is method.settings)

    def run(self, *inputs: Any, settings: Settings) -> R:
        return typing.cast(R, self.method_of(settings).function(*inputs, settings=settings))

    def settings(self, values: Mapping[str, Any] | None = None) -> Settings:
        """Settings from plain values or their text; "method" picks the method, or else the first that has them does."""
        values = dict(values or {})
        fitting = (key for key, method in self.methods.items() if values.keys() <= method.settings.controls().keys())
        name = str(values.pop("method", None) or next(fitting, next(iter(self.methods))))
        name = "-".join(name.lower().replace("_", " ").split())
        kind = self.methods[known(name, self.methods, f"{self.name} method")].settings
        defaults = dataclasses.asdict(kind())
        for key in values:
            known(key, defaults, f"setting of the {self.name} method {name}")
        controls = kind.controls()
        return kind(**{key: _converted(key, value, defaults[key], controls[key]) for key, value in values.items()})

    def values(self, settings: Settings) -> dict[str, Any]:
        """The inverse of `settings`."""
        return {"method": self.method_of(settings).name, **dataclasses.asdict(settings)}


class Choices(Protocol):
    """A method and its settings for every step."""

    def __getitem__(self, step: Step[Any]) -> Settings: ...


def known(name: str, choices: Iterable[str], what: str) -> str:
    """`name` if it is one of the choices; otherwise an error that names the nearest."""
    choices = list(choices)
    if name in choices:
        return name
    nearest = difflib.get_close_matches(name, choices, 1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    raise InputError(f"{name!r} is not a known {what}. {hint}The choices are: {', '.join(choices) or 'none'}.")


_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


def _converted(name: str, value: Any, default: Any, control: Control) -> Any:
    try:
        if control.choices:
            names = value.replace(",", " ").split() if isinstance(value, str) else value
            chosen = tuple(dict.fromkeys(str(one).lower() for one in names))
            return chosen if isinstance(default, tuple) else " ".join(chosen)
        if isinstance(default, bool):
            return _TRUTH[str(value).lower()]
        if isinstance(default, tuple):
            parts = value.strip("()[]").replace(",", " ").split() if isinstance(value, str) else value
            return tuple(float(part) for part, _ in zip(parts, default, strict=True))
        return type(default)(value)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise InputError(f"{name} cannot be {value!r}. Give a value such as {default}.") from None
