"""A blocked k-NN self-join: each pair of references is compared once, for both."""

from math import isqrt

import numpy as np

from .._kernels.scan import INDEX_MASK, PackedArray, TopKBuffers
from .._kernels.simd import LANES
from .._utils.parallel import Workers
from ._buffers import allocate_buffers, sort_buffers
from ._panels import MAX_BYTES_PER_CALL, EncodedVectors, Panels
from ._samples import ExclusionFilter

MAX_PANELS_PER_BLOCK = 16
# The last distance of a list is estimated from this many samples, and is overestimated
# by this many standard deviations.
N_THRESHOLD_SAMPLES = 256
THRESHOLD_MARGIN = 2.5


def run_self_join(panels: Panels, depth: int, workers: Workers) -> TopKBuffers:
    """Find `depth` neighbours for each row of `panels`, which hold a single list.

    Pairs of blocks follow a round-robin schedule, so that no two threads write to one
    buffer. A list whose threshold was underestimated is a prefix of the true list.
    """
    rows = panels.unpack_rows()
    query_words, n_rows = panels.get_query_words(rows), len(rows.values)
    query_ids, n_panels = np.arange(n_rows), len(panels.words)
    buffers = allocate_buffers(n_rows, depth, ExclusionFilter(query_ids))
    if N_THRESHOLD_SAMPLES <= depth <= n_rows // 2:
        buffers.thresholds[:] = _estimate_thresholds(panels, rows, depth, workers)

    block_size = isqrt(MAX_BYTES_PER_CALL // panels.words[0].nbytes // LANES) + 1
    min_block_pairs = -(-n_panels // (2 * min(block_size, MAX_PANELS_PER_BLOCK)))
    n_blocks = 2 * max(min(workers.n_threads, n_panels // 4), min_block_pairs)
    panel_starts = np.arange(n_blocks + 1) * n_panels // n_blocks
    row_starts = (LANES * panel_starts).clip(max=n_rows)

    def compare_block_pairs(pairs: list[tuple[int, int]]) -> None:
        for column_block, row_block in map(sorted, pairs):
            columns = panel_starts[column_block : column_block + 2]
            probes = columns, query_ids, row_starts[row_block : row_block + 2]
            panels.scan_lists(buffers, query_words, probes, is_self_join=True)

    for tasks in workers.wrap_progress(_schedule_round_robin(n_blocks), "Self-join"):
        workers.run(compare_block_pairs, tasks)
    return buffers


def _estimate_thresholds(
    panels: Panels, rows: EncodedVectors, depth: int, workers: Workers
) -> PackedArray:
    """Estimate an initial threshold for each buffer, which saves most insertions."""
    n_rows = len(rows.values)
    subset = np.random.default_rng(0).choice(n_rows, N_THRESHOLD_SAMPLES, replace=False)
    subset_panels = Panels(rows.take(subset), panels.term, unit=panels.unit)
    expected_rank = N_THRESHOLD_SAMPLES * depth / n_rows
    rank = int(expected_rank + THRESHOLD_MARGIN * expected_rank**0.5) + 2

    def scan_batch(batch: slice) -> PackedArray:
        buffers = allocate_buffers(batch.stop - batch.start, rank)
        subset_panels.scan(buffers, rows.take(batch))
        return sort_buffers(buffers)[:, -1] | INDEX_MASK

    return workers.stack(scan_batch, workers.split_batches(n_rows, 2048))


def _schedule_round_robin(n_blocks: int) -> list[list[list[tuple[int, int]]]]:
    """Return rounds of disjoint tasks that cover all pairs of an even `n_blocks`.

    This is the circle method. The first round also pairs each block with itself.
    """
    last, steps = n_blocks - 1, range(1, n_blocks // 2)
    first_round, *other_rounds = (
        [(last, r), *(((r + i) % last, (r - i) % last) for i in steps)]
        for r in range(last)
    )
    first_tasks = [[(a, a), (b, b), (a, b)] for a, b in first_round]
    return [first_tasks, *([[pair] for pair in pairs] for pairs in other_rounds)]
