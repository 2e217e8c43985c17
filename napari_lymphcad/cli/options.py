"""The arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from napari_lymphcad.workflows.recipe import Recipe

SlideArgument = Annotated[
    Path, Argument(help="A slide or an image: a file, or a DICOM or OME-Zarr folder.", metavar="SLIDE")
]
CaseArgument = Annotated[Path, Argument(help="A .lymphcad file, or its slide.", metavar="CASE")]
MppOption = Annotated[float | None, Option(help="Pixel size in µm: about 0.25 at 40x, 0.5 at 20x.")]
CaseOption = Annotated[Path | None, Option(help="The case file, if not the slide's own.")]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]
OutputOption = Annotated[Path, Option("--output", "-o", help="The file to write.")]
DiagnosisOption = Annotated[
    str | None, Option(help="fl states that this is follicular lymphoma. Without it no grade is given.")
]
OverwriteOption = Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")]
PageOption = Annotated[Path | None, Option("--output", "-o", help="Also write a page with pictures (.html).")]
WithinOption = Annotated[str | None, Option(help="Only this region: its name or id, or X,Y,WIDTH,HEIGHT in pixels.")]
TaskOption = Annotated[
    list[str] | None,
    Option(
        "--task",
        help="In place of counting centroblasts: ihc, lymphocytes, mitoses or metastasis. Repeat it for several.",
    ),
]
WorkersOption = Annotated[int | None, Option(min=1, help="How many cores to use.")]
RecipeOption = Annotated[str | None, Option("--recipe", help="A recipe file, or the name of a preset.")]
SetOption = Annotated[
    list[str] | None, Option("--set", metavar="STEP.NAME=VALUE", help="Change a setting; see `lymphcad methods`.")
]


def recipe_from(recipe: str | None, settings: list[str] | None) -> "Recipe | None":
    from napari_lymphcad.workflows.recipe_files import recipe_of

    return recipe_of(recipe).assigned(settings or ()) if recipe or settings else None
