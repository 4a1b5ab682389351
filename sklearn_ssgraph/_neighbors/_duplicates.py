"""Exact duplicates: row hashing, and a search of each unique row only once."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from .._kernels import as_readonly, get_csr_arrays
from .._kernels.rows import hash_csr_rows, hash_dense_rows
from .._kernels.scan import PackedArray, push_duplicates
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, IntArray, Matrix
from ._base import TILE_SIZE, DelegatingIndex, NeighborIndex
from ._buffers import allocate_buffers, sort_buffers
from ._samples import ExclusionFilter, Samples, as_contiguous_floats


def hash_rows(X: Matrix, workers: Workers) -> IntArray:
    """Hash each row to a uint64, equally for dense and sparse, float32 and float64."""
    hashes = np.empty(X.shape[0], np.uint64)

    def hash_batch(rows: slice) -> None:
        hash_dense_rows(as_readonly(as_contiguous_floats(X[rows])), hashes[rows])

    if sparse.issparse(X):
        hash_csr_rows(get_csr_arrays(X), hashes)
    else:
        workers.run(hash_batch, workers.split_batches(len(X), TILE_SIZE // X.shape[1]))
    return hashes


class RowHashIndex:
    """The unique rows of a matrix, identified by their hashes.

    Unique row r first occurs at ``first_indices[r]``, and row i equals unique row
    ``inverse_indices[i]``.
    """

    def __init__(self, X: Matrix, workers: Workers) -> None:
        self.hashes, self.first_indices, self.inverse_indices = np.unique(
            hash_rows(X, workers), return_index=True, return_inverse=True
        )

    def find(self, X: Matrix, workers: Workers) -> IntArray:
        """Return the index of the unique row that equals each row of `X`, or -1."""
        hashes = hash_rows(X, workers)
        indices = np.searchsorted(self.hashes, hashes).clip(max=len(self.hashes) - 1)
        return np.where(self.hashes[indices] == hashes, indices, -1)

    def find_first_indices(self, X: Matrix, workers: Workers) -> IntArray:
        """Return the index of the first row that equals each row of `X`, or -1."""
        indices = self.find(X, workers)
        return np.where(indices < 0, -1, self.first_indices[indices])


class DeduplicatedIndex(DelegatingIndex):
    """An `index` of the unique rows of `X`, whose results expand to all duplicates."""

    def __init__(self, index: NeighborIndex, X: Matrix, hashes: RowHashIndex) -> None:
        super().__init__(index, index.prepare_queries(X))
        self.first_indices, self.inverse = hashes.first_indices, hashes.inverse_indices
        self.members = np.argsort(self.inverse, kind="stable")
        self.starts = np.append(0, np.bincount(self.inverse).cumsum())
        self.order = np.argsort(index.order.argsort()[self.inverse], kind="stable")

    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        return super().compute_pair_distances(queries, self.inverse[indices])

    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        return self._expand_results(self.delegate.search_candidates, queries, depth)

    def search_neighbors(self, queries: Samples, k: int) -> PackedArray:
        return self._expand_results(self.delegate.search_neighbors, queries, k)

    def _expand_results(
        self,
        search: Callable[[Samples, int], PackedArray],
        queries: Samples,
        depth: int,
    ) -> PackedArray:
        n_unique = len(self.first_indices)
        if queries.exclusion is None:
            packed = search(queries, min(depth, n_unique))
        else:
            rows, groups, _ = queries.exclusion
            unique_ids, first, inverse = np.unique(self.inverse[rows], True, True)
            # Duplicates are each other's neighbours, so they are always in one group.
            groups = groups[self.first_indices] if len(groups) else groups
            exclusion = ExclusionFilter(unique_ids, groups)
            unique_queries = queries.take(first).with_exclusion(exclusion)
            packed = search(unique_queries, min(depth, n_unique - 1))
            # An index alone is a packed neighbour at distance 0.
            packed = np.column_stack([unique_ids, packed])[inverse]
        buffers = allocate_buffers(queries.n_rows, depth, queries.exclusion)
        push_duplicates(buffers, *map(as_readonly, (packed, self.starts, self.members)))
        return sort_buffers(buffers)
