"""Label error detection, from out-of-fold probabilities."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression

from .._neighbors import compute_principal_components
from .._utils.parallel import Workers
from .._utils.sampling import assign_folds
from .._utils.typing import FloatArray, IntArray, Matrix
from .._utils.validation import check_flag
from ..propagation import check_classifier
from ._duplicates import find_conflicting_labels, hash_samples
from ._held_out import compute_held_out_probabilities, count_folds


def label_issues(model: BaseEstimator, *, return_scores: bool = False) -> Any:
    """Rank the given labels by how strongly the other labels contradict them.

    Each label is scored by its out-of-fold probability: under the model and, if there
    are features, under a logistic regression. A class's only label cannot be tested,
    and gets the neutral score 0.5. Identical samples with different labels all score
    at least 0.99. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline that ends in one.
    return_scores : bool, default=False
        Also return the label error scores.

    Returns
    -------
    indices : ndarray of shape (n_labeled,)
        All labeled samples, the most likely error first.
    doubts : ndarray of shape (n_labeled,)
        The label error scores in the same order, in [0, 1]. Above 0.5, the label is
        less likely than a class drawn at random. Only with `return_scores`.

    Examples
    --------
    >>> from sklearn_ssgraph import LGCClassifier
    >>> from sklearn_ssgraph.review import label_issues
    >>> X = [[0], [1], [2], [3], [4], [10], [11], [12], [13]]
    >>> int(label_issues(LGCClassifier().fit(X, [0, 0, 1, 0, 0, 1, 1, 1, -1]))[0])
    2
    """
    check_flag("return_scores", return_scores)
    classifier, graph, workers, state = check_classifier(model)
    labels = state.labels
    labeled = labels.labeled_indices
    codes, uniform = labels.codes[labeled], 1 / len(labels.classes)
    scores = compute_held_out_probabilities(classifier, state, labeled)
    likelihood = np.nan_to_num(scores[np.arange(len(codes)), codes], nan=uniform) + 0.01
    # Propagation finds the best class, but a linear model ranks the others better.
    if graph.views and len(labeled):
        n_folds = count_folds(state)
        linear_likelihoods = [
            _cross_validate_linear(view.unwhiten()[labeled], codes, n_folds, workers)
            for view in graph.views
        ]
        # A classifier that calibrates itself has the more reliable scale.
        weight = 1 / 2 if state.held_out else 2 / 3
        likelihood **= 1 - weight
        likelihood *= np.mean(linear_likelihoods, axis=0) ** weight
    error_scores = np.where(
        labels.counts[codes] > 1, uniform / (uniform + likelihood), 0.5
    )
    is_conflict = find_conflicting_labels(hash_samples(graph, labeled, workers), codes)
    error_scores[is_conflict] = 0.99 + 0.01 * error_scores[is_conflict]
    order = np.argsort(-error_scores, kind="stable")
    return (labeled[order], error_scores[order]) if return_scores else labeled[order]


def _cross_validate_linear(
    X: Matrix, codes: IntArray, n_folds: int, workers: Workers
) -> FloatArray:
    """Return the out-of-fold probability of each label, by logistic regression."""
    X, n_classes = compute_principal_components(X, workers), codes.max() + 1
    folds = assign_folds(codes, n_folds)
    likelihood = np.full(len(codes), 1 / n_classes)
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        if len(np.unique(codes[train])) > 1:
            # scikit-learn warns if most labels are unique. Repeated rows fit the same.
            n_repeats = 2 if 2 * n_classes > len(train) else 1
            train = train.repeat(n_repeats)
            model = LogisticRegression(C=1.5 / n_repeats, solver="newton-cg", tol=1e-3)
            probabilities = model.fit(X[train], codes[train]).predict_proba(X[test])
            is_given = model.classes_ == codes[test, None]
            likelihood[test] = (probabilities * is_given).sum(axis=1)
    return likelihood
