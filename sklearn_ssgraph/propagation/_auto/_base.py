"""What `AutoGraphClassifier` and `ZeroShotGraphClassifier` have in common."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.preprocessing import normalize

from ..._neighbors import RowHashIndex
from ..._utils.fit_cache import FitCache
from ..._utils.global_state import limit_blas_threads
from ..._utils.sparse import build_indicator
from ..._utils.typing import FloatArray, IntArray, Matrix, SamplesLike, Seed
from ..._utils.validation import UNLABELED, check_generator, check_workers
from ...graph import GraphState, check_size
from .._state import Labels, LabelState
from .._transductive import BaseTransductive
from ._model import Model
from ._rejections import (
    Correction,
    Rejections,
    add_rejections,
    fit_correction,
    mask_scores,
)
from ._representation import Representation, build_representations
from ._text_stacking import TextPool

FittedModel = TypeVar("FittedModel", Model, TextPool)


@dataclass(frozen=True, eq=False)
class AutoState(LabelState, Generic[FittedModel]):
    """A `LabelState` with the model of the labels, and that of any rejections."""

    model: FittedModel
    correction: Correction | None


class BaseAutoGraph(BaseTransductive[AutoState[FittedModel]]):
    """A classifier on whitened representations, which never overrules a label."""

    random_state: Seed
    _row_hashes: RowHashIndex
    _representations: list[Representation]

    def fit(
        self, X: SamplesLike, y: ArrayLike, *, rejections: Rejections | None = None
    ) -> Self:
        """Label all samples.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The features.
        y : array-like of shape (n_samples,)
            Labels. Unknown ones are -1, None or NaN, or "" or "-1" among strings.
        rejections : list of (int, class), default=None
            Complementary labels: the index of a sample, and a class that it does not
            have. That class gets the probability 0, unless the sample rejects every
            class, and similar samples follow. A class that is not among `classes_` is
            ignored.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        check_size(X)
        return self._fit_labels(X, add_rejections(self._check_labels(y), rejections))

    def relabel(
        self, y: ArrayLike | None, *, rejections: Rejections | None = None
    ) -> Self:
        """Fit again to the same samples, without computing their graph again.

        Until the call succeeds, `predict` uses the previous labels, in other threads
        too.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels that replace those given before.
        rejections : list of (int, class), default=None
            As in `fit`. They replace those given before, and None removes them all.

        Returns
        -------
        self : object
            The classifier, as a fresh `fit` with these labels would leave it.
        """
        self._check_has_graph()
        return self._set_labels(add_rejections(self._check_labels(y), rejections))

    @abstractmethod
    def _fit_model(
        self, labels: Labels, tuned: FittedModel | None
    ) -> tuple[FittedModel, FloatArray, dict[str, Any]]:
        """Return the model, its probabilities, and further fields of the state."""

    @limit_blas_threads
    def _represent_features(self, X: Matrix) -> GraphState:
        workers = check_workers(self)
        seed = int(check_generator(self.random_state).integers(2**31))
        self._row_hashes = RowHashIndex(X, workers)
        self._representations = build_representations(X, seed, workers)
        return self._representations[0].graph_state

    @abstractmethod
    def compute_features(self, X: SamplesLike, cache: FitCache | None = None) -> Matrix:
        """Return the validated features. Only `fit_graph` passes a `cache`."""

    @limit_blas_threads
    def propagate_labels(
        self, labels: Labels, tuned_state: AutoState[FittedModel] | None = None
    ) -> AutoState[FittedModel]:
        tuned = tuned_state.model if tuned_state else None
        model, scores, fields = self._fit_model(labels, tuned)
        correction = None
        if len(labels.rejections):
            correction, scores = fit_correction(
                labels, model, scores, lambda each: self._fit_model(each, model)[:2]
            )
        self._impose_labels(labels, scores)
        return AutoState.from_scores(
            labels,
            scores,
            np.zeros(len(scores)),
            graph=model.representation.graph_state,
            model=model,
            correction=correction,
            **fields,
        )

    def _impose_labels(self, labels: Labels, scores: FloatArray) -> None:
        """Impose each label and rejection on the `scores` of all identical rows."""
        labeled, groups = labels.labeled_indices, self._row_hashes.inverse_indices
        masked_rows = np.flatnonzero(np.isin(groups, groups[labels.rejections[:, 0]]))
        unmasked_scores = scores[masked_rows]
        rows = np.flatnonzero(np.isin(groups, groups[labeled]))
        rows = rows[labels.codes[rows] == UNLABELED]
        if len(rows):
            counts = build_indicator(groups).T.tocsr() @ labels.to_one_hot()
            scores[rows] = normalize(counts[groups[rows]], "l1").toarray()
        if len(masked_rows):
            counts = build_indicator(groups).T.tocsr() @ labels.to_rejection_matrix()
            is_rejected = counts[groups[masked_rows]].toarray() > 0
            # If a row rejects the label of an identical one, the model decides.
            is_open = (scores[masked_rows] * ~is_rejected).any(axis=1, keepdims=True)
            remaining = np.where(is_open, scores[masked_rows], unmasked_scores)
            scores[masked_rows] = mask_scores(remaining, is_rejected)
        scores[labeled] = 0
        scores[labeled, labels.codes[labeled]] = 1

    @limit_blas_threads
    def _predict_new_samples(
        self, X: Matrix, state: AutoState[FittedModel]
    ) -> FloatArray:
        workers = check_workers(self)
        scores = state.model.predict_proba(X, workers)
        if state.correction:
            return state.correction.correct_scores(X, scores, workers)
        return scores

    def compute_class_scores(
        self, X: SamplesLike, state: AutoState[FittedModel]
    ) -> tuple[FloatArray, IntArray]:
        X = self.compute_features(X)
        indices = self._row_hashes.find_first_indices(X, check_workers(self))
        scores = np.zeros((len(indices), len(state.labels.classes)))
        is_new = indices < 0
        if is_new.any():
            queries = X if is_new.all() else X[is_new]
            scores[is_new] = self._predict_new_samples(queries, state)
        return scores, indices
