"""The synthetic sample slide that ships with the package."""

import shutil
from pathlib import Path

from napari_lymphcad.case.locate import data_folder
from napari_lymphcad.core.files import replacing
from napari_lymphcad.slide import fingerprint

SAMPLE_NAME = "synthetic-follicular-lymphoma.ome.tif"


def sample_slide() -> Path:
    """The user's own copy of the sample, so that its case is not kept among the installed files."""
    package = Path(__file__).parents[1]
    # A wheel holds the folder inside the package, and a checkout beside it.
    bundled = next(path for base in (package, package.parent) if (path := base / "sample_data" / SAMPLE_NAME).exists())
    copy = data_folder() / "samples" / fingerprint.of_file(bundled)[-8:] / SAMPLE_NAME
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with replacing(copy, overwrite=True) as draft:
            shutil.copyfile(bundled, draft)
    return copy
