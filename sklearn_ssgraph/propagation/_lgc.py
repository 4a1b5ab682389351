"""Label spreading: learning with local and global consistency (LGC)."""

import numpy as np
from sklearn.base import BaseEstimator

from .._utils.typing import CSRArray, FloatArray
from .._utils.validation import check_real
from ._base import BasePropagation
from ._prior import ClassPrior
from ._solvers import Solver
from ._system import LinearSystem


class LGCClassifier(BasePropagation):
    """Propagate labels by local and global consistency (label spreading).

    With ``S = D^(-1/2) W D^(-1/2)``, the scores solve ``(I - αS) F = (1 - α) Y``: each
    sample's scores combine its given label with its neighbours' scores. A given label
    may be overridden. Read more in :doc:`/propagation`.

    Parameters
    ----------
    alpha : float, default=0.8
        The weight of the neighbours against the given label, in (0, 1). Labels
        propagate further as it increases. Ebert et al. use 0.5.
    graph : {"auto", "precomputed"} or graph builder, default="auto"
        How to interpret `X`. With "auto", a builder's sparse output is a graph, a dense
        array is features for a :class:`RankKNNGraph`, and ambiguous input raises.
        "precomputed" accepts any affinities, and a builder any features.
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
    classes_ : ndarray of shape (n_classes,)
        The distinct labels in `y`, sorted.
    transduction_ : ndarray of shape (n_samples,)
        A label for every training sample.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The scores of the training samples, each row summing to 1.
    confidence_ : ndarray of shape (n_samples,)
        The highest score, discounted by the graph distance to the nearest label.
    reached_ : ndarray of shape (n_samples,)
        False where no label can reach a sample, which then gets the label prior.
    n_iter_ : int
        Number of solver iterations.
    graph_ : graph builder or None
        The fitted builder, or None if `X` was a graph.
    n_features_in_ : int
        Number of columns given to `fit`.

    References
    ----------
    D. Zhou, O. Bousquet, T. Lal, J. Weston and B. Schölkopf, "Learning with Local and
    Global Consistency", NIPS 2003.

    Examples
    --------
    >>> from sklearn_ssgraph import LGCClassifier
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = LGCClassifier().fit(X, ["cat", None, None, None, None, "dog"])
    >>> model.transduction_.tolist()
    ['cat', 'cat', 'cat', 'dog', 'dog', 'dog']
    >>> model.predict([[8.5]]).tolist()
    ['dog']
    """

    def __init__(
        self,
        alpha: float = 0.8,
        *,
        graph: str | BaseEstimator = "auto",
        symmetric: bool = True,
        class_prior: ClassPrior = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.alpha = alpha
        self.symmetric = symmetric
        super().__init__(graph, class_prior, max_iter, tol, n_jobs, verbose)

    def _check_method_parameters(self) -> None:
        check_real("alpha", self.alpha, 0, 1)

    def _build_system(
        self, W: CSRArray, Y: CSRArray, symmetric: bool, solver: Solver
    ) -> LinearSystem:
        degrees = W.sum(axis=1)
        if not degrees.all():
            # A sample with out-degree 0 can still propagate its label.
            degrees = np.where(degrees > 0, degrees, W.sum(axis=0))
            degrees[degrees == 0] = 1
        return build_lgc_system(W, degrees, Y, float(self.alpha), symmetric)


def build_lgc_system(
    W: CSRArray, degrees: FloatArray, Y: CSRArray, alpha: float, symmetric: bool
) -> LinearSystem:
    """Build ``(I - α D^(-1/2) W D^(-1/2)) F = (1 - α) Y``, with D = diag(degrees)."""
    sqrt_degrees, rhs = np.sqrt(degrees), Y.astype(np.float64)
    rhs.data *= np.repeat(sqrt_degrees * (1 - alpha) / alpha, np.diff(rhs.indptr))
    return LinearSystem(W, degrees / alpha, rhs, symmetric, sqrt_degrees)
