"""What every format is read into and written from: batches of objects, and the slide that they lie on."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import NamedTuple

import imagecodecs
import msgspec
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Ints, Mask
from napari_lymphcad.exchange.shapes import Shapes
from napari_lymphcad.slide.slide import Slide

ANNOTATION, DETECTION, CELL = "annotation", "detection", "cell"
IGNORED = "Ignore*"
"""QuPath's class for what must not be counted."""
MOST_MEASUREMENTS = 2000
_BATCH = 4096


class About(NamedTuple):
    """Empty text is "none". Colors are #rrggbb."""

    class_name: str = ""
    color: str = ""
    name: str = ""
    role: str = ANNOTATION
    """QuPath's object type."""
    own_color: str = ""
    """Where the object has one apart from its class's."""
    note: str = ""
    outline_by: str = ""
    class_by: str = ""
    """Either is machine, reader or import."""
    excluded: bool = False
    left_out: str = ""

    @property
    def shown_class(self) -> str:
        return IGNORED if self.excluded else self.class_name

    @property
    def shown_color(self) -> str:
        return self.own_color or self.color


class Item(NamedTuple):
    """One object, for the formats that are read or written one at a time."""

    geometry: shapely.Geometry
    """None only on its way in, from a file that gave no outline."""
    about: About = About()
    measurements: Mapping[str, float] = {}


@dataclass
class Context:
    """The slide as far as it is known, and what has happened to the objects on their way."""

    size: tuple[int, int] | None = None
    mpp: float | None = None
    origin: tuple[int, int] = (0, 0)
    """Of the scanned area on the canvas."""
    center_offset_nm: tuple[float, float] | None = None
    image: str = ""
    """The slide's file name, to pick from a file of many images. It is never written."""
    objects: int = 0
    repaired: int = 0
    lost: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)

    is_cancelled: bool = False

    @classmethod
    def of(cls, slide: Slide | None, mpp: float | None = None) -> "Context":
        if slide is None:
            return cls(mpp=mpp)
        return cls(slide.box[2:], mpp or slide.mpp, slide.scanned[:2], slide.center_offset_nm, slide.name)

    def tick(self) -> None:
        """A writer calls this as it goes, and is stopped here if the export was."""
        if self.is_cancelled:
            raise CancelledError

    def notes(self) -> list[str]:
        lost = ", ".join(f"{what} ({count:,})" for what, count in self.lost.items() if count)
        return [
            *[f"Invalid outlines repaired: {self.repaired:,}."] * bool(self.repaired),
            *[f"Left out: {lost}."] * bool(lost),
            *self.remarks,
        ]


@dataclass(frozen=True, eq=False)
class Objects:
    shapes: Shapes
    abouts: Sequence[About]
    which: Ints
    """Each object's place in `abouts`."""
    names: Sequence[str]
    values: Doubles
    """(objects, names) measurements; NaN for none."""
    nuclei: Shapes
    """Of the cells that have one."""
    ids: Ints
    """0 for none."""

    @classmethod
    def of(
        cls,
        shapes: Shapes,
        abouts: Sequence[About],
        measurements: Sequence[Mapping[str, float]] = (),
        nuclei: Shapes | None = None,
        ids: Ints | None = None,
    ) -> "Objects":
        """With an `About`, and perhaps measurements, for each shape."""
        places: dict[About, int] = {}
        which = np.array([places.setdefault(about, len(places)) for about in abouts], np.int64)
        names, values = _table(measurements) if any(measurements) else ([], np.empty((len(shapes), 0)))
        ids = np.zeros(len(shapes), np.int64) if ids is None else ids
        return cls(shapes, list(places), which, names, values, nuclei or Shapes.none(len(shapes)), ids)

    @classmethod
    def joined(cls, batches: Sequence["Objects"]) -> "Objects":
        if len(batches) == 1:
            return batches[0]
        names, places = list(dict.fromkeys(name for batch in batches for name in batch.names)), dict[About, int]()
        which = [
            np.array([places.setdefault(about, len(places)) for about in batch.abouts], np.int64)[batch.which]
            for batch in batches
        ]
        return cls(
            Shapes.joined([batch.shapes for batch in batches]),
            list(places),
            np.concatenate(which),
            names,
            np.concatenate([batch.columns(names) for batch in batches]),
            Shapes.joined([batch.nuclei for batch in batches]),
            np.concatenate([batch.ids for batch in batches]),
        )

    def __len__(self) -> int:
        return len(self.which)

    def take(self, which: Mask | Ints) -> "Objects":
        rows = np.flatnonzero(which) if which.dtype == bool else which.astype(np.int64)
        used, places = np.unique(self.which[rows], return_inverse=True)
        abouts = [self.abouts[at] for at in used.tolist()]
        return Objects(
            self.shapes.take(rows),
            abouts,
            places,
            self.names,
            self.values[rows],
            self.nuclei.take(rows),
            self.ids[rows],
        )

    def shifted(self, dx: int, dy: int) -> "Objects":
        return dataclasses.replace(self, shapes=self.shapes.shifted(dx, dy), nuclei=self.nuclei.shifted(dx, dy))

    def each(self, values: Iterable[object], dtype: type = object) -> np.ndarray:
        """From a value for each of `abouts` to one for each object."""
        return np.fromiter(values, dtype, len(self.abouts))[self.which]

    def columns(self, names: Sequence[str]) -> Doubles:
        own = {name: column for column, name in enumerate(self.names)}
        return np.c_[self.values, np.full(len(self), np.nan)][:, [own.get(name, -1) for name in names]]

    def items(self) -> Iterator[Item]:
        for geometry, place, row in zip(
            self.shapes.geometries(), self.which.tolist(), self.values.tolist(), strict=True
        ):
            yield Item(
                geometry,
                self.abouts[place],
                {name: value for name, value in zip(self.names, row, strict=True) if value == value},
            )

    def to_bytes(self) -> bytes:
        """A case stores imported objects in this form, so it is part of the case format."""
        shapes = [
            (
                np.diff(s.points, axis=0, prepend=np.int32(0)).astype("<i4").tobytes(),
                s.starts.astype("<i8").tobytes(),
                list(s.others),
                shapely.to_wkb(list(s.others.values())).tolist(),
            )
            for s in (self.shapes, self.nuclei)
        ]
        arrays = [
            array.astype(kind).tobytes()
            for array, kind in ((self.which, "<i8"), (self.ids, "<i8"), (self.values.T, "<f8"))
        ]
        return bytes(
            imagecodecs.zstd_encode(msgspec.msgpack.encode([shapes, self.abouts, self.names, *arrays]), level=1)
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Objects":
        packed, abouts, names, which, ids, values = msgspec.msgpack.decode(imagecodecs.zstd_decode(content))
        shapes, nuclei = (
            Shapes(
                np.frombuffer(steps, "<i4").reshape(-1, 2).cumsum(0, np.int32),
                np.frombuffer(starts, "<i8").copy(),
                dict(zip(rows, shapely.from_wkb(others), strict=True)),
            )
            for steps, starts, rows, others in packed
        )
        values = np.frombuffer(values, "<f8").reshape(len(names), len(shapes)).T
        return cls(
            shapes,
            [About(*about) for about in abouts],
            np.frombuffer(which, "<i8"),
            names,
            values,
            nuclei,
            np.frombuffer(ids, "<i8"),
        )


def _table(measurements: Sequence[Mapping[str, float]]) -> tuple[list[str], Doubles]:
    layouts: dict[tuple[str, ...], list[int]] = {}
    for row, measured in enumerate(measurements):
        layouts.setdefault(tuple(measured), []).append(row)
    columns = {name: column for column, name in enumerate(dict.fromkeys(name for layout in layouts for name in layout))}
    if len(columns) > MOST_MEASUREMENTS:
        raise ValueError(f"over {MOST_MEASUREMENTS:,} kinds of measurement")
    values = np.full((len(measurements), len(columns)), np.nan)
    for layout, rows in layouts.items():
        cells = chain.from_iterable(measurements[row].values() for row in rows)
        block = np.fromiter(cells, float, len(rows) * len(layout)).reshape(len(rows), len(layout))
        values[np.ix_(rows, [columns[name] for name in layout])] = np.where(np.isfinite(block), block, np.nan)
    return list(columns), values


def batched(items: Iterable[Item], context: Context) -> Iterator[Objects]:
    items = iter(items)
    while some := list(islice(items, _BATCH)):
        geometries, abouts, measurements = zip(*some, strict=True)
        shapes, repaired = Shapes.of(geometries)
        context.repaired += repaired
        yield Objects.of(shapes, abouts, measurements)


def outline(points: Sequence[Sequence[float]] | Doubles) -> shapely.Geometry | None:
    """A closed outline, or with too few points to enclose anything, a line or a point."""
    kinds = (lambda _: None, lambda points: shapely.Point(points[0]), shapely.LineString, shapely.Polygon)
    return kinds[min(len(points), 3)](points)


def ellipse(left: float, top: float, right: float, bottom: float) -> shapely.Polygon:
    turns = np.linspace(0, 2 * np.pi, 360, endpoint=False)
    return shapely.Polygon(
        np.c_[
            (left + right) / 2 + (right - left) / 2 * np.cos(turns),
            (top + bottom) / 2 + (bottom - top) / 2 * np.sin(turns),
        ]
    )


def color_of(value: object) -> str:
    """From #rrggbb, three numbers, or a packed number as Java keeps it."""
    if isinstance(value, str) and len(value := value.strip().lower()) == 7 and value[0] == "#":
        return f"#{bytes.fromhex(value[1:]).hex()}"
    if isinstance(value, list | tuple) and len(value) >= 3:
        return f"#{bytes(int(part) & 255 for part in value[:3]).hex()}"
    return f"#{value & 0xFFFFFF:06x}" if isinstance(value, int) else ""
