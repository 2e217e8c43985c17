"""Count what a format cannot hold."""

from collections.abc import Iterable, Iterator

import numpy as np
import shapely

from napari_lymphcad.exchange.objects import Context, Item, Objects

_TEXTS = {"classes": "shown_class", "colors": "shown_color", "names": "name", "notes": "note"}


def count_lost(objects: Objects, context: Context, holds: Iterable[str]) -> None:
    """Each is counted in objects that had it."""
    others = np.array([None, *objects.shapes.others.values()], object)[1:]
    parts, owners = shapely.get_parts(others, return_index=True)
    counts = {
        **{
            what: objects.each((bool(getattr(about, name)) for about in objects.abouts), bool).sum()
            for what, name in _TEXTS.items()
        },
        "who decided": objects.each((bool(about.class_by) for about in objects.abouts), bool).sum(),
        "measurements": np.isfinite(objects.values).any(1).sum(),
        "nuclei within cells": objects.nuclei.present.sum(),
        "outlines": len(objects) - (shapely.get_dimensions(others) == 0).sum(),
        "holes": len(np.unique(owners[shapely.get_num_interior_rings(parts) > 0])),
        "the grouping of parts": (shapely.get_num_geometries(others) > 1)[shapely.get_dimensions(others) > 0].sum(),
    }
    context.lost.update({what: int(count) for what, count in counts.items() if what not in holds})


def pieces(batches: Iterable[Objects]) -> Iterator[Item]:
    """One by one, and in as many items as it has parts. Several points stay together."""
    for batch in batches:
        for item in batch.items():
            for part in (
                [item.geometry] if shapely.get_dimensions(item.geometry) == 0 else shapely.get_parts(item.geometry)
            ):
                yield item._replace(geometry=part)
