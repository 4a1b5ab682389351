"""Score a model on labels that are hidden from it."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.validation import check_consistent_length

from .._utils.composition import can_relabel, get_active_steps
from .._utils.fit_cache import FitCache, fit_cached
from .._utils.typing import Array, BoolArray, FloatArray, IntArray, SamplesLike, Seed
from .._utils.validation import (
    UNLABELED,
    check_generator,
    check_integer,
    check_scorer,
    encode_groups,
    encode_labels,
    is_estimator,
    materialize,
    raise_invalid_parameter,
)
from ._masks import compute_quotas, decode_labels, draw_labeled_mask

Split = tuple[BoolArray, BoolArray]

MAX_SPLITS = 10_000
_EXPECTED_SPLITS = (
    "a number of splits, a splitter, or (labeled, scored) pairs of indices"
)


def transductive_scores(
    model: BaseEstimator,
    X: SamplesLike,
    y: ArrayLike,
    *,
    fraction: float | None = None,
    per_class: int | None = None,
    splits: int | Iterable[tuple[ArrayLike, ArrayLike]] | BaseCrossValidator = 5,
    groups: ArrayLike | None = None,
    scoring: str | Callable[..., float] = "accuracy",
    random_state: Seed = 0,
) -> FloatArray:
    """Hide most labels, fit on all samples, and score on the hidden labels.

    This is the protocol of Ebert et al. This package's descriptors and graph builders
    never read labels, so they are computed only once.

    Parameters
    ----------
    model : estimator
        A classifier with `transduction_`, or a pipeline that ends in one.
    X : array-like, sparse matrix or list of images
        What `model` takes.
    y : array-like of shape (n_samples,)
        The true labels. Unlabeled samples are included, but are never scored.
    fraction : float, default=None
        The fraction of each class that keeps its label; 0.1 without `per_class`.
    per_class : int, default=None
        Instead of `fraction`, the number of labels that each class keeps.
    splits : int, splitter or iterable, default=5
        The number of random draws, or given ``(labeled, scored)`` pairs of indices, or
        a splitter that yields such pairs.
    groups : array-like of shape (n_samples,), default=None
        Samples of one group are labeled or hidden together. Without this, another view
        of the same object may carry the label, which inflates the score.
    scoring : str or callable, default="accuracy"
        A scikit-learn scorer, or its name.
    random_state : int, Generator or None, default=0
        Seed of the draws.

    Returns
    -------
    scores : ndarray of shape (n_splits,)
        The score of each split.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import LGCClassifier
    >>> from sklearn_ssgraph.model_selection import transductive_scores
    >>> X, y = load_digits(return_X_y=True)
    >>> float(transductive_scores(LGCClassifier(), X, y).mean().round(2))
    0.97
    """
    check_model(model)
    scorer = check_scorer("scoring", scoring)
    rng = check_generator(random_state)
    X = materialize(X)
    classes, codes = encode_labels(y)
    if isinstance(splits, int | np.integer):
        n_splits = check_integer("splits", splits, high=MAX_SPLITS)
        if fraction is None and per_class is None:
            fraction = 0.1
        quotas = compute_quotas(codes, fraction, per_class)
        group_codes = encode_groups(groups, codes)
        draws = [
            draw_labeled_mask(codes, quotas, group_codes, rng) for _ in range(n_splits)
        ]
        splits = [(is_labeled, ~is_labeled) for is_labeled in draws]
    elif fraction is not None or per_class is not None:
        raise ValueError(
            "fraction and per_class must be None, unless splits is an integer."
        )
    pairs = check_splits("splits", splits, X, codes, groups)
    return score_splits(model, X, classes, codes, pairs, scorer, FitCache())


def check_model(model: object) -> None:
    """Require an estimator; whether it is transductive is checked after the fit."""
    if not is_estimator(model, "fit"):
        expected = "a semi-supervised classifier, or a pipeline that ends in one"
        raise_invalid_parameter("model", model, expected)


def check_splits(
    name: str, splits: Any, X: SamplesLike, codes: IntArray, groups: ArrayLike | None
) -> list[Split]:
    """Return which samples keep their label, and which are scored, in each split."""
    check_consistent_length(X, codes)
    index_pairs = splits
    if hasattr(splits, "split") and not isinstance(splits, str | bytes | type):
        # Evaluated outside the try block, so that the splitter's errors propagate.
        index_pairs = list(splits.split(X, codes, groups))
    try:
        pairs = [
            (_to_mask(a, len(codes)), _to_mask(b, len(codes))) for a, b in index_pairs
        ]
    except (IndexError, TypeError, ValueError) as error:
        raise_invalid_parameter(name, splits, _EXPECTED_SPLITS, f" ({error})")
    if not pairs:
        raise_invalid_parameter(name, splits, _EXPECTED_SPLITS, " It gives no split.")
    for is_labeled, is_scored in pairs:
        is_labeled &= codes != UNLABELED
        is_scored &= codes != UNLABELED
        if (is_labeled & is_scored).any():
            raise ValueError("A split scores samples whose labels it also gives.")
        if not is_scored.any():
            raise ValueError("A split hides no label, so nothing is left to score.")
    return pairs


def score_splits(
    model: BaseEstimator,
    X: SamplesLike,
    classes: Array,
    codes: IntArray,
    pairs: list[Split],
    scorer: Callable[..., float],
    cache: FitCache,
) -> FloatArray:
    """Fit a copy of `model` with each split's labels, and score its transduction."""
    fits = fit_splits(model, X, classes, codes, pairs, cache)
    return np.array([scorer(fit, rows, classes[codes[rows]]) for fit, rows in fits])


def fit_splits(
    model: BaseEstimator,
    X: SamplesLike,
    classes: Array,
    codes: IntArray,
    pairs: list[Split],
    cache: FitCache,
) -> Iterator[tuple[BaseEstimator, IntArray]]:
    """Yield each split's transduction, valid until the next, and its scored indices."""
    accepts_text = hasattr(get_active_steps(model)[-1], "relabel")
    # Other libraries' classifiers do not accept -1 among string labels.
    names = classes if accepts_text else np.arange(len(classes))
    fitted: BaseEstimator = None
    for is_labeled, is_scored in pairs:
        y = decode_labels(names, codes, is_labeled)
        if fitted is not None and can_relabel(model):
            fitted.relabel(y)
        else:
            fitted = get_active_steps(fit_cached(clone(model), X, y, cache))[-1]
        yield _TransductionAdapter(fitted, names, classes), np.flatnonzero(is_scored)


class _TransductionAdapter(ClassifierMixin, BaseEstimator):
    """Expose a classifier's transduction to a scorer, as predictions for indices.

    The classifier was given `names` for the `classes`, and may not have seen them all.
    It may also know further classes, from their names alone.
    """

    def __init__(self, fitted: BaseEstimator, names: Array, classes: Array) -> None:
        if not hasattr(fitted, "transduction_"):
            raise ValueError(
                f"{type(fitted).__name__} has no transduction_. End the model in a "
                "semi-supervised classifier, such as LGCClassifier()."
            )
        if len(added := np.setdiff1d(fitted.classes_, names)):
            names = classes = np.union1d(classes, added)
        self.fitted = fitted
        self.names = names
        self.classes = classes
        self.classes_ = classes

    def predict(self, rows: IntArray) -> Array:
        codes = self.names.searchsorted(self.fitted.transduction_[rows])
        return self.classes.take(codes)

    def predict_proba(self, rows: IntArray) -> FloatArray:
        probabilities = np.zeros((len(rows), len(self.classes)))
        codes = self.names.searchsorted(self.fitted.classes_)
        probabilities[:, codes] = self.fitted.label_distributions_[rows]
        return probabilities


def _to_mask(rows: ArrayLike, n: int) -> BoolArray:
    mask = np.zeros(n, bool)
    if np.size(rows):  # An empty list is an array of floats.
        mask[np.asarray(rows)] = True
    return mask
