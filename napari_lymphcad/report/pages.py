"""Fill in the pages' templates. Whatever is filled in stays text."""

from typing import Any

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "templates"), autoescape=True, undefined=jinja2.StrictUndefined
)


def rendered(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.j2").render(**values)
