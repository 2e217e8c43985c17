"""Centroblasts per field, how sure that is, and the grade that it gives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from napari_lymphcad.core.units import HPF_MM2

CUT_OFFS = (5, 15)
RULE = (
    "CB/HPF = 0.159 × centroblasts counted / mm² counted. The unrounded mean gives grade 1 up to 5, "
    "grade 2 over 5 and up to 15, and grade 3 over 15 (31.4 and 94.3 per mm²)."
)


def grade_of(per_hpf: float) -> int:
    # Ten areas of 0.159 do not add up to exactly 1.59, and a mean of exactly 5 is grade 1.
    return 1 + sum(round(per_hpf, 6) > cut_off for cut_off in CUT_OFFS)


@dataclass(frozen=True)
class Rate:
    centroblasts: int
    fields: int
    area_mm2: float
    per_hpf: float
    per_mm2: float
    low: float
    high: float
    """Of the 95% interval of `per_hpf`."""

    @classmethod
    def of(cls, counts: Sequence[int], areas_mm2: Sequence[float]) -> "Rate | None":
        """None for no area: what was not counted is missing, and not zero.

        The interval is Poisson's, widened by as much as the fields vary beyond chance (quasi-Poisson), and further
        for how little a few fields say about that variation (Student's t).
        """
        count, size = np.array(counts, float), np.array(areas_mm2) / HPF_MM2
        if not size.sum():
            return None
        mean, freedom = count.sum() / size.sum(), len(count) - 1
        spread, tail = 1.0, 0.025
        if freedom and mean:
            # Variation between follicles does not average out within one, so large fields weigh in by their square.
            scatter = ((count - mean * size) ** 2).sum() / (1 - (size**2).sum() / size.sum() ** 2)
            if (spread := max(scatter / count.sum(), 1.0)) > 1:
                tail = special.ndtr(special.stdtrit(freedom, tail))
        shape = count.sum() / spread
        low, high = special.gammaincinv(shape, tail) if shape else 0.0, special.gammainccinv(shape + 1, tail)
        figures = sum(areas_mm2), mean, mean / HPF_MM2, low * spread / size.sum(), high * spread / size.sum()
        return cls(int(count.sum()), len(count), *map(float, figures))

    @property
    def cut_offs_spanned(self) -> list[int]:
        return [cut_off for cut_off in CUT_OFFS if self.low <= cut_off < self.high]


def per_hpf_text(per_hpf: float) -> str:
    """One decimal, or as many as it takes not to look like the other side of a cut-off."""
    digits = next(digits for digits in range(1, 7) if grade_of(round(per_hpf, digits)) == grade_of(per_hpf))
    return f"{per_hpf:.{digits}f}"
