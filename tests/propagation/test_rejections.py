"""Complementary labels, in `AutoGraphClassifier` and `ZeroShotGraphClassifier`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_digits

from sklearn_ssgraph import AutoGraphClassifier
from sklearn_ssgraph.model_selection import mask_labels

from .named import NAMES, Y_TRUE, X, keep_labels, make_model

Y = keep_labels(2)
# The last two rows are identical to a labeled and to an unlabeled one.
X_REPEATED, Y_REPEATED = np.vstack([X, X[[0, 50]]]), np.append(Y, [-1, -1])


@pytest.fixture(
    scope="module", params=[AutoGraphClassifier(), make_model()], ids=["auto", "named"]
)
def model(request):
    return request.param.fit(X_REPEATED, Y_REPEATED)


def test_rejected_class_has_probability_zero(model):
    indices = [20, 21, 50, 161]
    names = model.relabel(Y_REPEATED).transduction_[indices]
    # The rejection of row 161 applies to row 50, which `predict` finds first.
    model.relabel(Y_REPEATED, rejections=zip([20, 21, 161], names[:3], strict=True))
    codes = model.classes_.searchsorted(names)
    for probabilities in model.label_distributions_, model.predict_proba(X_REPEATED):
        assert_array_equal(probabilities[indices, codes], 0)
        assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.predict(X_REPEATED[indices]) != names).all()
    assert (model.transduction_[indices] != names).all()


def test_sample_can_reject_the_label_of_an_identical_row(model):
    model.relabel(Y_REPEATED, rejections=[(160, Y[0])])
    assert model.transduction_[0] == Y[0] != model.transduction_[160]
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


def test_rejecting_every_class_keeps_valid_probabilities(model):
    rejections = [(20, name) for name in NAMES] + [(21, name) for name in NAMES[:3]]
    probabilities = model.relabel(Y_REPEATED, rejections=rejections).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert model.transduction_[20] == Y_TRUE[20]
    assert (model.transduction_[21], model.confidence_[21]) == (NAMES[3], 1)


def test_uninformative_rejections_change_nothing(model):
    expected = model.relabel(Y_REPEATED).label_distributions_
    model.relabel(Y_REPEATED, rejections=[(20, Y_TRUE[20])])
    for rejections in None, [], [(20, "zebra"), (0, Y[1])]:
        model.relabel(Y_REPEATED, rejections=rejections)
        assert_array_equal(model.label_distributions_, expected)


def test_fit_equals_relabel_in_any_order(model):
    rejections = [(index, Y_TRUE[index]) for index in (30, 20, 21)]
    fitted = clone(model).fit(X_REPEATED, Y_REPEATED, rejections=rejections)
    model.relabel(Y_REPEATED, rejections=rejections[::-1] * 2)
    assert_array_equal(model.label_distributions_, fitted.label_distributions_)


def test_names_alone_accept_rejections():
    model = make_model().fit(X, rejections=[(0, Y_TRUE[0])])
    assert model.transduction_[0] != Y_TRUE[0]
    assert model.relabel(None).transduction_[0] == Y_TRUE[0]


@pytest.mark.parametrize(
    ("rejections", "message"),
    [
        ([(0, "owl")], r"\(0, 'owl'\), but y\[0\] is that class"),
        ([(162, "owl")], "162 is not an integer from 0 to 161"),
        ([(-1, "owl")], "-1 is not an integer"),
        ([(20.0, "owl")], "20.0 is not an integer"),
        ([("owl", 20)], "'owl' is not an integer"),
        ([(20, 1)], "class 1 must have the type of 'cat'"),
        ([(20, ["owl"])], "pairs"),
        ((20, "owl"), "pairs"),
        ({20: "owl"}, "pairs"),
    ],
)
def test_invalid_rejections_raise_and_keep_the_state(model, rejections, message):
    state = model.label_state_
    with pytest.raises(ValueError, match=message):
        model.relabel(Y_REPEATED, rejections=rejections)
    assert model.label_state_ is state


@pytest.mark.parametrize("n_copies", [3, 8])  # From five on, they are one node.
@pytest.mark.parametrize("y", [keep_labels(1), None], ids=["labels", "names"])
def test_near_duplicates_follow_a_rejection(n_copies, y):
    # A fifth of the way from one class to another, so the prediction is confident.
    point = 0.8 * X[40] + 0.2 * X[41]
    noise = np.random.default_rng(0).normal(0, 1e-3, (n_copies + 1, len(point)))
    X_train, query = np.split(np.vstack([X, point + noise]), [-1])
    model = make_model() if y is None else AutoGraphClassifier()
    y = None if y is None else np.append(y, [-1] * n_copies)
    assert set(model.fit(X_train, y).transduction_[160:]) == {"owl"}
    expected = model.transduction_[:160]
    model.relabel(y, rejections=[(160, "owl")])
    assert "owl" not in [*model.transduction_[160:], *model.predict(query)]
    assert (model.transduction_[:160] == expected).mean() > 0.9


@pytest.mark.parametrize("n_classes", [2, 10])
def test_rejections_reduce_the_errors_of_other_samples(n_classes):
    X, digits = (array[:800] for array in load_digits(return_X_y=True))
    X, y_true = X + np.random.default_rng(0).normal(0, 3, X.shape), digits % n_classes
    y = mask_labels(y_true, per_class=10 // n_classes, random_state=0)
    model = AutoGraphClassifier().fit(X[:700], y[:700])
    # A person confirms or rejects 100 predictions. The last 100 samples are new.
    is_correct = model.transduction_[:100] == y_true[:100]
    y[:100][is_correct] = y_true[:100][is_correct]
    rejections = [(i, model.transduction_[i]) for i in np.flatnonzero(~is_correct)]

    def count_errors(y, rejections=None):
        model.relabel(y[:700], rejections=rejections)
        is_wrong = model.predict(X) != y_true
        return np.array([is_wrong[100:700].sum(), is_wrong[700:].sum()])

    baseline = count_errors(y)
    gains = baseline - count_errors(y, rejections)
    label_gains = baseline - count_errors(np.append(y_true[:100], y[100:]))
    assert (gains > 0).all()
    if n_classes == 2:  # A rejection is then a label.
        assert gains.sum() > 0.75 * label_gains.sum()
