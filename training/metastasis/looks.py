"""Record what the metastasis network's training patches look like: `python -m training.metastasis.looks`."""

import numpy as np
from safetensors.numpy import save_file

from napari_lymphcad.tissue import metastasis
from napari_lymphcad.tissue.novelty import Familiar, look_of
from training.metastasis.train import patches

if __name__ == "__main__":
    looks = np.array([look_of(rgb) for rgb in patches("train")[0]])
    familiar = Familiar.of(looks, np.arange(len(looks)))
    save_file({"looks": familiar.looks, "limit": np.array([familiar.limit])}, metastasis.LOOKS)
