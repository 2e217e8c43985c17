"""The reference table of methods and settings, from the registry."""

from napari_lymphcad.measure.features import FAMILIES
from napari_lymphcad.workflows.recipe import STEPS
from napari_lymphcad.workflows.recipe_files import PRESETS, remarks_on


def methods_reference() -> str:
    """Markdown. docs/methods.md holds a copy, which a test compares with this."""
    lines = []
    for step in (*STEPS.values(), FAMILIES):
        lines += [f"## {step.title}" + f": `{step.name}`" * (step is not FAMILIES), ""]
        for index, method in enumerate(step.methods.values()):
            lines += [f"**`{method.name}`**{'' if index or step is FAMILIES else ' (default)'}. {method.summary}", ""]
            if controls := method.settings.controls():
                lines += ["| Setting | Default | Range | Meaning |", "|---|---|---|---|"]
                for name, control in controls.items():
                    default = getattr(method.settings(), name)
                    span = {bool: "yes or no", str: "a file"}.get(type(default), f"{control.low:g} to {control.high:g}")
                    shown = ", ".join(default) if control.choices and isinstance(default, tuple) else default
                    cells = [f"`{name}`", "none" if shown == "" else shown, ", ".join(control.choices) or span]
                    lines.append(f"| {' | '.join(map(str, cells))} | {control.label}. {control.help} |")
                lines.append("")
    lines += ["## Presets", "", "| Name | Is | Departs from its paper |", "|---|---|---|"]
    lines += ["| `{}` | {} | {} |".format(name, *remarks_on(name)) for name in PRESETS]
    return "\n".join([*lines, ""])
