"""A tissue classifier, and its one file."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_lymphcad.core import models
from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.learn.fitted import Fitted
from napari_lymphcad.tissue.describe import Describer
from napari_lymphcad.tissue.heads import Bag, ByTile, Head
from napari_lymphcad.tissue.novelty import LOOKS, Familiar, look_of
from napari_lymphcad.tissue.tiles import Tiling

_KIND = "tissue classifier"
BY_TILE, ATTENTION, FINE_TUNED = "tiles", "attention", "fine-tuned"


def bag_of(tiles: Sequence[Rgb], describer: Describer, head: str) -> Bag:
    looks = np.array([look_of(tile) for tile in tiles])
    return (
        Bag(looks, looks, list(map(describer.recolored, tiles))) if head == FINE_TUNED else Bag(describer(tiles), looks)
    )


@dataclass(frozen=True, eq=False)
class TissueModel:
    classes: list[str]
    tiling: Tiling
    describer: Describer
    kind: str
    head: Head
    temperature: float
    familiar: Familiar
    validation: dict[str, Any]

    def to_bytes(self) -> bytes:
        facts = {
            "classes": self.classes,
            "tiling": self.tiling._asdict(),
            "describer": dataclasses.asdict(self.describer),
            "backbone_digest": self.describer.digest,
            "head": self.kind,
            "methods": self.head.fitted.methods if isinstance(self.head, ByTile) else None,
            "temperature": self.temperature,
            "familiar_limit": self.familiar.limit,
            "validation": self.validation,
        }
        arrays = dict(self.head.arrays)
        if "features" in arrays:  # a file holds only finite numbers
            arrays |= {"features": np.nan_to_num(arrays["features"]), "defined": np.isfinite(arrays["features"])}
        return models.packed(_KIND, arrays | {"looks": self.familiar.looks}, facts)

    @classmethod
    def from_bytes(cls, content: bytes, backbone: str | None = None) -> "TissueModel":
        """`backbone` says where its backbone is now."""
        arrays, facts = models.unpacked(_KIND, content)
        try:
            classes, describer = list(map(str, facts["classes"])), Describer(**facts["describer"])
            describer = (
                dataclasses.replace(describer, backbone=backbone) if backbone and describer.backbone else describer
            )
            if describer.digest != facts["backbone_digest"]:
                raise InputError(
                    f"{describer.backbone} is not the backbone that this model was trained with. Give that one."
                )
            familiar = Familiar(arrays.pop("looks").reshape(-1, LOOKS), float(facts["familiar_limit"]))
            head: Head
            if facts["head"] == BY_TILE:
                features = np.where(arrays["defined"], arrays["features"], np.nan)
                head = ByTile(Fitted(features, arrays["classes"], len(classes), facts["methods"]))
            else:
                from napari_lymphcad.tissue.networks import ByAttention, FineTuned

                head = ByAttention(arrays) if facts["head"] == ATTENTION else FineTuned(describer.backbone, arrays)
            tiling, temperature = Tiling(**facts["tiling"]), float(facts["temperature"])
            if not 8 <= tiling.side_px <= 1024:
                raise ValueError
            trial = head(bag_of([np.full((tiling.side_px,) * 2 + (3,), 200, np.uint8)], describer, facts["head"]))
            trial[0].reshape(1, len(classes))
            return cls(classes, tiling, describer, facts["head"], head, temperature, familiar, facts["validation"])
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, RuntimeError):
            raise models.not_a(_KIND) from None
