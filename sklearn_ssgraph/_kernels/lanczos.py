"""Lanczos tridiagonalisation of a sparse symmetric matrix, with deflation."""

import numpy as np

from .._utils.typing import FloatArray, IntArray
from . import jit_reduction

# A smaller off-diagonal coefficient means that the Krylov subspace is invariant.
_BREAKDOWN_TOLERANCE = 1e-9


@jit_reduction
def run_lanczos(
    matrix: tuple[IntArray, IntArray, FloatArray],
    deflated: FloatArray,
    state: FloatArray,
    weights: FloatArray,
    tridiagonal: FloatArray,
) -> int:
    """Iterate on a CSR `matrix` once for each of `weights`; return the iteration count.

    The rows of `state` are the current Lanczos vector, the previous one times β, and
    the sum of all so far times `weights`. They stay orthogonal to the unit rows of
    `deflated`. ``tridiagonal[step]`` receives the diagonal α and the off-diagonal β.
    """
    indptr, indices, data = matrix
    current, work, weighted_sum = state[0], state[1], state[2]
    for step in range(len(weights)):
        for i in range(len(current)):
            product = 0.0
            for entry in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                product += data[entry] * current[np.uint32(indices[entry])]
            work[i] = product - work[i]
        tridiagonal[step, 0] = _subtract_projection(current, work)
        for row in range(len(deflated)):
            _subtract_projection(deflated[row], work)
        squared_norm = 0.0
        for i in range(len(current)):
            weighted_sum[i] += weights[step] * current[i]
            squared_norm += work[i] * work[i]
        tridiagonal[step, 1] = beta = np.sqrt(squared_norm)
        if beta < _BREAKDOWN_TOLERANCE:
            return step + 1
        for i in range(len(current)):
            current[i], work[i] = work[i] * (1 / beta), current[i] * beta
    return len(weights)


@jit_reduction
def _subtract_projection(unit_vector: FloatArray, vector: FloatArray) -> float:
    """Orthogonalise `vector` against `unit_vector`, and return their inner product."""
    product = 0.0
    for i in range(len(unit_vector)):
        product += unit_vector[i] * vector[i]
    for i in range(len(unit_vector)):
        vector[i] -= product * unit_vector[i]
    return product
