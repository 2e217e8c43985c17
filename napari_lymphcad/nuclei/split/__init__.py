"""Split touching nuclei."""

from napari_lymphcad.nuclei.split import distance, ellipses, notches, plain
from napari_lymphcad.nuclei.split.step import SPLIT

__all__ = ["SPLIT", "distance", "ellipses", "notches", "plain"]
