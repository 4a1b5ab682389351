"""Allocation and sorting of the top-k buffers that the scan kernels fill."""

import numpy as np

from .._kernels.scan import SENTINEL, PackedArray, TopKBuffers, finalize_buffers
from .._kernels.simd import LANES
from .._utils.typing import IntArray
from ._samples import ExclusionFilter


def allocate_buffers(
    n_queries: int, depth: int, exclusion: ExclusionFilter | None = None
) -> TopKBuffers:
    """Return empty buffers that select the `depth` best candidates of each query."""
    rows, groups, _ = exclusion or ExclusionFilter(np.full(n_queries, -1))
    return TopKBuffers(
        depth=int(depth),
        packed=np.empty((n_queries, 3 * depth // 2 + LANES + 4), np.int64),
        counts=np.zeros(n_queries, np.int64),
        thresholds=np.full(n_queries, SENTINEL),
        excluded_groups=(groups[rows] if len(groups) else rows).astype(np.int32),
        groups=groups,
    )


def sort_buffers(buffers: TopKBuffers, rows: IntArray | None = None) -> PackedArray:
    """Return the `depth` best entries of all buffers, or of `rows`, nearest first."""
    if rows is not None:
        buffers = buffers._replace(
            packed=buffers.packed[rows],
            counts=buffers.counts[rows],
            thresholds=buffers.thresholds[rows],
        )
    finalize_buffers(buffers)
    return np.sort(buffers.packed[:, : buffers.depth], axis=1)
