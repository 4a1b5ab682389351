"""Outlier detection, by k-nearest-neighbour distances to a trimmed reference set."""

import numpy as np
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components, dijkstra
from sklearn.base import BaseEstimator
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted

from .._neighbors import (
    METRICS,
    MIN_ANGULAR_FEATURES,
    build_index,
    sample_pair_distances,
)
from .._utils.parallel import Workers
from .._utils.sparse import build_indicator, edges_to_symmetric_csr
from .._utils.typing import FloatArray, IntArray, Matrix
from ..graph import FeatureView, GraphState
from ..propagation import check_model, get_steps

# The distinct samples that a typical distance needs.
MIN_SAMPLES = 10
# Up to this many similar samples, and this fraction of all, are outliers, not a class.
MAX_GROUP_SIZE, MAX_GROUP_FRACTION = 10, 0.1
# Candidates reach this fraction of the way to the threshold; at most this share is one.
MIN_CANDIDATE_SCORE, MAX_CANDIDATE_FRACTION = 0.45, 0.15
N_NEIGHBORS = 5
# In an embedding, an outlier has at most this fraction of the median cosine similarity,
MAX_SIMILARITY_RATIO = 0.4
# and the difference is this many standard deviations of a random direction's cosine.
MIN_COSINE_DEVIATIONS = 2
# Rows are compared by direction if their norms differ by less than this factor.
MAX_NORM_RATIO = 2
# In any features, an outlier exceeds the median distance by this multiple of the gap to
# a random pair's upper quartile, and by this many robust standard deviations.
MIN_GAP_RATIO, MIN_DEVIATIONS = 0.8, 3


def find_outliers(model: BaseEstimator) -> IntArray:
    """Find the training samples that stand apart from the collection.

    Samples whose tenth neighbour is far are set aside, so that up to ten similar
    outliers cannot mask each other. One of these is an outlier if its five nearest
    among the rest are about as far as an unrelated sample. There is no quota, and
    labels are ignored. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier, graph builder or `SimilarityNetwork`, or a pipeline that
        ends in one. Without features, as after `StructuralSimilarityGraph`, only the
        graph's edges count, which finds fewer outliers.

    Returns
    -------
    outliers : ndarray of indices
        The farthest first. It is empty if no sample stands apart, or if there are fewer
        than 10 distinct samples.

    See Also
    --------
    novelty : The distance from the labeled classes.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ssgraph import KNNGraph
    >>> from sklearn_ssgraph.review import find_outliers
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> find_outliers(KNNGraph().fit(X)).tolist()
    []
    >>> X[[7, 8]] = [[4, 4], [4.1, 4.1]]
    >>> find_outliers(KNNGraph().fit(X)).tolist()
    [8, 7]
    """
    if hasattr(network := get_steps(model)[-1], "to_networkx"):
        check_is_fitted(network, "coordinates_")
        model = network.graph_
    _, graph, workers, _ = check_model(model)
    # Duplicates count once, or their distance of 0 would be the typical one.
    _, distinct, node_indices, counts = np.unique(
        graph.duplicate_groups,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if len(distinct) < MIN_SAMPLES:
        return np.empty(0, np.intp)
    if graph.views:
        neighbors = _get_neighbor_lists(graph)
        view_scores = [
            _score_view(view, distinct, neighbors, workers) for view in graph.views
        ]
        scores = np.mean(view_scores, axis=0)
    else:
        scores = _score_graph(graph, get_steps(model))
    scores[counts > np.ceil(MAX_GROUP_FRACTION * len(node_indices))] = 0
    scores = scores[node_indices]
    outliers = np.flatnonzero(scores > 1)
    return outliers[np.argsort(-scores[outliers], kind="stable")]


def _get_max_group_size(n_samples: int) -> int:
    return min(MAX_GROUP_SIZE, int(np.ceil(MAX_GROUP_FRACTION * n_samples - 1e-9)))


def _get_neighbor_lists(graph: GraphState) -> IntArray | None:
    """Return the nodes' neighbours, if the nodes are the distinct samples."""
    indptr, width = graph.adjacency.indptr, 2 * MAX_GROUP_SIZE
    if not graph.is_contracted or np.diff(indptr).min() < width:
        return None
    return graph.adjacency.indices[indptr[:-1, None] + np.arange(width)]


def _score_view(
    view: FeatureView, rows: IntArray, neighbors: IntArray | None, workers: Workers
) -> FloatArray:
    """Return the higher score of the distance test and, for embeddings, the cosine."""
    X = view.features[rows]
    if view.whitening is not None:
        X = view.whitening.reconstruct_rows(X)
    scores = _score_samples(X, view.metric, neighbors, workers, is_angular=False)
    if _is_embedding(X, view.metric):
        cosine_scores = _score_samples(X, "cosine", neighbors, workers, is_angular=True)
        scores = np.maximum(scores, cosine_scores)
    return scores


def _is_embedding(X: Matrix, metric: str) -> bool:
    """Return whether only the rows' directions matter, so that orthogonal is far."""
    if X.shape[1] < MIN_ANGULAR_FEATURES:
        return False
    low, high = np.quantile(row_norms(X), [0.05, 0.95])
    return metric == "cosine" or high < MAX_NORM_RATIO * low


def _score_samples(
    X: Matrix,
    metric: str,
    neighbors: IntArray | None,
    workers: Workers,
    *,
    is_angular: bool,
) -> FloatArray:
    """Return each distance's excess over the median, as a multiple of the margin.

    Approximate `neighbors` suffice to select the candidates, whose search is exact.
    """
    n_samples, rng = X.shape[0], np.random.default_rng(0)
    k = _get_max_group_size(n_samples)
    width = max(2 * k, N_NEIGHBORS)
    if neighbors is None:
        index = build_index(X, metric, k=width, rng=rng, workers=workers)
        distances = index.query(None, width, workers).distances
    else:
        index = build_index(X, metric, "exact", k=width, rng=rng, workers=workers)
        distances = np.sort(index.compute_distances(X, neighbors, workers))
    # The distance test is on lengths, whatever the metric's power.
    power = 0.5 if METRICS[metric].is_quadratic and not is_angular else 1
    random_distances = sample_pair_distances(index, X, workers) ** power

    def standardize(rows: FloatArray, reference_rows: FloatArray) -> FloatArray:
        references = (reference_rows**power).mean(axis=1, dtype=float)
        median = np.median(references)
        if is_angular:
            noise = MIN_COSINE_DEVIATIONS / X.shape[1] ** 0.5
            margin = max((1 - MAX_SIMILARITY_RATIO) * (1 - median), noise)
        else:
            gap = np.quantile(random_distances, 0.75) - median
            deviation = stats.median_abs_deviation(references, scale="normal")
            margin = max(MIN_GAP_RATIO * gap, MIN_DEVIATIONS * deviation, 1e-6 * median)
        excess = (rows**power).mean(axis=1, dtype=float) - median
        return np.asarray(excess / (margin or np.inf))

    # From rank k on, the neighbours of a group of k outliers are outside the group.
    outer = distances[:, k - 1 : 2 * k]
    outer_scores = standardize(outer, outer)
    n_candidates = int(np.ceil(MAX_CANDIDATE_FRACTION * n_samples))
    candidates = np.argsort(-outer_scores, kind="stable")[:n_candidates]
    candidates = candidates[outer_scores[candidates] > MIN_CANDIDATE_SCORE]
    scores = np.zeros(n_samples)
    if len(candidates):
        inliers = X[np.delete(np.arange(n_samples), candidates)]
        index = build_index(
            inliers, metric, "exact", k=N_NEIGHBORS, rng=rng, workers=workers
        )
        nearest = index.query(X[candidates], N_NEIGHBORS, workers).distances
        inlier_scores, group_scores = (
            standardize(rows, distances[:, :N_NEIGHBORS])
            for rows in (nearest, outer[candidates])
        )
        # A candidate that is far nearer to many other candidates is of a sparse class.
        scores[candidates] = inlier_scores * (2 * group_scores > inlier_scores)
    return scores


def _score_graph(graph: GraphState, steps: list[BaseEstimator]) -> FloatArray:
    """Score above 1 the nodes that no large strongly connected component leads to.

    Where the builder has costs, the cost of a node's last edge must be high as well.
    """
    adjacency = graph.adjacency.copy()
    adjacency -= adjacency * edges_to_symmetric_csr(
        graph.bridges, 1, adjacency.shape[0]
    )
    indicator = build_indicator(graph.duplicate_groups)
    adjacency = (indicator.T @ adjacency @ indicator).tocsr()
    labels = connected_components(adjacency, connection="strong")[1]
    is_large = np.bincount(labels)[labels] > _get_max_group_size(len(labels))
    if is_large.mean() < 0.5:
        return np.zeros(len(labels))
    hops = dijkstra(adjacency, indices=np.flatnonzero(is_large), min_only=True)
    builders = (getattr(step, "graph_", step) for step in steps)
    builder = next((each for each in builders if hasattr(each, "costs_")), None)
    if builder is None:
        return 2.0 * np.isinf(hops)
    rows = np.unique(graph.duplicate_groups, return_index=True)[1]
    costs = sparse.csr_array(builder.costs_)[rows, builder.neighbors_[rows, -1]]
    deviation = stats.median_abs_deviation(costs, scale="normal")
    margin = max(MIN_DEVIATIONS * deviation, 1e-6 * np.median(costs))
    return np.where(np.isinf(hops), (costs - np.median(costs)) / margin, 0)
