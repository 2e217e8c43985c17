"""The pixel size, and where it came from."""

import math
from dataclasses import dataclass

from napari_lymphcad.core.units import is_plausible

GIVEN = "given by the user"

_MICRONS_PER = {
    **dict.fromkeys(("nm", "nanometer", "nanometre"), 1e-3),
    **dict.fromkeys(("µm", "μm", "um", "\\u00b5m", "micron", "micrometer", "micrometre"), 1.0),
    **dict.fromkeys(("mm", "millimeter", "millimetre"), 1e3),
    **dict.fromkeys(("cm", "centimeter", "centimetre"), 1e4),
    **dict.fromkeys(("m", "meter", "metre"), 1e6),
    **dict.fromkeys(("in", "inch", "inche"), 25400.0),
}
_NEARLY_SQUARE = 1.1
_MPP_TIMES_MAGNIFICATION = (2.5, 160)
"""About 10 for a scanner. A reduced export may keep its objective, so the range is wide."""


@dataclass(frozen=True)
class Calibration:
    mpp: float | None = None
    source: str = "not recorded in the file"

    def __str__(self) -> str:
        return f"{f'{self.mpp:.4g} µm' if self.mpp else 'unknown'} ({self.source})"

    @classmethod
    def recorded(cls, across: float, down: float | None, unit: str, source: str, objective: float = 0) -> "Calibration":
        """What a file states, if it can be true: most editors write 72 or 96 dpi whatever the image shows.

        Pixels that are nearly square get the size that keeps areas right.
        """
        if not (microns := _MICRONS_PER.get(unit.strip().lower().removesuffix("s"))):
            return cls()
        across, down = microns * across, microns * (down or across)
        if not (is_plausible(across) and is_plausible(down)):
            stated = f"{25400 / across:.0f} dpi" if across > 50 else f"{across:g} µm"
            return cls(None, f"the file states {stated}, which is no microscope's pixel size")
        mpp, sides = float(f"{math.sqrt(across * down):.6g}"), f"{across:.4g} by {down:.4g} µm"
        if objective and not _MPP_TIMES_MAGNIFICATION[0] < mpp * objective < _MPP_TIMES_MAGNIFICATION[1]:
            return cls(None, f"the file states {mpp:g} µm, which does not fit its {objective:g}× objective")
        if (stretch := max(across / down, down / across)) > _NEARLY_SQUARE:
            return cls(
                None, f"its pixels are not square but {sides}, which distorts nuclei; {mpp:.4g} keeps areas right"
            )
        return cls(mpp, source if stretch < 1.005 else f"{source}: {sides}")
