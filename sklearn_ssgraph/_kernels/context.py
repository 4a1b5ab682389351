"""The contextual dissimilarity, from the squared sides qu, pu and qp of a triangle.

Its vertices are a query q, the centroid u of its context, and a candidate p. The
contextual similarity is ``ω = <q - u, p - u> / |p - u|²``, clipped to [0, 1].
"""

import numpy as np

from .._utils.typing import Array, FloatArray
from . import jit_inline, jit_kernel
from .scan import HALF_ULP, INDEX_MASK, PanelArrays, TopKBuffers, push_candidate
from .simd import LANES, compare_panel


@jit_inline
def _compute_dissimilarity(qu: float, pu: float, qp: float, mean_qu: float) -> float:
    """Order candidates by decreasing ω, and by L2 distance where ω is clipped.

    The result is in [0, 1) where ω is 1, in [2, 3) where ω is 0, and otherwise 2 - ω.
    """
    # Rounding noise must decide neither whether p is u, nor whether ω is clipped.
    noise = 1e-20 * mean_qu
    omega = (qu + pu - qp) / (2 * pu) if pu > noise else 0.0
    tiebreak = qp / (qp + (qu if qu > noise else mean_qu))
    below_one = 2 + tiebreak if omega < 1e-10 else 2 - omega
    return tiebreak if omega > 1 - 1e-10 else below_one


@jit_kernel
def fill_dissimilarities(
    qu: FloatArray, pu: FloatArray, qp: FloatArray, mean_qu: float, out: FloatArray
) -> None:
    """Compute the dissimilarity element-wise, from matrices of the three sides."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = _compute_dissimilarity(qu[i, j], pu[i, j], qp[i, j], mean_qu)


@jit_kernel
def scan_by_dissimilarity(
    buffers: TopKBuffers,
    references: PanelArrays,
    pairs: Array,
    pair_offsets: FloatArray,
    squared_radii: FloatArray,
    mean_qu: float,
    sums: FloatArray,
) -> None:
    """Push all references to each query, as `scan_ivf_lists` does by distance.

    Query i is row 2i + 1 of `pairs`, its centroid row 2i, and qu ``squared_radii[i]``.
    """
    term, factor, unit, panels, offsets, indices = references
    last, bits = len(pairs) - 2, sums.view(np.int64)
    for panel in range(len(panels)):
        for i in range(0, len(pairs), 4):
            j = min(i + 2, last)
            compare_panel(term, pairs, (i, i + 1, j, j + 1), panels, panel, sums)
            for row in range(0, j - i + 1, 2):
                query = (i + row) // 2
                u_offset, q_offset = pair_offsets[i + row], pair_offsets[i + row + 1]
                qu, bound = squared_radii[query], buffers.thresholds[query] + HALF_ULP
                for lane in range(LANES):
                    p_offset = offsets[panel, lane]
                    pu = (factor * sums[row, lane] + p_offset + u_offset) * unit
                    qp = (factor * sums[row + 1, lane] + p_offset + q_offset) * unit
                    sums[row, lane] = _compute_dissimilarity(qu, pu, qp, mean_qu)
                for lane in range(LANES):
                    if bits[row, lane] <= bound and indices[panel, lane] != INDEX_MASK:
                        index = indices[panel, lane]
                        push_candidate(buffers, query, sums[row, lane], index)
