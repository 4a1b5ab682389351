"""Sums of a distance term in float64, for given pairs of rows and for sparse rows."""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel, jit_reduction
from .prefetch import prefetch_row_ahead
from .simd import ABSOLUTE, SQUARED


@jit_kernel
def _compute_term(term: int, x: float, y: float) -> float:
    if term == ABSOLUTE:
        return abs(x - y)
    if term == SQUARED:
        return (x - y) * (x - y)
    return (x - y) * ((x - y) / max(x + y, 1e-300))


@jit_reduction
def fill_pair_sums(
    term: int,
    queries: FloatArray,
    X: FloatArray,
    scales: FloatArray,
    indices: IntArray,
    out: FloatArray,
) -> None:
    """Sum `term` between query i and row ``indices[i, j]`` of `X`, times its scale."""
    for i in range(indices.shape[0]):
        for j in range(indices.shape[1]):
            prefetch_row_ahead(X, indices[i], j)
            row, scale = X[indices[i, j]], scales[indices[i, j]]
            total = 0.0
            for f in range(len(row)):
                total += _compute_term(term, queries[i, f], row[f] * scale)
            out[i, j] = total


@jit_kernel
def fill_sparse_sums(
    term: int,
    queries: tuple[IntArray, IntArray, FloatArray],
    postings: tuple[IntArray, IntArray, FloatArray],
    query_norms: FloatArray,
    reference_norms: FloatArray,
    out: FloatArray,
) -> None:
    """Fill the zeroed `out` with the two norms of each pair, minus their overlap.

    A norm is the sum of `term` against the zero vector. `queries` is in CSR form, and
    `postings` is the references' CSC form: an inverted index, so the work is one step
    per feature that is non-zero in both samples.
    """
    indptr, features, query_values = queries
    starts, references, reference_values = postings
    for i in range(out.shape[0]):
        for entry in range(indptr[i], indptr[i + 1]):
            x, feature = query_values[entry], features[entry]
            x_term = _compute_term(term, x, 0.0)
            for p in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
                y = reference_values[p]
                separate = x_term + _compute_term(term, y, 0.0)
                out[i, np.uint32(references[p])] -= separate - _compute_term(term, x, y)
        for j in range(out.shape[1]):
            norm_sum = query_norms[i] + reference_norms[j]
            total = norm_sum + out[i, j]
            # The cancellation error between two equal rows must give distance 0.
            out[i, j] = total if total > 1e-14 * norm_sum else 0.0
