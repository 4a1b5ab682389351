"""`MultiGraphClassifier`: late fusion of one propagation per view."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits

from sklearn_ssgraph import (
    GFHFClassifier,
    KNNGraph,
    LGCClassifier,
    MultiGraphClassifier,
)
from sklearn_ssgraph.datasets import make_turntable
from sklearn_ssgraph.model_selection import mask_labels

X, Y_TRUE = load_digits(return_X_y=True)
Y = mask_labels(Y_TRUE[:400], per_class=3, random_state=0)
VIEWS = [slice(0, 32), slice(32, 64)]


def test_scores_match_mean_of_closed_forms():
    model = MultiGraphClassifier(VIEWS, KNNGraph(), LGCClassifier(0.5)).fit(X[:400], Y)
    expected = 0
    for view in VIEWS:
        W = KNNGraph().fit_transform(X[:400, view]).toarray()
        W = np.maximum(W, W.T)
        S = W / np.sqrt(np.outer(W.sum(0), W.sum(0)))
        expected += np.linalg.solve(np.eye(400) - S / 2, Y[:, None] == np.arange(10))
    expected /= expected.sum(axis=1, keepdims=True)
    assert_allclose(model.label_distributions_, expected, atol=1e-6)
    assert_array_equal(model.predict(X[:400]), model.transduction_)


def test_two_views_outperform_single_views():
    scores = [
        MultiGraphClassifier(views).fit(X[:400], Y).score(X[400:], Y_TRUE[400:])
        for views in (VIEWS, VIEWS[:1], VIEWS[1:])
    ]
    assert scores[0] > max(scores[1:]) + 0.03


def test_sample_is_reached_through_any_view():
    X = [[0, 0], [1, 1], [5, 9], [6, 10], [20, 1.5], [21, 10.5]]
    model = MultiGraphClassifier(
        [[0], [1]], KNNGraph(1, connect=False), GFHFClassifier()
    )
    model.fit(X, ["a", None, "b", None, None, None])
    assert model.transduction_.tolist() == list("aabbab")
    assert model.reached_.all()


def test_default_views_accept_images_and_set_params():
    turntable = make_turntable(3, n_objects=2, n_views=12)
    model = MultiGraphClassifier().set_params(densesiftbof__size=64)
    model.fit(
        turntable.images[::2], mask_labels(turntable.target[::2], 0.5, random_state=0)
    )
    assert model.views_.densesiftbof.size == 64
    assert model.score(turntable.images[1::2], turntable.target[1::2]) > 0.8


def test_set_params_on_nested_defaults_and_dropped_view():
    model = MultiGraphClassifier([("top", VIEWS[0]), ("bottom", VIEWS[1])])
    model.set_params(graph__k=3, classifier__alpha=0.5, top="drop").fit(X[:400], Y)
    (view_classifier,) = model.classifiers_
    assert (
        view_classifier.alpha,
        view_classifier.graph_.k,
        view_classifier.graph_.weights,
    ) == (0.5, 3, "gaussian")
    with pytest.raises(ValueError, match="graph of its own"):
        model.set_params(classifier__graph=KNNGraph()).fit(X[:400], Y)


@pytest.mark.parametrize("name", ["graph", "classifier"])
def test_invalid_nested_estimator_raises(name):
    with pytest.raises(ValueError, match=f"^{name}='x'"):
        MultiGraphClassifier(VIEWS, **{name: "x"}).fit(X[:400], Y)
