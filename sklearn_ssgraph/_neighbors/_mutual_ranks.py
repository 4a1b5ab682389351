"""Neighbours by mutual rank: the sum of two samples' ranks in each other's lists."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from .._kernels import as_readonly
from .._kernels.ranks import fill_forward_ranks, fill_reverse_ranks, select_by_rank_sum
from .._kernels.scan import INDEX_MASK, PackedArray
from .._utils.parallel import Workers, raise_if_cancelled
from .._utils.typing import BoolArray, IntArray, Matrix
from ._base import NeighborIndex, Neighbors, map_blocks, prepare_views
from ._packed import pack_neighbors, unpack_indices
from ._samples import Samples

MAX_SAMPLED_RANKS = 128
# The bytes of neighbour lists that are cached between the two passes of a fit.
MAX_CACHE_BYTES = 3 << 29


def _select_sampled_ranks(depth: int, is_exact: bool) -> IntArray:
    """Return the 1-based ranks at which each sample's neighbour distance is stored.

    All ranks if `is_exact`; otherwise log-spaced ones, between which reverse ranks are
    interpolated.
    """
    if is_exact or depth <= MAX_SAMPLED_RANKS:
        return np.arange(1, depth + 1)
    return np.unique(np.geomspace(1, depth, MAX_SAMPLED_RANKS).round().astype(np.int64))


def _unstack_results(results: IntArray) -> Neighbors:
    """Split indices and rank sums, stacked as (n_queries, 2, k), into `Neighbors`."""
    return Neighbors(results[:, 1].astype(np.float64), results[:, 0].copy())


class MutualRankIndex:
    """Selection of the `k` lowest rank sums among `depth` candidates from `index`.

    It stores each reference's `distance_quantiles`: its packed neighbours at the
    `sampled_ranks`. The rank of a query in a reference's list follows from their
    distance and those quantiles, so the full lists need not be stored.
    """

    def __init__(self, index: NeighborIndex, k: int, depth: int) -> None:
        self.index, self.k, self.depth = index, k, depth
        self.sampled_ranks = _select_sampled_ranks(depth, index.is_exact)

    def fit_query(self, workers: Workers) -> Neighbors:
        """Fit, and return each reference's neighbours; the distances are rank sums."""
        index, depth, ranks = self.index, self.depth, self.sampled_ranks
        queries = index.samples.as_queries()
        n_cached = min(depth, max(MAX_CACHE_BYTES // (8 * queries.n_rows), 4 * self.k))
        columns = np.concatenate([np.arange(n_cached), ranks[ranks > n_cached] - 1])

        def search_block(block: Samples) -> PackedArray:
            packed = index.search_candidates(block, depth)
            return packed if n_cached == depth else packed.take(columns, axis=1)

        def select_cached(block: Samples) -> IntArray:
            packed = cache[_get_query_ids(block), :n_cached]
            return self._select_neighbors(block, packed)

        cache = index.map_queries(search_block, None, depth, workers)
        self.distance_quantiles = cache
        if len(ranks) < len(columns):
            self.distance_quantiles = cache.take(columns.searchsorted(ranks - 1), 1)
        run = partial(map_blocks, queries=queries, workers=workers)
        results = run(select_cached, depth=n_cached, order=index.order, stage="Ranks")
        # A candidate beyond the cached ones has a rank sum of at least n_cached + 2.
        last_rank_sums = results[index.order, 1, -1]
        retry = index.order[last_rank_sums > n_cached + 2]
        if n_cached < depth and len(retry):
            run = partial(run, rows=retry, stage="Deep ranks", distribute=True)
            results[retry] = run(self._search_block, depth=depth)
        return _unstack_results(results)

    def query(self, X: Matrix, k: int, workers: Workers) -> Neighbors:
        """Return the neighbours of out-of-sample rows; `k` is at most ``self.k``."""
        results = self.index.map_queries(self._search_block, X, self.depth, workers)
        return _unstack_results(results[:, :, :k])

    def compute_reverse_ranks(self, queries: Samples, reverse: PackedArray) -> IntArray:
        """Return each query's rank in the lists of its candidates in `reverse`."""
        ranks = np.empty(reverse.shape, np.int64)
        fill_reverse_ranks(reverse, self._get_table(queries), ranks)
        return ranks

    def refine_ranks(
        self, queries: Samples, packed: PackedArray, is_bound: BoolArray
    ) -> IntArray:
        """Return reverse ranks; `packed` has only lower bounds where `is_bound`."""
        if self.index.is_symmetric and is_bound.any():
            indices = unpack_indices(packed)
            distances = self.index.compute_pair_distances(queries, indices)
            exact = np.maximum(pack_neighbors(distances, indices), packed)
            packed = np.where(is_bound, exact, packed)
        reverse = self.index.compute_reverse_distances(queries, packed)
        return self.compute_reverse_ranks(queries, reverse)

    def _get_table(self, queries: Samples) -> tuple[IntArray, PackedArray, IntArray]:
        quantiles = as_readonly(self.distance_quantiles)
        return _get_query_ids(queries), quantiles, as_readonly(self.sampled_ranks)

    def _search_block(self, queries: Samples) -> IntArray:
        packed = self.index.search_candidates(queries, self.depth)
        return self._select_neighbors(queries, packed)

    def _select_neighbors(
        self, queries: Samples, packed: PackedArray, prefix_factor: int = 16
    ) -> IntArray:
        """Return the indices and rank sums of the best of `packed`, (n_queries, 2, k).

        An asymmetric index must compute the reverse distances, so it first tries only
        the nearest ``prefix_factor * k`` candidates.
        """
        n_prefix = prefix_factor * self.k
        is_prefix = not self.index.is_symmetric and n_prefix < packed.shape[1]
        forward = packed[:, :n_prefix].copy() if is_prefix else packed
        reverse = self.index.compute_reverse_distances(queries, forward)
        indices, scores = np.zeros((2, len(packed), self.k), np.int64)
        table = self._get_table(queries)
        select_by_rank_sum(forward, reverse, table, indices, scores)
        results = np.stack([indices, scores], axis=1)
        if is_prefix and len(retry := np.flatnonzero(scores[:, -1] > n_prefix + 2)):
            queries, packed = queries.take(retry), packed[retry]
            results[retry] = self._select_neighbors(queries, packed, 4 * prefix_factor)
        return results


def _get_query_ids(queries: Samples) -> IntArray:
    """Return each query's reference index; an out-of-sample query loses all ties."""
    exclusion = queries.exclusion
    return np.full(queries.n_rows, INDEX_MASK) if exclusion is None else exclusion.rows


class RankSumIndex:
    """A Borda count over fitted `rank_indexes`; a missing rank counts as the depth.

    The candidates are the union of the views' lists. Ties go to the lower sum of
    forward ranks, and then to the lower index.
    """

    def __init__(self, rank_indexes: Sequence[MutualRankIndex], k: int) -> None:
        self.rank_indexes, self.k, self.depth = rank_indexes, k, rank_indexes[0].depth
        self.indexes = [rank_index.index for rank_index in rank_indexes]

    def query(self, X: Sequence[Matrix] | None, k: int, workers: Workers) -> Neighbors:
        """Like `NeighborIndex.query`, for a matrix per view; return rank sums."""
        if X is None:
            references = Samples.from_views([index.samples for index in self.indexes])
            queries, order = references.as_queries(), self.indexes[0].order
        else:
            queries, order = prepare_views(self.indexes, X), None
        operands = self._search_block, queries, self.depth * len(self.indexes), workers
        results = map_blocks(*operands, order=order, stage="Rank sums", distribute=True)
        return _unstack_results(results[:, :, :k])

    def _search_block(self, queries: Samples) -> IntArray:
        """Return the indices and the rank sums of the neighbours, (n_queries, 2, k)."""
        depth, views = self.depth, zip(self.indexes, queries.views, strict=True)
        lists = [index.search_candidates(view, depth) for index, view in views]
        candidates = np.sort(unpack_indices(np.hstack(lists)), axis=1)
        repeat_penalties = (np.diff(candidates, axis=1, prepend=-1) == 0) << 40

        # A candidate that is missing from a list is at least as far as its last entry.
        # That gives a lower bound on its score, which prunes most exact distances.
        forward_sums, bounds = np.zeros((2, *candidates.shape), np.int64)
        view_bounds, scratch = [], np.zeros(self.indexes[0].samples.n_rows, np.int32)
        for rank_index, packed in zip(self.rank_indexes, lists, strict=True):
            raise_if_cancelled()
            ranks = np.empty(candidates.shape, np.int32)
            fill_forward_ranks(packed, candidates, scratch, ranks)
            lower = np.take_along_axis(packed, ranks.clip(max=depth) - 1, axis=1)
            lower = lower & ~INDEX_MASK | candidates
            view_bounds.append((lower, ranks > depth))
            forward_sums += ranks.clip(max=depth)
            if rank_index.index.is_symmetric:
                bounds += rank_index.compute_reverse_ranks(queries, lower)
            else:
                bounds += 1
        bounds += forward_sums + repeat_penalties
        order = np.argsort(bounds, axis=1)

        # Score more candidates, in the order of their bounds, until no other can win.
        results = np.empty((queries.n_rows, 2, self.k), np.int64)
        rows, n_scored = np.arange(queries.n_rows), 2 * self.k
        while len(rows):
            subset = rows[:, None], order[rows, :n_scored]
            scores = forward_sums[subset] + repeat_penalties[subset]
            for i, view in enumerate(queries.take(rows).views):
                raise_if_cancelled()
                rank_index, (lower, is_bound) = self.rank_indexes[i], view_bounds[i]
                scores += rank_index.refine_ranks(view, lower[subset], is_bound[subset])
            keys = candidates[subset], forward_sums[subset], scores
            best = np.lexsort(keys)[:, : self.k]
            results[rows, 0] = np.take_along_axis(candidates[subset], best, axis=1)
            results[rows, 1] = np.take_along_axis(scores, best, axis=1)
            if n_scored >= order.shape[1]:
                break
            rows = rows[bounds[rows, order[rows, n_scored]] <= results[rows, 1, -1]]
            n_scored *= 3
        return results
