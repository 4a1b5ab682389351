"""The text candidate in the pool, with a weight that follows the labels."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..._utils.parallel import Workers
from ..._utils.typing import FloatArray, IntArray, Matrix
from ..._utils.validation import UNLABELED
from .._state import Labels
from ._learners import LEARNER_NAMES
from ._model import Model, find_temperature, select_model
from ._representation import Representation
from ._stacking import HeldOut, fit_weights
from ._text import TextModel

# The zero-shot confidence is worth this many labels as evidence of the reliability.
N_RELIABILITY_LABELS = 4
# Below this reliability, a name does not stand in for a label.
MIN_RELIABILITY = 1 / 3
# The prior weight of entirely reliable text, where the weights sum to 1.
MAX_TEXT_WEIGHT = 0.65
# The probability that the other learners give a class of which they have no sample.
UNSEEN_PROBABILITY = 1e-9
# The shape of the gamma prior on a class's ratio of observed to expected labels.
RATIO_PRIOR_SHAPE = 2
# Pseudo-labels fill a class up to the median number of labels, or at least to these:
# if every named class has a label, and otherwise, since first labels are atypical.
MIN_FILLED_COUNTS = 4, 10


class TextPool(NamedTuple):
    """The weighted sum of the log-probabilities of the text, and of the labels."""

    text: TextModel
    class_prior: FloatArray  # It replaces `model`, if there is none.
    named_codes: IntArray  # The class of each column of `text`.
    reliability: float
    label_ratios: FloatArray  # Observed over expected labels, by column of `text`.
    model: Model | None = None  # None for fewer than two classes with samples.
    model_codes: IntArray = np.empty(0, np.intp)  # The class of each of its columns.
    weights: FloatArray = np.ones(2)  # Of `model` and of `text`.

    @property
    def representation(self) -> Representation:
        return (self.model or self.text).representation

    @property
    def blend(self) -> dict[str, float]:
        factor, text_weight = self.weights.tolist()
        blend = self.model.blend if self.model else dict.fromkeys(LEARNER_NAMES, 0.0)
        return {name: factor * blend[name] for name in blend} | {"text": text_weight}

    def stack_scores(
        self, probabilities: FloatArray | None, text_log_proba: FloatArray
    ) -> FloatArray:
        """Return the scores of `model` and `text`, (2, n_samples, n_classes).

        The text abstains between its best class and a class without a name.
        """
        scores = np.zeros((2, len(text_log_proba), len(self.class_prior)), np.float32)
        if probabilities is None:
            scores[0] = self.class_prior
        else:
            scores[0][:, self.model_codes] = probabilities
        np.log(scores[0] + UNSEEN_PROBABILITY, out=scores[0])
        text_log_proba = text_log_proba + np.log(self.label_ratios)
        scores[1] = text_log_proba.max(axis=1, keepdims=True)
        scores[1][:, self.named_codes] = text_log_proba
        return scores

    def pool_scores(self, scores: FloatArray) -> FloatArray:
        """Return the probabilities, from the result of `stack_scores`."""
        logits = np.tensordot(self.weights.astype(np.float32), scores, 1)
        return softmax(logits.astype(float), axis=1)

    def predict_proba(self, X: Matrix, workers: Workers) -> FloatArray:
        """Return the probabilities of new samples."""
        probabilities = self.model.predict_proba(X, workers) if self.model else None
        text_log_proba = self.text.predict_log_proba(X, workers)
        return self.pool_scores(self.stack_scores(probabilities, text_log_proba))

    def complete_labels(self, labels: Labels, count: int) -> Labels:
        """Add pseudo-labels to the named classes that have under `count` labels.

        A class gets fewer if the labels contradict the text's predictions of it.
        """
        codes = labels.codes.copy()
        if self.reliability >= MIN_RELIABILITY or np.count_nonzero(labels.counts) < 2:
            counts = np.round(count * self.label_ratios.clip(max=1) ** 2).astype(int)
            counts -= labels.counts[self.named_codes]
            is_unnamed = ~np.isin(codes, [UNLABELED, *self.named_codes])
            samples = self.text.select_pseudo_labels(counts.clip(0), is_unnamed)
            samples = samples[codes[samples] == UNLABELED]
            samples = np.setdiff1d(samples, labels.rejections[:, 0])
            codes[samples] = self.named_codes[self.text.predicted[samples]]
        completed = Labels(np.arange(len(labels.classes)), codes)
        return completed.select(completed.labeled_indices)


def fit_text_pool(
    text: TextModel,
    representations: list[Representation],
    labels: Labels,
    tuned: TextPool | None,
    workers: Workers,
) -> tuple[TextPool, FloatArray, HeldOut]:
    """Return the pool, the probabilities of the samples, and the held-out scores."""
    reliability = _estimate_reliability(text, labels)
    pool = TextPool(
        text,
        (labels.counts + 1) / (labels.counts + 1).sum(),
        labels.named_codes,
        reliability,
        _compute_label_ratios(text, labels),
    )
    completed = pool.complete_labels(labels, _count_filled_labels(labels, reliability))
    if len(completed.classes) < 2:
        if labels.counts.any():
            pool = pool._replace(weights=np.array([1, reliability]))
        scores, empty = pool.stack_scores(None, text.log_proba), np.empty(0, np.intp)
        held_out = HeldOut(empty, empty, np.empty(0), scores[:, :0])
        return pool, pool.pool_scores(scores), held_out

    tuned = tuned if tuned and tuned.model else None
    model, probabilities, held_out = select_model(
        representations, completed, tuned and tuned.model, workers
    )
    pool = pool._replace(model=model, model_codes=completed.classes)
    scores = pool.stack_scores(probabilities, text.log_proba)
    # A pseudo-label is no test of the text that produced it.
    is_given = labels.codes[held_out.indices] != UNLABELED
    indices = held_out.indices[is_given]
    held_out_probabilities = np.exp(held_out.compute_log_proba(model.weights))
    held_out = HeldOut(
        indices,
        labels.codes[indices],
        held_out.sample_weights[is_given],
        pool.stack_scores(held_out_probabilities[is_given], text.log_proba[indices]),
    )
    if tuned:
        weights = tuned.weights
    else:
        rows = model.representation.sample_unlabeled(labels.codes)
        labeled_fraction = labels.counts.sum() / completed.counts.sum()
        prior = _compute_prior_weights(scores[:, rows], reliability, labeled_fraction)
        weights = fit_weights(held_out, prior)
    pool = pool._replace(weights=weights)
    return pool, pool.pool_scores(scores), held_out


def _count_filled_labels(labels: Labels, reliability: float) -> int:
    """Return how many labels and pseudo-labels each named class should have.

    The minimum falls with the share of labels of classes without a name, since a few
    such labels cannot keep their classes out of the pseudo-labels.
    """
    counts = labels.counts[labels.counts > 0]
    if not len(counts):
        return 0
    named_fraction = labels.counts[labels.named_codes].sum() / counts.sum()
    min_count = MIN_FILLED_COUNTS[not labels.counts.all()] * named_fraction**2
    return max(round(max(np.median(counts), min_count) * reliability), 1)


def _compute_prior_weights(
    scores: FloatArray, reliability: float, labeled_fraction: float
) -> FloatArray:
    """Return the weights of a mean that is at least as confident as the learners.

    These know less if only `labeled_fraction` of their labels were given.
    """
    weight = (1 - MAX_TEXT_WEIGHT * reliability**2) * (1 + labeled_fraction) / 2
    weights = np.array([weight, 1 - weight])
    confidence = labeled_fraction * np.exp(scores[0].max(axis=1)).mean()
    temperature = find_temperature(np.tensordot(weights, scores, 1), confidence)
    return weights / np.clip(temperature, weight, 1)


def _compute_label_ratios(text: TextModel, labels: Labels) -> FloatArray:
    """Return each class's number of labels, over the number that the text expects.

    It is a posterior mean under a gamma prior, and tends to 0 for an absent class.
    Only confident samples count: errors among the others are no evidence of absence.
    """
    samples = np.isin(labels.codes, labels.named_codes) & text.is_confident
    expected = np.exp(text.log_proba[samples]).sum(axis=0)
    observed = np.bincount(labels.codes[samples], minlength=len(labels.classes))
    observed = observed[labels.named_codes]
    return (observed + RATIO_PRIOR_SHAPE) / (expected + RATIO_PRIOR_SHAPE)


def _estimate_reliability(text: TextModel, labels: Labels) -> float:
    """Return the posterior mean of the share of the labels that the text explains.

    In this mixture, the other labels are independent of the images. Unlike the text's
    accuracy, the share does not fall when the labeled samples are the unclear ones.
    """
    named_codes = labels.named_codes
    samples = np.flatnonzero(np.isin(labels.codes, named_codes))
    columns = named_codes.searchsorted(labels.codes[samples])
    likelihoods = np.exp(text.log_proba[samples, columns])
    counts = np.bincount(columns, minlength=len(named_codes)) + 1
    frequencies = (counts / counts.sum())[columns]
    shares = (np.arange(100) + 0.5) / 100
    ratios = np.outer(shares, likelihoods / frequencies - 1)
    log_posterior = np.log1p(ratios).sum(axis=1)
    log_posterior += N_RELIABILITY_LABELS * (
        text.skill * np.log(shares) + (1 - text.skill) * np.log1p(-shares)
    )
    return float(softmax(log_posterior) @ shares)
