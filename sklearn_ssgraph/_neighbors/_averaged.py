"""Multi-view search by the weighted sum of the views' distances (late fusion)."""

from collections.abc import Sequence

import numpy as np

from .._kernels.scan import PackedArray, TopKBuffers
from .._kernels.simd import SQUARED
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, IntArray
from ._base import Features, map_blocks, prepare_views
from ._brute_force import BruteForceIndex
from ._ivf import IVFIndex
from ._metrics import Metric
from ._packed import is_in_rows
from ._samples import Samples

# Up to this magnitude, float32 resolves values whose distances are about 1 on average.
MAX_FLOAT32_MAGNITUDE = 100


def estimate_mean_distance(
    index: BruteForceIndex, rows: IntArray, workers: Workers
) -> float:
    """Estimate the mean distance between references from the sample `rows`; 1 if zero.

    An excess or a lack of outliers in `rows` shifts their mean distance to each other
    twice as much as that to all references, so the error cancels in a difference.
    """
    samples, n_samples = index.samples, index.samples.n_rows

    def estimate_means(block: Samples) -> FloatArray:
        matrix = index.finalize_distances(index.compute_distance_matrix(block))
        mean_to_all = matrix.sum(axis=1) / (n_samples - 1)
        return 2 * mean_to_all - matrix[:, rows].sum(axis=1) / (len(rows) - 1)

    operands = estimate_means, samples.as_queries(), n_samples, workers
    mean = map_blocks(*operands, rows=rows, stage="Scale", distribute=True).mean()
    # Rows that are normalised to unit length may differ by rounding error alone.
    eps = float(np.finfo(np.result_type(samples.values.dtype, np.float32)).eps)
    return float(mean) if mean > 4 * eps**2 * (samples.scales != 1).any() else 1.0


class AveragedIndex(BruteForceIndex):
    """Brute-force search by the weighted sum of the distances of one index per view."""

    max_matrix_size = 8 * BruteForceIndex.max_matrix_size

    def __init__(self, indexes: Sequence[BruteForceIndex], weights: FloatArray) -> None:
        super().__init__(Samples.from_views([index.samples for index in indexes]))
        self.indexes, self.weights = indexes, weights

    def prepare_queries(self, X: Features) -> Samples:
        return prepare_views(self.indexes, X)

    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        views = zip(self.indexes, queries.views, strict=True)
        return self._sum_views([i.compute_distance_matrix(view) for i, view in views])

    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        views = zip(self.indexes, queries.views, strict=True)
        return self._sum_views([i.compute_pair_distances(q, indices) for i, q in views])

    def _sum_views(self, reduced_distances: list[FloatArray]) -> FloatArray:
        views = zip(self.weights, self.indexes, reduced_distances, strict=True)
        return np.sum([w * index.finalize_distances(d) for w, index, d in views], 0)


class ConcatenatedIndex(AveragedIndex):
    """The same sum, re-ranking candidates from an IVF index of the concatenated views.

    Concatenation preserves the order of distances that are additive across columns. L2
    is not, so a query's candidate list grows until its second half holds no result.
    """

    is_exact = False

    def __init__(
        self,
        indexes: Sequence[BruteForceIndex],
        weights: FloatArray,
        metric: Metric,
        k: int,
        rng: np.random.Generator,
        workers: Workers,
    ) -> None:
        super().__init__(indexes, weights)
        self.is_additive = metric.power == 1
        is_squared = self.is_additive and metric.term == SQUARED
        # Multiplying a view by its factor multiplies its distances by its weight.
        self.factors = np.sqrt(weights) if is_squared else weights
        dtype = np.float32 if self._is_float32_enough() else np.float64
        samples = self._concatenate_views(self.samples, dtype)
        depth = self._scale_depth(k)
        self.ivf_index = IVFIndex(samples, metric, depth, depth, rng, workers)
        self.order = self.ivf_index.order

    def compute_self_join(self, depth: int, workers: Workers) -> TopKBuffers | None:
        return self.ivf_index.compute_self_join(self._scale_depth(depth), workers)

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        n_rerank = self.ivf_index.get_shortlist_size(self._scale_depth(depth))
        return self._search_with_reranking(queries, depth, self.ivf_index, n_rerank)

    def _scale_depth(self, depth: int) -> int:
        return min(depth if self.is_additive else 3 * depth, self.samples.n_rows - 1)

    def _search_with_reranking(
        self, queries: Samples, depth: int, index: IVFIndex, n_rerank: int
    ) -> PackedArray:
        concatenated = self._concatenate_views(queries, np.float64)
        candidates = index.search_candidates(concatenated, n_rerank)
        packed = self.rerank_exact(queries, candidates)[:, :depth]
        if self.is_additive:
            return packed
        needs_retry = is_in_rows(packed, candidates[:, n_rerank // 2 :]).any(axis=1)
        if len(retry := np.flatnonzero(needs_retry)):
            queries, index = queries.take(retry), index.scale_n_probe(4)
            packed[retry] = (
                self._search_with_reranking(queries, depth, index, 4 * n_rerank)
                if 16 * n_rerank < self.samples.n_rows
                else super().search_candidates(queries, depth)
            )
        return packed

    def _is_float32_enough(self) -> bool:
        return all(
            np.can_cast(view.values.dtype, np.float32)
            and np.abs([view.values.min(), view.values.max()], dtype=float).max()
            < MAX_FLOAT32_MAGNITUDE / factor / view.scales.max()
            for view, factor in zip(self.samples.views, self.factors, strict=True)
        )

    def _concatenate_views(self, rows: Samples, dtype: type) -> Samples:
        views = rows.views
        ends = np.cumsum([view.values.shape[1] for view in views])
        values: FloatArray = np.empty((rows.n_rows, ends[-1]), dtype)
        column_blocks = np.split(values, ends[:-1], axis=1)
        for view, factor, out in zip(views, self.factors, column_blocks, strict=True):
            np.multiply(view.values, factor * view.scales[:, None], out=out)
        offsets = self.weights @ [view.offsets for view in views]
        return Samples(values, np.ones(rows.n_rows), offsets, rows.exclusion)
