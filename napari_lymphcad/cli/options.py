"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
