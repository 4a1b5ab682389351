"""`Audit`, against exact enumeration and the hypergeometric distribution."""

import pickle
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import hypergeom

from sklearn_ssgraph.review import Audit
from sklearn_ssgraph.review._betting import compute_log_capital


def run_audit(is_wrong, n_samples, **parameters):
    """Audit zeros, with the answers `is_wrong` in drawing order, and then zeros."""
    audit, answers = Audit(np.zeros(n_samples, int), **parameters), iter(is_wrong)
    while len(indices := audit.draw_indices(50)):
        for index in indices:
            audit.record_label(index, int(next(answers, 0)))
    return audit


def enumerate_orders(n_samples, n_errors):
    for positions in combinations(range(n_samples), n_errors):
        yield np.isin(np.arange(n_samples), positions)


def test_capital_is_a_martingale_at_the_boundary():
    capitals = [compute_log_capital(x, 14, 3)[:3] for x in enumerate_orders(14, 4)]
    assert np.exp(capitals).mean(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("n_errors", [4, 5])
def test_exact_risk_of_all_attempts_is_within_the_limit(n_errors):
    parameters = {"max_error": 0.25, "risk": 0.4}  # At most 3 of 12 may be wrong.
    rates = [
        np.mean(
            [
                run_audit(order, 12, attempt=attempt, **parameters).status
                == "certified"
                for order in enumerate_orders(12, n_errors)
            ]
        )
        for attempt in (1, 2)
    ]
    assert rates[0] > 0
    assert np.all(np.array(rates) <= [0.4 * 3 / 4, 0.4 * 5 / 36])


@pytest.mark.parametrize("n_errors", [0, 1, 3])
def test_draws_are_near_those_of_the_exact_fixed_size_test(n_errors):
    audit = run_audit([1] * n_errors, 2500)
    sizes = np.arange(1, 600)
    exact = sizes[hypergeom.cdf(n_errors, 2500, 126, sizes) <= 0.75 * 0.05][0]
    assert (audit.status, audit.n_errors) == ("certified", n_errors)
    assert exact < audit.n_draws < 1.4 * exact
    assert 0.048 < audit.error_bound <= 0.05


def test_later_attempts_and_smaller_limits_need_more_draws():
    settings = [{}, {"attempt": 2}, {"attempt": 3}, {"max_error": 0.002}]
    audits = [run_audit([], 10_000, **parameters) for parameters in settings]
    assert {audit.status for audit in audits} == {"certified"}
    assert np.diff([audit.n_draws for audit in audits]).min() > 20


def test_attempts_share_the_risk_and_a_late_one_can_pass():
    risks = [Audit([0], attempt=j)._test.spent_risk for j in range(1, 101)]
    assert 0.0499 < sum(risks) < 0.05
    assert run_audit([], 100_000, attempt=10).n_draws < 250
    assert run_audit([], 100_000, attempt=100).status == "certified"


def test_reused_seed_does_not_certify_the_samples_that_were_corrected():
    y_true, statuses = np.arange(5000) % 10 == 0, []
    for seed in range(20):
        first = Audit(np.zeros(5000, bool), random_state=seed)
        for index in first.draw_indices(200):
            first.record_label(index, y_true[index])
        second = Audit(first.corrected_labels, attempt=2, random_state=seed)
        for index in second.draw_indices(600):
            second.record_label(index, y_true[index])
        statuses.append(second.status)
    assert set(statuses) == {"failed"}  # Over 9% are still wrong.


def test_order_is_reproducible_and_independent_of_the_seeds_other_uses():
    audits = [Audit(np.zeros(5000, int), random_state=0) for _ in range(2)]
    first, second = (audit.draw_indices(100) for audit in audits)
    assert_array_equal(first, second)
    training_indices = np.random.default_rng(0).permutation(5000)[:100]
    assert len(np.intersect1d(first, training_indices)) < 10


def test_failure_by_errors_and_by_length():
    assert run_audit([1, 0] * 50, 2500).n_draws < 10
    audit = run_audit(np.arange(1000) % 24 == 23, 100_000)
    assert (audit.status, audit.n_draws) == ("failed", 600)
    assert audit.error_bound > 0.05


def test_limit_is_exact_and_verified_samples_are_not_drawn():
    labels = np.zeros(100, int)
    audit = Audit(labels, range(71), max_error=0.29)
    assert (audit.status, audit.n_draws, audit.error_bound) == ("certified", 0, 0.29)
    audit = Audit(labels, range(70), max_error=0.29)
    assert audit.n_unverified == 30
    assert sorted(audit.draw_indices(100)) == list(range(70, 100))


def test_only_the_answered_prefix_counts_and_undo_keeps_the_order():
    audit = Audit(np.zeros(2500, int))
    first, *others = audit.draw_indices(200)
    for index in others:
        audit.record_label(index, 0)
    assert (audit.status, audit.n_draws, audit.error_bound) == ("running", 0, 1)
    audit.record_label(first, 0)
    assert audit.status == "certified"
    assert not len(audit.draw_indices())
    audit = pickle.loads(pickle.dumps(audit))
    audit.remove_label(first)
    assert audit.draw_indices().tolist() == [first]


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical])
def test_answers_correct_a_copy_and_skips_count_as_wrong(container):
    labels = container(["cat"] * 1000)
    audit = Audit(labels, max_error=0.2)
    indices = audit.draw_indices(14)
    for index, label in zip(
        indices, ["cat"] * 11 + ["elephant", None, -1], strict=True
    ):
        audit.record_label(index, label)
    assert (audit.n_draws, audit.n_errors) == (14, 3)
    assert audit.corrected_labels[indices[-3:]].tolist() == ["elephant", "cat", "cat"]
    assert set(labels) == {"cat"}


def test_labels_are_frozen_and_the_default_order_is_new():
    labels = np.arange(1000)
    audits = Audit(labels), Audit(labels)
    labels[:] = 0
    assert_array_equal(audits[0].corrected_labels, np.arange(1000))
    assert (audits[0].draw_indices(20) != audits[1].draw_indices(20)).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": []}, "non-empty"),
        ({"labels": [0, -1]}, r"labels\[1\] is unlabeled"),
        ({"labels": [0.3, 0.9]}, "continuous"),
        ({"verified_indices": [True, False]}, "flatnonzero"),
        ({"verified_indices": [-1]}, "from 0 to 1"),
        ({"verified_indices": [2]}, "from 0 to 1"),
        ({"max_error": 5}, "max_error=5"),
        ({"risk": 0}, "risk=0"),
        ({"attempt": 0}, "attempt=0"),
    ],
)
def test_invalid_arguments_raise(arguments, message):
    with pytest.raises(ValueError, match=message):
        Audit(**{"labels": [0, 1]} | arguments)


def test_invalid_answers_raise():
    audit = Audit([0, 0])
    [index] = audit.draw_indices()
    with pytest.raises(ValueError, match="a result of draw_indices"):
        audit.record_label(1 - index, 0)
    with pytest.raises(
        ValueError, match="label='0' must be one label, of the same type as 0"
    ):
        audit.record_label(index, "0")
    assert audit.n_draws == 0


@pytest.mark.parametrize(
    ("labels", "answer"),
    [
        ([0, 0], 0.5),
        ([0, 0], np.inf),
        ([0, 0], pd.Series([0, 1])),
        ([False, False], 2),
        (["0", "0"], 0),
    ],
)
def test_answer_of_another_type_raises(labels, answer):
    audit = Audit(labels)
    with pytest.raises(ValueError, match="must be one label, of the same type"):
        audit.record_label(audit.draw_indices()[0], answer)


@pytest.mark.parametrize("answer", [2.0, np.uint64(2), np.array(2)])
def test_corrected_labels_stay_integers(answer):
    audit = Audit([0, 0])
    [index] = audit.draw_indices()
    audit.record_label(index, answer)
    assert audit.corrected_labels.dtype.kind == "i"
    assert audit.corrected_labels[index] == 2
