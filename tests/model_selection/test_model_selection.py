"""`mask_labels`, `transductive_scores` and `LabeledKFold`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import accuracy_score, log_loss
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.semi_supervised import LabelSpreading

from sklearn_ssgraph import KNNGraph, LGCClassifier, Pipeline
from sklearn_ssgraph.model_selection import (
    LabeledKFold,
    mask_labels,
    transductive_scores,
)

X, Y = (array[:300] for array in load_digits(return_X_y=True))
Y_IMBALANCED = np.repeat([0, 1, 2, -1], [100, 30, 3, 7])


@pytest.mark.parametrize(
    ("options", "expected_counts"),
    [
        ({"fraction": 0.1}, [10, 3, 1]),
        ({"per_class": 5}, [5, 5, 3]),
        ({"fraction": 1}, [100, 30, 3]),
    ],
)
def test_mask_labels_counts_and_reproducibility(options, expected_counts):
    masked = mask_labels(Y_IMBALANCED, **options, random_state=0)
    is_labeled = masked != -1
    assert_array_equal(masked[is_labeled], Y_IMBALANCED[is_labeled])
    assert_array_equal(np.bincount(masked[is_labeled]), expected_counts)
    assert_array_equal(masked, mask_labels(Y_IMBALANCED, **options, random_state=0))


@pytest.mark.parametrize(
    "y", [["a", "b"] * 4, np.array([0, 9] * 4, np.uint8), [True, False] * 4]
)
def test_mask_labels_promotes_dtype_without_minus_one(y):
    masked = mask_labels(y, per_class=1).tolist()
    assert masked.count(-1) == 6
    assert set(masked) == {-1, *np.asarray(y).tolist()}


@pytest.mark.parametrize("seed", range(5))
def test_mask_labels_masks_whole_groups(seed):
    y, groups = np.arange(200) // 100, np.arange(200) // 10
    is_labeled = mask_labels(y, 0.2, groups=groups, random_state=seed) != -1
    assert sorted(np.bincount(groups, is_labeled)) == [0] * 16 + [10] * 4
    # Groups that each contain both classes.
    is_labeled = mask_labels(y, 0.2, groups=groups % 10, random_state=seed) != -1
    assert sorted(np.bincount(groups % 10, is_labeled)) == [0] * 8 + [20] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "exactly one"),
        ({"fraction": 0.1, "per_class": 1}, "exactly one"),
        ({"fraction": 10}, "fraction=10"),
        ({"per_class": 0}, "per_class=0"),
        ({"per_class": 1, "groups": [1, 2]}, "one group for each"),
    ],
)
def test_mask_labels_invalid_arguments_raise(options, message):
    with pytest.raises(ValueError, match=message):
        mask_labels(Y_IMBALANCED, **options)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore:Features .* are constant")
@pytest.mark.parametrize(
    "model",
    [
        Pipeline([KNNGraph(), LGCClassifier()]),
        Pipeline([SelectKBest(k=20), KNNGraph(), LGCClassifier()]),
        LabelSpreading(gamma=0.003),
    ],
)
def test_transductive_scores_match_naive_loop(model):
    splitter = StratifiedShuffleSplit(2, train_size=30, random_state=0)
    accuracies, losses = [], []
    for labeled, held_out in splitter.split(X, Y):
        fitted = clone(model).fit(X, np.where(np.isin(range(300), labeled), Y, -1))
        accuracies.append(accuracy_score(Y[held_out], fitted.transduction_[held_out]))
        losses.append(-log_loss(Y[held_out], fitted.label_distributions_[held_out]))
    assert_allclose(transductive_scores(model, X, Y, splits=splitter), accuracies)
    splits = list(splitter.split(X, Y))
    scores = transductive_scores(model, X, Y, splits=splits, scoring="neg_log_loss")
    assert_allclose(scores, losses)


@pytest.mark.parametrize("model", [LGCClassifier(), LabelSpreading(gamma=0.003)])
def test_transductive_scores_with_string_labels(model):
    expected = transductive_scores(model, X, Y)
    assert_array_equal(transductive_scores(model, X, Y.astype(str)), expected)


def test_transductive_scores_build_graph_once(monkeypatch):
    fit_calls, original_fit = [], KNNGraph.fit_graph
    monkeypatch.setattr(
        KNNGraph, "fit_graph", lambda *args: fit_calls.append(1) or original_fit(*args)
    )
    scores = transductive_scores(Pipeline([KNNGraph(), LGCClassifier()]), X, Y)
    assert len(fit_calls) == 1
    assert len(set(scores)) > 2


def test_transductive_scores_groups_prevent_duplicate_leakage():
    rng = np.random.default_rng(0)
    groups = np.arange(3600) // 12
    noise, y = rng.normal(size=(300, 9))[groups], groups % 2
    assert transductive_scores(LGCClassifier(), noise, y, fraction=0.3).mean() > 0.9
    scores = transductive_scores(LGCClassifier(), noise, y, fraction=0.3, groups=groups)
    assert scores.mean() < 0.6


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (RidgeClassifier(), {}, "has no transduction_"),
        (LGCClassifier(), {"fraction": 1}, "nothing is left"),
        (LGCClassifier(), {"splits": [([0, 1], [1, 2])]}, "also gives"),
        (
            LGCClassifier(),
            {"splits": [([0], [1])], "per_class": 1},
            "must be None, unless splits",
        ),
    ],
)
def test_transductive_scores_invalid_arguments_raise(model, options, message):
    with pytest.raises(ValueError, match=message):
        transductive_scores(model, X, Y, **options)


@pytest.mark.parametrize("unlabeled_marker", [-1, None, np.nan, "", "-1"])
def test_labeled_kfold_stratifies_labeled_samples(unlabeled_marker):
    y = [unlabeled_marker if label == -1 else str(label) for label in Y_IMBALANCED]
    folds = list(LabeledKFold(3).split(y, y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(133))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(140))
        assert np.abs(np.bincount(Y_IMBALANCED[test]) - [100 / 3, 10, 1]).max() < 1


def test_labeled_kfold_keeps_groups_disjoint():
    groups = np.arange(140) // 7
    folds = list(LabeledKFold(4).split(Y_IMBALANCED, Y_IMBALANCED, groups))
    assert len(folds) == 4
    for train, test in folds:
        assert not set(groups[test]) & set(groups[train[Y_IMBALANCED[train] != -1]])
    with pytest.raises(ValueError, match="more than the 19 labeled groups"):
        next(LabeledKFold(20).split(Y_IMBALANCED, Y_IMBALANCED, groups))
