"""The accuracy of the predictions, from calibrated confidence and random labels."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit, softmax
from scipy.stats import norm
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from .._utils.typing import BoolArray, FloatArray, IntArray
from .._utils.validation import UNLABELED, check_sample_indices, raise_invalid_parameter
from ..propagation import N_PRIOR_LABELS, LabelState, check_classifier
from ._held_out import compute_held_out_probabilities

# The probability beyond each end of the interval.
TAIL_PROBABILITY = 0.05
# The standard deviation of the error of a mean confidence that many labels calibrate,
# since they were not drawn at random.
SELECTION_STD = 0.04
# Near an accuracy of 1, it is at most this multiple of the expected error rate.
MAX_RELATIVE_STD = 1.5
# Chosen labels favour new classes, so the Good-Turing estimate of the share of the
# classes without a label is too high. This is the prior mean of the true fraction.
UNSEEN_RATIO = 0.25
N_GRID_POINTS = 201


def estimate_accuracy(
    model: BaseEstimator,
    random_indices: ArrayLike | None = None,
    *,
    sample_indices: ArrayLike | None = None,
) -> Bunch:
    """Estimate the fraction of the predicted labels that is correct.

    Suggested samples are harder than the others, so their held-out accuracy is biased.
    This is the mean calibrated confidence of the unlabeled samples instead, less the
    share of the classes that have no label yet. Labels that were drawn at random
    correct both. For a guarantee, use :class:`Audit`. Read more in :doc:`/reviewing`.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or a pipeline that ends in one.
    random_indices : array-like of int, default=None
        The labeled samples that were drawn uniformly at random from the unlabeled
        ones of the time.
    sample_indices : array-like of int, default=None
        Estimate the accuracy over these samples only, of which the labeled ones are
        left out. By default all samples.

    Returns
    -------
    estimate : Bunch
        accuracy : float
            The posterior median; NaN if none of the samples is unlabeled.
        low, high : float
            A 90% credible interval. It is wide with few held-out labels.
        is_model_based : bool
            True unless `random_indices` names labels.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from sklearn_ssgraph import AutoGraphClassifier
    >>> from sklearn_ssgraph.model_selection import mask_labels
    >>> from sklearn_ssgraph.review import estimate_accuracy
    >>> X, y_true = load_digits(return_X_y=True)
    >>> y = mask_labels(y_true, per_class=10, random_state=0)
    >>> model = AutoGraphClassifier().fit(X, y)
    >>> estimate = estimate_accuracy(model)
    >>> estimate.low < model.score(X[y < 0], y_true[y < 0]) < estimate.high
    True
    """
    classifier, graph, _, state = check_classifier(model)
    labels, labeled = state.labels, state.labels.labeled_indices
    random_indices = _check_random_indices(random_indices, labels.codes)
    estimate = Bunch(
        accuracy=np.nan, low=0.0, high=1.0, is_model_based=not len(random_indices)
    )
    samples = np.flatnonzero(labels.codes == UNLABELED)
    if sample_indices is not None:
        subset = check_sample_indices(
            "sample_indices", sample_indices, len(labels.codes)
        )
        samples = np.intersect1d(samples, subset)
    if not len(samples):
        return estimate

    probabilities = compute_held_out_probabilities(
        classifier, state, random_indices, graph.duplicate_groups
    )
    is_held_out = ~np.isnan(probabilities[:, 0])
    probabilities, indices = probabilities[is_held_out], labeled[is_held_out]
    is_correct = probabilities.argmax(axis=1) == labels.codes[indices]
    is_random = np.isin(indices, random_indices)
    held_out_logits = _compute_logits(probabilities.max(axis=1))
    logits = _compute_logits(state.distributions.max(axis=1)[samples])
    n_calibration_labels = int(np.sum(~is_random))
    if state.held_out is None:  # The classifier does not calibrate itself.
        slope, intercept = _fit_platt_scaling(held_out_logits, is_correct)
        logits = slope * logits + intercept
        held_out_logits = slope * held_out_logits + intercept
        if len(indices) < N_PRIOR_LABELS:
            return Bunch(**estimate | {"accuracy": float(expit(logits).mean())})

    accuracies, accuracy_weights = _infer_seen_accuracy(
        logits, n_calibration_labels, held_out_logits[is_random], is_correct[is_random]
    )
    shares, share_weights = _infer_unseen_share(state, random_indices)
    values = np.outer(accuracies, 1 - shares).ravel()
    order = np.argsort(values)
    levels = np.outer(accuracy_weights, share_weights).ravel()[order].cumsum()
    low, median, high = np.interp(
        [TAIL_PROBABILITY, 0.5, 1 - TAIL_PROBABILITY], levels, values[order]
    )
    # The predictions are a finite sample too.
    margin = norm.isf(TAIL_PROBABILITY) * np.sqrt(median * (1 - median) / len(logits))
    estimate.accuracy = float(median)
    estimate.low = float(max(median - np.hypot(median - low, margin), 0))
    estimate.high = float(min(median + np.hypot(high - median, margin), 1))
    return estimate


def _check_random_indices(indices: ArrayLike | None, codes: IntArray) -> IntArray:
    samples = check_sample_indices("random_indices", indices, len(codes))
    if (codes[samples] == UNLABELED).any():
        expected = "None, or the integer indices of labeled samples"
        raise_invalid_parameter("random_indices", indices, expected)
    return samples


def _compute_logits(confidences: FloatArray) -> FloatArray:
    return logit(confidences.clip(1e-4, 1 - 1e-4))


def _fit_platt_scaling(logits: FloatArray, is_correct: BoolArray) -> FloatArray:
    """Return a logistic regression's slope and intercept, shrunk towards 1 and 0."""

    def compute_loss(parameters: FloatArray) -> float:
        slope, intercept = parameters
        margins = np.where(is_correct, 1, -1) * (slope * logits + intercept)
        return float(((slope - 1) ** 2 + intercept**2) / 8 - log_expit(margins).sum())

    return np.asarray(minimize(compute_loss, [1.0, 0.0]).x)


def _infer_seen_accuracy(
    logits: FloatArray,
    n_calibration_labels: int,
    random_logits: FloatArray,
    is_correct: BoolArray,
) -> tuple[FloatArray, FloatArray]:
    """Return accuracies on the labeled classes, and their posterior probabilities.

    The normal prior describes the error of the mean confidence. For the likelihood of
    the random labels, an offset on all log-odds stands for each accuracy.
    """
    logits = np.quantile(logits, (np.arange(2000) + 0.5) / 2000)
    confidence = expit(logits).mean()
    outcome_variance = np.mean(expit(logits) * expit(-logits))
    n_labels = n_calibration_labels + N_PRIOR_LABELS
    std = np.sqrt(SELECTION_STD**2 + outcome_variance / n_labels)
    std = min(std, MAX_RELATIVE_STD * (1 - confidence + 1 / n_labels))
    z_scores = np.linspace(-6, 6, N_GRID_POINTS)
    accuracies = np.clip(confidence + std * z_scores, 0, 1)
    grid = np.linspace(-10, 10, N_GRID_POINTS)
    curve = expit(logits + grid[:, None]).mean(axis=1)
    offsets = np.interp(accuracies, curve, grid)[:, None]
    margins = np.where(is_correct, 1, -1) * (random_logits + offsets)
    # They count half, since they have calibrated the logits already.
    log_weights = log_expit(margins).sum(axis=1) / 2 + norm.logpdf(z_scores)
    return accuracies, softmax(log_weights)


def _infer_unseen_share(
    state: LabelState, random_indices: IntArray
) -> tuple[FloatArray, FloatArray]:
    """Return shares of the classes without a label, and their posterior probabilities.

    The prior is exponential. A random label is its class's only one with a probability
    of about that share.
    """
    labels = state.labels
    random_fraction = len(random_indices) / max(len(labels.labeled_indices), 1)
    ratio = UNSEEN_RATIO + random_fraction * (1 - UNSEEN_RATIO)
    prior_mean = ratio * labels.discovery_rate
    n_unique = np.sum(labels.is_singleton[labels.codes[random_indices]])
    shares = np.geomspace(1e-3 * prior_mean, 0.99, N_GRID_POINTS)
    # One power of `shares` is the spacing of the grid.
    log_weights = (n_unique + 1) * np.log(shares) - shares / prior_mean
    log_weights += (len(random_indices) - n_unique) * np.log1p(-shares)
    return shares, softmax(log_weights)
