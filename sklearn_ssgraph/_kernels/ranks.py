"""Mutual ranks: the rank of a candidate in a query's list, plus the reverse rank.

``quantiles[j]`` holds the packed neighbours of reference j at the 1-based ranks in
`sampled_ranks`. ``reverse[i, t]`` holds candidate t of query i, with the distance from
that candidate to the query. ``query_ids[i]`` is the index that breaks the query's ties.
"""

import numpy as np

from .._utils.typing import IntArray
from . import jit_kernel
from .scan import INDEX_MASK, SENTINEL, PackedArray

RankTable = tuple[IntArray, PackedArray, IntArray]  # query_ids, quantiles, ranks


@jit_kernel
def _interpolate_rank(quantiles: PackedArray, ranks: IntArray, entry: int) -> int:
    """Find the rank of `entry` in a list whose `quantiles` are known at `ranks`.

    It is exact between consecutive `ranks`, linearly interpolated elsewhere, and at
    most the last of them.
    """
    if entry > quantiles[len(quantiles) - 1]:
        return ranks[len(ranks) - 1]
    i, size = 0, len(quantiles)
    while size > 1:  # Branchless binary search.
        half = size >> 1
        i += half * (quantiles[np.uint64(i + half - 1)] < entry)
        size -= half
    if i == 0 or ranks[i] == ranks[i - 1] + 1:
        return ranks[i]
    # Packed neighbours are almost linear in the distance, and they order ties.
    fraction = (quantiles[i] - entry) / (quantiles[i] - quantiles[i - 1])
    return ranks[i] - int(fraction * (ranks[i] - ranks[i - 1]) + 0.5)


@jit_kernel
def select_by_rank_sum(
    forward: PackedArray,
    reverse: PackedArray,
    table: RankTable,
    neighbors: IntArray,
    scores: IntArray,
) -> None:
    """Fill `neighbors` and `scores` with each query's lowest rank sums, best first.

    ``forward[i]`` is the sorted list of query i, whose order breaks ties in the sums.
    """
    query_ids, quantiles, sampled_ranks = table
    k = neighbors.shape[1]
    for i in range(forward.shape[0]):
        for t in range(k):
            scores[i, t] = SENTINEL
        for t in range(forward.shape[1]):
            if t + 2 >= scores[i, k - 1] or forward[i, t] == SENTINEL:
                break
            candidate = forward[i, t] & INDEX_MASK
            entry = reverse[i, t] & ~INDEX_MASK | query_ids[i]
            reverse_rank = _interpolate_rank(quantiles[candidate], sampled_ranks, entry)
            score, j = t + 1 + reverse_rank, k - 1
            if score < scores[i, j]:
                while j > 0 and score < scores[i, j - 1]:  # Insertion sort.
                    scores[i, j] = scores[i, j - 1]
                    neighbors[i, j] = neighbors[i, j - 1]
                    j -= 1
                scores[i, j], neighbors[i, j] = score, candidate


@jit_kernel
def fill_reverse_ranks(reverse: PackedArray, table: RankTable, out: IntArray) -> None:
    """Set ``out[i, t]`` to the rank of query i in the list of its candidate t."""
    query_ids, quantiles, sampled_ranks = table
    for i in range(reverse.shape[0]):
        for t in range(reverse.shape[1]):
            candidate = reverse[i, t] & INDEX_MASK
            entry = reverse[i, t] & ~INDEX_MASK | query_ids[i]
            out[i, t] = _interpolate_rank(quantiles[candidate], sampled_ranks, entry)


@jit_kernel
def fill_forward_ranks(
    forward: PackedArray, candidates: IntArray, scratch: IntArray, out: IntArray
) -> None:
    """Find each candidate's 1-based rank in its row of `forward`; depth + 1 if absent.

    `scratch` holds a zero for each reference.
    """
    depth = forward.shape[1]
    for i in range(len(forward)):
        for t in range(depth):
            scratch[forward[i, t] & INDEX_MASK] = depth - t
        for t in range(candidates.shape[1]):
            out[i, t] = depth + 1 - scratch[candidates[i, t]]
        for t in range(depth):
            scratch[forward[i, t] & INDEX_MASK] = 0
