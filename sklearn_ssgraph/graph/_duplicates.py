"""Near-duplicate groups, by a ratio test on the distances in neighbour lists.

A group is a set of mutual neighbours that is separated from the next sample by a gap.
`group_near_duplicates` lists all groups; `group_for_contraction` applies the same test
to select the groups that a classifier contracts into one node.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._neighbors import METRICS, RowHashIndex, build_index
from .._utils.parallel import Workers
from .._utils.sparse import lists_to_csr
from .._utils.typing import FloatArray, IntArray, Matrix
from ._knn import KNNGraph
from ._state import FeatureView

# The distance from each sample i to the samples ``indices[i]``.
DistanceFunction = Callable[[IntArray], FloatArray]

N_NEIGHBORS = 32
# The first neighbour outside a group is this many times as far as the last one inside.
GAP_RATIO = 2
# The ratio for a collection that consists mostly of near-duplicates.
RELAXED_GAP_RATIO = 1.15
# As fractions of the typical distance: the radius within which no gap is required,
DUPLICATE_TOLERANCE = 0.01
# and the maximum radius of a group.
MAX_RADIUS = 0.4
# The same tolerance for contraction, as a fraction of the root-mean-square norm.
CONTRACTION_TOLERANCE = 2 * DUPLICATE_TOLERANCE
MIN_CONTRACTED_SIZE = 5
# On average, a member lists at least this fraction of its group. A chain has less.
MIN_DENSITY = 0.6


def group_near_duplicates(view: FeatureView, workers: Workers) -> IntArray:
    """Return a group index per sample, which near-duplicates have in common."""
    X = view.unwhiten()
    # Exact duplicates count once, or they would fill each other's neighbour lists.
    hashes = RowHashIndex(view.features, workers)
    unique = np.sort(hashes.first_indices)
    if len(unique) == 1:
        return hashes.inverse_indices
    X_unique = X[unique] if len(unique) < X.shape[0] else X
    groups = _group_unique_rows(X_unique, view.metric, workers)
    return groups[unique.searchsorted(hashes.first_indices)][hashes.inverse_indices]


def _group_unique_rows(X: Matrix, metric: str, workers: Workers) -> IntArray:
    n_samples = X.shape[0]
    k = min(N_NEIGHBORS, n_samples - 1)
    builder = KNNGraph(k, metric=metric, connect=False, n_jobs=workers.n_jobs)
    search = builder.fit(X).search_
    power = 0.5 if METRICS[metric].is_quadratic else 1

    def compute_distances(indices: IntArray) -> FloatArray:
        return search.index.compute_distances(X, indices, workers) ** power

    random_pairs = np.random.default_rng(0).integers(n_samples, size=(n_samples, 2))
    sample = compute_distances(random_pairs)
    # A winsorised mean, since one outlier would make all other samples near-duplicates.
    cap = 3 * np.quantile(sample[sample > 0], 0.75) if sample.any() else 0
    typical_distance = float(sample.clip(max=cap).mean())
    group = partial(
        _group_by_gap,
        builder.neighbors_,
        search.training_neighbors.distances**power,
        compute_distances,
        GAP_RATIO,
        DUPLICATE_TOLERANCE * typical_distance,
        max_radius=MAX_RADIUS * typical_distance,
    )
    # The widest gap alone would let a close pair hide the looser group around it.
    inner, outer = group(), group(use_last_gap=True)
    return _merge_along_edges(inner, n_samples + outer, 2 * n_samples)[inner]


def group_for_contraction(
    view: FeatureView, neighbors: IntArray, workers: Workers
) -> IntArray:
    """Like `group_near_duplicates`, for large groups in a whitened view's lists."""
    # Whitening amplifies the small differences within a group, so it is undone.
    X = view.unwhiten()
    rng = np.random.default_rng(0)
    index = build_index(X, "l2", "exact", k=1, rng=rng, workers=workers)
    compute_distances = partial(index.compute_distances, X, workers=workers)
    distances = compute_distances(neighbors)
    group = partial(
        _group_by_gap,
        neighbors,
        distances,
        compute_distances,
        min_size=MIN_CONTRACTED_SIZE,
    )
    if not (view.whitening and view.whitening.is_angular):
        return group(np.inf, 1e-9)  # In few dimensions, gaps occur by chance.
    if group(RELAXED_GAP_RATIO, CONTRACTION_TOLERANCE).max() > 0.4 * len(X):
        return group(GAP_RATIO, CONTRACTION_TOLERANCE)
    # Most nearest neighbours are duplicates, so their median distance sets the scale.
    tolerance = max(
        CONTRACTION_TOLERANCE, 1.5 * float(np.median(distances.min(axis=1)))
    )
    return group(RELAXED_GAP_RATIO, tolerance)


def _group_by_gap(
    neighbors: IntArray,
    distances: FloatArray,
    compute_distances: DistanceFunction,
    gap_ratio: float,
    tolerance: float,
    min_size: int = 2,
    max_radius: float = np.inf,
    use_last_gap: bool = False,
) -> IntArray:
    """Return group indices in order of first appearance; most groups are singletons.

    Distances up to `tolerance` need no gap, which finds groups longer than the lists.
    """
    n_samples = len(neighbors)
    # A sample's radius is the distance before the widest, or last, gap in its list.
    ordered = np.maximum(np.sort(distances, axis=1), max(tolerance, 1e-300))
    gaps = np.column_stack([ordered[:, 1:] / ordered[:, :-1], np.ones(n_samples)])
    gaps[:, : min_size - 2] = 1
    gaps[ordered > max_radius] = 1
    if use_last_gap:
        is_gap = gaps >= gap_ratio
        gaps[is_gap.cumsum(axis=1) < is_gap.sum(axis=1, keepdims=True)] = 1
    radii = ordered[np.arange(n_samples), gaps.argmax(axis=1)]
    radii[gaps.max(axis=1) < gap_ratio] = tolerance
    is_inside = distances <= radii[:, None]

    inside = lists_to_csr(is_inside.copy(), neighbors, n_samples)
    groups = connected_components(inside.multiply(inside.T), directed=False)[1]
    sizes = np.bincount(groups)
    mean_degrees = np.bincount(groups, is_inside.sum(axis=1)) / sizes
    is_valid = (mean_degrees >= MIN_DENSITY * (sizes - 1)) & (sizes >= min_size)
    groups = np.where(is_valid[groups], groups, n_samples + np.arange(n_samples))

    rows, ranks = np.nonzero(distances <= tolerance)
    if len(rows):
        # Merge along the edges within the tolerance, unless they form a long chain.
        columns = neighbors[rows, ranks]
        chains = _merge_along_edges(rows, columns, n_samples)
        roots = np.unique(chains, return_index=True)[1][chains]
        is_far = compute_distances(roots[:, None])[:, 0] > 3 * tolerance
        is_compact = np.bincount(chains, is_far)[chains[rows]] == 0
        edges = groups[rows[is_compact]], groups[columns[is_compact]]
        groups = _merge_along_edges(*edges, 2 * n_samples)[groups]
    _, first_indices, groups = np.unique(groups, return_index=True, return_inverse=True)
    return first_indices.argsort().argsort()[groups]


def _merge_along_edges(rows: IntArray, columns: IntArray, n_nodes: int) -> IntArray:
    adjacency = sparse.csr_array((np.ones(len(rows)), (rows, columns)), (n_nodes,) * 2)
    return connected_components(adjacency, directed=False)[1]
