"""Label propagation by Gaussian fields and harmonic functions (GFHF)."""

import numpy as np
from sklearn.base import BaseEstimator

from .._kernels.scores import solve_absorbing_chain
from .._utils.typing import CSRArray, FloatArray
from ._base import BasePropagation
from ._prior import ClassPrior
from ._solvers import Solution, Solver
from ._system import LinearSystem, solve_system

# Dense elimination takes cubic time in the number of rows.
_MAX_ELIMINATED_ROWS = 2000


class GFHFClassifier(BasePropagation):
    """Propagate labels as a harmonic function.

    The scores of each unlabeled sample are the weighted mean of its neighbours':
    ``(D_uu - W_uu) F_u = W_ul Y_l``. They are the probabilities that a random walk from
    it is absorbed by a label of each class. A given label is never overridden. With
    very few labels the scores become almost constant, and `class_prior` helps. Read
    more in :doc:`/propagation`.

    Parameters
    ----------
    graph : {"auto", "precomputed"} or graph builder, default="auto"
        How to interpret `X`, as in :class:`LGCClassifier`.
    symmetric : bool, default=True
        Use ``max(W, Wᵀ)``. Otherwise sample i receives labels only from row i of W.
    class_prior : {"labels", "uniform"}, array-like or dict, default=None
        Class mass normalisation: rescale each class to this fraction of the unlabeled
        samples' scores. "labels" uses each class's label count plus one.
    max_iter : int, default=None
        Maximum solver iterations; reaching it warns. By default it runs until `tol`.
    tol : float, default=1e-10
        The residual norm at which the solver stops, relative to the initial one.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one in a joblib worker.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    classes_, transduction_, label_distributions_, confidence_, reached_ : ndarray
        The classes, and the results for each sample, as in :class:`LGCClassifier`.
    n_iter_, graph_, n_features_in_
        As in :class:`LGCClassifier`.

    References
    ----------
    X. Zhu, Z. Ghahramani and J. Lafferty, "Semi-Supervised Learning Using Gaussian
    Fields and Harmonic Functions", ICML 2003.

    Examples
    --------
    >>> from sklearn_ssgraph import GFHFClassifier
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = GFHFClassifier().fit(X, ["cat", None, None, None, None, "dog"])
    >>> model.transduction_.tolist()
    ['cat', 'cat', 'cat', 'dog', 'dog', 'dog']
    >>> model.predict([[8.5]]).tolist()
    ['dog']
    """

    def __init__(
        self,
        *,
        graph: str | BaseEstimator = "auto",
        symmetric: bool = True,
        class_prior: ClassPrior = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.symmetric = symmetric
        super().__init__(graph, class_prior, max_iter, tol, n_jobs, verbose)

    def _build_system(
        self, W: CSRArray, Y: CSRArray, symmetric: bool, solver: Solver
    ) -> LinearSystem:
        diagonal = np.where(np.diff(Y.indptr) > 0, np.inf, W.sum(axis=1))
        return LinearSystem(W, diagonal, W @ Y, symmetric)

    def _solve(
        self, system: LinearSystem, Y: CSRArray, distances: FloatArray, solver: Solver
    ) -> Solution:
        solution = solve_system(system, distances, solver)
        scores = solution.values
        scores[Y.nonzero()] = 1
        if solver.max_iter is not None:
            return solution
        # On an almost disconnected cluster, the solver can reach `tol` long before the
        # probabilities sum to 1. Such rows are solved directly, by GTH elimination.
        is_reached = np.isfinite(distances)
        errors = abs(np.einsum("ij->i", scores) - 1)
        rows = np.flatnonzero(is_reached & (errors > 10 * solver.tol**0.5))
        if 0 < len(rows) <= _MAX_ELIMINATED_ROWS:
            W = system.off_diagonal[rows]
            scores[rows] = 0
            columns = W[:, rows].toarray(), W @ scores, W @ (1.0 * ~is_reached)
            weights = np.ascontiguousarray(np.column_stack(columns))
            solve_absorbing_chain(weights)
            scores[rows] = weights[:, len(rows) : -1]
            return solution._replace(converged=True)
        # On a directed graph, an unreached sample may also absorb the walk.
        if len(rows) and (system.symmetric or is_reached.all()):
            return solution._replace(converged=False)
        return solution
