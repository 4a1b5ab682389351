"""The linear system of label propagation, solved to relative accuracy in every row."""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import dijkstra

from .._kernels import get_csr_arrays
from .._kernels.scores import extrapolate_scores
from .._utils.typing import CSRArray, FloatArray, IntArray
from ._solvers import Solution, Solver

# Each round resolves scores that are about five orders of magnitude smaller.
_MAX_REFINEMENT_ROUNDS = 8


class LinearSystem(NamedTuple):
    """A propagation rule: ``diagonal[i] G[i] = Σ off_diagonal[i, j] G[j] + rhs[i]``.

    Every method takes this form, and then scores a new sample by ``Σ w[j] G[j]``.
    """

    off_diagonal: CSRArray  # (n_samples, n_samples), non-negative.
    diagonal: FloatArray  # (n_samples,) positive; infinite where a row is fixed at 0.
    rhs: CSRArray  # (n_samples, n_classes), non-negative.
    symmetric: bool  # Whether `off_diagonal` is symmetric.
    output_scale: FloatArray | float = 1.0  # The scores F[i] are output_scale[i] G[i].


def compute_label_distances(graph: CSRArray, labeled: IntArray) -> FloatArray:
    """Return shortest-path distances from the nearest label; inf where unreachable.

    Row i of `graph` lists the samples to which i passes labels. The length of an edge
    is the mean weight divided by its weight.
    """
    lengths = copy(graph)  # Shallow, and much faster than the constructor.
    with np.errstate(divide="ignore", over="ignore"):
        lengths.data = (graph.data.mean() if graph.nnz else 1.0) / graph.data
    lengths.data.clip(1e-3, 1e6, out=lengths.data)
    # SciPy 1.13 accepts only 32-bit indices.
    lengths.indices = np.asarray(graph.indices, np.int32)
    lengths.indptr = np.asarray(graph.indptr, np.int32)
    return dijkstra(lengths, indices=labeled, min_only=True)


def solve_system(
    system: LinearSystem, distances: FloatArray, solver: Solver
) -> Solution:
    """Solve `system` in the rows at finite `distances`, and refine its small scores."""
    off_diagonal, diagonal, rhs, symmetric, _ = system
    diagonal = np.where(np.isfinite(distances), diagonal, np.inf)
    solution = solver.solve(off_diagonal, diagonal, rhs, symmetric=symmetric)
    return refine_small_scores(system, solution, distances, solver)


def refine_small_scores(
    system: LinearSystem, solution: Solution, distances: FloatArray, solver: Solver
) -> Solution:
    """Recompute, in place, the rows of `solution` that are below the solver's accuracy.

    Scores decay with every hop, and the solver's error is relative to the largest. So
    inaccurate rows are solved again as a subsystem, with the others as boundary values.
    The remainder is extrapolated in order of distance from the labels.
    """
    off_diagonal, diagonal, rhs, symmetric, _ = system
    scores, converged = solution.values, solution.converged
    is_free = np.isfinite(diagonal) & np.isfinite(distances)
    pending = np.flatnonzero(is_free & solution.is_inaccurate)
    scores[pending] = 0
    for _ in range(_MAX_REFINEMENT_ROUNDS):
        if not (len(pending) and converged):
            break
        rows = off_diagonal[pending]
        subsystem = rows[:, pending], diagonal[pending], rows @ scores + rhs[pending]
        refined = solver.solve(*subsystem, symmetric=symmetric)
        scores[pending[~refined.is_inaccurate]] = refined.values[~refined.is_inaccurate]
        pending, converged = pending[refined.is_inaccurate], refined.converged
    if len(pending):
        is_solved = np.ones(len(scores), bool)
        is_solved[pending] = False
        scores[pending] = rhs[pending].toarray() / diagonal[pending, None]
        order = pending[np.argsort(distances[pending], kind="stable")]
        matrix = get_csr_arrays(off_diagonal)
        extrapolate_scores(matrix, diagonal, distances, is_solved, order, scores)
    return solution._replace(converged=converged)
