"""The split, against an exhaustive search and on cases with large groups."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ssgraph.workspace._export._split import select_validation_samples


def split_counts(counts, fraction, seed=0):
    """Split samples with ``counts[group][code]``; return the validation class sizes."""
    counts = np.array(counts)
    groups, codes = np.indices(counts.shape).reshape(2, -1).repeat(counts.ravel(), 1)
    rng = np.random.default_rng(seed)
    mask = select_validation_samples(codes, groups, fraction, rng)
    assert not set(groups[mask]) & set(groups[~mask])
    return np.bincount(codes[mask], minlength=counts.shape[1])


def compute_cost(totals, sizes, fraction):
    deviation = ((totals - fraction * sizes) ** 2 / sizes).sum()
    return (totals == sizes).sum(), (totals == 0).sum(), round(deviation, 9)


@pytest.mark.parametrize(
    ("sizes", "fraction", "expected"),
    [
        ([79, *[1] * 21], 0.2, 20),
        ([79, 21], 0.2, 21),
        ([99, 1], 0.4, 1),
        ([68, 12, 10, 10], 0.2, 20),
        ([100], 0.2, 0),
        ([1], 0.9, 0),
        ([1, 1, 1], 0.01, 1),
        ([1, 1, 1], 0.99, 2),
    ],
)
def test_one_class(sizes, fraction, expected):
    for seed in range(5):
        assert split_counts(np.c_[sizes], fraction, seed) == [expected]


def test_small_problems_reach_the_optimum():
    rng = np.random.default_rng(0)
    subsets = np.array(list(product([0, 1], repeat=7)))
    n_optimal = 0
    for seed in range(100):
        counts = rng.integers(1, 12, (7, 3)) * (rng.random((7, 3)) < 0.25)
        counts[range(7), np.arange(7) % 3] += 1
        sizes, fraction = counts.sum(axis=0), rng.choice([0.1, 0.2, 0.5, 0.8])
        expected = min(compute_cost(t, sizes, fraction) for t in subsets @ counts)
        actual = compute_cost(split_counts(counts, fraction, seed), sizes, fraction)
        assert actual[:2] == expected[:2]
        n_optimal += actual == expected
    assert n_optimal >= 95


def test_seed_selects_a_random_sample_of_any_group_size():
    groups = np.arange(600).repeat(np.tile([1, 4], 300))
    codes = groups % 3
    first, same, other = (
        select_validation_samples(codes, groups, 0.2, np.random.default_rng(seed))
        for seed in (0, 0, 1)
    )
    assert_array_equal(first, same)
    assert_array_equal(np.bincount(codes[first]), [100] * 3)
    assert other[first].mean() < 0.4
    assert first[groups % 2 == 0].mean() == pytest.approx(0.2, abs=0.07)
    assert first[:750].mean() == pytest.approx(0.2, abs=0.07)
