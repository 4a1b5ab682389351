"""A sequential test of an error count, by betting on draws without replacement.

The null hypothesis is that more than `max_errors` of `n_items` items are wrong. A bet's
capital is a likelihood ratio against the nearest such case, and so a non-negative
supermartingale. By Ville's inequality it ever reaches 1/δ with probability at most δ.
"""

import math
from bisect import bisect_left
from fractions import Fraction

import numpy as np

from .._utils.typing import BoolArray, FloatArray, IntArray
from .._utils.validation import check_integer, check_real

# The capital is the mean of one bet for each error rate, as a fraction of the null's.
RATE_FRACTIONS = np.array([0.05, 0.12, 0.2, 0.3, 0.45, 0.65])
# An audit stops for futility at this capital, or after this many times 1 / max_error
# draws. Neither affects the risk.
MIN_CAPITAL = 0.05
MAX_DRAWS_FACTOR = 30
MAX_ATTEMPTS = 100


class SequentialTest:
    """The stopping rule of one audit. `Audit` documents the parameters."""

    def __init__(
        self,
        n_samples: int,
        n_unverified: int,
        max_error: float,
        risk: float,
        attempt: int,
    ) -> None:
        check_real("max_error", max_error, 0, 1)
        check_real("risk", risk, 0, 1)
        self.attempt = check_integer("attempt", attempt, high=MAX_ATTEMPTS)
        self.n_samples, self.n_unverified = n_samples, n_unverified
        # In floating point, 0.29 * 100 is below 29.
        self.max_errors = math.floor(Fraction(str(max_error)) * n_samples)
        self.spent_risk = compute_spent_risk(risk, self.attempt)
        self.max_draws = min(math.ceil(MAX_DRAWS_FACTOR / max_error), n_unverified)

    def draw_order(self, unverified: IntArray, seed: int) -> list[int]:
        """Return the samples that may be drawn, in their order.

        The labels may depend on an earlier order from `seed`, through corrections or a
        random choice of the labeled samples, so each attempt gets its own stream.
        """
        rng = np.random.default_rng([seed, self.attempt])
        return rng.permutation(unverified)[: self.max_draws].tolist()

    def evaluate_draws(self, is_wrong: BoolArray) -> tuple[str, BoolArray]:
        """Return the status, and `is_wrong` up to the stopping time."""
        if self.n_unverified <= self.max_errors:
            return "certified", is_wrong[:0]
        log_capital = compute_log_capital(is_wrong, self.n_unverified, self.max_errors)
        is_certified = log_capital >= -np.log(self.spent_risk)
        for stop in np.flatnonzero(is_certified | (log_capital < np.log(MIN_CAPITAL))):
            return "certified" if is_certified[stop] else "failed", is_wrong[: stop + 1]
        return "running" if len(is_wrong) < self.max_draws else "failed", is_wrong

    def compute_error_bound(self, is_wrong: BoolArray) -> float:
        """Return an upper confidence bound on the fraction of wrong labels."""
        count = compute_upper_bound(is_wrong, self.n_unverified, self.spent_risk)
        return count / self.n_samples


def compute_spent_risk(risk: float, attempt: int) -> float:
    """Return the part of `risk` that the audit number `attempt` may spend."""
    # The series sums to 1, and decays slowly enough that a late attempt can pass.
    return risk * (attempt**-2 - (attempt + 1) ** -2)


def compute_log_capital(
    is_wrong: BoolArray, n_items: int, max_errors: int
) -> FloatArray:
    """Return the log-capital after each draw; infinite once the null is impossible."""
    n_errors, n_undrawn = is_wrong.cumsum(), n_items - np.arange(1, len(is_wrong) + 1)
    null_rates = (max_errors + 1 - n_errors + is_wrong) / (n_undrawn + 1)
    # Outside this range, one of the two hypotheses is already certain.
    null_rates, fractions = null_rates.clip(0, 1 - 1e-12), RATE_FRACTIONS[:, None]
    gains = (1 - fractions * null_rates) / (1 - null_rates)
    log_capitals = np.log(np.where(is_wrong, fractions, gains)).cumsum(axis=1)
    log_capital: FloatArray = np.logaddexp.reduce(log_capitals) - np.log(len(fractions))
    log_capital[n_errors > max_errors] = -np.inf
    log_capital[n_errors + n_undrawn <= max_errors] = np.inf
    return log_capital


def compute_upper_bound(is_wrong: BoolArray, n_items: int, risk: float) -> int:
    """Invert the test: return the least `max_errors` that some draw has certified."""

    def is_certified(max_errors: int) -> bool:
        log_capital = compute_log_capital(is_wrong, n_items, max_errors)
        return bool((log_capital >= -np.log(risk)).any())

    return bisect_left(range(n_items), True, int(is_wrong.sum()), key=is_certified)
