"""When to start an audit: optimal stopping, by posterior predictive simulation."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit, softmax
from sklearn.utils import Bunch

from .._utils.typing import FloatArray, IntArray
from ..review import SequentialTest
from ..review._betting import MAX_ATTEMPTS, compute_spent_risk
from ..review._estimate import UNSEEN_RATIO
from ._database import Database
from ._model import Model
from ._outcomes import Outcomes, load_outcomes

# The prior of the Platt scaling of the error probabilities: a log-normal slope and a
# normal intercept. The mean is positive because hard labels have calibrated the model.
LOG_SLOPE_MEAN, LOG_SLOPE_STD, INTERCEPT_STD = 0.2, 0.2, 0.3
# The standard deviation of the log-error that Platt scaling does not explain.
RESIDUAL_STD = 0.25
MIN_PROBABILITY = 1e-5
N_PRIOR_SAMPLES, N_SIMULATIONS = 1000, 128
# The alternatives to an audit are this many more labels, twice as many, and so on.
MIN_HORIZON = 20
MIN_PASS_PROBABILITY = 0.5


class AuditForecast(NamedTuple):
    """The expected results of one audit."""

    n_draws: float
    pass_probability: float


def assess_readiness(
    database: Database,
    model: Model | None,
    predictions: Bunch,
    max_error: float,
    risk: float,
) -> Bunch:
    """Return the result of `Workspace.assess_audit`, from that of `get_predictions`."""
    with database.begin():
        attempt = len(database.log.audit_starts) + 1
    is_audited = predictions.is_available & (predictions.label != "")
    is_predicted = is_audited & (predictions.source == "predicted")
    is_complete = not np.any(predictions.source == "pending") and is_audited.any()
    if not (model and model.class_names and is_complete and attempt <= MAX_ATTEMPTS):
        unknown = "expected_error", "expected_draws", "pass_probability"
        return Bunch(is_ready=False, **dict.fromkeys(unknown, np.nan))
    return plan_audit(
        predictions.confidence[is_predicted],
        load_outcomes(database),
        unseen_fraction=UNSEEN_RATIO
        * model.estimator.label_state_.labels.discovery_rate,
        n_samples=int(is_audited.sum()),
        n_unverified=int(np.sum(is_audited & ~predictions.is_verified)),
        max_error=max_error,
        risk=risk,
        attempt=attempt,
    )


def plan_audit(
    confidences: FloatArray,
    outcomes: Outcomes,
    *,
    unseen_fraction: float,
    n_samples: int,
    n_unverified: int,
    max_error: float,
    risk: float,
    attempt: int,
) -> Bunch:
    """Compare the expected decisions of an audit now, and of one after more labels.

    `confidences` are those of the predicted samples, of which `unseen_fraction` belong
    to a class that the model lacks. Further labels go to the least confident samples,
    and are assumed to correct only these.
    """
    n_predicted = len(confidences)
    doublings = MIN_HORIZON * 2 ** np.arange(n_predicted.bit_length())
    horizons = np.unique(np.append(doublings, 0).clip(max=n_predicted))
    error_counts = sample_error_counts(confidences, outcomes, horizons)
    error_counts += unseen_fraction * (n_predicted - horizons)[:, None]

    def forecast_after(index: int) -> tuple[AuditForecast, float]:
        n_remaining = n_unverified - int(horizons[index])
        test = SequentialTest(n_samples, n_remaining, max_error, risk, attempt)
        forecast = simulate_audits(test, error_counts[index])
        return forecast, horizons[index] + _compute_total_draws(forecast, test, risk)

    forecast, cost = forecast_after(0)
    alternatives = np.flatnonzero(horizons < cost)[1:]
    is_ready = forecast.pass_probability >= MIN_PASS_PROBABILITY and all(
        cost <= forecast_after(index)[1] for index in alternatives
    )
    return Bunch(
        is_ready=is_ready,
        expected_error=float(error_counts[0].clip(max=n_predicted).mean() / n_samples),
        expected_draws=forecast.n_draws,
        pass_probability=forecast.pass_probability,
    )


def sample_error_counts(
    confidences: FloatArray, outcomes: Outcomes, horizons: IntArray
) -> FloatArray:
    """Sample the expected number of errors from its posterior.

    Row i omits the `horizons[i]` least confident predictions. The parameters of Platt
    scaling are drawn by importance resampling, with the likelihood of `outcomes`.
    """
    rng = np.random.default_rng(0)
    slopes = rng.lognormal(LOG_SLOPE_MEAN, LOG_SLOPE_STD, N_PRIOR_SAMPLES)
    intercepts = rng.normal(0, INTERCEPT_STD, N_PRIOR_SAMPLES)
    scaled = np.outer(slopes, _compute_error_logits(outcomes.confidences))
    margins = np.where(outcomes.is_wrong, 1, -1) * (scaled + intercepts[:, None])
    levels = softmax(log_expit(margins).sum(axis=1)).cumsum()
    selected = levels.searchsorted((np.arange(N_SIMULATIONS) + 0.5) / N_SIMULATIONS)

    logits = np.sort(_compute_error_logits(confidences))
    counts = [
        np.append(0, expit(slope * logits + intercept).cumsum())[len(logits) - horizons]
        for slope, intercept in zip(slopes[selected], intercepts[selected], strict=True)
    ]
    return np.transpose(counts) * rng.lognormal(0, RESIDUAL_STD, N_SIMULATIONS)


def simulate_audits(test: SequentialTest, error_counts: FloatArray) -> AuditForecast:
    """Run `test` once for each expected number of errors.

    All calls use common random numbers, so their differences have little noise.
    """
    n_draws, n_passed = 0, 0
    for seed, count in enumerate(error_counts):
        uniform = np.random.default_rng(seed).random(test.max_draws)
        status, counted = test.evaluate_draws(uniform * test.n_unverified < count)
        n_draws += len(counted)
        n_passed += status == "certified"
    return AuditForecast(n_draws / len(error_counts), n_passed / len(error_counts))


def _compute_total_draws(
    forecast: AuditForecast, test: SequentialTest, risk: float
) -> float:
    """Return the expected draws of this audit and of its repetitions, until one passes.

    A repetition has less of the risk, and by Wald's identity its draws grow with the
    logarithm of that.
    """
    n_draws, probability = forecast
    if not probability:
        return np.inf
    next_risk = compute_spent_risk(risk, test.attempt + 1)
    growth = np.log(next_risk) / np.log(test.spent_risk)
    return float(n_draws * (1 + growth * (1 - probability) / probability))


def _compute_error_logits(confidences: FloatArray) -> FloatArray:
    return -logit(confidences.clip(MIN_PROBABILITY, 1 - MIN_PROBABILITY))
