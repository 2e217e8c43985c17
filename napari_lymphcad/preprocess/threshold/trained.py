"""A pixel classifier."""

import numpy as np

from napari_lymphcad.core.arrays import Mask
from napari_lymphcad.preprocess.channels import ScribbledSettings
from napari_lymphcad.preprocess.picture import Picture
from napari_lymphcad.preprocess.scribbles import examples_in, traits_of
from napari_lymphcad.preprocess.threshold.step import THRESHOLD, Foreground


@THRESHOLD.method("scribbles", "Trained on scribbles")
def pixel_classifier(sample: Picture, settings: ScribbledSettings) -> Foreground:
    """For when no rule fits: a small random forest learns color and grain from what you scribbled on."""
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(12, max_depth=7, class_weight="balanced", random_state=0)
    forest.fit(*examples_in(settings.model))

    def find(picture: Picture) -> Mask:
        traits = traits_of(picture.rgb, picture.mpp)
        return np.asarray(forest.predict(traits.reshape(-1, traits.shape[2]))).reshape(traits.shape[:2])

    return Foreground.by(find, sample, find(sample).mean())
