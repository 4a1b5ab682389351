"""Input that could cause out-of-bounds access, overflow or underflow in a kernel."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import sklearn_ssgraph as ssg
from sklearn_ssgraph.metrics import hubness
from tests.estimators import (
    BUILDERS,
    CLASSIFIERS,
    VIEWS,
    clone_with_params,
    get_estimator_id,
    predict_or_transform,
)

X = np.random.default_rng(0).random((150, 6))
Y = np.r_[0, 1, 2, 0, 1, 2, [-1] * 144]
GRAPH = ssg.KNNGraph().fit_transform(X)
GRAPH_CLASSIFIERS = [c for c in CLASSIFIERS if c.get_params().get("graph") == "auto"]
parametrize_all_estimators = pytest.mark.parametrize(
    "estimator", BUILDERS + CLASSIFIERS, ids=get_estimator_id
)


def generate_malformed_copies(matrix):
    """Yield copies of `matrix` with invalid indices that SciPy does not check for."""
    for sparse_format, attribute, index, value in [
        ("csr", "indices", 3, 10**9),
        ("csr", "indices", 3, -5),
        ("csr", "indptr", 2, 10**9),
        ("csr", "indptr", -1, 0),
        ("csr", "indptr", -1, 10**9),
        ("csc", "indices", 3, 10**9),
        ("bsr", "indices", 0, 10**9),
        ("coo", "row", 3, 10**9),
    ]:
        malformed = sparse.csr_array(matrix).asformat(sparse_format).copy()
        getattr(malformed, attribute)[index] = value
        yield malformed


@parametrize_all_estimators
def test_malformed_sparse_input_raises(estimator):
    X_valid = GRAPH if estimator in GRAPH_CLASSIFIERS else X
    model = clone(estimator).fit(X_valid, Y)
    for malformed in generate_malformed_copies(X_valid):
        with pytest.raises(ValueError, match="is malformed"):
            clone(estimator).fit(malformed, Y)
        with pytest.raises(ValueError, match="is malformed"):
            predict_or_transform(model, malformed)


def test_hubness_rejects_malformed_graph():
    for malformed in generate_malformed_copies(GRAPH):
        with pytest.raises(ValueError, match="is malformed"):
            hubness(malformed)


@parametrize_all_estimators
def test_interrupted_refit_leaves_estimator_unfitted(estimator, monkeypatch):
    model = clone(estimator).fit(X, Y)
    X_wide = np.tile(X, 50)

    def raise_interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(
            "sklearn_ssgraph.graph._metric_graph.build_index", raise_interrupt
        )
        with pytest.raises(KeyboardInterrupt):
            model.fit(X_wide, Y)
    with pytest.raises(NotFittedError):
        predict_or_transform(model, X_wide + 0.1)


@pytest.mark.filterwarnings("error")
def test_failed_relabel_keeps_previous_labels():
    model = ssg.LGCClassifier().fit(X, Y)
    expected = model.label_distributions_
    with pytest.raises(ConvergenceWarning):
        model.set_params(max_iter=1).relabel(np.minimum(Y, 1))
    assert_array_equal(model.predict_proba(X), expected)
    model.set_params(max_iter=None).relabel(Y)
    assert_array_equal(model.predict_proba(X), expected)


def test_transform_validates_row_length_against_fitted_k():
    distances = ssg.KNNGraph(8).fit(X).costs_
    builder = ssg.KNNGraph(8, metric="precomputed").fit(distances).set_params(k=1)
    with pytest.raises(ValueError, match="stores 2 neighbours, fewer than k=8"):
        builder.transform(sparse.csr_array(([1.0, 2.0], [4, 5], [0, 2]), (1, len(X))))


@pytest.mark.parametrize("estimator", GRAPH_CLASSIFIERS, ids=get_estimator_id)
@pytest.mark.parametrize("scale", [1e-300, 1e308])
def test_edge_weights_out_of_range_raise(estimator, scale):
    with pytest.raises(ValueError, match=r"Pass X / X.max\(\)"):
        clone_with_params(estimator, graph="precomputed").fit(GRAPH * scale, Y)


@parametrize_all_estimators
def test_integer_parameters_accept_any_type_and_size(estimator):
    names = "depth", "n_context", "max_iter", "n_jobs"
    for value, builtin_value in (np.int8(120), 120), (10**30, 200):
        actual, expected = (
            predict_or_transform(
                clone_with_params(estimator, **dict.fromkeys(names, n)).fit(X, Y),
                X + 0.1,
            )
            for n in (value, builtin_value)
        )
        assert_array_equal(actual, expected)


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        pytest.param(estimator, name, id=f"{get_estimator_id(estimator)}-{name}")
        for estimator in GRAPH_CLASSIFIERS
        for name, default in estimator.get_params().items()
        if isinstance(default, float)
    ],
)
@pytest.mark.parametrize("half", [Fraction(1, 2), np.longdouble(0.5), np.float16(0.5)])
def test_real_parameters_accept_any_type(estimator, name, half):
    actual, expected, default = (
        clone(estimator).set_params(**params).fit(GRAPH, Y).label_distributions_
        for params in ({name: half}, {name: 0.5}, {})
    )
    assert not np.allclose(expected, default), f"{name}=0.5 has no effect."
    assert_array_equal(actual, expected)


def test_real_parameters_out_of_range_raise():
    for params in {"mu": 10**400}, {"class_prior": [1e308, 1, 1e-308]}:
        with pytest.raises(ValueError, match=f"^{next(iter(params))}="):
            ssg.QCClassifier(**params).fit(GRAPH, Y)


def test_costs_do_not_underflow_on_tiny_features():
    costs = ssg.KNNGraph().fit(X * 1e-60).costs_
    assert_allclose(costs.data * 1e60, ssg.KNNGraph().fit(X).costs_.data, rtol=1e-7)


@pytest.mark.parametrize(
    ("estimator", "scale"),
    [
        (ssg.AutoGraphClassifier(), 2.0**-30),
        (
            ssg.CombinedGraph(VIEWS, ssg.KNNGraph(weights="gaussian"), "scores"),
            2.0**-140,
        ),
    ],
)
def test_outputs_do_not_underflow_on_tiny_float32_features(estimator, scale):
    rng = np.random.default_rng(0)
    counts = rng.integers(4, size=(150, 8)) @ rng.integers(4, size=(8, 40))
    actual, expected = (
        predict_or_transform(clone(estimator).fit(features, Y), features)
        for features in (np.float32(counts * scale), np.float32(counts))
    )
    assert_allclose(np.sort(actual), np.sort(expected), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_poisson_weight_scale_invariance(scale):
    model = ssg.PoissonClassifier(graph="precomputed")
    expected = model.fit(GRAPH, Y).label_distributions_
    assert_allclose(model.fit(GRAPH * scale, Y).label_distributions_, expected)


@pytest.mark.parametrize(
    "model",
    [
        ssg.KNNGraph(200),
        ssg.LGCClassifier(graph=ssg.KNNGraph(1, connect=False)),
        ssg.Pipeline([ssg.KNNGraph(200), ssg.LGCClassifier()]),
        ssg.LGCClassifier(max_iter=1),
    ],
    ids=["k", "unreached", "pipeline", "convergence"],
)
def test_warning_stacklevel_points_to_caller(model):
    with pytest.warns(UserWarning, match="k=200|can reach|max_iter") as records:
        getattr(clone(model), "fit_transform" if hasattr(model, "k") else "fit")(X, Y)
    assert {warning.filename for warning in records} == {__file__}
