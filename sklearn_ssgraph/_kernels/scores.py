"""Passes over the class scores of label propagation, which have one row per sample."""

from .._utils.typing import BoolArray, FloatArray, IntArray
from . import jit_kernel

# The floor of a row's sum, which prevents underflow at any distance from the labels.
_MIN_ROW_SUM = 1e-200
# Scores above this fraction of the row maximum tie with it; the first class wins.
_TIE_RATIO = 1 - 1e-9


@jit_kernel
def extrapolate_scores(
    matrix: tuple[IntArray, IntArray, FloatArray],
    diagonal: FloatArray,
    distances: FloatArray,
    is_solved: BoolArray,
    rows: IntArray,
    scores: FloatArray,
) -> None:
    """Score `rows`, in order, from neighbours that are solved or nearer to a label."""
    indptr, indices, data = matrix
    for i in rows:
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            if is_solved[j] or distances[j] < distances[i]:
                _add_scaled(max(data[entry] / diagonal[i], 1e-50), scores[j], scores[i])
        row_sum = scores[i].sum()
        if 0 < row_sum < _MIN_ROW_SUM:
            for c in range(scores.shape[1]):
                scores[i, c] *= _MIN_ROW_SUM / row_sum


@jit_kernel
def normalize_rows(
    scores: FloatArray, prior: FloatArray, row_sums: FloatArray, argmax: IntArray
) -> None:
    """Scale rows to sum to 1, or set zero rows to `prior`; fill the last two arrays."""
    for i in range(scores.shape[0]):
        row_sum = row_max = 0.0
        for c in range(scores.shape[1]):
            row_sum += scores[i, c]
        row_sums[i] = row_sum
        for c in range(scores.shape[1]):
            scores[i, c] = scores[i, c] / row_sum if row_sum > 0 else prior[c]
            row_max = max(row_max, scores[i, c])
        for c in range(scores.shape[1] - 1, -1, -1):
            if scores[i, c] >= row_max * _TIE_RATIO:
                scores[i, c], argmax[i] = row_max, c


@jit_kernel
def solve_absorbing_chain(weights: FloatArray) -> None:
    """Solve an absorbing Markov chain by Grassmann-Taksar-Heyman (GTH) elimination.

    Row i holds the weights from state i to the m transient states and then to the
    absorbing ones, which are replaced by absorption probabilities. GTH never subtracts,
    so it is accurate however much the weights differ.
    """
    m = len(weights)
    for i in range(m):
        row = weights[i, i + 1 :]
        row_sum = row.sum()
        for j in range(len(row)):
            row[j] /= row_sum or 1.0
        for j in range(i + 1, m):
            _add_scaled(weights[j, i], row, weights[j, i + 1 :])
    for i in range(m - 1, -1, -1):
        for j in range(i + 1, m):
            _add_scaled(weights[i, j], weights[j, m:], weights[i, m:])


@jit_kernel
def _add_scaled(factor: float, row: FloatArray, out: FloatArray) -> None:
    if factor:
        for j in range(len(row)):
            out[j] += factor * row[j]
