"""Stratified fold assignment."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sklearn_ssgraph._utils.sampling import assign_folds

CODES = np.random.default_rng(0).choice([0, 1, 3, 4], 47)


@pytest.mark.parametrize("equal_sizes", [False, True])
def test_folds_are_stratified(equal_sizes):
    folds = assign_folds(CODES, 5, equal_sizes=equal_sizes)
    for code in np.unique(CODES):
        assert np.ptp(np.bincount(folds[np.equal(CODES, code)], minlength=5)) <= 1


def test_equal_sizes_is_round_robin_in_class_order():
    folds = assign_folds(CODES, 5, equal_sizes=True)
    assert_array_equal(folds[np.argsort(CODES, kind="stable")], np.arange(47) % 5)


def test_folds_do_not_depend_on_class_codes():
    assert_array_equal(assign_folds(CODES, 5), assign_folds(4 - CODES, 5))
