"""Compare two label images object by object."""

from dataclasses import dataclass

import numpy as np

from napari_lymphcad.core.arrays import Ints, Labels


@dataclass(frozen=True)
class InstanceScores:
    """Objects match when their intersection over union exceeds 0.5. A score of nothing is NaN."""

    panoptic_quality: float
    aggregated_jaccard: float
    precision: float
    recall: float
    recall_of_largest_tenth: float


def _numbered(labels: Labels) -> tuple[Ints, Ints]:
    """Labels renumbered without gaps, and the area of each; 0 stays background."""
    areas = np.bincount(labels.ravel())
    present = areas > 0
    present[0] = True
    return (np.cumsum(present) - 1)[labels.ravel()], areas[present]


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")


def score_instances(reference: Labels, found: Labels) -> InstanceScores:
    """Panoptic quality (Kirillov et al. 2019), aggregated Jaccard index (Kumar et al. 2017), precision and recall."""
    (true, true_areas), (made, made_areas) = _numbered(reference), _numbered(found)
    both = (true > 0) & (made > 0)
    pairs, shared = np.unique(true[both] * len(made_areas) + made[both], return_counts=True)
    t, m = np.divmod(pairs, len(made_areas))
    union = true_areas[t] + made_areas[m] - shared
    iou = shared / union
    matched = iou > 0.5
    n_true, n_made = len(true_areas) - 1, len(made_areas) - 1

    by_iou = np.argsort(-iou, kind="stable")
    best = by_iou[np.unique(t[by_iou], return_index=True)[1]]
    unpaired = np.delete(true_areas, [0, *t[best]]).sum() + np.delete(made_areas, [0, *m[best]]).sum()
    largest = 1 + np.argsort(-true_areas[1:], kind="stable")[: -(-n_true // 10)]
    return InstanceScores(
        panoptic_quality=_share(iou[matched].sum(), (n_true + n_made) / 2),
        aggregated_jaccard=_share(shared[best].sum(), union[best].sum() + unpaired),
        precision=_share(matched.sum(), n_made),
        recall=_share(matched.sum(), n_true),
        recall_of_largest_tenth=_share(np.isin(largest, t[matched]).sum(), len(largest)),
    )
