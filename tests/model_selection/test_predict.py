"""`cross_val_predict`, against a loop of fresh fits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.semi_supervised import LabelSpreading

from sklearn_ssgraph import AutoGraphClassifier, GFHFClassifier, KNNGraph, LGCClassifier
from sklearn_ssgraph._utils.composition import get_active_steps
from sklearn_ssgraph.ensemble import VotingClassifier
from sklearn_ssgraph.model_selection import LabeledKFold, cross_val_predict, mask_labels

X, Y_TRUE = (array[:300] for array in load_digits(return_X_y=True))
Y = mask_labels(Y_TRUE, 0.2, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        LGCClassifier(),
        AutoGraphClassifier(),
        make_pipeline(KNNGraph(), GFHFClassifier()),
        LabelSpreading(gamma=0.003),
        VotingClassifier([("a", LGCClassifier()), ("b", GFHFClassifier())]),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize(
    "cv", [LabeledKFold(3), model_selection.KFold(3)], ids=["labeled", "all"]
)
def test_predictions_equal_those_of_fresh_fits(model, cv):
    def fit_distributions(y):
        return get_active_steps(clone(model).fit(X, y))[-1].label_distributions_

    expected = fit_distributions(Y).copy()
    for _, test in cv.split(X, Y):
        y = Y.copy()
        y[test] = -1
        expected[y != Y] = fit_distributions(y)[y != Y]
    actual = cross_val_predict(model, X, Y, cv=cv, method="predict_proba")
    assert_allclose(actual, expected, atol=1e-3)
    assert_array_equal(cross_val_predict(model, X, Y, cv=cv), actual.argmax(axis=1))
    assert np.mean(actual.argmax(axis=1) == Y_TRUE) > 0.85


def test_text_labels_and_a_class_that_a_fold_lacks():
    y = np.where(Y < 0, None, Y.astype(str))
    y[0] = "a single label"
    probabilities = cross_val_predict(LGCClassifier(), X, y, method="predict_proba")
    assert probabilities.shape == (300, 11)
    assert probabilities[0, -1] == 0
    assert_allclose(probabilities.sum(axis=1), 1)
    assert cross_val_predict(LGCClassifier(), X, y)[0] == "0"


def test_labels_of_a_group_are_hidden_together():
    predictions = cross_val_predict(LGCClassifier(), X, Y_TRUE, groups=Y_TRUE)
    assert (predictions != Y_TRUE).all()


def test_splits_that_are_not_a_partition_raise():
    cv = model_selection.ShuffleSplit(3, test_size=0.3, random_state=0)
    with pytest.raises(ValueError, match="must be a partition"):
        cross_val_predict(LGCClassifier(), X, Y, cv=cv)
