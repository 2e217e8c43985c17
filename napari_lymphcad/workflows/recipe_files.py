"""Recipes as TOML files, and the published ones that ship as presets."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from napari_lymphcad.core import models
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.files import replacing
from napari_lymphcad.core.methods import known
from napari_lymphcad.workflows.recipe import Recipe, Values

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
RecipeLike = Recipe | Values | str | os.PathLike[str] | None
_REMARKS = ("description", "departs")


def recipe_of(source: RecipeLike) -> Recipe:
    """From settings, a recipe file, or the name of a preset."""
    if source is None or isinstance(source, Recipe | Mapping):
        return source if isinstance(source, Recipe) else Recipe(source)
    path = Path(source).expanduser()
    if not path.is_file():
        if path.suffix or len(path.parts) > 1:
            raise InputError(f"There is no recipe at {path}. Give a .toml file, or the name of a preset.")
        path = PRESETS[known(path.name.lower(), PRESETS, "preset")]
    try:
        recipe = Recipe({step: values for step, values in _read(path).items() if step.lower() not in _REMARKS})
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    beside = ((step, name, file) for step, name, file, _ in recipe.files() if not models.is_held(file))
    return recipe.updated(
        {step: {name: str(path.absolute().parent / Path(file).expanduser())} for step, name, file in beside}
    )


def remarks_on(preset: str) -> tuple[str, str]:
    """What it is, and where it departs from its paper."""
    values = _read(PRESETS[preset])
    return values["description"], values["departs"]


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f'It is not a recipe ({error}). Write lines such as threshold.method = "otsu".') from None


def save_recipe(recipe: Recipe, path: Path, *, overwrite: bool = False) -> None:
    """Each model that it names is written beside it, under a name that follows from its content."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"A recipe is saved as a .toml file, and {path.name} is not named so. Rename it.")
    changes = (recipe := recipe.pinned()).changes()
    with replacing(path, overwrite=overwrite) as draft:
        for step, name, reference, _ in recipe.files():
            changes[step][name] = f"{path.stem}-{reference[-8:]}.safetensors"
            with replacing(path.with_name(changes[step][name]), overwrite=True) as model:
                model.write_bytes(models.content_of(reference))
        draft.write_text(tomli_w.dumps(changes), encoding="utf-8")
