"""`estimate_accuracy`, against the true accuracy of the predictions."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

from sklearn_ssgraph import AutoGraphClassifier, LGCClassifier
from sklearn_ssgraph.model_selection import mask_labels
from sklearn_ssgraph.review import estimate_accuracy, held_out_accuracy, suggest_labels

X, Y_TRUE = (array[:1200] for array in load_digits(return_X_y=True))
X = X + np.random.default_rng(0).normal(0, 5, X.shape)


def get_accuracy(model, y, y_true=Y_TRUE):
    return (model.transduction_ == y_true)[y < 0].mean()


def test_estimate_holds_on_suggested_labels_where_cross_validation_fails():
    y = mask_labels(Y_TRUE, per_class=2, random_state=0)
    model = AutoGraphClassifier().fit(X, y)
    for _ in range(6):
        batch = suggest_labels(model, 30)
        y[batch] = Y_TRUE[batch]
        estimate = estimate_accuracy(model.relabel(y))
    accuracy = get_accuracy(model, y)
    assert held_out_accuracy(model)[0] < accuracy - 0.15
    assert estimate.accuracy == pytest.approx(accuracy, abs=0.04)
    assert estimate.low < accuracy < estimate.high < estimate.low + 0.16


@pytest.mark.parametrize("model", [AutoGraphClassifier(), LGCClassifier()])
def test_interval_covers_accuracy_with_random_labels(model):
    model.fit(X, Y_TRUE)
    n_covered, widths = 0, []
    for seed in range(12):
        indices = np.random.default_rng(seed).permutation(len(X))[:150]
        y = np.where(np.isin(np.arange(len(X)), indices), Y_TRUE, -1)
        estimate = estimate_accuracy(model.relabel(y), indices)
        n_covered += estimate.low <= get_accuracy(model, y) <= estimate.high
        widths.append(estimate.high - estimate.low)
    assert not estimate.is_model_based
    assert n_covered >= 9
    assert np.median(widths) < 0.15


def test_random_labels_reveal_the_classes_without_a_label():
    # Half of the samples are in five classes, and the others each in a class of two.
    y_true = np.r_[np.arange(500) % 5, 5 + np.arange(500) // 2]
    rng = np.random.default_rng(0)
    points = rng.normal(size=(255, 40))[y_true] + rng.normal(0, 0.3, (1000, 40))
    random_indices = rng.permutation(1000)[:60]
    is_labeled = np.isin(np.arange(1000), np.r_[:100, random_indices])
    y = np.where(is_labeled, y_true, -1)
    model = AutoGraphClassifier().fit(points, y)
    accuracy = get_accuracy(model, y, y_true)
    errors = [
        abs(estimate_accuracy(model, indices).accuracy - accuracy)
        for indices in (random_indices, None)
    ]
    assert errors[0] < errors[1] - 0.05


@pytest.mark.parametrize("model", [AutoGraphClassifier(), LGCClassifier()])
def test_interval_is_wide_with_one_label_per_class(model):
    y = mask_labels(Y_TRUE, per_class=1, random_state=0)
    estimate = estimate_accuracy(model.fit(X, y))
    assert estimate.high - estimate.low > 0.3


def test_estimate_is_nan_without_predictions():
    model = AutoGraphClassifier().fit(*make_blobs(50, random_state=0))
    assert np.isnan(estimate_accuracy(model).accuracy)


@pytest.mark.parametrize("indices", [[0, 60], [-1], [0.0], [[0]], [True], 3, [10**6]])
def test_random_indices_must_be_labeled(indices):
    model = LGCClassifier().fit(X[:100], np.r_[Y_TRUE[:50], [-1] * 50])
    with pytest.raises(ValueError, match=r"^random_indices=.*integer indices"):
        estimate_accuracy(model, indices)


def test_sample_indices_select_the_predictions():
    y = mask_labels(Y_TRUE, per_class=8, random_state=0)
    model = AutoGraphClassifier().fit(X, y)
    order = np.argsort(model.confidence_, kind="stable")
    for indices in np.split(order, [300]):  # The second part has the labeled samples.
        estimate = estimate_accuracy(model, sample_indices=indices)
        is_correct = (model.transduction_ == Y_TRUE)[indices[y[indices] < 0]]
        assert estimate.low < is_correct.mean() < estimate.high < estimate.low + 0.3
    assert estimate_accuracy(model, sample_indices=order) == estimate_accuracy(model)
    for indices in [], np.flatnonzero(y >= 0):
        assert np.isnan(estimate_accuracy(model, sample_indices=indices).accuracy)
