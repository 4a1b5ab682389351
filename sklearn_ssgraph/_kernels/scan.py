"""Linear scans of panels of references, with top-k selection for each query.

A *packed neighbour* is one int64: the high bits of a float64 distance, then the sample
index. Sorting them therefore sorts by distance and breaks ties by lower index.
Distances keep 28 bits of mantissa, so rounding noise does not break a true tie.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._utils.typing import Array, FloatArray, IntArray
from . import jit_inline, jit_kernel
from .simd import LANES, TILE_ROWS, compare_panel, count_trailing_zeros, threshold_lanes

PackedArray: TypeAlias = NDArray[np.int64]

INDEX_BITS = 24
INDEX_MASK = (1 << INDEX_BITS) - 1
# Added before the low bits of a distance are cleared, to round it to nearest.
HALF_ULP = 1 << (INDEX_BITS - 1)
# An infinite distance and an invalid index: the padding of an incomplete list.
SENTINEL = int(np.float64(np.inf).view(np.int64)) | INDEX_MASK


class TopKBuffers(NamedTuple):
    """The best candidates so far of each query, unsorted."""

    depth: int  # The number of candidates to select for each query.
    packed: PackedArray  # (n_queries, capacity); capacity > depth + LANES.
    counts: IntArray  # The number of entries in use in each row of `packed`.
    thresholds: PackedArray  # A query accepts only the candidates below its threshold.
    excluded_groups: IntArray  # The group that each query skips, or -1.
    groups: IntArray  # The group of each reference; if empty, its index.


class PanelArrays(NamedTuple):
    """References, at distances ``(factor * Σ term + both offsets) * unit``."""

    term: int
    factor: float
    unit: float
    words: Array  # (n_panels, n_words, LANES)
    offsets: FloatArray  # (n_panels, LANES)
    indices: IntArray  # (n_panels, LANES); INDEX_MASK in the padding.


@jit_kernel
def _prune_buffer(buffers: TopKBuffers, query: int, slack: int) -> None:
    """Keep the best `depth` entries of a buffer, and at most `slack` more.

    An interpolation search finds the threshold: counting the entries below a pivot
    vectorises, and a few counts suffice.
    """
    packed, count = buffers.packed[query], buffers.counts[query]
    low, high = SENTINEL, 0
    for i in range(count):
        low, high = min(low, packed[i]), max(high, packed[i] + 1)
    n_low, n_high, iteration = 0, count, 0
    while n_high > buffers.depth + slack:
        # Bisect at every third iteration, in case the distribution is skewed.
        iteration += 1
        fraction = (buffers.depth + slack / 2 - n_low) / (n_high - n_low)
        step = int((high - low) * (fraction if iteration % 3 else 0.5))
        pivot, n_below = low + min(max(step, 1), high - low - 1), 0
        for i in range(count):
            n_below += packed[i] < pivot
        if n_below < buffers.depth:
            low, n_low = pivot, n_below
        else:
            high, n_high = pivot, n_below
    new_count = 0
    for i in range(count):  # Branchless compaction.
        packed[np.uint64(new_count)] = entry = packed[i]
        new_count += entry < high
    buffers.counts[query], buffers.thresholds[query] = new_count, high


@jit_inline
def _append_entry(
    buffers: TopKBuffers, query: int, count: int, distance: float, index: int
) -> int:
    """Write a candidate at position `count`; return ``count + 1`` if it is accepted."""
    bits = max(int(np.float64(distance).view(np.int64)), 0)  # Neither below 0, nor -0.
    entry = (bits + HALF_ULP) & ~INDEX_MASK | index
    group = buffers.groups[index] if len(buffers.groups) and entry < SENTINEL else index
    is_near = entry < buffers.thresholds[query]
    is_allowed = group != buffers.excluded_groups[query]
    buffers.packed[np.uint64(query), np.uint64(count)] = entry
    return count + (is_near & is_allowed)


@jit_inline
def _commit_count(buffers: TopKBuffers, query: int, count: int) -> None:
    """Store the length of a buffer, and prune it unless one more panel fits."""
    buffers.counts[query] = count
    if count + LANES > buffers.packed.shape[1]:
        _prune_buffer(buffers, query, buffers.depth // 16 + 1)


@jit_inline
def push_candidate(buffers: TopKBuffers, query: int, distance: float, j: int) -> None:
    """Add reference `j` to the buffer of `query`, unless it is excluded or too far."""
    count = _append_entry(buffers, query, buffers.counts[query], distance, j)
    _commit_count(buffers, query, count)


@jit_kernel
def push_dense(buffers: TopKBuffers, distances: FloatArray) -> None:
    """Push every entry of a distance matrix of shape (n_queries, n_references)."""
    for query in range(distances.shape[0]):
        for j in range(distances.shape[1]):
            push_candidate(buffers, query, distances[query, j], j)


@jit_kernel
def push_sparse(buffers: TopKBuffers, distances: tuple[Array, Array, Array]) -> None:
    """Push the stored entries of a CSR distance matrix."""
    indptr, indices, data = distances
    for query in range(len(indptr) - 1):
        for entry in range(indptr[query], indptr[query + 1]):
            push_candidate(buffers, query, data[entry], indices[entry])


@jit_kernel
def push_duplicates(
    buffers: TopKBuffers, packed: PackedArray, starts: IntArray, members: IntArray
) -> None:
    """Push ``members[starts[r] : starts[r + 1]]`` for each r in the sorted `packed`."""
    for query in range(len(packed)):
        last_bits = np.int64(0)
        for entry in packed[query]:
            bits, row = np.int64(entry & ~INDEX_MASK), entry & INDEX_MASK
            is_full = bits > last_bits and buffers.counts[query] >= buffers.depth
            if entry == SENTINEL or is_full:
                break
            last_bits, end = bits, min(starts[row + 1], starts[row] + buffers.depth + 1)
            for i in range(starts[row], end):
                push_candidate(buffers, query, bits.view(np.float64), members[i])


@jit_kernel
def pack_panels(words: Array, order: IntArray, panels: Array) -> None:
    """Interleave the rows ``words[order]`` into `panels`."""
    for panel in range(panels.shape[0]):
        for start in range(0, words.shape[1], 64):  # Cache blocking.
            for lane in range(LANES):
                row = words[order[panel, lane]]
                for word in range(start, min(start + 64, len(row))):
                    panels[panel, np.uint64(word), lane] = row[np.uint64(word)]


@jit_inline
def _push_reverse(buffers: TopKBuffers, query: int, row: FloatArray, j: int) -> None:
    """Push `query` to a full panel of references from `j`, at the distances `row`."""
    mask, bits, thresholds = 0, row.view(np.int64), buffers.thresholds
    for lane in range(LANES):
        mask |= (bits[lane] <= thresholds[np.uint64(j + lane)] + HALF_ULP) << lane
    while mask:
        lane, mask = count_trailing_zeros(mask), mask & (mask - 1)
        push_candidate(buffers, j + lane, row[lane], query)


@jit_kernel
def scan_ivf_lists(
    buffers: TopKBuffers,
    references: PanelArrays,
    queries: Array,
    query_offsets: FloatArray,
    probes: tuple[IntArray, IntArray, IntArray],
    is_self_join: bool,
    sums: FloatArray,
) -> None:
    """Push the references of each IVF list to the queries that probe it.

    List c holds the panels from ``panel_starts[c]``, and is probed by the `query_ids`
    from ``query_starts[c]``. `sums` is a scratch array of shape (TILE_ROWS, LANES).

    If `is_self_join`, `query_ids` are the references in panel order. Each is compared
    with the panels up to the one that holds it, and is pushed to their samples too.
    """
    term, factor, unit, panels, offsets, indices = references
    panel_starts, query_ids, query_starts = probes
    for ivf_list in range(len(panel_starts) - 1):
        first, last = query_starts[ivf_list], query_starts[ivf_list + 1] - 1
        for panel in range(panel_starts[ivf_list], panel_starts[ivf_list + 1]):
            for i in range(
                max(first, is_self_join * panel * LANES), last + 1, TILE_ROWS
            ):
                rows = (
                    query_ids[i],
                    query_ids[min(i + 1, last)],
                    query_ids[min(i + 2, last)],
                    query_ids[min(i + 3, last)],
                )
                compare_panel(term, queries, rows, panels, panel, sums)
                for row in range(min(TILE_ROWS, last + 1 - i)):
                    query = query_ids[i + row]
                    offset = query_offsets[query]
                    bound = buffers.thresholds[query] + HALF_ULP
                    mask = threshold_lanes(
                        sums, row, factor, offset, offsets, panel, unit, bound
                    )
                    count = buffers.counts[query]
                    while mask:
                        lane = np.uint64(count_trailing_zeros(mask))
                        mask &= mask - 1
                        distance, index = sums[row, lane], indices[panel, lane]
                        count = _append_entry(buffers, query, count, distance, index)
                    _commit_count(buffers, query, count)
                    if is_self_join and query // LANES > panel:
                        _push_reverse(buffers, query, sums[row], panel * LANES)


@jit_kernel
def fill_sum_matrix(
    term: int, queries: FloatArray, panels: Array, sums: FloatArray, out: FloatArray
) -> None:
    """Set ``out[i, p, j]`` to Σ `term` between query i and lane j of panel p."""
    last = len(queries) - 1
    for panel in range(len(panels)):
        for i in range(0, last + 1, TILE_ROWS):
            rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
            compare_panel(term, queries, rows, panels, panel, sums)
            for row in range(min(TILE_ROWS, last + 1 - i)):
                for lane in range(LANES):
                    out[i + row, panel, lane] = sums[row, lane]


@jit_kernel
def finalize_buffers(buffers: TopKBuffers) -> None:
    """Move the best `depth` entries to the front of each buffer; pad with SENTINEL."""
    for query in range(len(buffers.counts)):
        count = buffers.counts[query]
        if count > buffers.depth:
            _prune_buffer(buffers, query, 0)
        for i in range(count, buffers.depth):
            buffers.packed[query, i] = SENTINEL
