"""Out-of-fold predictions, with the unlabeled samples in every fit."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._utils.fit_cache import FitCache
from .._utils.typing import Array, SamplesLike
from .._utils.validation import (
    UNLABELED,
    check_integer,
    check_option,
    encode_labels,
    materialize,
    raise_invalid_parameter,
)
from ._folds import LabeledKFold
from ._scores import check_model, check_splits, fit_splits


def cross_val_predict(
    model: BaseEstimator,
    X: SamplesLike,
    y: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    cv: Any = 5,
    method: str = "predict",
) -> Array:
    """Predict each sample from a fit that was not given its label.

    :func:`sklearn.model_selection.cross_val_predict` encodes -1 as one more class when
    it predicts probabilities. Here it stays unlabeled. Each fold hides labels instead
    of samples, so descriptors and the graph are computed once. Read more in
    :doc:`/evaluation`.

    Parameters
    ----------
    model : estimator
        A classifier with `transduction_`, or a pipeline that ends in one.
    X : array-like, sparse matrix or list of images
        What `model` takes.
    y : array-like of shape (n_samples,)
        Labels, -1 where unknown.
    groups : array-like of shape (n_samples,), default=None
        The labels of one group are hidden together.
    cv : int, splitter or iterable, default=5
        The number of folds of a :class:`LabeledKFold`, or ``(train, test)`` pairs of
        indices, or a splitter that yields them. Each label must be tested once.
    method : {"predict", "predict_proba"}, default="predict"
        Whether to return labels or probabilities.

    Returns
    -------
    predictions : ndarray of shape (n_samples,) or (n_samples, n_classes)
        An unlabeled sample is predicted from all labels. The columns are the sorted
        classes; one that has no label in a fold has probability 0 there.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import LGCClassifier
    >>> from sklearn_ssgraph.model_selection import cross_val_predict, mask_labels
    >>> X, y_true = load_digits(return_X_y=True)
    >>> y = mask_labels(y_true, 0.1, random_state=0)
    >>> cross_val_predict(LGCClassifier(), X, y, method="predict_proba").shape
    (1797, 10)
    """
    check_model(model)
    check_option("method", method, ("predict", "predict_proba"))
    X = materialize(X)
    classes, codes = encode_labels(y)
    if cv is None or isinstance(cv, Integral):
        cv = LabeledKFold(5 if cv is None else check_integer("cv", cv, 2))
    pairs = check_splits("cv", cv, X, codes, groups)
    is_labeled = codes != UNLABELED
    if (sum(is_tested for _, is_tested in pairs) != is_labeled).any():
        expected = "a partition, which tests each labeled sample exactly once"
        raise_invalid_parameter("cv", cv, expected, " Use LabeledKFold.")
    if not is_labeled.all():
        pairs.append((is_labeled, ~is_labeled))
    indices, predictions = [], []
    for adapter, rows in fit_splits(model, X, classes, codes, pairs, FitCache()):
        indices.append(rows)
        predictions.append(getattr(adapter, method)(rows))
    return np.concatenate(predictions)[np.concatenate(indices).argsort()]
