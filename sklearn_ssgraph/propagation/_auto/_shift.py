"""The correction of the pool for label shift, which needs no held-out label."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._utils.parallel import Workers
from ..._utils.typing import FloatArray, IntArray
from .._state import Labels
from ._graph import MAX_CUT_RATIO
from ._learners import Learners
from ._linear import compute_log_prior, compute_mean_confidence, split_scores
from ._representation import Representation
from ._stacking import Pool

# The covariance of two estimates of the log class sizes, where these are equal.
NOISE_COVARIANCE = 0.07


class Prediction(NamedTuple):
    """A pool, its logits for the samples, and its expected accuracy."""

    pool: Pool
    logits: FloatArray
    accuracy: float


def correct_label_shift(
    representation: Representation,
    labels: Labels,
    learners: Learners,
    weights: FloatArray,
    workers: Workers,
) -> Prediction:
    """Pool the learners, and adapt the pool to the class sizes of the collection.

    Equal numbers of labels cannot show that a large class has been split. Bayes' rule
    adds the log-ratio of class sizes and label counts to the logits. Two learners
    estimate the sizes, both too flat, so the sum of their ratios is doubled. It is then
    shrunk by how far the sizes vary beyond noise and beyond the counts, unless all of
    it gives a clearly lower cut. Without that, a difficult class would be penalised for
    its many suggested labels, and so get yet more.
    """
    graph, n_classes = representation.graph, len(labels.classes)
    pool = Pool.from_learners(learners, weights)

    def compute_logits(rows: IntArray | slice) -> FloatArray:
        probabilities = learners.graph_probabilities[graph.node_indices[rows]]
        return pool.compute_logits(representation.samples.take(rows), probabilities)

    confidence = compute_mean_confidence(
        compute_logits(representation.sample_unlabeled(labels.codes))
    )
    log_sizes = np.array(list(map(compute_log_prior, learners.class_sizes)))
    log_counts = compute_log_prior(labels.counts)
    explained = NOISE_COVARIANCE + log_counts.var()
    covariance = max(np.cov(log_sizes, bias=True)[0, 1], explained)
    # Without shift the first two are equal, and share one partition.
    factors = np.unique(np.array([0, 1 - explained / covariance, 1], np.float32))
    # The less certain the classes, the less certain their sizes.
    offsets = np.outer(factors, 2 * confidence * (log_sizes - log_counts).sum(axis=0))
    logits = np.empty((len(labels.codes), n_classes), np.float32)

    def predict_block(rows: slice) -> IntArray:
        block = logits[rows] = compute_logits(rows)
        return np.column_stack([(block + each).argmax(axis=1) for each in offsets])

    predictions = workers.stack(predict_block, split_scores(*logits.shape))
    compute_cut = partial(graph.compute_normalized_cut, n_classes=n_classes)
    cuts = list(workers.map(compute_cut, [*predictions[representation.node_samples].T]))
    best = -1 if cuts[-1] < MAX_CUT_RATIO * cuts[-2] else -2
    logits += offsets[best]
    # Held-out labels do not measure the correction. Only a clearly lower cut does.
    ratio = cuts[best] / cuts[0]
    accuracy = 1 - (1 - confidence) * (ratio if ratio < MAX_CUT_RATIO else 1)
    shifted_pool = Pool.from_learners(learners, weights, offsets[best])
    return Prediction(shifted_pool, logits, accuracy)
