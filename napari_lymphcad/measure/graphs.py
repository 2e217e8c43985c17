"""Graphs over cell centers in µm. Each function gives values per cell, with NaN where there are too few cells."""

from collections.abc import Callable

import numpy as np
import shapely
from scipy import sparse

from napari_lymphcad.core.arrays import Doubles

NEIGHBORS_UM = 15.0


def voronoi(points: Doubles) -> dict[str, Doubles]:
    """Area and perimeter of each cell's territory, except at the edge, where it is open."""
    area, perimeter = np.full((2, len(points)), np.nan)
    distinct, which = np.unique(points, axis=0, return_inverse=True)
    if len(distinct) > 3:
        cloud = shapely.multipoints(distinct)
        shapely.prepare(hull := cloud.convex_hull)
        cells = shapely.get_parts(shapely.voronoi_polygons(cloud, ordered=True))
        cells = np.where(shapely.covers(hull, cells), cells, None)[which.ravel()]
        area, perimeter = shapely.area(cells), shapely.length(cells)
    return {"voronoi_area_um2": area, "voronoi_perimeter_um": perimeter}


def delaunay(points: Doubles) -> dict[str, Doubles]:
    """The number of each cell's natural neighbors, and the mean and shortest way to them."""
    return _edges("delaunay", _triangulated(points))


def spanning_tree(points: Doubles) -> dict[str, Doubles]:
    """The same, along the shortest tree that joins all cells."""
    from scipy.sparse.csgraph import minimum_spanning_tree

    tree = minimum_spanning_tree(graph) if (graph := _triangulated(points)).nnz else graph
    return _edges("tree", sparse.csr_array(tree + tree.T))


def cell_graph(points: Doubles) -> dict[str, Doubles]:
    """The cells within 15 µm, and the share of those that are as near to each other."""
    from scipy.spatial import KDTree

    a, b = KDTree(points).query_pairs(NEIGHBORS_UM, output_type="ndarray").T
    near = sparse.csr_array((np.ones(2 * len(a)), (np.r_[a, b], np.r_[b, a])), (len(points),) * 2)
    degree = np.diff(near.indptr).astype(float)
    return {
        "graph_neighbors": degree,
        "graph_clustering": (near @ near * near).sum(1) / (degree * (degree - 1)).clip(1),
    }


def _triangulated(points: Doubles) -> sparse.csr_array:
    from scipy.spatial import Delaunay

    if len(points) < 4:
        return sparse.csr_array(np.linalg.norm(points[:, None] - points, axis=2))
    starts, ends = Delaunay(points, qhull_options="QJ").vertex_neighbor_vertices
    lengths = np.hypot(*(np.repeat(points, np.diff(starts), axis=0) - points[ends]).T)
    return sparse.csr_array((lengths.clip(1e-9), ends, starts), (len(points),) * 2)


def _edges(name: str, graph: sparse.csr_array) -> dict[str, Doubles]:
    degree, shortest = np.diff(graph.indptr), np.full(graph.shape[0], np.nan)
    np.fmin.at(shortest, np.repeat(np.arange(len(degree)), degree), graph.data)
    mean = graph.sum(1) / np.where(degree, degree, np.nan)
    return {f"{name}_neighbors": degree.astype(float), f"{name}_edge_um": mean, f"{name}_shortest_um": shortest}


GRAPHS: dict[str, tuple[str, Callable[[Doubles], dict[str, Doubles]]]] = {
    "voronoi": ("Voronoi", voronoi),
    "delaunay": ("Delaunay", delaunay),
    "tree": ("Minimum spanning tree", spanning_tree),
    "cell-graph": ("Cell graph", cell_graph),
}
