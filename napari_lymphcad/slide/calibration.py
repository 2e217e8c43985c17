"""The pixel size, and where it came from."""

from dataclasses import dataclass

from napari_lymphcad.core.units import is_plausible

GIVEN = "given by the user"
MICRONS_PER = {"nm": 1e-3, "µm": 1.0, "μm": 1.0, "um": 1.0, "micron": 1.0, "mm": 1e3, "cm": 1e4, "inch": 25400.0}


@dataclass(frozen=True)
class Calibration:
    mpp: float | None = None
    source: str = "not recorded in the file"

    def __str__(self) -> str:
        return f"{f'{self.mpp:.4g} µm' if self.mpp else 'unknown'} ({self.source})"

    @classmethod
    def recorded(cls, mpp: float, source: str) -> "Calibration":
        """What a file states, if it can be true: most editors write 72 or 96 dpi whatever the image shows."""
        if is_plausible(mpp):
            return cls(float(f"{mpp:.6g}"), source)
        stated = f"{MICRONS_PER['inch'] / mpp:.0f} dpi" if mpp > 20 else f"{mpp:g} µm"
        return cls(None, f"the file states {stated}, which is no microscope's pixel size")
