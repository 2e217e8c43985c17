"""Separate stained nuclei from the rest. A method is fitted once on a sample of the slide, so tiles agree."""

from napari_lymphcad.preprocess.threshold import by_level, by_level_entropy, clusters, contours, trained
from napari_lymphcad.preprocess.threshold.step import THRESHOLD, Foreground

__all__ = ["THRESHOLD", "Foreground", "by_level", "by_level_entropy", "clusters", "contours", "trained"]
