"""The label-dependent part of the model, on one representation."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from ..._utils.parallel import Workers
from ..._utils.sparse import rank_within_groups
from ..._utils.typing import FloatArray, Matrix
from ..._utils.validation import UNLABELED
from .._state import Labels
from ._folds import N_FOLDS, fit_with_folds, split_folds
from ._learners import LEARNER_NAMES, Learners, fit_learners, select_alpha
from ._linear import apply_softmax, compute_mean_confidence, split_scores
from ._representation import Representation
from ._shift import correct_label_shift
from ._stacking import HeldOut, Pool, compute_prior_weights, fit_weights

# Evidence that needs no label counts as much as this many held-out labels.
N_PRIOR_LABELS = 20
# A replicate's classes are the model's own, so they are easier than the true ones. The
# accuracy is about the replicate's to this power.
REPLICATE_EXPONENT = 1.5


class Model(NamedTuple):
    """The fitted learners, and their pool."""

    representation: Representation
    alpha: float
    learners: Learners
    weights: FloatArray
    pool: Pool
    temperature: float

    @property
    def blend(self) -> dict[str, float]:
        weights = self.weights / self.temperature
        return dict(zip(LEARNER_NAMES, weights.tolist(), strict=True))

    def predict_proba(self, X: Matrix, workers: Workers) -> FloatArray:
        """Return the probabilities of new samples."""
        inputs, transition = self.representation.query(X, workers)
        graph_probabilities = transition @ self.learners.graph_probabilities
        logits = self.pool.compute_logits(inputs, graph_probabilities)
        return apply_softmax(logits / self.temperature)


def select_model(
    representations: list[Representation],
    labels: Labels,
    tuned: Model | None,
    workers: Workers,
) -> tuple[Model, FloatArray, HeldOut]:
    """Return the result of `fit_model` on the representation with the best evidence."""
    if tuned or len(representations) == 1:
        representation = tuned.representation if tuned else representations[0]
        return fit_model(representation, labels, tuned, workers)

    def measure_evidence(result: tuple[Model, FloatArray, HeldOut]) -> float:
        model, probabilities, held_out = result
        codes = probabilities.argmax(axis=1)
        codes = np.where(labels.codes == UNLABELED, codes, labels.codes)
        separation = model.representation.measure_separation(codes, len(labels.classes))
        log_proba = held_out.compute_log_proba(model.weights)
        evidence = held_out.compute_log_likelihood(log_proba)
        evidence += N_PRIOR_LABELS * separation
        return float(evidence / (held_out.sample_weights.sum() + N_PRIOR_LABELS))

    results = (fit_model(each, labels, None, workers) for each in representations)
    return max(results, key=measure_evidence)


def fit_model(
    representation: Representation,
    labels: Labels,
    tuned: Model | None,
    workers: Workers,
) -> tuple[Model, FloatArray, HeldOut]:
    """Return the model, the probabilities of the samples, and the held-out scores.

    The weights and the temperature are those of `tuned`, if it is given.
    """
    graph = representation.graph
    alpha = select_alpha(graph, labels)
    folds = [] if tuned else split_folds(representation, labels)
    learners, held_out = fit_with_folds(representation, labels, folds, alpha, workers)
    if tuned:
        weights = tuned.weights
    else:
        weights = fit_weights(held_out, compute_prior_weights(graph, learners))
    pool, logits, accuracy = correct_label_shift(
        representation, labels, learners, weights, workers
    )
    model = Model(representation, alpha, learners, weights, pool, 1.0)

    if tuned:
        temperature = tuned.temperature
    else:
        rows = representation.sample_unlabeled(labels.codes)
        # Held-out labels say nothing of the predictions of a class with one label.
        is_tested = labels.counts[logits[rows].argmax(axis=1)] > 1
        n_held_out = held_out.sample_weights.sum() * is_tested.mean()
        missing_fraction = 1 - n_held_out / N_PRIOR_LABELS
        if missing_fraction > 0:
            estimate = _bootstrap_accuracy(model, labels, logits, workers)
            accuracy += missing_fraction * (estimate - accuracy)
        temperature = find_temperature(logits[rows], accuracy)
    probabilities = np.empty(logits.shape)

    def normalize_block(rows: slice) -> None:
        probabilities[rows] = apply_softmax(logits[rows] / temperature)

    workers.run(normalize_block, split_scores(*logits.shape))
    return model._replace(temperature=temperature), probabilities, held_out


def _bootstrap_accuracy(
    model: Model, labels: Labels, logits: FloatArray, workers: Workers
) -> float:
    """Estimate the accuracy without held-out labels, by a parametric bootstrap.

    A replicate takes the predictions for the truth, and draws as many new labels from
    each class. Its accuracy tells how much depends on which samples were labeled.
    """
    representation = model.representation
    samples = representation.sample_unlabeled(labels.codes, len(labels.codes))
    predicted = logits.argmax(axis=1)[samples]
    # Replicate i has the i-th set of samples of each class, in their random order.
    replicates = (rank_within_groups(predicted) - 1) // labels.counts[predicted]
    # If all samples have labels, a draw must not overwrite another class's only one.
    given = labels.codes[samples]
    replicates[(given != UNLABELED) & (given != predicted)] = -1

    def measure_accuracy(replicate: int) -> float:
        is_drawn = replicates == replicate
        has_draws = np.isin(labels.codes, predicted[is_drawn])
        codes = np.where(has_draws, UNLABELED, labels.codes)
        codes[samples[is_drawn]] = predicted[is_drawn]
        drawn = Labels(labels.classes, codes)
        learners = fit_learners(
            representation, drawn.to_one_hot(), model.alpha, workers
        )
        prediction = correct_label_shift(
            representation, drawn, learners, model.weights, workers
        )
        is_correct = prediction.logits.argmax(axis=1)[samples] == predicted
        return float((is_correct[~is_drawn].sum() + 1) / ((~is_drawn).sum() + 2))

    n_replicates = min(-(-N_PRIOR_LABELS // len(labels.labeled_indices)), N_FOLDS)
    accuracy = np.mean([measure_accuracy(i) for i in range(n_replicates)])
    chance = 1 / len(labels.classes)
    skill = max(accuracy - chance, 0) / (1 - chance)
    return float(chance + (1 - chance) * skill**REPLICATE_EXPONENT)


def find_temperature(logits: FloatArray, confidence: float) -> float:
    """Return the temperature in [0.001, 1000] that gives this mean `confidence`."""

    def compute_excess(log_temperature: float) -> float:
        excess = compute_mean_confidence(logits / math.exp(log_temperature))
        return excess - confidence

    if compute_excess(0) == 0:
        return 1.0
    bound = math.copysign(math.log(1000), compute_excess(0))
    if compute_excess(bound) * bound > 0:
        return math.exp(bound)
    return math.exp(brentq(compute_excess, 0, bound, xtol=1e-6))
