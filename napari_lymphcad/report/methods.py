"""The reference table of methods and settings, from the registry."""

from napari_lymphcad.workflows.recipe import STEPS


def methods_reference() -> str:
    """Markdown. docs/methods.md holds a copy, which a test compares with this."""
    lines = []
    for step in STEPS.values():
        lines += [f"## {step.title}: `{step.name}`", ""]
        for index, method in enumerate(step.methods.values()):
            lines += [f"**`{method.name}`**{'' if index else ' (default)'}. {method.summary}", ""]
            if controls := method.settings.controls():
                lines += ["| Setting | Default | Range | Meaning |", "|---|---|---|---|"]
                for name, control in controls.items():
                    default = getattr(method.settings(), name)
                    span = {bool: "yes or no", str: "a file"}.get(type(default), f"{control.low:g} to {control.high:g}")
                    lines.append(
                        f"| `{name}` | {'none' if default == '' else default} | {span} | {control.label}. "
                        f"{control.help} |"
                    )
                lines.append("")
    return "\n".join(lines)
