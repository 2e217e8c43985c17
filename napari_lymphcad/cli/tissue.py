"""The commands that train and apply classifiers, and align sections."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import napari_lymphcad as lc
from napari_lymphcad.cli.options import (
    CaseArgument,
    JsonOption,
    MppOption,
    OutputOption,
    OverwriteOption,
    RecipeOption,
    SetOption,
    recipe_from,
)
from napari_lymphcad.cli.output import progress_bar, show, show_table, warn
from napari_lymphcad.core.errors import InputError

BackboneOption = Annotated[str | None, Option(help="A pretrained network: its Hugging Face name, or its folder.")]


def train(
    sources: Annotated[
        list[Path],
        Argument(
            help="A folder with a folder per class, a table of file, label and case, or cases.", metavar="SOURCE..."
        ),
    ],
    output: OutputOption,
    level: Annotated[str | None, Option(help="embeddings, features or fine-tune.")] = None,
    backbone: BackboneOption = None,
    recipe: RecipeOption = None,
    settings: SetOption = None,
    mpp: MppOption = None,
    regions: Annotated[
        bool, Option("--regions", help="From cases, learn their named regions and not their cells.")
    ] = False,
    attention: Annotated[bool | None, Option(help="Learn which tiles matter. The default for whole slides.")] = None,
    steps: Annotated[int, Option(min=1, help="Of fine-tuning, in each fold.")] = 200,
    page: Annotated[Path | None, Option("--report", help="Also write the plots and worst mistakes (.html).")] = None,
    as_json: JsonOption = False,
    overwrite: OverwriteOption = False,
) -> None:
    """Train a classifier (.safetensors): of tissue, for `predict`; or of cells, for `--set centroblasts.model=FILE`."""
    from napari_lymphcad.report.scores import class_table, confusion_table, score_lines

    with progress_bar() as advance:
        values = lc.train(
            sources,
            output,
            level=level,
            backbone=backbone,
            settings=recipe_from(recipe, settings),
            mpp=mpp,
            regions=regions,
            attention=attention,
            steps=steps,
            page=page,
            overwrite=overwrite,
            progress=advance,
        )
    if as_json:
        print(json.dumps(values))
    elif "summary" in values:
        print(values["summary"], output.absolute(), sep="\n")
    else:
        show(score_lines(values))
        show_table(confusion_table(values))
        show_table(class_table(values))
    warn(values["notes"])


def predict(
    model: Annotated[str, Argument(help="A trained tissue model, or metastasis.")],
    images: Annotated[list[Path], Argument(help="Images, slides, folders of them, or a table.", metavar="IMAGE...")],
    output: OutputOption,
    mpp: MppOption = None,
    backbone: BackboneOption = None,
    overwrite: OverwriteOption = False,
) -> None:
    """Write each image's label and probabilities (.csv). A slide's case also gets a heat map and regions."""
    from napari_lymphcad.core.files import replacing
    from napari_lymphcad.exchange.tables import check_table_name, write_frame
    from napari_lymphcad.report.counts import unlike_note

    check_table_name(output)
    with replacing(output, overwrite=overwrite) as draft, progress_bar() as advance:
        write_frame(table := lc.predict(model, images, mpp, backbone=backbone, progress=advance), draft)
    warn([*table.attrs["skipped"], *unlike_note(table)])
    print(output.absolute())


def similar(
    case: CaseArgument,
    region: Annotated[str, Argument(help="Its name or id, or X,Y,WIDTH,HEIGHT in pixels.")],
    folder: Annotated[Path | None, Option("--in", help="Search this folder's cases, and not the slide.")] = None,
    backbone: BackboneOption = None,
) -> None:
    """List the tiles that look most like a region."""
    from napari_lymphcad.report.scores import figure

    with lc.open_case(case) as opened, progress_bar() as advance:
        rows = lc.find_similar(opened, region, folder, backbone=backbone, progress=advance)
    show_table([list(rows[0]), *(list(map(figure, row.values())) for row in rows)])


def align(
    case: CaseArgument,
    section: Annotated[Path, Argument(help="Another section of the block: its slide or its case.")],
    mpp: MppOption = None,
    section_mpp: Annotated[float | None, Option(help="The other section's pixel size in µm.")] = None,
    landmarks: Annotated[
        list[str] | None, Option("--landmark", metavar="X,Y,X,Y", help="A point here, and there.")
    ] = None,
    carry: Annotated[bool, Option("--carry", help="Bring its follicles and regions into the case.")] = False,
) -> None:
    """Register a serial section to a slide. Sections of different blocks are refused."""
    from napari_lymphcad.workflows.opening import open_slide_and_case

    try:
        pairs = [[float(part) for part, _ in zip(text.split(","), range(4), strict=True)] for text in landmarks or ()]
    except ValueError:
        raise InputError("A landmark is four numbers. Write it like 120,80,300,95.") from None
    with open_slide_and_case(case, mpp, calibrated=True)[1] as opened:
        lc.align(opened, section, section_mpp, landmarks=pairs, carry=carry)
        print(f"{opened.audit_trail()[-1].summary}.")
