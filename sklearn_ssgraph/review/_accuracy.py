"""The accuracy of a fitted model, by grouped cross-validation of its labels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator

from .._utils.sparse import build_indicator
from .._utils.validation import encode_groups
from ..propagation import check_classifier
from ._duplicates import near_duplicates
from ._held_out import cross_validate_labels

N_FOLDS = 5
# With fewer held-out groups, the estimate is too noisy to report.
MIN_HELD_OUT = 20


def held_out_accuracy(
    model: BaseEstimator, *, groups: ArrayLike | None = None
) -> tuple[float, int] | None:
    """Estimate the accuracy by five-fold cross-validation of the given labels.

    Near-duplicates are hidden together, so that no label leaks between folds. A
    class's only label is left out, unless the class's name can recover it. The estimate
    holds if the labeled samples were drawn at random; for others, use
    :func:`estimate_accuracy`. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline that ends in one.
    groups : array-like of shape (n_samples,), default=None
        Samples of one group, such as the views of an object, are hidden together too.

    Returns
    -------
    estimate : (float, int) or None
        The accuracy, and the number of labels scored. None if fewer than 20 labels,
        or groups with a label, can be held out.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn_ssgraph import LGCClassifier
    >>> from sklearn_ssgraph.review import held_out_accuracy
    >>> X, y = load_iris(return_X_y=True)
    >>> y[1::2] = -1
    >>> accuracy, n_labels = held_out_accuracy(LGCClassifier().fit(X, y))
    >>> accuracy > 0.9, n_labels
    (True, 75)
    """
    classifier, _, _, state = check_classifier(model)
    labels = state.labels
    groups = encode_groups(groups, labels.codes)
    duplicates = np.arange(len(labels.codes))
    for members in near_duplicates(model):
        duplicates[members] = members[0]
    # Groups that have near-duplicates in common are merged.
    overlap = build_indicator(groups).T @ build_indicator(duplicates)
    bipartite = sparse.block_array([[None, overlap], [overlap.T, None]])
    merged = connected_components(bipartite)[1][groups]

    codes = labels.codes[labels.labeled_indices]
    labeled_groups = merged[labels.labeled_indices]
    groups_per_class = np.bincount(np.unique([codes, labeled_groups], axis=1)[0])
    is_scored = (groups_per_class[codes] > 1) | np.isin(codes, labels.named_codes)
    if len(np.unique(labeled_groups[is_scored])) < MIN_HELD_OUT:
        return None
    scores = cross_validate_labels(classifier, state, N_FOLDS, merged, tune=True)
    is_scored &= ~np.isnan(scores[:, 0])
    if len(np.unique(labeled_groups[is_scored])) < MIN_HELD_OUT:
        return None
    is_correct = (scores.argmax(axis=1) == codes)[is_scored]
    return float(is_correct.mean()), len(is_correct)
