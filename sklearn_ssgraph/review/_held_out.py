"""Transductive cross-validation of a fitted classifier's labels."""

import numpy as np
from sklearn.base import BaseEstimator

from .._utils.sampling import assign_folds
from .._utils.typing import FloatArray, IntArray
from ..propagation import LabelState

# The number of folds, and that for a calibrated classifier, whose fits cost more.
N_FOLDS, N_CALIBRATED_FOLDS = 10, 4


def count_folds(state: LabelState) -> int:
    """Return the number of folds for the classifier that has this `state`."""
    return N_CALIBRATED_FOLDS if state.held_out else N_FOLDS


def cross_validate_labels(
    classifier: BaseEstimator,
    state: LabelState,
    n_folds: int,
    groups: IntArray | None = None,
    *,
    tune: bool,
    indices: IntArray | None = None,
) -> FloatArray:
    """Score each labeled sample while its label, and those of its group, are hidden.

    A fold that leaves fewer than two classes gets NaN. Without `tune`, the classifier
    keeps the hyperparameters that it selected from all labels, which is faster.
    With `indices`, only their groups are scored, in as few folds as that takes.
    """
    labeled = state.labels.labeled_indices
    groups = labeled if groups is None else groups[labeled]
    _, first_indices, groups = np.unique(groups, return_index=True, return_inverse=True)
    required = groups if indices is None else groups[labeled.searchsorted(indices)]
    required = np.unique(required)
    # Rounding up from a tenth on saves a fold when the others are nearly full.
    n_folds = max(int(n_folds * len(required) / len(first_indices) + 0.9), 1)
    order = np.random.default_rng(0).permutation(len(required))
    group_folds = np.full(len(first_indices), -1)
    group_codes = state.labels.codes[labeled[first_indices[required]]]
    group_folds[required] = assign_folds(group_codes, n_folds, order)
    folds = group_folds[groups]
    scores = np.full((len(labeled), len(state.labels.classes)), np.nan)
    for fold in np.unique(folds[folds >= 0]):
        is_hidden = folds == fold
        labels = state.labels.select(labeled[~is_hidden])
        if len(labels.classes) > 1:
            result = classifier.propagate_labels(labels, None if tune else state)
            scores[is_hidden] = 0
            distributions = result.distributions[labeled[is_hidden]]
            columns = np.asarray(labels.class_subset)
            scores[np.ix_(is_hidden, columns)] = distributions
    return scores


def compute_held_out_probabilities(
    classifier: BaseEstimator,
    state: LabelState,
    required_indices: IntArray,
    groups: IntArray | None = None,
) -> FloatArray:
    """Return a row for each labeled sample, which is NaN if it was not held out.

    The cross-validation of the fit is reused, and completed for `required_indices`. A
    class's only label is never held out.
    """
    labels, n_folds = state.labels, count_folds(state)
    labeled = labels.labeled_indices
    is_testable = labels.counts[labels.codes] > 1
    if state.held_out is None:
        scores = cross_validate_labels(classifier, state, n_folds, groups, tune=False)
    else:
        indices, probabilities = state.held_out
        missing = np.setdiff1d(required_indices[is_testable[required_indices]], indices)
        scores = np.full((len(labeled), len(labels.classes)), np.nan)
        if len(missing):
            scores = cross_validate_labels(
                classifier, state, n_folds, groups, tune=False, indices=missing
            )
        scores[labeled.searchsorted(indices)] = probabilities
    scores[~is_testable[labeled]] = np.nan
    return scores
