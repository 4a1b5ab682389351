"""Duplicates among features: nested sets, and identical rows with different labels."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

import sklearn_ssgraph as ssg
from sklearn_ssgraph.review import label_issues, near_duplicates

X, Y = (array[:400] for array in load_digits(return_X_y=True))


@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("n_inner", "inner_std"), [(1, 0), (1, 0.02), (9, 0.08), (99, 0)]
)
def test_inner_duplicates_do_not_hide_an_outer_one(n_inner, inner_std, to_matrix):
    rng = np.random.default_rng(0)
    inner = X[[7] * n_inner] + rng.normal(0, inner_std, (n_inner, 64))
    X_all = np.vstack([X, X[7] + rng.normal(0, 0.8, 64), inner])
    [members] = near_duplicates(ssg.KNNGraph().fit(to_matrix(X_all)))
    assert members.tolist() == [7, *range(400, len(X_all))]


@pytest.mark.parametrize(
    ("rows", "expected"), [([0, 0, 0], [[0, 1, 2]]), ([0, 1, 0], [[0, 2]])]
)
def test_one_or_two_unique_rows(rows, expected):
    sets = near_duplicates(ssg.KNNGraph(1).fit(X[rows]))
    assert [members.tolist() for members in sets] == expected


@pytest.mark.parametrize(
    "model",
    [
        ssg.AutoGraphClassifier(),
        ssg.LGCClassifier(),
        ssg.Pipeline([ssg.KNNGraph(), ssg.PoissonClassifier()]),
    ],
)
def test_identical_rows_with_different_labels_rank_first(model):
    # Row 400 has a class's only label, 402 agrees with its original, 403 has no label.
    y = np.r_[Y, 10, (Y[5] + 1) % 10, Y[6], -1]
    model.fit(np.vstack([X, X[[4, 5, 6, 7]]]), y)
    indices, scores = label_issues(model, return_scores=True)
    assert set(indices[:4]) == {4, 400, 5, 401}
    assert scores[3] >= 0.99
    assert scores[np.isin(indices, [6, 402, 7])].max() < 0.5
