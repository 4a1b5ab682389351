"""A grid search that hides labels instead of samples."""

import time
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from .._utils.composition import forward_to_last_step
from .._utils.fit_cache import FitCache, fit_cached
from .._utils.parallel import Workers
from .._utils.typing import Array, FloatArray, IntArray, SamplesLike
from .._utils.validation import (
    check_flag,
    check_integer,
    check_scorer,
    check_verbose,
    encode_labels,
    materialize,
    raise_invalid_parameter,
)
from ..metrics import labeled_scorer
from ._folds import LabeledKFold
from ._scores import Split, check_model, check_splits, score_splits

Grid = Mapping[str, Sequence[object]]


class TransductiveSearchCV(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Select parameters by how well a model recovers labels that are hidden from it.

    Every fit sees all samples, so each descriptor runs once, and one neighbour search
    serves all values of `k`. Their results are kept until the search ends. Read more in
    :doc:`/evaluation`.

    Parameters
    ----------
    model : estimator
        A classifier with `transduction_`, or a pipeline that ends in one.
    param_grid : dict or list of dicts
        The values to try, as in :class:`~sklearn.model_selection.GridSearchCV`.
    scoring : str or callable, default="accuracy"
        A scikit-learn scorer, or its name.
    cv : int, splitter or iterable, default=5
        The number of folds of a :class:`LabeledKFold`, or ``(labeled, scored)`` pairs
        of indices, or a splitter that yields them.
    refit : bool, default=True
        Fit the best model with all labels.
    verbose : bool, default=False
        Show a progress bar.

    Attributes
    ----------
    cv_results_ : dict
        Columns as in GridSearchCV: `params`, ``param_*``, ``split*_test_score``,
        `mean_test_score`, `std_test_score`, `rank_test_score` and `mean_fit_time`.
    best_index_ : int
        The row of `cv_results_` with the best mean score; of equal ones, the first.
    best_params_ : dict
        Its parameters.
    best_score_ : float
        Its mean score.
    best_estimator_ : estimator
        With `refit`, the model with those parameters and all labels.
    n_splits_ : int
        The number of folds.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import KNNGraph, LGCClassifier, Pipeline
    >>> from sklearn_ssgraph.model_selection import TransductiveSearchCV, mask_labels
    >>> X, y = load_digits(return_X_y=True)
    >>> model = Pipeline([KNNGraph(), LGCClassifier()])
    >>> search = TransductiveSearchCV(model, {"knngraph__k": [1, 5, 200]})
    >>> search.fit(X, mask_labels(y, 0.1, random_state=0)).best_params_
    {'knngraph__k': 5}
    """

    classes_ = forward_to_last_step("classes_", "best_estimator_")
    transduction_ = forward_to_last_step("transduction_", "best_estimator_")
    label_distributions_ = forward_to_last_step(
        "label_distributions_", "best_estimator_"
    )
    confidence_ = forward_to_last_step("confidence_", "best_estimator_")

    def __init__(
        self,
        model: BaseEstimator,
        param_grid: Grid | Sequence[Grid],
        *,
        scoring: str | Callable[..., float] = "accuracy",
        cv: Any = 5,
        refit: bool = True,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.param_grid = param_grid
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.verbose = verbose

    def fit(
        self, X: SamplesLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Self:
        """Score each candidate on each fold.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            What `model` takes.
        y : array-like of shape (n_samples,)
            Labels, -1 where unknown.
        groups : array-like of shape (n_samples,), default=None
            The labels of one group are hidden together.

        Returns
        -------
        self : object
            The fitted search.
        """
        check_model(self.model)
        check_flag("refit", self.refit)
        scorer = check_scorer("scoring", self.scoring)
        workers = Workers(1, check_verbose(self.verbose))
        grid = self._expand_grid()
        X = materialize(X)
        classes, codes = encode_labels(y)
        pairs = self._make_splits(X, codes, groups)
        models = [clone(self.model).set_params(**clone(p, safe=False)) for p in grid]
        scores = np.empty((len(grid), len(pairs)))
        times, cache = np.empty(len(grid)), FitCache()

        def score_candidate(i: int) -> None:
            start = time.perf_counter()
            scores[i] = score_splits(models[i], X, classes, codes, pairs, scorer, cache)
            times[i] = (time.perf_counter() - start) / len(pairs)

        # The largest k comes first, since shorter neighbour lists are its prefixes.
        order = sorted(range(len(grid)), key=lambda i: -_get_largest_k(models[i]))
        workers.run(score_candidate, order, "Candidates")
        self._set_results(grid, scores, times)
        if hasattr(self, "best_estimator_"):
            del self.best_estimator_
        if self.refit:
            best = models[self.best_index_]
            self.best_estimator_: BaseEstimator = fit_cached(best, X, y, cache)
        return self

    def predict(self, X: SamplesLike) -> Array:
        """Label samples with the best model.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            What `model` takes.

        Returns
        -------
        labels : ndarray of shape (n_queries,)
            A label for every sample.
        """
        return self._get_best_estimator().predict(X)

    def predict_proba(self, X: SamplesLike) -> FloatArray:
        """Score the classes of samples with the best model.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            What `model` takes.

        Returns
        -------
        probabilities : ndarray of shape (n_queries, n_classes)
            Class scores, each row summing to 1.
        """
        return self._get_best_estimator().predict_proba(X)

    def score(
        self, X: SamplesLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the best model's `scoring` on the labeled samples.

        Parameters
        ----------
        X : array-like, sparse matrix or list of images
            What `model` takes.
        y : array-like of shape (n_queries,)
            True labels. Unlabeled samples are left out.
        sample_weight : array-like of shape (n_queries,), default=None
            Weight of each sample.

        Returns
        -------
        score : float
            Higher is better.
        """
        scorer = labeled_scorer(self.scoring)
        return float(scorer(self._get_best_estimator(), X, y, sample_weight))

    def _expand_grid(self) -> list[dict[str, object]]:
        expected = "a dict of lists of values to try, or a list of such dicts"
        try:
            grid, hint = list(ParameterGrid(self.param_grid)), " It is empty."
        except (TypeError, ValueError) as error:
            grid, hint = [], f" {error}"
        if not grid:
            raise_invalid_parameter("param_grid", self.param_grid, expected, hint)
        return grid

    def _set_results(
        self, grid: list[dict[str, object]], scores: FloatArray, times: FloatArray
    ) -> None:
        """Set the results, from the score of each candidate on each fold."""
        if np.isnan(scores).any(axis=1).all():
            raise ValueError(
                f"scoring={self.scoring!r} is NaN on a fold for every candidate, so "
                "none is best. Use fewer folds, or another scorer."
            )
        self.cv_results_ = _format_results(grid, scores, times)
        self.n_splits_ = scores.shape[1]
        self.best_index_ = int(self.cv_results_["rank_test_score"].argmin())
        self.best_params_ = grid[self.best_index_]
        self.best_score_ = float(scores[self.best_index_].mean())

    def _make_splits(
        self, X: SamplesLike, codes: IntArray, groups: ArrayLike | None
    ) -> list[Split]:
        cv = 5 if self.cv is None else self.cv
        if not isinstance(cv, Integral):
            return check_splits("cv", cv, X, codes, groups)
        n_folds = check_integer("cv", cv, 2)
        # A class's only label could never be recovered, so it is never hidden.
        singletons = np.flatnonzero(np.bincount(codes[codes >= 0]) == 1)
        is_singleton = np.isin(codes, singletons)
        if not (~is_singleton & (codes >= 0)).any():
            raise ValueError(
                "Each class has one label, so none can be hidden. Label more, or use "
                "AutoGraphClassifier, which needs no search."
            )
        testable_codes = np.where(is_singleton, -1, codes)
        folds = LabeledKFold(n_folds).split(X, testable_codes, groups)
        return check_splits("cv", list(folds), X, codes, groups)

    def _get_best_estimator(self) -> BaseEstimator:
        message = "Fit the search first, with refit=True."
        check_is_fitted(self, "best_estimator_", msg=message)
        return self.best_estimator_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.model, BaseEstimator):
            tags.input_tags = get_tags(self.model).input_tags
        return tags


def _get_largest_k(model: BaseEstimator) -> int:
    ks = [v for name, v in model.get_params().items() if name.split("__")[-1] == "k"]
    return max((int(k) for k in ks if isinstance(k, Integral)), default=0)


def _format_results(
    grid: list[dict[str, object]], scores: FloatArray, times: FloatArray
) -> dict[str, Any]:
    results: dict[str, Any] = {"mean_fit_time": times, "params": grid}
    for i, params in enumerate(grid):
        for name, value in params.items():
            key = f"param_{name}"
            if key not in results:
                results[key] = np.ma.masked_all(len(grid), object)
            results[key][i] = value
    results |= {f"split{i}_test_score": column for i, column in enumerate(scores.T)}
    means = scores.mean(axis=1)
    ranks = rankdata(np.nan_to_num(-means, nan=np.inf), "min")
    return results | {
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": ranks.astype(np.int32),
    }
