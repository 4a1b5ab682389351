"""Symmetric edge weights from neighbour lists, by a Gaussian kernel of mutual ranks."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels import get_csr_arrays
from .._kernels.communities import count_triangles
from .._neighbors import METRICS, build_index, sample_pair_distances
from .._utils.parallel import Workers
from .._utils.sparse import (
    get_row_indices,
    lists_to_csr,
    lists_to_edges,
    rank_within_groups,
)
from .._utils.typing import CSRArray, FloatArray, IntArray
from ..graph import FeatureView, RankKNNGraph, clip_n_neighbors

# Lists for clustering have 1.8 √n entries, so that they reach beyond one object.
# Beyond 5,000 samples they get shorter, which bounds the time and the memory.
NEIGHBORS_PER_SQRT_SAMPLE, MAX_NEIGHBORS, MAX_EDGES = 1.8, 100, 500_000
# The bandwidth, in ranks, of a long edge. That of a short one is twice the list length,
MIN_BANDWIDTH = 12
# and falls by a factor of e at this dissimilarity.
DISSIMILARITY_SCALE = 0.45
# Without features, the dissimilarity of endpoints that share no neighbour.
DISJOINT_DISSIMILARITY = 0.4
# The lower bound on a weight keeps a group numerically connected.
MIN_WEIGHT = 1e-5


class ClusteringGraph(NamedTuple):
    """The weights of the edges, and their products with the edges' dissimilarities.

    A dissimilarity is 0 for equal samples, and about 1 for a random pair.
    """

    affinities: CSRArray
    weighted_dissimilarities: CSRArray


def compute_borda_points(neighbors: IntArray) -> CSRArray:
    """Return k for the first in each list, k - 1 for the next; repeats are skipped."""
    n_nodes, k = neighbors.shape
    rows, columns = lists_to_edges(neighbors)
    edges = np.sort(np.unique(rows * n_nodes + columns, return_index=True)[1])
    edges = edges[rows[edges] != columns[edges]]
    points = k + 1.0 - rank_within_groups(rows[edges])
    return sparse.csr_array((points, (rows[edges], columns[edges])), (n_nodes, n_nodes))


def compute_rank_sums(neighbors: IntArray) -> CSRArray:
    """Return the sum of the ranks that each edge's endpoints give each other."""
    points = compute_borda_points(neighbors)
    rank_sums = points + points.T
    # A node that is absent from the other's list has the rank k + 1 there.
    rank_sums.data = 2 * (neighbors.shape[1] + 1) - rank_sums.data
    return rank_sums


def apply_kernel(rank_sums: CSRArray, bandwidths: FloatArray | float) -> CSRArray:
    """Return exp(-(rank sum / bandwidth)²), for one bandwidth or one per edge."""
    affinities = rank_sums.copy()
    affinities.data = np.exp(-((rank_sums.data / bandwidths) ** 2)).clip(MIN_WEIGHT)
    return affinities


def build_clustering_graph(
    neighbors: IntArray, views: list[FeatureView], workers: Workers
) -> ClusteringGraph:
    """Sum the graphs of the nodes' `views`. Without any, only `neighbors` counts."""
    if not (views and len(neighbors) > 2):
        return _build_from_lists(neighbors)
    graphs = [_build_from_features(neighbors, view, workers) for view in views]
    return ClusteringGraph(
        *(sum(each) / len(views) for each in zip(*graphs, strict=True))
    )


def _build_from_lists(neighbors: IntArray) -> ClusteringGraph:
    """Take dissimilarities from shared neighbours; they are 0 from half a list on."""
    rank_sums, n_nodes = compute_rank_sums(neighbors), len(neighbors)
    indptr, indices, _ = get_csr_arrays(rank_sums)
    shared = rank_sums * 0.0
    count_triangles(indptr, indices, np.full(n_nodes, -1), shared.data)
    overlaps = _read_edges(shared + shared.T, rank_sums)
    overlaps /= max(neighbors.shape[1] - 1, 1)
    dissimilarities = DISJOINT_DISSIMILARITY * (1 - 2 * overlaps).clip(0)
    return _weigh_edges(rank_sums, dissimilarities, MIN_BANDWIDTH)


def _build_from_features(
    neighbors: IntArray, view: FeatureView, workers: Workers
) -> ClusteringGraph:
    """Lengthen the lists, and widen the kernel of the edges between similar samples."""
    X, n_nodes = view.features, len(neighbors)
    k = int(NEIGHBORS_PER_SQRT_SAMPLE * n_nodes**0.5)
    k = clip_n_neighbors(n_nodes, min(k, MAX_NEIGHBORS, MAX_EDGES // n_nodes))
    if k > neighbors.shape[1]:
        builder = RankKNNGraph(k, metric=view.metric, connect=False)
        builder.set_params(n_jobs=workers.n_jobs, verbose=workers.verbose)
        neighbors = builder.fit(X).neighbors_
    k = neighbors.shape[1]
    rank_sums = compute_rank_sums(neighbors)
    sums, counts = (
        lists_to_csr(values, neighbors, n_nodes)
        for values in (
            _compute_dissimilarities(view, neighbors, workers),
            np.ones(neighbors.shape),
        )
    )
    dissimilarities = _read_edges(sums + sums.T, rank_sums)
    dissimilarities /= _read_edges(counts + counts.T, rank_sums)
    bandwidths = 2 * k * np.exp(-((dissimilarities / DISSIMILARITY_SCALE) ** 2))
    min_bandwidth = min(MIN_BANDWIDTH, 1.2 * k)
    return _weigh_edges(rank_sums, dissimilarities, bandwidths.clip(min_bandwidth))


def _compute_dissimilarities(
    view: FeatureView, neighbors: IntArray, workers: Workers
) -> FloatArray:
    """Return squared distances, divided by their winsorised mean over random pairs."""
    X, rng = view.features, np.random.default_rng(0)
    index = build_index(X, view.metric, "exact", k=1, rng=rng, workers=workers)
    power = 1 if METRICS[view.metric].is_quadratic else 2
    distances = index.compute_distances(X, neighbors, workers).astype(float)
    reference = sample_pair_distances(index, X, workers)
    cap = np.quantile(reference, 0.9) or 1
    scale = np.mean((reference.clip(max=cap) / cap) ** power) or 1
    return np.asarray((distances.clip(max=cap) / cap) ** power / scale)


def _read_edges(matrix: CSRArray, pattern: CSRArray) -> FloatArray:
    """Return the entries of `matrix` at the stored positions of `pattern`."""
    if not pattern.nnz:  # SciPy would return a sparse array.
        return np.empty(0)
    matrix.sum_duplicates()  # For a binary search in each row.
    return matrix[get_row_indices(pattern), pattern.indices]


def _weigh_edges(
    rank_sums: CSRArray, dissimilarities: FloatArray, bandwidths: FloatArray | float
) -> ClusteringGraph:
    affinities = apply_kernel(rank_sums, bandwidths)
    products = affinities.copy()
    products.data *= dissimilarities
    return ClusteringGraph(affinities, products)
