"""Laplacian eigenmaps, by the two-pass Lanczos method with deflation.

With SciPy's `eigsh`, `SimilarityNetwork.fit` takes 1.5 times as long on clusters, and 5
to 12 times on long rings, where ARPACK's restarts multiply the iterations. Shift-invert
mode is fast on rings, but 10 times slower on a cluster in 10 dimensions, from fill-in.
"""

import numpy as np
from scipy.linalg import eigh_tridiagonal, norm

from .._kernels import get_csr_arrays
from .._kernels.lanczos import run_lanczos
from .._utils.parallel import raise_if_cancelled, split_range
from .._utils.sparse import get_row_indices
from .._utils.typing import CSRArray, FloatArray, IntArray

# The residual norm of an eigenvector. On a long curve, eigenvalues lie this close.
_TOLERANCE = 1e-7
# The edges read between two checks for cancellation: a fraction of a second.
_EDGES_PER_CALL = 50_000_000


def compute_eigenmap(affinities: CSRArray, n_components: int) -> FloatArray:
    """Return the Laplacian eigenmap of a connected graph, with unit-variance columns.

    Columns beyond the graph's ``n_nodes - 1`` non-trivial eigenvectors are 0.
    """
    n_nodes = affinities.shape[0]
    embedding = np.zeros((n_nodes, n_components))
    indptr, indices, data = get_csr_arrays(affinities)
    rows = get_row_indices(affinities)
    sqrt_degrees = np.sqrt(np.bincount(rows, data))
    normalized = indptr, indices, data / (sqrt_degrees[rows] * sqrt_degrees[indices])
    eigenvectors = sqrt_degrees[None] / norm(sqrt_degrees)
    starts = np.random.default_rng(0).normal(size=(n_components, n_nodes))
    # A run finds only one eigenvector of a double eigenvalue, such as a ring has.
    for component, start in enumerate(starts[: n_nodes - 1]):
        eigenvector = _find_leading_eigenvector(normalized, eigenvectors, start)
        eigenvectors = np.vstack([eigenvectors, eigenvector])
        coordinates = eigenvector / sqrt_degrees
        coordinates -= coordinates.mean()
        sign = np.sign(coordinates[abs(coordinates).argmax()])  # Otherwise arbitrary.
        embedding[:, component] = coordinates * sign / coordinates.std()
    return embedding


def _find_leading_eigenvector(
    A: tuple[IntArray, IntArray, FloatArray], deflated: FloatArray, start: FloatArray
) -> FloatArray:
    """Return the leading unit eigenvector of `A` orthogonal to the rows of `deflated`.

    The first pass finds the weight of each Lanczos vector in the Ritz vector, and the
    second sums them. So the basis is neither stored nor restarted.
    """
    start = start - np.einsum("k,ki", np.einsum("ki,i", deflated, start), deflated)
    first_pass = np.outer([1, 0, 0], start / norm(start))
    second_pass = first_pass.copy()
    steps_per_call = _EDGES_PER_CALL // len(A[1]) + 1

    def run_steps(state: FloatArray, weights: FloatArray) -> FloatArray:
        raise_if_cancelled()
        coefficients = np.empty((len(weights), 2))
        return coefficients[: run_lanczos(A, deflated, state, weights, coefficients)]

    T, residual = np.empty((0, 2)), np.inf  # The tridiagonal matrix, as α and β.
    while residual > _TOLERANCE:
        n_steps = min(len(T) // 8 + 32, steps_per_call)
        T = np.vstack([T, run_steps(first_pass, np.zeros(n_steps))])
        largest = {"select": "i", "select_range": [len(T) - 1] * 2}
        weights = eigh_tridiagonal(T[:, 0], T[:-1, 1], **largest)[1][:, 0]
        residual = abs(weights[-1]) * T[-1, 1]
    for steps in split_range(len(weights), steps_per_call):
        run_steps(second_pass, weights[steps].copy())
    return second_pass[2] / norm(second_pass[2])
