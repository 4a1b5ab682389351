"""Label propagation by a quadratic criterion (QC): Laplacian regularisation."""

import numpy as np
from sklearn.base import BaseEstimator

from .._utils.typing import CSRArray
from .._utils.validation import check_real
from ._base import BasePropagation
from ._prior import ClassPrior
from ._solvers import Solver
from ._system import LinearSystem


class QCClassifier(BasePropagation):
    """Propagate labels by minimising a quadratic criterion.

    The scores minimise ``‖F_l - Y_l‖² + μ tr(FᵀLF) + με ‖F‖²``, where L is the graph's
    Laplacian. A given label has weight 1 against μ for each of its edges, so it may be
    overridden. As μ and ε vanish this becomes :class:`GFHFClassifier`. Read more in
    :doc:`/propagation`.

    Parameters
    ----------
    mu : float, default=0.01
        The weight of smoothness against the given labels; positive. With 1, and a tiny
        `epsilon`, it is markedly less accurate.
    epsilon : float, default=1.0
        The shrinkage of all scores towards zero, as strong as an edge of this weight;
        non-negative. It makes scores decay with the distance from a label.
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
    Y. Bengio, O. Delalleau and N. Le Roux, "Label Propagation and Quadratic Criterion",
    in Semi-Supervised Learning, MIT Press, 2006.

    Examples
    --------
    >>> from sklearn_ssgraph import QCClassifier
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = QCClassifier().fit(X, ["cat", None, None, None, None, "dog"])
    >>> model.transduction_.tolist()
    ['cat', 'cat', 'cat', 'dog', 'dog', 'dog']
    >>> model.predict([[8.5]]).tolist()
    ['dog']
    """

    def __init__(
        self,
        mu: float = 0.01,
        *,
        epsilon: float = 1.0,
        graph: str | BaseEstimator = "auto",
        symmetric: bool = True,
        class_prior: ClassPrior = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.mu = mu
        self.epsilon = epsilon
        self.symmetric = symmetric
        super().__init__(graph, class_prior, max_iter, tol, n_jobs, verbose)

    def _check_method_parameters(self) -> None:
        check_real("mu", self.mu, 0)
        check_real("epsilon", self.epsilon, 0, closed=True)

    def _build_system(
        self, W: CSRArray, Y: CSRArray, symmetric: bool, solver: Solver
    ) -> LinearSystem:
        mu, epsilon = float(self.mu), float(self.epsilon)
        diagonal = np.diff(Y.indptr) / mu + W.sum(axis=1) + epsilon
        return LinearSystem(W, diagonal, Y / mu, symmetric)
