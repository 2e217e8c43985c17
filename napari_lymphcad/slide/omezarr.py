"""OME-Zarr folders, versions 0.4 and 0.5."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.core.errors import SlideError
from napari_lymphcad.core.pixels import as_rgb, full_scale_of
from napari_lymphcad.slide.calibration import Calibration
from napari_lymphcad.slide.levels import TileCache, TiledLevel
from napari_lymphcad.slide.source import Source, check_piece, not_brightfield


def open_zarr(path: Path) -> Source:
    group = zarr.open_group(path, mode="r")
    group = group if _multiscales(group) or "0" not in group else group["0"]  # bioformats2raw nests each image
    if not (found := _multiscales(group)):
        raise SlideError(f"{path.name} is a Zarr folder with no OME image in it. Export it as OME-Zarr.")
    image = found[0]
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in image.get("axes", "tczyx")]
    names, arrays = [axis["name"].lower() for axis in axes], [group[level["path"]] for level in image["datasets"]]
    sizes = dict(zip(names, arrays[0].shape, strict=True))
    if sizes.pop("c", 1) not in (3, 4):
        raise not_brightfield(path.name, "holds other channels than red, green and blue")
    if any(size > 1 for name, size in sizes.items() if name not in "xy"):
        raise SlideError(f"{path.name} holds a stack of images. Export the one plane to analyze as RGB.")
    cache, coarsest = TileCache(128), _Tiles(arrays[-1], names, path.name)
    middle = Box(coarsest.box.width // 2, coarsest.box.height // 2, 0, 0).padded(1024).clipped(coarsest.box)
    full_scale = None if arrays[0].dtype == np.uint8 else full_scale_of(coarsest.samples(middle))
    transforms = [
        *image["datasets"][0].get("coordinateTransformations", ()),
        *image.get("coordinateTransformations", ()),
    ]
    scale = np.prod([np.ones(len(names)), *(step["scale"] for step in transforms if step["type"] == "scale")], axis=0)
    x, y = names.index("x"), names.index("y")
    return Source(
        [_Tiles(array, names, path.name).level(full_scale, cache) for array in arrays],
        Calibration.recorded(float(scale[x]), float(scale[y]), axes[x].get("unit", ""), "OME-Zarr metadata"),
        has_separate_channels=True,
    )


def _multiscales(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs).get("multiscales")


class _Tiles:
    def __init__(self, array: Any, names: list[str], name: str) -> None:
        self._array, self._names, self._name = array, names, name
        self.box = Box(0, 0, array.shape[names.index("x")], array.shape[names.index("y")])
        check_piece(name, int(np.prod(array.chunks, dtype=float)) // 3 + 1, 1)
        # Each read has a fixed cost, so small chunks are taken several at a time.
        self._size = [side * max(512 // side, 1) for side in (array.chunks[names.index(axis)] for axis in "xy")]

    def samples(self, box: Box) -> np.ndarray:
        spans = {"c": slice(None), "y": slice(box.y, box.bottom), "x": slice(box.x, box.right)}
        try:
            block = self._array[tuple(spans.get(name, 0) for name in self._names)]
        except (OSError, RuntimeError, ValueError, EOFError) as error:
            raise SlideError(f"Part of {self._name} cannot be read ({error}). Copy the folder again.") from error
        return np.asarray(block).transpose(
            [[name for name in self._names if name in spans].index(axis) for axis in "yxc"]
        )

    def level(self, full_scale: float | None, cache: TileCache) -> TiledLevel:
        width, height = self._size

        def tile(index: int) -> Rgb:
            row, column = divmod(index, -(-self.box.width // width))
            rgb = as_rgb(self.samples(Box(column * width, row * height, width, height)), full_scale)
            step_x, step_y = (self._array.chunks[self._names.index(axis)] for axis in "xy")
            for y, x in np.argwhere(~rgb[::step_y, ::step_x].any(2)) * (step_y, step_x):
                if not (chunk := rgb[y : y + step_y, x : x + step_x]).any():  # a missing chunk reads as zeros
                    chunk[:] = 255
            return rgb

        return TiledLevel(self.box, (width, height), tile, cache)
