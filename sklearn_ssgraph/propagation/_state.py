"""The immutable records of a classifier's labels, and of their propagation."""

from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._kernels.scores import normalize_rows
from .._utils.typing import Array, BoolArray, CSRArray, FloatArray, IntArray
from .._utils.validation import UNLABELED
from ..graph import GraphState

# The geodesic distance to the nearest label at which the confidence is halved.
HALF_CONFIDENCE_DISTANCE = 20.0


@dataclass(frozen=True, eq=False)
class Labels:
    """The sorted classes, and each sample's index among them, or -1."""

    classes: Array
    codes: IntArray
    # The indices of `classes` among those that `fit` received, if some were dropped.
    class_subset: IntArray | None = None
    # The sorted indices of the classes that have a name, and so need no label.
    named_codes: IntArray = field(default_factory=lambda: np.empty(0, np.intp))
    # Sorted rows of an unlabeled sample's index, and a code that it does not have.
    rejections: IntArray = field(default_factory=lambda: np.empty((0, 2), np.intp))

    @cached_property
    def labeled_indices(self) -> IntArray:
        return np.flatnonzero(self.codes != UNLABELED)

    @cached_property
    def counts(self) -> IntArray:
        labeled_codes = self.codes[self.labeled_indices]
        return np.bincount(labeled_codes, minlength=len(self.classes))

    @cached_property
    def is_singleton(self) -> BoolArray:
        """Whether each class is known from one label alone, and not from a name."""
        is_singleton = self.counts == 1
        is_singleton[self.named_codes] = False
        return is_singleton

    @property
    def discovery_rate(self) -> float:
        """The Good-Turing estimate of the chance that a new label is of a new class."""
        n_observations = len(self.labeled_indices) + len(self.named_codes)
        return float((self.is_singleton.sum() + 1) / (n_observations + 1))

    def to_one_hot(self) -> CSRArray:
        """Return the label matrix Y, of shape (n_samples, n_classes)."""
        rows = self.labeled_indices
        shape = len(self.codes), len(self.classes)
        return sparse.csr_array((np.ones(len(rows)), (rows, self.codes[rows])), shape)

    def to_rejection_matrix(self) -> CSRArray:
        """Return 1 for each rejection, in the shape of `to_one_hot`."""
        entries = np.ones(len(self.rejections)), tuple(self.rejections.T)
        return sparse.csr_array(entries, (len(self.codes), len(self.classes)))

    def select(self, indices: IntArray) -> Self:
        """Return only the labels at `indices`, their classes, and the named ones."""
        subset = np.union1d(self.codes[indices], self.named_codes)
        codes = np.full(len(self.codes), UNLABELED)
        codes[indices] = subset.searchsorted(self.codes[indices])
        named_codes = subset.searchsorted(self.named_codes)
        return type(self)(self.classes[subset], codes, subset, named_codes)

    def normalize_scores(self, scores: FloatArray) -> tuple[FloatArray, IntArray]:
        """Scale rows to sum to 1, in place, and return their former sums and argmax.

        A row of zeros becomes the label prior.
        """
        counts = self.counts
        sums, best = np.empty(len(scores)), np.zeros(len(scores), np.intp)
        normalize_rows(scores, counts / max(counts.sum(), 1), sums, best)
        return sums, best


@dataclass(frozen=True, eq=False)
class LabelState:
    """All that a fitted classifier derives from its labels, held as `label_state_`.

    New labels replace the whole record, so a concurrent `predict` sees the old labels
    or the new ones, and never a mix.
    """

    labels: Labels
    distributions: FloatArray
    row_sums: FloatArray  # Of the scores, before they were normalised.
    distances: FloatArray  # Geodesic, to the nearest label.
    transduction: Array
    confidence: FloatArray
    reached: BoolArray
    n_iter: int
    # As in `LinearSystem`.
    output_scale: FloatArray | float = field(default=1.0, kw_only=True)
    # The graph that the labels have selected, if it can differ from `graph_state_`.
    graph: GraphState | None = field(default=None, kw_only=True)
    # The labeled samples that the fit cross-validated, and their probabilities then.
    held_out: tuple[IntArray, FloatArray] | None = field(default=None, kw_only=True)
    # The labels, with samples that stand for the named classes that have none.
    exemplars: Labels | None = field(default=None, kw_only=True)

    @classmethod
    def from_scores(
        cls,
        labels: Labels,
        scores: FloatArray,
        distances: FloatArray,
        n_iter: int,
        **fields: Any,
    ) -> Self:
        """Normalise non-negative `scores` in place. `fields` are the other fields."""
        row_sums, best = labels.normalize_scores(scores)
        discount = 1 / (1 + (distances / HALF_CONFIDENCE_DISTANCE) ** 2)
        return cls(
            labels,
            scores,
            row_sums,
            distances,
            transduction=labels.classes[best],
            confidence=scores[np.arange(len(best)), best] * discount,
            reached=np.isfinite(distances),
            n_iter=max(n_iter, 1),
            **fields,
        )


def forward_to_state(name: str) -> Any:
    """Return an attribute that reads the field `name` of the current `label_state_`."""

    def get_field(classifier: BaseEstimator) -> object:
        if not hasattr(classifier, "label_state_"):  # This is an AttributeError too.
            raise NotFittedError(f"{type(classifier).__name__} is not fitted yet.")
        return attrgetter(name)(classifier.label_state_)

    return property(get_field)
