"""Quality metrics of a neighbour graph, and scoring that ignores unlabeled samples."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_consistent_length

from ._utils.typing import IntArray, MatrixLike, SamplesLike
from ._utils.validation import (
    UNLABELED,
    check_indices,
    check_scorer,
    check_scoring_labels,
    encode_labels,
)

__all__ = ["hubness", "labeled_scorer", "neighbor_accuracy"]

Scorer = Callable[..., float]


def neighbor_accuracy(neighbors: MatrixLike, y: ArrayLike) -> float:
    """Return the edge homophily: the fraction of edges within a class.

    This is the "k-NN quality" of Ebert et al. It predicts label propagation accuracy.

    Parameters
    ----------
    neighbors : array-like of shape (n_samples, k), or sparse graph
        A builder's `neighbors_`, or a graph. Each edge of a graph, including
        bridges, counts once, regardless of its weight.
    y : array-like of shape (n_samples,)
        Labels. Edges with an unlabeled endpoint are ignored.

    Returns
    -------
    accuracy : float
        Between 0 and 1.

    Examples
    --------
    >>> from sklearn_ssgraph.metrics import neighbor_accuracy
    >>> neighbor_accuracy([[1], [0], [1], [2]], ["a", "a", "b", "b"])
    0.75
    """
    sources, targets, n_samples = _list_edges("neighbors", neighbors)
    _, codes = encode_labels(y)
    if len(codes) != n_samples:
        raise ValueError(f"neighbors has {n_samples} samples, but y has {len(codes)}.")
    codes = codes.astype(np.min_scalar_type(-codes.max() - 1))  # Faster to gather.
    first, second = codes.take(sources), codes.take(targets)
    is_labeled = (first != UNLABELED) & (second != UNLABELED)
    if not (n_labeled := np.count_nonzero(is_labeled)):
        raise ValueError("No edge has two labeled endpoints. Label more samples in y.")
    return float(np.count_nonzero(is_labeled & (first == second)) / n_labeled)


def hubness(graph: MatrixLike) -> float:
    """Return the skewness of the in-degree (k-occurrence) distribution.

    It is 0 if all in-degrees are equal, and large if a few *hubs* receive most edges.

    Parameters
    ----------
    graph : sparse graph, or array-like of shape (n_samples, k)
        A directed graph, or a builder's `neighbors_`.

    Returns
    -------
    skewness : float
        The third standardised moment of the in-degrees.

    References
    ----------
    M. Radovanović, A. Nanopoulos and M. Ivanović, "Hubs in Space", JMLR 2010.

    Examples
    --------
    >>> from sklearn_ssgraph.metrics import hubness
    >>> hubness([[1], [2], [3], [0]])
    0.0
    >>> round(hubness([[1], [0], [0], [0]]), 2)
    0.82
    """
    _, targets, n_samples = _list_edges("graph", graph)
    in_degrees = np.bincount(targets.ravel(), minlength=n_samples)
    deviations = in_degrees - targets.size / n_samples
    variance = (squares := deviations**2).mean()
    return float((squares * deviations).mean() / variance**1.5) if variance else 0.0


def labeled_scorer(name: str | Scorer = "accuracy") -> Scorer:
    """Wrap a scikit-learn scorer so that it ignores the unlabeled samples.

    A built-in scorer such as ``scoring="accuracy"`` would count -1 as a class.

    Parameters
    ----------
    name : str or callable, default="accuracy"
        The name of a scorer, or a callable ``scorer(estimator, X, y)``.

    Returns
    -------
    scorer : callable
        A value for `scoring`, as in :class:`~sklearn.model_selection.GridSearchCV`.

    Examples
    --------
    >>> from sklearn_ssgraph import LGCClassifier
    >>> from sklearn_ssgraph.metrics import labeled_scorer
    >>> model = LGCClassifier().fit([[0], [1], [10], [11]], [0, -1, -1, 1])
    >>> labeled_scorer("f1_macro")(model, [[-3], [5], [14]], [0, -1, 1])
    1.0
    """
    return partial(_score_labeled, check_scorer("name", name))


def _score_labeled(
    scorer: Scorer,
    estimator: BaseEstimator,
    X: SamplesLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    labels, is_labeled = check_scoring_labels(y)
    check_consistent_length(X, is_labeled, sample_weight)
    samples = _safe_indexing(check_indices(X), np.flatnonzero(is_labeled))
    if sample_weight is None:
        return scorer(estimator, samples, labels)
    weights = np.asarray(sample_weight)[is_labeled]
    return scorer(estimator, samples, labels, sample_weight=weights)


def _list_edges(name: str, graph: MatrixLike) -> tuple[IntArray, IntArray, int]:
    """Return the sources and targets of the edges except self-loops, and `n_samples`.

    The sources broadcast to the shape of the targets.
    """
    if sparse.issparse(graph):
        n = (shape := np.shape(graph))[0]
        if shape != (n, n):
            raise ValueError(f"{name} must be square; got shape {shape}.")
        sources, targets = check_indices(graph).nonzero()
    else:
        lists = np.asarray(graph)
        n, k = lists.shape if lists.ndim == 2 and lists.dtype.kind in "iu" else (0, 0)
        if not (0 < k < n and lists.min() >= 0 and lists.max() < n):
            raise ValueError(
                f"{name} must be a sparse graph, or a builder's neighbors_: for each "
                "of n samples, fewer than n indices from 0 to n - 1. For a dense "
                "graph, pass scipy.sparse.csr_array(graph)."
            )
        sources, targets = np.arange(n)[:, None], lists.astype(np.intp, copy=False)
    if (is_loop := sources == targets).any():
        return np.broadcast_to(sources, targets.shape)[~is_loop], targets[~is_loop], n
    return sources, targets, n
