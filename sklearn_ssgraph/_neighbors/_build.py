"""Selection of the `NeighborIndex` back end for the features, metric and algorithm."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._utils.parallel import Workers
from .._utils.sampling import compute_random_projection, shuffle_by_content
from .._utils.typing import IntArray, Matrix
from ._averaged import AveragedIndex, ConcatenatedIndex, estimate_mean_distance
from ._base import NeighborIndex
from ._brute_force import BruteForceIndex, PrecomputedIndex, build_exact_index
from ._contextual import ContextualIndex, calibrate_contextual_index
from ._duplicates import DeduplicatedIndex, RowHashIndex
from ._ivf import IVFIndex
from ._metrics import METRICS
from ._nndescent import CallableMetricIndex, NNDescentIndex
from ._samples import Samples

# In a large collection, the number of rows that estimate a view's mean distance.
N_SCALE_SAMPLES = 128
# The IVF recall target for contexts. It is high, as each miss shifts a centroid.
CONTEXT_RECALL = 0.998


def build_index(
    X: Matrix,
    metric: str,
    algorithm: str = "auto",
    *,
    k: int,
    depth: int | None = None,
    n_context: int = 0,
    rng: np.random.Generator,
    workers: Workers,
    row_hashes: RowHashIndex | None = None,
) -> NeighborIndex:
    """Index the rows of `X` for lists of `depth` candidates, of which `k` are selected.

    `algorithm` is "auto", "exact" or "nndescent". `n_context` is the context size of
    ``metric="context"``. If `row_hashes` shows many exact duplicates in `X`, only the
    unique rows are indexed.
    """
    depth = depth or k
    if metric == "precomputed":
        return PrecomputedIndex(Samples.from_values(X))
    X = _densify_if_smaller(X)
    if algorithm == "nndescent" and metric != "context":
        seed = int(rng.integers(2**31))
        if metric in METRICS:
            return NNDescentIndex(build_exact_index(X, METRICS[metric]), depth, seed)
        return NNDescentIndex(CallableMetricIndex(X, metric), depth, seed)
    if algorithm == "exact" or sparse.issparse(X) or not _is_large(*X.shape):
        return _build_brute_force_index(X, metric, n_context, workers)
    if metric == "context":
        size = min(n_context, len(X) - 1)
        samples, l2 = Samples.from_values(X), METRICS["l2"]
        ivf = IVFIndex(samples, l2, size, size, rng, workers, CONTEXT_RECALL)
        return calibrate_contextual_index(ivf, k, depth, size, workers)
    if row_hashes is not None and 2 < len(row_hashes.first_indices) < 0.8 * len(X):
        unique = X[row_hashes.first_indices]
        k, depth = min(k, len(unique) - 1), min(depth, len(unique) - 1)
        index = build_index(unique, metric, k=k, depth=depth, rng=rng, workers=workers)
        return DeduplicatedIndex(index, X, row_hashes)
    return IVFIndex(METRICS[metric].prepare(X), METRICS[metric], k, depth, rng, workers)


def build_averaged_index(
    features: Sequence[Matrix],
    metric: str,
    algorithm: str,
    *,
    k: int,
    n_context: int,
    rng: np.random.Generator,
    workers: Workers,
) -> NeighborIndex:
    """Index the mean of the views' distances, each divided by its overall mean."""
    views = [_densify_if_smaller(X) for X in features]
    indexes = [_build_brute_force_index(X, metric, n_context, workers) for X in views]
    n_samples, n_features = views[0].shape[0], sum(X.shape[1] for X in views)
    is_exact = algorithm == "exact" or not _is_large(n_samples, n_features)
    rows: IntArray = np.arange(n_samples)
    if not is_exact:
        projections = [compute_random_projection(X, rng) for X in features]
        rows = shuffle_by_content(np.column_stack(projections), rng)[:N_SCALE_SAMPLES]
    means = [estimate_mean_distance(index, rows, workers) for index in indexes]
    weights = 1 / np.array(means) / len(means)
    if is_exact or any(map(sparse.issparse, views)) or metric == "context":
        return AveragedIndex(indexes, weights)
    return ConcatenatedIndex(indexes, weights, METRICS[metric], k, rng, workers)


def _build_brute_force_index(
    X: Matrix, metric: str, n_context: int, workers: Workers
) -> BruteForceIndex:
    if metric == "context":
        return ContextualIndex(build_exact_index(X, METRICS["l2"]), n_context, workers)
    return build_exact_index(X, METRICS[metric])


def _densify_if_smaller(X: Matrix) -> Matrix:
    """From a density of 1/3, dense rows are no larger than their CSR and CSC forms."""
    if isinstance(X, np.ndarray) or 3 * X.nnz < X.shape[0] * X.shape[1]:
        return X
    return X.toarray()


def _is_large(n_samples: int, n_features: int) -> bool:
    """Return whether an exact search would take more than a few milliseconds."""
    return n_samples > 500 and n_samples**2 * (n_features + 16) > 1e8
