"""Directed regularisation (DR): label propagation along a teleporting random walk."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from .._utils.typing import CSRArray, FloatArray
from .._utils.validation import check_real
from ._base import BasePropagation
from ._lgc import build_lgc_system
from ._prior import ClassPrior
from ._solvers import Solution, Solver, compute_pagerank
from ._system import LinearSystem, refine_small_scores

# Edge scores below this fraction of the teleportation scores are lost in rounding.
_MIN_EDGE_FRACTION = 1e-7


class DRClassifier(BasePropagation):
    """Propagate labels along a random walk on the directed graph.

    The walk P follows an edge, or with probability η teleports to any sample, and has
    the stationary distribution π (PageRank). With Θ the symmetric part of
    ``Π^(1/2) P Π^(-1/2)``, the scores solve ``(I - αΘ) F = (1 - α) Y``. On a symmetric
    graph this is almost :class:`LGCClassifier`. A given label may be overridden.

    Teleportation is omitted for a sample whose scores it would dominate by 1e7 to 1: it
    then reflects only the label counts. Read more in :doc:`/propagation`.

    Parameters
    ----------
    alpha : float, default=0.9
        The weight of the neighbours against the given label, in (0, 1).
    teleport : float, default=0.01
        The teleportation probability η, in (0, 1).
    graph : {"auto", "precomputed"} or graph builder, default="auto"
        How to interpret `X`, as in :class:`LGCClassifier`.
    symmetric : bool, default=False
        Let the walk follow each edge in both directions. Labels propagate both ways in
        either case, since Θ is symmetric.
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
    D. Zhou, J. Huang and B. Schölkopf, "Learning from Labeled and Unlabeled Data on a
    Directed Graph", ICML 2005.

    Examples
    --------
    >>> from sklearn_ssgraph import DRClassifier
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = DRClassifier().fit(X, ["cat", None, None, None, None, "dog"])
    >>> model.transduction_.tolist()
    ['cat', 'cat', 'cat', 'dog', 'dog', 'dog']
    >>> model.predict([[8.5]]).tolist()
    ['dog']
    """

    _ignores_direction = True

    def __init__(
        self,
        alpha: float = 0.9,
        *,
        teleport: float = 0.01,
        graph: str | BaseEstimator = "auto",
        symmetric: bool = False,
        class_prior: ClassPrior = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.teleport = teleport
        self.symmetric = symmetric
        super().__init__(graph, class_prior, max_iter, tol, n_jobs, verbose)

    def _check_method_parameters(self) -> None:
        check_real("alpha", self.alpha, 0, 1)
        check_real("teleport", self.teleport, 0, 1)

    def _build_system(
        self, W: CSRArray, Y: CSRArray, symmetric: bool, solver: Solver
    ) -> LinearSystem:
        """Build the system along the edges, plus two columns for teleportation."""
        degrees, row_lengths = W.sum(axis=1), np.diff(W.indptr)
        damping = 1 - float(self.teleport)
        P = W.copy()
        P.data /= np.repeat(degrees / damping, row_lengths)
        pi = compute_pagerank(P, solver.tol)
        P.data *= np.repeat(pi / 2, row_lengths)
        system = build_lgc_system(P + P.T, pi, Y, float(self.alpha), symmetric=True)
        u = pi * np.where(degrees > 0, 1 - damping, 1)
        U = sparse.csr_array(np.column_stack([u, np.ones(len(u))]))
        return system._replace(rhs=sparse.hstack([system.rhs, U], "csr"))

    def _solve(
        self, system: LinearSystem, Y: CSRArray, distances: FloatArray, solver: Solver
    ) -> Solution:
        """Add teleportation, ``(u 1ᵀ + 1 uᵀ) / 2n``, by the Woodbury identity."""
        n_samples, n_classes = Y.shape
        V = system.rhs[:, n_classes:].toarray()[:, ::-1] / (2 * n_samples)
        solution = solver.solve(*system[:3], symmetric=True, n_classes=n_classes)
        scores, Z = (part.copy() for part in np.hsplit(solution.values, [n_classes]))
        system = system._replace(rhs=system.rhs[:, :n_classes])
        solution = solution._replace(values=scores)
        solution = refine_small_scores(system, solution, distances, solver)
        # einsum, since BLAS's threads would cost more than they save.
        VZ, VF = (np.einsum("ia,ib->ab", V, part) for part in (Z, scores))
        teleported = np.einsum("ia,ab->ib", Z, np.linalg.solve(np.eye(2) - VZ, VF))
        min_row_sums = _MIN_EDGE_FRACTION * np.einsum("ij->i", teleported)
        teleported[np.einsum("ij->i", scores) < min_row_sums] = 0
        scores += teleported
        return solution
