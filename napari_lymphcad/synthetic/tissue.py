"""A synthetic section that can be rendered piece by piece, at any size."""

from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Doubles, Floats, Labels, Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.synthetic import drawing
from napari_lymphcad.synthetic.anatomy import Zone, lay_out
from napari_lymphcad.synthetic.drawing import noise
from napari_lymphcad.synthetic.population import MORPHOLOGY, Kind, populate

_ZONE_GRID_PX = 4
_FLARE = 0.05
"""The share of stray light, which keeps the darkest nuclei from being black."""
_MATRIX_EOSIN = np.array([1.0, 0.9, 0.85, 1.35, 0.0, 1.5, 0.05], np.float32)
"""By `Zone`."""


@dataclass(frozen=True, kw_only=True)
class Specimen:
    """What the tissue holds. Lengths are in µm."""

    centroblasts_per_hpf: float = 10.0
    follicle_um: float = 520.0
    """Diameter of the follicle centers; 0 gives diffuse tissue."""
    mantle_um: float = 40.0
    fat_um: float = 0.0
    spacing: float = 1.0
    """Scales the distance between cells."""


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """How the section was stained and scanned. Dyes are optical densities in red, green and blue."""

    hematoxylin: tuple[float, float, float] = (0.60, 0.78, 0.35)
    eosin: tuple[float, float, float] = (0.075, 0.21, 0.10)
    blood: tuple[float, float, float] = (0.14, 0.62, 0.38)
    cytoplasm_blue: float = 0.11
    retraction: float = 0.6
    """How much of the matrix has shrunk away from the cells, 0 to 1."""
    nuclear_gap_um: float = 0.25
    """Cytoplasm left between nuclei that press on each other."""
    blur_um: float = 0.22
    white: float = 243.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Preparation":
        """One of the range that laboratories produce, from pale to overstained."""
        hematoxylin = np.array([0.60, 0.80, 0.38]) * rng.normal(1, 0.06, 3) * np.exp(rng.uniform(-0.6, 0.5))
        eosin = np.array([0.075, 0.21, 0.10]) * rng.normal(1, 0.15, 3) * np.exp(rng.uniform(-0.6, 0.7))
        return cls(
            hematoxylin=tuple(hematoxylin),
            eosin=tuple(eosin),
            blood=tuple(rng.uniform((0.08, 0.55, 0.3), (0.24, 0.75, 0.5)) * rng.uniform(0.6, 1.5)),
            cytoplasm_blue=rng.uniform(0.04, 0.36),
            retraction=rng.uniform(0, 1),
            nuclear_gap_um=rng.uniform(0, 0.5),
            blur_um=rng.uniform(0.15, 0.45),
            white=rng.uniform(232, 253),
        )


class SyntheticTissue:
    """Synthetic follicular lymphoma of `width` by `height` pixels. The same arguments give the same pixels."""

    def __init__(
        self,
        width: int,
        height: int,
        *,
        mpp: float = 0.25,
        seed: int = 0,
        specimen: Specimen | None = None,
        preparation: Preparation | None = None,
    ) -> None:
        self.box, self.mpp, self.seed = Box(0, 0, width, height), mpp, seed
        self.preparation = preparation or Preparation()
        specimen, rng = specimen or Specimen(), np.random.default_rng(seed)
        self.anatomy = lay_out(
            rng,
            (width * mpp, height * mpp),
            follicle_um=specimen.follicle_um,
            mantle_um=specimen.mantle_um,
            fat_um=specimen.fat_um,
        )
        self.cells = populate(
            rng, self.anatomy, centroblasts_per_hpf=specimen.centroblasts_per_hpf, spacing=specimen.spacing
        )
        self._cell_seeds = rng.integers(1 << 24, size=len(self.cells.kind))

    def follicles(self) -> list[shapely.Polygon]:
        """The true follicle centers, in pixels."""
        ovals = self.anatomy.follicles
        return [shapely.Polygon(ovals.outline(which) / self.mpp) for which in range(len(ovals.xy))]

    def render(self, box: Box | None = None) -> tuple[Rgb, Labels]:
        """Pixels and true nuclei of a region. Label `n` is row `n - 1` of `cells`."""
        box = box or self.box
        outer = box.padded(round(4 / self.mpp) + 2 * _ZONE_GRID_PX).snapped(_ZONE_GRID_PX)
        x, y = (np.arange(outer.x, outer.right) + 0.5) * self.mpp, (np.arange(outer.y, outer.bottom) + 0.5) * self.mpp
        rows = np.flatnonzero(outer.padded(round(16 / self.mpp)).holds(*(self.cells.xy / self.mpp).T))
        density, labels = self._stain(rows, x, y)
        density *= 1 + 0.12 * noise(x, y, 260.0, self.seed + 5)[..., None]  # uneven section thickness
        light = self.preparation.white * (_FLARE + (1 - _FLARE) * np.exp(np.float32(-np.log(10)) * density))
        sharp, soft = (cv2.GaussianBlur(light, (0, 0), k * self.preparation.blur_um / self.mpp) for k in (1, 1.7))
        defocus = noise(x, y, 180.0, self.seed + 6).clip(0, 1)[..., None]
        grain = 3 * noise(x, y, self.mpp, self.seed + 7)[..., None]
        rgb = (sharp + (soft - sharp) * defocus + grain).clip(0, 255).astype(np.uint8)
        return rgb[box.within(outer)].copy(), labels[box.within(outer)].copy()

    def _stain(self, rows: np.ndarray, x: Doubles, y: Doubles) -> tuple[Floats, Labels]:
        """Optical density and labels from the cells in `rows`."""
        look, cells, shape = self.preparation, self.cells, (len(y), len(x))
        table = np.c_[cells.xy[rows], cells.radius[rows], cells.angle[rows], self._cell_seeds[rows]]
        table = np.c_[table, MORPHOLOGY[cells.kind[rows]]]
        owner = np.full(shape, -1, np.int32)
        nearest, second = np.full(shape, 9, np.float32), np.full(shape, 9, np.float32)
        drawing.claim_pixels(table, x, y, self.mpp, owner, nearest, second)
        depth = np.minimum(-nearest, (second - nearest - look.nuclear_gap_um) / 2 + 0.05)
        chromatin = np.zeros(shape, np.float32)
        drawing.fill_chromatin(chromatin, table, x, y, owner, depth)

        kind = np.append(cells.kind[rows], Kind.LYMPHOCYTE)[owner]
        red = kind == Kind.RED_CELL
        inside = (depth / self.mpp + 0.5).clip(0, 1)
        rim = (2 * (MORPHOLOGY[:, -1].astype(np.float32)[kind] - nearest)).clip(0, 1)
        matrix = self._matrix(x, y, nearest, second, rim)
        matrix *= np.where(kind == Kind.MACROPHAGE, 1 - 0.55 * rim, 1)
        blue = matrix.clip(0, 1.1) * look.cytoplasm_blue * (1 + 0.8 * rim * (kind == Kind.CENTROBLAST))
        # Nuclei above and below the plane of focus leave a haze between those that are in it.
        blue *= 1 + 0.7 * noise(x, y, 3.5, self.seed + 4)
        hematoxylin = blue * (1 - inside) + (chromatin + 0.4 * blue) * inside * ~red
        eosin = matrix * (1 - 0.45 * inside)
        blood = inside * red * (0.8 + 0.25 * np.exp(-depth.clip(0) / 1.5))
        dyes = np.array([look.hematoxylin, look.eosin, look.blood], np.float32)
        density = np.dstack([hematoxylin, eosin, blood]).astype(np.float32) @ dyes
        return density, np.where((depth > 0) & ~red, np.append(rows + 1, 0)[owner], 0).astype(np.int32)

    def _matrix(self, x: Doubles, y: Doubles, nearest: Floats, second: Floats, rim: Floats) -> Floats:
        """Eosin of cytoplasm and stroma, with the clefts that shrinkage leaves."""
        step, seed = _ZONE_GRID_PX, self.seed
        grid = np.meshgrid(x.reshape(-1, step).mean(1), y.reshape(-1, step).mean(1))
        zone = self.anatomy.zones(np.reshape(grid, (2, -1)).T).reshape(grid[0].shape)
        base, fibrous, fat = (
            cv2.resize(coarse.astype(np.float32), (len(x), len(y)))
            for coarse in (_MATRIX_EOSIN[zone], zone == Zone.CAPSULE, zone == Zone.FAT)
        )
        fine = noise(x, y, 1.3, seed)
        matrix = base * (1 + 0.45 * fine + 0.3 * noise(x, y, 6.0, seed + 1))
        matrix *= 1 + 0.6 * fibrous * noise(x, y, (22.0, 1.4), seed + 2)
        shrunk = noise(x, y, 5.0, seed + 3) + 0.5 * noise(x, y, 40.0, seed + 8) + 0.3 * fine
        shrunk = (3 * (shrunk + 1.4 * self.preparation.retraction - 0.9)).clip(0, 1)
        border = np.exp(-(((second - nearest) / 0.9) ** 2)) * (3 * nearest).clip(0, 1)
        matrix *= 1 - 0.95 * shrunk * np.maximum(1 - rim, border) * (1 - fibrous)
        if fat.any():
            walls = np.empty_like(matrix)
            drawing.fill_fat_walls(walls, x / 55, y / 55, seed)
            matrix += fat * (1 + 0.5 * fine) * np.exp(-((walls * 55 / 0.7) ** 2))
        return np.asarray(matrix, np.float32)
