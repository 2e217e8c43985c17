"""One self-contained page about a case."""

import base64
from importlib import resources
from pathlib import Path

import cv2
import jinja2
import numpy as np

from napari_lymphcad import __version__
from napari_lymphcad.case.case import Case
from napari_lymphcad.case.objects import CENTROBLAST, REGION_COLORS, RegionKind, classes_of
from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.units import checked_mpp
from napari_lymphcad.exchange.formats import output_of
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.report.summary import count_lines
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.runs import caveats

_GALLERY_SIZE = 40
_CROP_UM = 30


def write_report(case: Case, slide: Slide, path: Path, *, overwrite: bool = False) -> None:
    template = resources.files(__package__).joinpath("report.html.j2").read_text(encoding="utf-8")
    blasts = Nuclei.joined(
        batch.take((classes_of(batch) == CENTROBLAST) & ~batch["excluded"]).compact() for batch in case.batches()
    )
    best = blasts.take(np.lexsort((-blasts["score"], -blasts["chosen_class"]))[:_GALLERY_SIZE])
    reach = round(_CROP_UM / 2 / checked_mpp(case.mpp)) if len(best) else 0
    page = jinja2.Template(template, autoescape=True).render(
        case=case,
        version=__version__,
        counts=count_lines(case.counts()),
        caveats=caveats(case),
        overview=_data_uri(slide.thumbnail(1200)),
        regions=[
            (" ".join(f"{x:.0f},{y:.0f}" for x, y in region.outline.exterior.coords), REGION_COLORS[region.kind])
            for region in case.regions()
            if region.kind != RegionKind.REVIEWED and not region.excluded
        ],
        marks="".join(f"M{x:.0f} {y:.0f}h0" for x, y in zip(blasts["x"], blasts["y"], strict=True)),
        mark_color=case.classes()[CENTROBLAST].color,
        crop_um=_CROP_UM,
        gallery=[
            (_data_uri(slide.read(*Box(int(cell["x"]), int(cell["y"]), 0, 0).padded(reach))), cell)
            for cell in best.records
        ],
    )
    with output_of(case, path, overwrite=overwrite) as draft:
        draft.write_text(page, encoding="utf-8")


def _data_uri(rgb: Rgb) -> str:
    jpeg = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 88])[1]
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
