"""Class scores from text vectors, refined by self-training. No label takes part."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import log_softmax
from sklearn.utils.extmath import row_norms

from ..._utils.global_state import limit_blas_threads
from ..._utils.parallel import Workers
from ..._utils.sparse import rank_within_groups
from ..._utils.typing import BoolArray, FloatArray, IntArray, Matrix
from ..._utils.validation import UNLABELED
from .._state import Labels
from ._graph import N_NEIGHBORS
from ._learners import compute_graph_logits, fit_learners, select_alpha
from ._linear import apply_softmax
from ._representation import Inputs, Representation
from ._stacking import Pool, compute_prior_weights

# The inverse temperature with which CLIP and SigLIP are trained, approximately.
LOGIT_SCALE = 100
# The most confident fraction of each predicted class becomes pseudo-labels. An equal
# number for each class would let an absent class capture part of a similar one.
PSEUDO_LABEL_FRACTION = 0.6
# The maximum weight of the pseudo-labels' learners, where the similarities have 1.
MAX_STUDENT_WEIGHT = 0.6


class Student(NamedTuple):
    """The pooled learners of the pseudo-labels, for the classes that have any."""

    class_indices: IntArray
    pool: Pool
    graph_probabilities: FloatArray
    weight: float


class TextModel(NamedTuple):
    """The text candidate. Its columns are the named classes."""

    text_vectors: FloatArray
    representation: Representation
    student: Student | None
    log_proba: FloatArray
    predicted: IntArray  # The column whose text is most similar to each sample.
    similarities: FloatArray  # The logit of that column.
    ranks: IntArray  # Within the predicted class; 1 is the most confident sample.
    skill: float  # The mean zero-shot confidence, from 0 at chance to 1.

    @classmethod
    @limit_blas_threads
    def fit(
        cls,
        X: Matrix,
        text_vectors: FloatArray,
        representation: Representation,
        workers: Workers,
    ) -> Self:
        """Score `X`, whose first columns are in the space of the `text_vectors`."""
        logits = _compute_similarity_logits(X, text_vectors)
        predicted, chance = logits.argmax(axis=1), 1 / len(text_vectors)
        log_confidence = log_softmax(logits.astype(float), axis=1).max(axis=1)
        skill = 0.5  # The confidence in a single name is no evidence either way.
        if chance < 1:
            skill = (np.exp(log_confidence).mean() - chance) / (1 - chance)
        # The similarity breaks ties: with one name, every confidence is 1.
        similarities = logits.max(axis=1)
        ranks = rank_within_groups(predicted, -log_confidence, -similarities)

        student = None
        if np.ptp(predicted):
            # Classes that are smaller than a neighbourhood leave no trace in the graph.
            sizes = np.bincount(predicted)[predicted]
            support = sizes.mean() / (sizes.mean() + N_NEIGHBORS)
            weight = float(MAX_STUDENT_WEIGHT * skill * support)
            codes = np.where(_is_confident(predicted, ranks), predicted, UNLABELED)
            labels = Labels(np.arange(len(text_vectors)), codes)
            labels = labels.select(labels.labeled_indices)
            student = _fit_student(representation, labels, weight, workers)
            nodes = representation.graph.node_indices
            _add_student_logits(
                logits,
                student,
                representation.samples,
                student.graph_probabilities[nodes],
            )
        log_proba = log_softmax(logits, axis=1)
        fields = student, log_proba, predicted, similarities, ranks, float(skill)
        return cls(text_vectors, representation, *fields)

    @property
    def is_confident(self) -> BoolArray:
        """Whether each sample is among the most confident of its predicted class."""
        return _is_confident(self.predicted, self.ranks)

    def predict_log_proba(self, X: Matrix, workers: Workers) -> FloatArray:
        """Return the equivalent of `log_proba` for new samples."""
        logits = _compute_similarity_logits(X, self.text_vectors)
        if student := self.student:
            inputs, transition = self.representation.query(X, workers)
            graph_probabilities = transition @ student.graph_probabilities
            _add_student_logits(logits, student, inputs, graph_probabilities)
        return log_softmax(logits, axis=1)

    def select_pseudo_labels(self, counts: IntArray, is_unnamed: BoolArray) -> IntArray:
        """Return up to `counts` confident samples per column, evenly by rank.

        `is_unnamed` marks the labeled samples of classes without a name. The confidence
        is relative to the other names, so it cannot exclude such classes. Instead the
        samples rank by similarity, which must exceed theirs in the same column.
        """
        bounds = np.full(len(counts), -np.inf)
        np.maximum.at(bounds, self.predicted[is_unnamed], self.similarities[is_unnamed])
        samples: IntArray = np.flatnonzero(self.similarities > bounds[self.predicted])
        columns = self.predicted[samples]
        keys = -self.similarities if is_unnamed.any() else self.ranks
        ranks = rank_within_groups(columns, keys[samples])
        is_confident = _is_confident(columns, ranks)
        samples, columns, ranks = (a[is_confident] for a in (samples, columns, ranks))
        steps = (ranks - 1) * counts[columns]
        return samples[steps % np.bincount(columns)[columns] < counts[columns]]


def _is_confident(columns: IntArray, ranks: IntArray) -> BoolArray:
    return ranks <= PSEUDO_LABEL_FRACTION * np.bincount(columns)[columns] + 0.5


def _compute_similarity_logits(X: Matrix, text_vectors: FloatArray) -> FloatArray:
    dtype = np.promote_types(X.dtype, np.float32)
    image_vectors = X[:, : text_vectors.shape[1]].astype(dtype, copy=False)
    # `normalize` would copy the vectors, and take a tiny norm for zero.
    norms = row_norms(image_vectors)[:, None]
    logits = image_vectors @ (LOGIT_SCALE * text_vectors.T)
    return np.asarray(logits / np.where(norms > 0, norms, 1), np.float32)


def _fit_student(
    representation: Representation, labels: Labels, weight: float, workers: Workers
) -> Student:
    alpha = select_alpha(representation.graph, labels)
    learners = fit_learners(representation, labels.to_one_hot(), alpha, workers)
    weights = compute_prior_weights(representation.graph, learners)
    pool = Pool.from_learners(learners, weights)
    return Student(labels.classes, pool, learners.graph_probabilities, weight)


def _add_student_logits(
    logits: FloatArray,
    student: Student,
    inputs: Inputs,
    graph_probabilities: FloatArray,
) -> None:
    """Add the student's bounded logits, which cannot overrule a clear similarity."""
    probabilities = np.zeros_like(logits)
    probabilities[:, student.class_indices] = apply_softmax(
        student.pool.compute_logits(inputs, graph_probabilities)
    )
    logits += student.weight * compute_graph_logits(probabilities)
