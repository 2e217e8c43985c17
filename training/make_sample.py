"""Write the synthetic sample and its ground truth: `python -m training.make_sample`."""

import csv
import json
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from napari_lymphcad.slide.writing import write_slide
from napari_lymphcad.synthetic.population import Kind
from napari_lymphcad.synthetic.tissue import Specimen, SyntheticTissue
from napari_lymphcad.workflows.sample import SAMPLE_NAME


def main() -> None:
    folder = Path(__file__).parents[1] / "sample_data"
    folder.mkdir(exist_ok=True)
    specimen = Specimen(centroblasts_per_hpf=25, follicle_um=400, mantle_um=30, fat_um=90)
    tissue = SyntheticTissue(3328, 3584, mpp=0.35, seed=7, specimen=specimen)
    write_slide(folder / SAMPLE_NAME, tissue.box, tissue.mpp, lambda box: tissue.render(box)[0], quality=75)

    labels = tissue.render()[1]
    Image.fromarray(labels.astype(np.uint16)).save(folder / "truth-nuclei.png", optimize=True)
    with (folder / "truth-cells.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["label", "x", "y", "kind"])
        for label in np.unique(labels)[1:]:
            x, y = (tissue.cells.xy[label - 1] / tissue.mpp).round(1)
            table.writerow([label, x, y, Kind(tissue.cells.kind[label - 1]).name.lower()])
    features = [
        {
            "type": "Feature",
            "geometry": shapely.geometry.mapping(shapely.set_precision(outline, 0.5)),
            "properties": {"objectType": "annotation", "classification": {"name": "Follicle"}},
        }
        for outline in tissue.follicles()
    ]
    (folder / "truth-follicles.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


if __name__ == "__main__":
    main()
