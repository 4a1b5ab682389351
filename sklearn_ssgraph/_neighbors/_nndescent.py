"""NN-descent through pynndescent, and the metrics that only pynndescent provides."""

import warnings
from collections.abc import Callable
from functools import cache

import numba
import numpy as np
from scipy import sparse

from .._kernels.scan import SENTINEL, PackedArray
from .._kernels.simd import ABSOLUTE, CHI2
from .._utils.parallel import split_range
from .._utils.sparse import to_dense
from .._utils.typing import FloatArray, IntArray, Matrix
from ._base import TILE_SIZE, DelegatingIndex
from ._brute_force import BruteForceIndex, MetricIndex
from ._samples import Samples, as_contiguous_floats


def list_nndescent_metrics() -> dict[str, Callable[..., float]]:
    """Return pynndescent's distance functions by name. The first import is slow."""
    from pynndescent.distances import named_distances

    return dict(named_distances)


@cache
def _compile_metric(name: str) -> Callable[[FloatArray, FloatArray], FloatArray]:
    distance = list_nndescent_metrics()[name]

    @numba.njit(nogil=True)
    def compute_distances(query: FloatArray, references: FloatArray) -> FloatArray:
        return np.array([np.float64(distance(query, row)) for row in references])

    return compute_distances


class CallableMetricIndex(BruteForceIndex):
    """Brute-force search under one of pynndescent's distance functions, in float32."""

    def __init__(self, X: Matrix, metric_name: str) -> None:
        super().__init__(Samples.from_values(X))
        self.metric_name = metric_name

    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        n_samples, n_features = self.samples.values.shape
        matrix = np.empty((queries.n_rows, n_samples))
        for tile in split_range(n_samples, TILE_SIZE // n_features):
            references = _to_float32(self.samples.values[tile])
            for i, query in enumerate(_to_float32(queries.values)):
                matrix[i, tile] = self._call_metric(query, references)
        return matrix

    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        references = (_to_float32(self.samples.values[rows]) for rows in indices)
        rows = map(self._call_metric, _to_float32(queries.values), references)
        return np.array(list(rows))

    def _call_metric(self, query: FloatArray, references: FloatArray) -> FloatArray:
        distances = _compile_metric(self.metric_name)(query, references)
        if not (distances > -1e-4).all():
            raise ValueError(
                f"metric={self.metric_name!r} must give non-negative distances on X; "
                f"got {distances.min():.3g}. Choose another metric."
            )
        return distances.clip(min=0)


class NNDescentIndex(DelegatingIndex):
    """NN-descent finds each reference's candidates, and an exact index re-ranks them.

    References with invalid candidates, and all other queries, are searched exactly. So
    pynndescent's index, which holds compiled code, need not be stored.
    """

    def __init__(
        self, exact: MetricIndex | CallableMetricIndex, depth: int, seed: int
    ) -> None:
        from pynndescent import NNDescent

        super().__init__(exact, exact.samples)
        X, n_neighbors = exact.samples.values, depth + max(depth // 4, 15)
        if isinstance(exact, CallableMetricIndex):
            metric_name = exact.metric_name
        else:
            metric_name = "l1" if exact.metric.term == ABSOLUTE else "l2"
            if (exact.samples.scales != 1).any():
                X = exact.samples.apply_scales()
            if exact.metric.term == CHI2:
                # χ² is within a factor of two of squared L2 between the square roots.
                X, n_neighbors = np.sqrt(as_contiguous_floats(X)), 2 * n_neighbors
        X = sparse.csr_matrix(X, copy=True) if sparse.issparse(X) else _to_float32(X)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Failed to correctly find n_neighbors")
            index = NNDescent(
                X,
                metric=metric_name,
                n_neighbors=min(n_neighbors, self.samples.n_rows),
                random_state=seed,
                n_jobs=1,  # Its result depends on the number of threads.
            )
        self.candidates = np.sort(index.neighbor_graph[0], axis=1)

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        if queries.exclusion is None or len(queries.exclusion.groups):
            return self.delegate.search_candidates(queries, depth)
        indices = self.candidates[queries.exclusion.rows].astype(np.int64)
        is_self = indices == queries.exclusion.rows[:, None]
        packed = np.where(is_self, SENTINEL, indices.clip(0))
        packed = np.ascontiguousarray(self.rerank_exact(queries, packed)[:, :depth])
        is_invalid = (indices[:, 0] < 0) | (np.diff(indices) == 0).any(axis=1)
        if len(retry := np.flatnonzero(is_invalid)):
            packed[retry] = self.delegate.search_candidates(queries.take(retry), depth)
        return packed


def _to_float32(X: Matrix) -> FloatArray:
    """Return a dense float32 copy of `X`."""
    return np.array(to_dense(X), np.float32)
