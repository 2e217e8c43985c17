"""The ways to find nuclei. Each is fitted once per slide and then applied tile by tile."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import safetensors.numpy

from napari_lymphcad.core.arrays import Floats, Labels, Rgb
from napari_lymphcad.core.methods import Settings, Step, file_setting, setting
from napari_lymphcad.core.models import content_of, not_a, unpacked
from napari_lymphcad.learn.unet import REACH_PX
from napari_lymphcad.nuclei.classic import SlideFacts, WatershedSegmenter
from napari_lymphcad.nuclei.instances import gather_nuclei, resample_labels
from napari_lymphcad.nuclei.network_input import NETWORK_MPP, network_input
from napari_lymphcad.preprocess.resample import Resampler
from napari_lymphcad.stains.counterstain import deepening

WEIGHTS = Path(__file__).with_name("nuclei.safetensors")
TUNED_KIND = "nuclei network"


class Segmenter(Protocol):
    @property
    def margin_px(self) -> int:
        """The context that a tile needs on each side for its nuclei to be those of the whole image."""

    @property
    def period_px(self) -> int:
        """Tiles start on a multiple of this."""

    def __call__(self, rgb: Rgb) -> Labels: ...


NUCLEI: Step[Segmenter] = Step("nuclei", "Nuclei")
"""Methods take `SlideFacts`."""


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    outline: float = setting(
        0.4, "Outline tightness", "Higher draws tighter outlines; lower takes in pale edges.", 0.15, 0.85
    )
    certainty: float = setting(
        0.65, "Certainty", "Lower finds more pale or faint nuclei, and more that are not nuclei.", 0.3, 0.9
    )
    smallest_um2: float = setting(4.0, "Smallest nucleus (µm²)", "Smaller specks are dropped as debris.", 1, 40)
    model: str = file_setting("Weights", "A network fine-tuned in the Learn widget. Empty for the built-in one.")


@dataclass(frozen=True, kw_only=True)
class WatershedSettings(Settings):
    pass


@NUCLEI.method("network", "Network")
def network(facts: SlideFacts, settings: NetworkSettings) -> "NetworkSegmenter":
    """For most slides, H&E or IHC: the built-in network, which separates packed lymphocytes and finds pale nuclei."""
    predict = predictor(content_of(settings.model) if settings.model else None)
    deepened = deepening(facts.sample, facts.stains)
    return NetworkSegmenter(lambda rgb: predict(deepened(facts.recolor(rgb))), facts.mpp, settings)


@NUCLEI.method("watershed", "Threshold and watershed")
def watershed(facts: SlideFacts, settings: WatershedSettings) -> WatershedSegmenter:
    """For well-separated nuclei, or to control each step: a channel is filtered, thresholded, cleaned and split."""
    return WatershedSegmenter.fitted(facts)


def weights_of(content: bytes | None) -> dict[str, Floats]:
    """Of a fine-tuned network, or of the built-in one."""
    shipped = safetensors.numpy.load_file(WEIGHTS)
    weights = unpacked(TUNED_KIND, content)[0] if content else shipped
    if any(
        name not in weights or (weights[name].shape, weights[name].dtype) != (w.shape, w.dtype)
        for name, w in shipped.items()
    ):
        raise not_a(TUNED_KIND)
    return {name: weights[name] for name in shipped}


@lru_cache(3)
def predictor(content: bytes | None) -> Callable[[Rgb], Floats]:
    from napari_lymphcad.learn.inference import Predictor  # torch takes a second to import

    return Predictor(weights_of(content), network_input)


@dataclass(frozen=True)
class NetworkSegmenter:
    predict: Callable[[Rgb], Floats]
    mpp: float
    settings: NetworkSettings

    @property
    def _resampler(self) -> Resampler:
        return Resampler.between(self.mpp, NETWORK_MPP)

    @property
    def period_px(self) -> int:
        return self._resampler.period

    @property
    def margin_px(self) -> int:
        return math.ceil((REACH_PX + 6) * NETWORK_MPP / self.mpp)

    def __call__(self, rgb: Rgb) -> Labels:
        return self.labels(self.maps(rgb), rgb.shape[0], rgb.shape[1])

    def maps(self, rgb: Rgb) -> Floats:
        """The slow half, which does not depend on the settings."""
        return self.predict(self._resampler(rgb))

    def labels(self, maps: Floats, height: int, width: int) -> Labels:
        cut, sure = (math.log(p / (1 - p)) for p in (self.settings.outline, self.settings.certainty))
        smallest = round(self.settings.smallest_um2 / NETWORK_MPP**2)
        labels = gather_nuclei(maps, cut=cut, smallest_px=smallest, confidence=sure)
        return resample_labels(labels, maps[0], cut, self._resampler.ratio, (height, width))
