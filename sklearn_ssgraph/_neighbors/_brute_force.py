"""Exact brute-force search: every query against every reference, tile by tile."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from .._kernels import as_readonly, get_csr_arrays
from .._kernels.distances import fill_pair_sums, fill_sparse_sums
from .._kernels.scan import PackedArray, push_dense, push_sparse
from .._kernels.simd import LANES, SQUARED
from .._utils.parallel import raise_if_cancelled, split_range
from .._utils.sparse import get_row_indices, to_dense
from .._utils.typing import CSRArray, FloatArray, IntArray, Matrix
from ._base import TILE_SIZE, Features, NeighborIndex
from ._buffers import allocate_buffers, sort_buffers
from ._metrics import Metric
from ._packed import pack_neighbors, unpack_distances, unpack_indices
from ._panels import EncodedVectors, Panels
from ._samples import Samples, is_kernel_ready


class BruteForceIndex(NeighborIndex):
    """An index that computes the distance matrix, a few rows at a time."""

    max_matrix_size = TILE_SIZE // 16

    @abstractmethod
    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        """Return the reduced distances from `queries` to every reference."""

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        packed = np.empty((queries.n_rows, depth), np.int64)
        for rows, block in self._split_queries(queries):
            matrix = np.ascontiguousarray(self.compute_distance_matrix(block))
            buffers = allocate_buffers(block.n_rows, depth, block.exclusion)
            push_dense(buffers, as_readonly(matrix))
            packed[rows] = sort_buffers(buffers)
        return packed

    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        distances = np.empty(indices.shape)
        for rows, block in self._split_queries(queries):
            matrix = self.compute_distance_matrix(block)
            distances[rows] = np.take_along_axis(matrix, indices[rows], axis=1)
        return distances

    def _split_queries(self, queries: Samples) -> Iterator[tuple[slice, Samples]]:
        size = max(self.max_matrix_size // self.samples.n_rows, 4)
        for rows in split_range(queries.n_rows, size):
            raise_if_cancelled()
            yield rows, queries.take(rows)


class MetricIndex(BruteForceIndex):
    """An index under a `Metric`, whose reduced distances are the sums of its term."""

    def __init__(self, samples: Samples, metric: Metric) -> None:
        super().__init__(samples)
        self.metric = metric

    def prepare_queries(self, X: Features) -> Samples:
        is_sparse = sparse.issparse(self.samples.values)
        return self.metric.prepare(sparse.csr_array(X) if is_sparse else to_dense(X))

    def finalize_distances(self, distances: FloatArray) -> FloatArray:
        return self.metric.factor * distances**self.metric.power


class DenseIndex(MetricIndex):
    """A SIMD scan of dense features, which are read in place; distances are float64."""

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        return self._scan_tiles(queries, depth, np.float64)

    def search_neighbors(self, queries: Samples, k: int) -> PackedArray:
        """Scan in float32, twice as fast, and re-rank, where that is provably exact."""
        (n_samples, n_features), depth = self.samples.values.shape, 2 * k + 5
        is_float32 = queries.values.dtype == self.samples.values.dtype == np.float32
        if not (is_float32 and self.metric.uses_raw_rows and 50 * depth < n_samples):
            return self.search_candidates(queries, k)
        candidates = self._scan_tiles(queries, depth, np.float32)
        packed = self.rerank_exact(queries, candidates)[:, :k]
        # A lower bound for all other references. No term is negative, so the relative
        # rounding error of a sum is bounded by its length.
        bound = unpack_distances(candidates[:, -1]) * (1 - (n_features + 8) * 2.0**-23)
        is_proven = (unpack_distances(packed[:, -1]) < bound - 1e-30) & (bound < 1e30)
        if len(retry := np.flatnonzero(~is_proven)):
            packed[retry] = self.search_candidates(queries.take(retry), k)
        return packed

    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        values = queries.apply_scales()
        sums = [tile.compute_sums(values) for tile in self._pack_tiles(np.float64)]
        return np.hstack(sums) + queries.offsets[:, None] + self.samples.offsets

    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        samples, sums = self.samples, np.empty(indices.shape)
        if not is_kernel_ready(samples.values):
            rows, inverse = np.unique(indices, return_inverse=True)
            samples, indices = samples.take(rows), inverse.reshape(indices.shape)
        arrays = queries.apply_scales(), samples.values, samples.scales
        Q, X, scales = map(as_readonly, arrays)
        indices = np.ascontiguousarray(indices)
        fill_pair_sums(self.metric.term, Q, X, scales, indices, sums)
        return sums + queries.offsets[:, None] + samples.offsets[indices]

    def _scan_tiles(self, queries: Samples, depth: int, dtype: type) -> PackedArray:
        buffers = allocate_buffers(queries.n_rows, depth, queries.exclusion)
        values = queries.apply_scales() if dtype is np.float64 else queries.values
        for tile in self._pack_tiles(dtype):
            tile.scan(buffers, EncodedVectors(values, queries.offsets))
        return sort_buffers(buffers)

    def _pack_tiles(self, dtype: type) -> Iterator[Panels]:
        size = max(TILE_SIZE // 16 // self.samples.values.shape[1] // LANES, 1) * LANES
        for start in range(0, self.samples.n_rows, size):
            tile = self.samples.take(slice(start, start + size))
            values = tile.apply_scales() if dtype is np.float64 else tile.values
            encoded = EncodedVectors(values, tile.offsets)
            yield Panels(encoded, self.metric.term, first_index=start)


class SparseIndex(MetricIndex):
    """An inverted index of sparse features: for each feature, the samples with it."""

    def __init__(self, samples: Samples, metric: Metric) -> None:
        super().__init__(samples, metric)
        rows: CSRArray = samples.apply_scales()
        self.norms = self._compute_norms(rows) + samples.offsets
        # Reading the postings is most of the work, so they get the narrowest dtypes.
        columns = rows.tocsc()
        is_float32 = samples.values.dtype == np.float32 and metric.uses_raw_rows
        values = columns.data.astype(np.float32 if is_float32 else float, copy=False)
        indices = columns.indices.astype(np.min_scalar_type(max(samples.n_rows, 256)))
        self.postings = columns.indptr, indices, values

    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        rows, sums = queries.apply_scales(), np.zeros((queries.n_rows, len(self.norms)))
        indptr, indices, values = map(as_readonly, self.postings)
        matrices = get_csr_arrays(rows), (indptr, indices, values)
        norms = self._compute_norms(rows) + queries.offsets, as_readonly(self.norms)
        fill_sparse_sums(self.metric.term, *matrices, *norms, sums)
        return sums

    def _compute_norms(self, rows: CSRArray) -> FloatArray:
        """Sum the term between each row and the zero vector, where χ² equals L1."""
        terms = rows.data**2 if self.metric.term == SQUARED else abs(rows.data)
        return np.bincount(get_row_indices(rows), terms, rows.shape[0]).astype(float)


class PrecomputedIndex(BruteForceIndex):
    """Rows of precomputed distances; a sparse row stores only its candidates."""

    def compute_distance_matrix(self, queries: Samples) -> FloatArray:
        return np.abs(queries.apply_scales())

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        if not sparse.issparse(queries.values):
            return super().search_candidates(queries, depth)
        buffers = allocate_buffers(queries.n_rows, depth, queries.exclusion)
        push_sparse(buffers, get_csr_arrays(abs(queries.apply_scales())))
        return sort_buffers(buffers)

    def compute_reverse_distances(
        self, queries: Samples, packed: PackedArray
    ) -> PackedArray:
        # For an out-of-sample query or sparse input, only one direction is known.
        if queries.exclusion is None or sparse.issparse(queries.values):
            return packed
        indices = unpack_indices(packed)
        distances = self.samples.values[indices, queries.exclusion.rows[:, None]]
        return pack_neighbors(np.abs(distances, dtype=np.float64), indices)


def build_exact_index(X: Matrix, metric: Metric) -> MetricIndex:
    """Return the brute-force index for the storage format of `X`."""
    index_class = SparseIndex if sparse.issparse(X) else DenseIndex
    return index_class(metric.prepare(X), metric)
