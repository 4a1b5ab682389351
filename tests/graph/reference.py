"""Reference implementations of the graphs, in NumPy on a full distance matrix."""

import numpy as np
from scipy.spatial.distance import cdist


def compute_distances(Q, X, metric, n_context=100):
    """Return values that order the rows of `X` for each query; in a fit, `Q` is `X`."""
    if metric == "context":
        return compute_dissimilarities(Q, X, compute_centroids(Q, X, n_context))
    if metric == "chi2":
        a, b = Q[:, None], X[None]
        return ((a - b) ** 2 / np.where(a + b > 0, a + b, 1)).sum(axis=2) / 2
    matrix = cdist(Q, X, {"l1": "cityblock", "l2": "euclidean"}.get(metric, metric))
    return np.nan_to_num(matrix, nan=1.0)  # The cosine distance to a zero vector.


def compute_centroids(Q, X, n_context):
    """Return the centroid of each query's context."""
    return X[sort_neighbors(cdist(Q, X), is_fit=Q is X)[:, :n_context]].mean(axis=1)


def compute_omega(Q, X, centroids):
    """Return the contextual similarity ω."""
    offsets = X[None] - centroids[:, None]
    products = np.einsum("qd,qpd->qp", Q - centroids, offsets)
    return (products / (offsets**2).sum(axis=2)).clip(0, 1)


def compute_dissimilarities(Q, X, centroids):
    """Return values that order by decreasing ω, and by L2 where ω is clipped."""
    omega, l2 = compute_omega(Q, X, centroids), cdist(Q, X)
    return np.select([omega > 1 - 1e-10, omega == 0], [l2 - 1e3, l2 + 2], 1 - omega)


def sort_neighbors(distances, *, is_fit):
    """Sort each row by distance and then by index; if `is_fit`, omit the diagonal."""
    distances = distances.round(9)
    if not is_fit:
        return np.argsort(distances, axis=1, kind="stable")
    np.fill_diagonal(distances, np.inf)
    return np.argsort(distances, axis=1, kind="stable")[:, :-1]


def _select_lowest_sums(order, reverse_ranks, k, depth):
    candidates = order[:, :depth]
    reverse_ranks = np.minimum(np.take_along_axis(reverse_ranks, candidates, 1), depth)
    scores = np.arange(1, depth + 1) + reverse_ranks
    best = np.argsort(scores, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(candidates, best, 1), np.take_along_axis(scores, best, 1)


def fit_mutual_ranks(distances, k, depth):
    """Return the neighbours and the rank sums of the training samples."""
    order = sort_neighbors(distances, is_fit=True)
    ranks = np.zeros(distances.shape, int)
    np.put_along_axis(ranks, order, np.arange(1, len(distances)), axis=1)
    return _select_lowest_sums(order, ranks.T, k, depth)


def query_mutual_ranks(distances, forward, reverse, k, depth):
    """Return the same for queries, from the distances to and from the training set."""
    order = sort_neighbors(distances, is_fit=True)[:, :depth]
    stored = np.take_along_axis(distances, order, 1).round(9)
    ranks = 1 + (stored[None] <= reverse.T.round(9)[:, :, None]).sum(axis=2)
    return _select_lowest_sums(sort_neighbors(forward, is_fit=False), ranks, k, depth)
