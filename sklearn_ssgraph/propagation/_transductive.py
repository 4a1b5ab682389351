"""The base class of all classifiers: the scikit-learn interface of transduction."""

from abc import ABC, abstractmethod
from typing import Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from .._utils.fit_cache import NO_CACHE, FitCache
from .._utils.typing import Array, BoolArray, FloatArray, IntArray, SamplesLike
from .._utils.validation import (
    check_limit,
    check_scoring_labels,
    count_samples,
    encode_labels,
)
from .._utils.warnings import warn
from ..graph import GraphState, check_size
from ._encoded_labels import warn_if_unlabeled_is_encoded
from ._state import Labels, LabelState, forward_to_state

MAX_CLASSES = 50_000
# n_samples × n_classes; each score takes 8 bytes.
MAX_SCORES = 4 * 10**9

State = TypeVar("State", bound=LabelState)


class BaseTransductive(ClassifierMixin, BaseEstimator, ABC, Generic[State]):
    """A classifier whose fit has two stages, each with an immutable result.

    `fit_graph` does the label-independent work, and sets `graph_state_`.
    `propagate_labels` computes a `LabelState`, which is stored as `label_state_`.
    """

    classes_ = forward_to_state("labels.classes")
    transduction_ = forward_to_state("transduction")
    label_distributions_ = forward_to_state("distributions")
    confidence_ = forward_to_state("confidence")
    reached_ = forward_to_state("reached")
    n_iter_ = forward_to_state("n_iter")

    @abstractmethod
    def _build_graph(self, X: SamplesLike, cache: FitCache) -> GraphState:
        """Do the label-independent part of `fit`."""

    @abstractmethod
    def propagate_labels(
        self, labels: Labels, tuned_state: State | None = None
    ) -> State:
        """Score the training samples, without modifying the classifier.

        Label-dependent hyperparameters are taken from `tuned_state`, if given.
        """

    @abstractmethod
    def compute_class_scores(
        self, X: SamplesLike, state: State
    ) -> tuple[FloatArray, IntArray]:
        """Return unnormalised scores, and each row's training index, or -1 if new."""

    def check_parameters(self, labels: Labels) -> None:
        """Check the parameters of the propagation."""

    def fit_graph(self, X: SamplesLike, cache: FitCache) -> Self:
        """Fit all that needs no labels, reusing `cache`; `relabel` does the rest."""
        # A failed fit leaves the classifier unfitted, not with a mix of two fits.
        for name in "label_state_", "graph_state_":
            if hasattr(self, name):
                delattr(self, name)
        self.graph_state_ = self._build_graph(X, cache)
        return self

    def fit(self, X: SamplesLike, y: ArrayLike) -> Self:
        """Propagate the labels in `y` to all samples.

        Parameters
        ----------
        X : {array-like, sparse matrix}
            A graph of shape (n_samples, n_samples), or features of shape
            (n_samples, n_features); or images, if the classifier has descriptors.
        y : array-like of shape (n_samples,)
            Labels. Unknown ones are -1, None or NaN, or "" or "-1" among strings.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        check_size(X)  # First, since encoding `y` takes memory too.
        return self._fit_labels(X, self._check_labels(y))

    def relabel(self, y: ArrayLike | None) -> Self:
        """Fit again to the same samples, without computing their graph again.

        Changed parameters of descriptors or of the graph need a new `fit`. Until the
        call succeeds, `predict` uses the previous labels, in other threads too.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels that replace those given before.

        Returns
        -------
        self : object
            The classifier, as a fresh `fit` with these labels would leave it.
        """
        self._check_has_graph()
        return self._set_labels(self._check_labels(y))

    def fit_predict(self, X: SamplesLike, y: ArrayLike) -> Array:
        """Propagate the labels in `y`, and return `transduction_`.

        Parameters
        ----------
        X : {array-like, sparse matrix}
            A graph or features, as in `fit`.
        y : array-like of shape (n_samples,)
            Labels, -1 where unknown.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            A label for every sample.
        """
        return self.fit(X, y).transduction_.copy()

    def predict_proba(self, X: SamplesLike) -> FloatArray:
        """Score each sample from its neighbours among the training samples.

        A training sample gets its row of `label_distributions_`, unless another has
        an identical row in the graph. No row depends on the others in the call.

        Parameters
        ----------
        X : {array-like, sparse matrix}
            Features or, if `fit` was given a graph, affinities to the training
            samples, of shape (n_queries, n_samples).

        Returns
        -------
        probabilities : ndarray of shape (n_queries, n_classes)
            Class scores, each row summing to 1.
        """
        check_is_fitted(self)
        return self._predict_proba(X, self.label_state_)

    def predict(self, X: SamplesLike) -> Array:
        """Return the class with the highest score in `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix}
            As in `predict_proba`.

        Returns
        -------
        labels : ndarray of shape (n_queries,)
            A label for every sample.
        """
        check_is_fitted(self)
        state = self.label_state_
        return state.labels.classes.take(self._predict_proba(X, state).argmax(axis=1))

    def score(
        self, X: SamplesLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of `predict` on the labeled samples.

        Parameters
        ----------
        X : {array-like, sparse matrix}
            As in `predict_proba`.
        y : array-like of shape (n_queries,)
            True labels. Unlabeled samples are left out.
        sample_weight : array-like of shape (n_queries,), default=None
            Weight of each sample.

        Returns
        -------
        accuracy : float
            The fraction of labeled samples that are predicted correctly.
        """
        labels, is_labeled = check_scoring_labels(y)
        predicted = self.predict(X)
        check_consistent_length(predicted, is_labeled, sample_weight)
        if sample_weight is not None:
            sample_weight = np.asarray(sample_weight)[is_labeled]
        y_pred = predicted[is_labeled]
        return float(accuracy_score(labels, y_pred, sample_weight=sample_weight))

    def _encode_labels(self, y: ArrayLike | None) -> Labels:
        return Labels(*encode_labels(y))

    def _check_labels(self, y: ArrayLike | None) -> Labels:
        labels = self._encode_labels(y)
        n_classes = len(labels.classes)
        if n_classes == 1:
            raise ValueError(
                f"Only one class, {labels.classes.tolist()[0]!r}, is labeled in y, and "
                "-1 means unlabeled. Label at least two classes; if -1 is one of them, "
                "give it another name."
            )
        hint = "If y holds identifiers or measurements, bin them into classes."
        check_limit("y has", n_classes, MAX_CLASSES, "classes", hint)
        hint = "Merge classes, or fit on a subset and predict the rest in batches."
        _check_score_count(len(labels.codes), n_classes, hint)
        self.check_parameters(labels)
        return labels

    def _check_has_graph(self) -> None:
        if not hasattr(self, "graph_state_"):  # `relabel` needs no earlier labels.
            check_is_fitted(self)

    def _fit_labels(self, X: SamplesLike, labels: Labels) -> Self:
        if hasattr(X, "__len__"):
            check_consistent_length(X, labels.codes)
        self.fit_graph(X, NO_CACHE)
        return self._set_labels(labels)

    def _set_labels(self, labels: Labels) -> Self:
        n_samples = len(self.graph_state_.duplicate_groups)
        if len(labels.codes) != n_samples:
            raise ValueError(
                f"y has {len(labels.codes)} entries, but there are {n_samples} "
                "samples. Give one for each, with -1 where the label is unknown."
            )
        warn_if_unlabeled_is_encoded(labels, self.graph_state_)
        self.label_state_: State = self.propagate_labels(labels)
        _warn_unreached(~self.reached_)
        return self

    def _predict_proba(self, X: SamplesLike, state: State) -> FloatArray:
        check_size(X)
        n_classes = len(state.labels.classes)
        _check_score_count(count_samples(X) or 0, n_classes, "Predict in batches.")
        scores, indices = self.compute_class_scores(X, state)
        row_sums, _ = state.labels.normalize_scores(scores)
        is_training = indices >= 0
        scores[is_training] = state.distributions[indices[is_training]]
        _warn_unreached(np.where(is_training, ~state.reached[indices], row_sums == 0))
        return scores

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "label_state_")


def _check_score_count(n_samples: int, n_classes: int, hint: str) -> None:
    cause = f"{n_samples:,} samples and {n_classes:,} classes need"
    check_limit(cause, n_samples * n_classes, MAX_SCORES, "scores", hint)


def _warn_unreached(is_unreached: BoolArray) -> None:
    if is_unreached.any():
        warn(
            f"No label can reach {is_unreached.sum()} of the {len(is_unreached)} "
            f"samples (the first is {is_unreached.argmax()}), so they get the label "
            "prior. Label some of them, or build the graph with connect=True and use "
            "it with symmetric=True."
        )
