"""The ways to find follicle centers. Each is fitted once per slide and then applied to low-power tiles."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import shapely

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.methods import Settings, Step, setting
from napari_lymphcad.follicles import network
from napari_lymphcad.follicles.clustering import ClusteringSettings, fit_clusters
from napari_lymphcad.follicles.published import BrownSettings, ContourSettings, by_contours, fit_brown
from napari_lymphcad.stains.density import Stains

FollicleFinder: TypeAlias = Callable[[Rgb, float], list[shapely.Polygon]]
"""Takes a low-power image and its pixel size, and gives outlines in its pixels."""

FOLLICLES: Step[FollicleFinder] = Step("follicles", "Follicle segmentation")
"""Methods take a function that gives a low-power sample of the slide, then its pixel size and its stains."""


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    certainty: float = setting(
        0.7, "Certainty", "Lower finds fainter follicles and draws them wider; higher keeps the clear ones.", 0.1, 0.9
    )
    smallest_um: float = setting(70.0, "Smallest center (µm)", "Narrower ones are dropped.", 40, 400)


@dataclass(frozen=True)
class NetworkFinder:
    settings: NetworkSettings

    def __call__(self, rgb: Rgb, mpp: float) -> list[shapely.Polygon]:
        return self.outlines(network.look(rgb, mpp))

    def outlines(self, seen: network.Seen) -> list[shapely.Polygon]:
        """The quick half, which alone depends on the settings."""
        return seen.outlines(self.settings.certainty, self.settings.smallest_um)


@FOLLICLES.method("network", "Network")
def by_network(sample: Callable[[], Rgb], mpp: float, stains: Stains, settings: NetworkSettings) -> FollicleFinder:
    """For most slides, paraffin, frozen or IHC: the built-in network, which also parts follicles that touch."""
    return NetworkFinder(settings)


@FOLLICLES.method("clustering", "Color and texture clustering")
def by_clustering(
    sample: Callable[[], Rgb], mpp: float, stains: Stains, settings: ClusteringSettings
) -> FollicleFinder:
    """Finds round, pale, cellular areas within a darker rim. It misses follicles that have no rim."""
    return fit_clusters(sample(), mpp, stains, settings)


@FOLLICLES.method("brown", "Brown areas (IHC)")
def by_brown(sample: Callable[[], Rgb], mpp: float, stains: Stains, settings: BrownSettings) -> FollicleFinder:
    """For a marker of follicle centers, such as CD10: the round parts of the brownest cluster (Samsi et al. 2010)."""
    return fit_brown(sample(), mpp, settings)


@FOLLICLES.method("contour", "Active contours")
def by_contour(sample: Callable[[], Rgb], mpp: float, stains: Stains, settings: ContourSettings) -> FollicleFinder:
    """For pale centers with clear mantles: grows a contour from each pale spot (Belkacem-Boussaid et al. 2010)."""
    return partial(by_contours, settings)
