"""The contract common to all graph builders."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs

from sklearn_ssgraph import ContextDistance, KNNGraph, RankKNNGraph


@pytest.fixture(params=[KNNGraph, RankKNNGraph, partial(ContextDistance, n_context=12)])
def make_builder(request):
    return request.param


@pytest.fixture
def X():
    X = make_blobs(120, 6, centers=5, cluster_std=0.3, random_state=0)[0]
    X.flags.writeable = False
    return X


@pytest.mark.parametrize("weights", ["uniform", "gaussian"])
def test_graph_structure_and_weights(make_builder, X, weights):
    builder = make_builder(4, weights=weights)
    graph = builder.fit_transform(X)
    assert graph.format == "csr"
    assert not graph.diagonal().any()
    assert graph.nnz == 4 * len(X) + 2 * len(builder.bridges_)
    neighbor_weights = np.take_along_axis(graph.toarray(), builder.neighbors_, 1)
    assert_array_equal(neighbor_weights[:, 0], 1)
    assert (np.diff(neighbor_weights) <= 0).all()
    assert (neighbor_weights < 1).any() == (weights == "gaussian")
    assert neighbor_weights.min() > 0.1
    assert_array_equal(builder.costs_.toarray() > 0, graph.toarray() > 0)


def test_transform_batch_invariance(make_builder, X):
    builder = make_builder(4, weights="gaussian")
    graph = builder.fit_transform(X).toarray()
    assert_array_equal(builder.transform(X).toarray(), graph)
    queries = np.vstack([X[:2] + 0.1, X[[9, 4]], X[2:4] - 0.1, X[[0]]])
    rows = builder.transform(queries).toarray()
    assert_array_equal(rows[[2, 3, 6]], graph[[9, 4, 0]])
    for row, query in zip(rows, queries, strict=True):
        assert_array_equal(builder.transform([query]).toarray()[0], row)


def test_output_does_not_alias_fitted_state(make_builder, X):
    builder = make_builder(4)
    builder.fit_transform(X).data[:] = 0
    builder.transform(X).data[:] = 0
    assert builder.transform(X).max() == 1


def test_bridges_connect_components(make_builder, X):
    assert connected_components(make_builder(4, connect=False).fit_transform(X))[0] >= 4
    builder = make_builder(4)
    graph = builder.fit_transform(X)
    assert connected_components(graph)[0] == 1
    sources, targets = builder.bridges_.T
    assert_array_equal(graph.toarray()[[sources, targets], [targets, sources]], 0.01)


@pytest.mark.parametrize("k", [1, 2, 4])
def test_bridges_form_minimum_spanning_tree(X, k):
    graph = KNNGraph(k, connect=False).fit_transform(X)
    n_components, component_labels = connected_components(graph)
    masks = [component_labels == label for label in range(n_components)]
    distances = cdist(X, X, "cityblock")
    component_distances = [[distances[a][:, b].min() for a in masks] for b in masks]
    bridges = KNNGraph(k).fit(X).bridges_
    assert len(bridges) == n_components - 1
    expected_length = minimum_spanning_tree(component_distances).sum()
    assert_allclose(distances[*bridges.T].sum(), expected_length)


def test_approximate_bridges_are_near_minimal():
    X, _ = make_blobs(9000, 8, centers=150, cluster_std=0.05, random_state=0)
    builder = KNNGraph(3)
    assert connected_components(builder.fit_transform(X))[0] == 1
    exact = KNNGraph(3, algorithm="exact").fit(X)
    lengths = [model.costs_[*model.bridges_.T].sum() for model in (builder, exact)]
    assert lengths[0] < 1.05 * lengths[1]


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.parametrize("weights", ["uniform", "gaussian"])
def test_feature_scale_invariance(make_builder, X, scale, weights):
    graphs = [make_builder(weights=weights).fit_transform(X * s) for s in (1, scale)]
    assert_allclose(graphs[0].toarray(), graphs[1].toarray(), atol=1e-6)


def test_duplicate_rows_have_finite_weights_and_positive_costs(make_builder, X):
    X = np.vstack([X[:30], np.tile(X[30], (30, 1))])
    builder = make_builder(10, weights="gaussian")
    graph = builder.fit_transform(X)
    assert np.isfinite(graph.data).all()
    assert builder.costs_.data.min() > 0
    assert not graph.diagonal().any()
    assert_array_equal(builder.transform(X[[45]]).toarray(), graph[[30]].toarray())


@pytest.mark.parametrize("algorithm", ["auto", "exact"])
def test_k_excludes_self(algorithm):
    builder = KNNGraph(1, algorithm=algorithm).fit([[0], [1], [3], [7]])
    assert_array_equal(builder.neighbors_.ravel(), [1, 0, 1, 2])


def test_no_self_loops_among_duplicates(make_builder):
    builder = make_builder(2)
    assert not builder.fit_transform([[2], [2], [2], [9]]).diagonal().any()
    assert_array_equal(builder.neighbors_, [[1, 2], [0, 2], [0, 1], [0, 1]])


def test_near_duplicates_have_positive_cosine_costs():
    X = 1 + 1e-7 * np.random.default_rng(0).normal(size=(200, 30))
    builder = KNNGraph(metric="cosine", weights="gaussian").fit(X)
    assert 0 < builder.costs_.data.min() < builder.costs_.data.max() < 1e-12


def test_large_k_is_clipped(make_builder, X):
    with pytest.warns(UserWarning, match="gets all 4 others"):
        graph = make_builder(5).fit_transform(X[:5])
    assert_array_equal(graph.toarray(), 1 - np.eye(5))


def test_peak_memory_and_progress_on_large_input(capsys):
    X = np.random.default_rng(0).normal(size=(100_000, 3)) @ np.eye(3, 15)
    tracemalloc.start()
    graph = KNNGraph(verbose=True).fit_transform(X)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graph.nnz >= 1_000_000
    assert peak_bytes < 300e6
    assert "Neighbours: 100%" in capsys.readouterr().err


def test_output_type_follows_sklearn_config(make_builder, X):
    assert isinstance(make_builder().fit_transform(X), sparse.csr_matrix)
    with sklearn.config_context(transform_output="pandas"):
        assert sparse.issparse(make_builder().fit_transform(X))
    if "sparse_interface" in sklearn.get_config():
        with sklearn.config_context(sparse_interface="sparray"):
            assert isinstance(make_builder().fit(X).transform(X), sparse.csr_array)


@pytest.mark.parametrize("weights", ["uniform", "gaussian"])
def test_graph_as_features_raises(make_builder, X, weights):
    with pytest.raises(ValueError, match="metric='context'"):
        make_builder().fit(KNNGraph(weights=weights).fit_transform(X))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("k", 0),
        ("k", 2.5),
        ("k", True),
        ("depth", 0),
        ("metric", "L3"),
        ("weights", "distance"),
        ("connect", "yes"),
        ("algorithm", "kd_tree"),
        ("n_context", -1),
        ("n_jobs", 0),
        ("verbose", "on"),
        ("random_state", -1),
    ],
)
def test_invalid_parameter_raises(X, name, value):
    with pytest.raises(ValueError, match=f"{name}={value!r} must be"):
        RankKNNGraph(**{name: value}).fit(X)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_chi2_error_names_negative_value(container):
    with pytest.raises(ValueError, match=r"X\[1, 0\] is -0.3. Use metric='l1'"):
        KNNGraph(1, metric="chi2").fit(container([[1, 2], [-0.3, 1], [0, 0]]))


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_extreme_feature_scale_raises(make_builder, X, scale):
    with pytest.raises(ValueError, match="Scale the features"):
        make_builder().fit(X * scale)
