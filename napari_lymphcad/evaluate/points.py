"""Pair points by distance."""

import numpy as np
from scipy import sparse

from napari_lymphcad.core.arrays import Doubles, Ints


def matched_points(reference: Doubles, found: Doubles, radius: float) -> tuple[Ints, Ints]:
    """The rows of as many pairs within `radius` as there can be, and of those the closest."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching
    from scipy.spatial import KDTree

    count = len(reference)
    if not count or not len(found):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    near = KDTree(reference).sparse_distance_matrix(KDTree(found), radius, output_type="ndarray")
    # Every reference point may instead go to a partner of its own, at a price that no real pair reaches.
    rows, columns = np.r_[near["i"], :count], np.r_[near["j"], len(found) : len(found) + count]
    costs = np.r_[1 + np.rint(100 * near["v"] / radius), np.full(count, 1e4)]
    graph = sparse.csr_array((costs, (rows.astype(np.int32), columns.astype(np.int32))), (count, len(found) + count))
    true, given = min_weight_full_bipartite_matching(graph)
    return true[given < len(found)], given[given < len(found)]
