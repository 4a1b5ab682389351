"""The `NeighborIndex` interface, and the block-parallel execution of queries."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np

from .._kernels.scan import SENTINEL, PackedArray, TopKBuffers
from .._utils.parallel import Workers, split_range
from .._utils.typing import Array, FloatArray, IntArray, Matrix
from ._packed import rerank_neighbors, unpack_distances, unpack_indices
from ._samples import ExclusionFilter, Samples

# One matrix; for a multi-view index, one matrix per view.
Features: TypeAlias = Matrix | Sequence[Matrix]

# The number of floats that one task may hold in a temporary array.
TILE_SIZE = 1 << 21
MAX_BLOCK_ROWS = 512


class Neighbors(NamedTuple):
    """Query results of shape (n_queries, k), nearest first; inf and -1 if missing."""

    distances: FloatArray
    indices: IntArray


class NeighborIndex(ABC):
    """A k-nearest-neighbour index over a set of *references*, made by `build_index`.

    **Interface.** Other packages use only `query`, `query_other_groups`,
    `query_excluding`, `compute_distances` and the two attributes below.

    **Back-end methods.** The other methods are internal to this package. They work on
    `Samples` and packed neighbours, and on *reduced distances*, which have the order of
    the metric's distances, as squared L2 has that of L2. Those that take `queries` are
    serial and treat each query independently, so no result depends on the batch or on
    the number of threads.

    Attributes
    ----------
    is_exact : bool
        Whether queries always return the true nearest neighbours.
    order : ndarray of shape (n_references,)
        A permutation of the references, in which neighbours tend to be adjacent.
    """

    is_exact = True
    is_symmetric = True  # Whether d(x, y) equals d(y, x).

    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.order: IntArray = np.arange(samples.n_rows)

    # Interface

    def query(self, X: Features | None, k: int, workers: Workers) -> Neighbors:
        """Find the `k` nearest references of each row of `X`.

        With ``X=None``, the queries are the references, and each skips itself.
        """
        search = partial(self.search_neighbors, k=k)
        return self._unpack_neighbors(self.map_queries(search, X, k, workers))

    def query_other_groups(
        self, rows: IntArray, groups: IntArray, workers: Workers, stage: str | None
    ) -> Neighbors:
        """Find, for each of the references `rows`, the nearest one in another group.

        `groups` is the group of every reference, and `stage` labels the progress bar.
        """
        search = partial(self.search_neighbors, k=1)
        queries = self.samples.as_queries(groups)
        packed = map_blocks(search, queries, 1, workers, rows=rows, stage=stage)
        return self._unpack_neighbors(packed)

    def query_excluding(
        self,
        X: Features,
        k: int,
        groups: IntArray,
        excluded_groups: IntArray,
        workers: Workers,
    ) -> Neighbors:
        """Find the `k` nearest references of ``X[i]`` outside ``excluded_groups[i]``.

        `groups` is the group of every reference, numbered from 0 without gaps.
        """
        # Each query uses the filter of the first reference in its excluded group.
        rows = np.unique(groups, return_index=True)[1][excluded_groups]
        exclusion = ExclusionFilter(rows, groups.astype(np.int32))
        queries = self.prepare_queries(X).with_exclusion(exclusion)
        packed = map_blocks(partial(self.search_neighbors, k=k), queries, k, workers)
        return self._unpack_neighbors(packed)

    def compute_distances(
        self, X: Features, others: IntArray, workers: Workers
    ) -> FloatArray:
        """Return the exact distance from ``X[i]`` to the references ``others[i]``."""
        queries = self.prepare_queries(X)
        compute = self.compute_pair_distances
        blocks = split_range(len(others), MAX_BLOCK_ROWS)
        reduced = workers.stack(lambda b: compute(queries.take(b), others[b]), blocks)
        return self.finalize_distances(reduced)

    # Back-end methods

    @abstractmethod
    def search_candidates(self, queries: Samples, depth: int) -> PackedArray:
        """Return `depth` sorted candidates per query; distances may be approximate."""

    @abstractmethod
    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        """Return the exact reduced distance from query i to ``indices[i, j]``."""

    def prepare_queries(self, X: Features) -> Samples:
        """Convert out-of-sample rows to the representation of the references."""
        return Samples.from_values(X)

    def search_neighbors(self, queries: Samples, k: int) -> PackedArray:
        """Return `k` sorted neighbours per query, with exact reduced distances."""
        return self.search_candidates(queries, k)

    def compute_reverse_distances(
        self, queries: Samples, packed: PackedArray
    ) -> PackedArray:
        """Return `packed` with the distances from the candidates to their query."""
        return packed

    def compute_self_join(self, depth: int, workers: Workers) -> TopKBuffers | None:
        """Search for all references at once, if that halves the work; else None."""
        return None

    def finalize_distances(self, distances: FloatArray) -> FloatArray:
        """Convert reduced distances to the metric's distances."""
        return distances

    def rerank_exact(self, queries: Samples, packed: PackedArray) -> PackedArray:
        """Return the candidates in `packed`, sorted by their exact distances."""
        distances = self.compute_pair_distances(queries, unpack_indices(packed))
        return rerank_neighbors(packed, distances)

    def map_queries(
        self,
        function: Callable[[Samples], Array],
        X: Features | None,
        depth: int,
        workers: Workers,
        stage: str = "Neighbours",
    ) -> Array:
        """Run `map_blocks` on the rows of `X`, or on all references if it is None."""
        if X is None:
            rows, order = np.arange(self.samples.n_rows), self.order
            self_join = self.compute_self_join(depth, workers)
            exclusion = ExclusionFilter(rows, self_join=self_join)
            queries = self.samples.with_exclusion(exclusion)
        else:
            queries, order = self.prepare_queries(X), None
        return map_blocks(
            function, queries, depth, workers, order=order, stage=stage, distribute=True
        )

    def _unpack_neighbors(self, packed: PackedArray) -> Neighbors:
        indices = np.where(packed == SENTINEL, -1, unpack_indices(packed))
        return Neighbors(self.finalize_distances(unpack_distances(packed)), indices)


class DelegatingIndex(NeighborIndex):
    """An approximate index whose metric is that of another index, `delegate`."""

    is_exact = False

    def __init__(self, delegate: NeighborIndex, samples: Samples) -> None:
        super().__init__(samples)
        self.delegate = delegate

    def prepare_queries(self, X: Features) -> Samples:
        return self.delegate.prepare_queries(X)

    def finalize_distances(self, distances: FloatArray) -> FloatArray:
        return self.delegate.finalize_distances(distances)

    def compute_pair_distances(self, queries: Samples, indices: IntArray) -> FloatArray:
        return self.delegate.compute_pair_distances(queries, indices)


def prepare_views(indexes: Sequence[NeighborIndex], X: Features) -> Samples:
    """Convert the out-of-sample rows of each view in `X` for that view's index."""
    views = zip(indexes, X, strict=True)
    return Samples.from_views([index.prepare_queries(view) for index, view in views])


def map_blocks(
    function: Callable[[Samples], Array],
    queries: Samples,
    depth: int,
    workers: Workers,
    *,
    rows: IntArray | None = None,
    order: IntArray | None = None,
    stage: str | None = None,
    distribute: bool = False,
) -> Array:
    """Apply `function` to blocks of `queries`, or of their `rows`: a result row each.

    Blocks are consecutive in `order`, and sized so that lists of `depth` fit in cache
    and every thread has work. `distribute` allows a Dask cluster, which repays the
    transfer of the index only for expensive functions.
    """
    rows = np.arange(queries.n_rows) if rows is None else rows
    order = np.arange(len(rows)) if order is None else order
    rows_per_thread = max(-(-len(rows) // workers.n_threads), 32)
    size = min(rows_per_thread, MAX_BLOCK_ROWS, max(TILE_SIZE // (8 * depth), 16))
    blocks = [order[block] for block in split_range(len(rows), size)]
    run_tasks = workers.distribute if distribute else workers.map
    tasks = [rows[block] for block in blocks]
    results = run_tasks(lambda task: function(queries.take(task)), tasks, stage)
    out = None
    for block, result in zip(blocks, results, strict=True):
        if out is None:
            out = np.empty((len(rows), *result.shape[1:]), result.dtype)
        out[block] = result
    assert out is not None
    return out


def sample_pair_distances(
    index: NeighborIndex, X: Matrix, workers: Workers
) -> FloatArray:
    """Return the distances of 20,000 or more random pairs of the references `X`."""
    n_samples, rng = X.shape[0], np.random.default_rng(0)
    offsets = rng.integers(1, n_samples, (n_samples, 20_000 // n_samples + 1))
    others = (np.arange(n_samples)[:, None] + offsets) % n_samples
    return index.compute_distances(X, others, workers).astype(float).ravel()
