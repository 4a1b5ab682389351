"""Exact search, against the NumPy reference implementations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph

from sklearn_ssgraph import ContextDistance, KNNGraph, RankKNNGraph
from sklearn_ssgraph._neighbors import METRICS

from ..graph import reference

FORMATS = [np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix]
EXACT = {"algorithm": "exact", "connect": False}


def make_features(kind, n_samples, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "ties":
        return rng.integers(0, 3, (n_samples, 5)).astype(float)
    return rng.random((n_samples, 37)) * (rng.random((n_samples, 37)) < 0.25)


def make_queries(kind, X):
    return np.array(
        [q for q in make_features(kind, 60, 1) if not (q == X).all(1).any()]
    )


def get_column_indices(graph):
    return graph.indices.reshape(graph.shape[0], -1)


@pytest.mark.parametrize("to_format", FORMATS)
@pytest.mark.parametrize("kind", ["real", "ties"])
@pytest.mark.parametrize("metric", list(METRICS))
def test_nearest_neighbors_match_reference(metric, kind, to_format):
    X = make_features(kind, 150)
    X[7] = 0
    distances = reference.compute_distances(X, X, metric)
    expected = reference.sort_neighbors(distances, is_fit=True)[:, :7]
    builder = KNNGraph(7, metric=metric, **EXACT).fit(to_format(X))
    assert_array_equal(builder.neighbors_, expected)
    costs = np.take_along_axis(builder.costs_.toarray(), expected, 1)
    assert costs.min() > 0
    assert_allclose(costs, np.take_along_axis(distances, expected, 1), 1e-7, 1e-7)

    Q = make_queries(kind, X)
    expected = reference.sort_neighbors(
        reference.compute_distances(Q, X, metric), is_fit=False
    )[:, :7]
    for to_query_format in (np.asarray, sparse.csr_array):
        assert_array_equal(
            get_column_indices(builder.transform(to_query_format(Q))), np.sort(expected)
        )


@pytest.mark.parametrize("to_format", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("depth", [6, 20, 149])
@pytest.mark.parametrize("kind", ["real", "ties"])
@pytest.mark.parametrize("metric", list(METRICS))
def test_mutual_ranks_match_reference(metric, kind, depth, to_format):
    X = make_features(kind, 150)
    distances = reference.compute_distances(X, X, metric)
    neighbors, scores = reference.fit_mutual_ranks(distances, 6, depth)
    builder = RankKNNGraph(6, metric=metric, depth=depth, **EXACT).fit(to_format(X))
    assert_array_equal(builder.neighbors_, neighbors)
    assert_array_equal(
        np.take_along_axis(builder.costs_.toarray(), neighbors, 1), scores
    )

    Q = make_queries(kind, X)
    forward = reference.compute_distances(Q, X, metric)
    neighbors, _ = reference.query_mutual_ranks(distances, forward, forward.T, 6, depth)
    assert_array_equal(
        get_column_indices(builder.transform(to_format(Q))), np.sort(neighbors)
    )


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    arrays(
        int,
        st.tuples(st.integers(4, 40), st.integers(1, 4)),
        elements=st.integers(0, 3),
    ),
    st.integers(1, 3),
    st.integers(3, 40),
)
def test_mutual_ranks_on_small_integer_grids(X, k, depth):
    depth = min(depth, len(X) - 1)
    expected, _ = reference.fit_mutual_ranks(
        reference.compute_distances(X, X, "l1"), k, depth
    )
    assert_array_equal(RankKNNGraph(k, depth=depth).fit(X).neighbors_, expected)


def test_mutual_ranks_when_lists_exceed_the_cache(monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 60))
    monkeypatch.setattr("sklearn_ssgraph._neighbors._mutual_ranks.MAX_CACHE_BYTES", 1)
    expected, _ = reference.fit_mutual_ranks(
        reference.compute_distances(X, X, "l1"), 3, 200
    )
    assert_array_equal(RankKNNGraph(3, depth=200, **EXACT).fit(X).neighbors_, expected)


@pytest.mark.parametrize("to_format", [np.asarray, sparse.csr_array])
def test_contextual_neighbors_match_reference(to_format):
    X, Q = make_features("real", 120), make_features("real", 30, 1)
    distances = reference.compute_distances(X, X, "context", 15)
    forward = reference.compute_distances(Q, X, "context", 15)
    centroids = reference.compute_centroids(X, X, 15)

    builder = ContextDistance(5, n_context=15, **EXACT).fit(to_format(X))
    expected = reference.sort_neighbors(distances, is_fit=True)[:, :5]
    assert_array_equal(builder.neighbors_, expected)
    assert_allclose(
        np.take_along_axis(builder.costs_.toarray(), expected, 1),
        np.take_along_axis(1 - reference.compute_omega(X, X, centroids), expected, 1),
        atol=1e-7,
    )
    expected = np.sort(reference.sort_neighbors(forward, is_fit=False)[:, :5])
    assert_array_equal(get_column_indices(builder.transform(to_format(Q))), expected)

    builder = RankKNNGraph(5, metric="context", n_context=15, depth=40, **EXACT)
    expected, _ = reference.fit_mutual_ranks(distances, 5, 40)
    assert_array_equal(builder.fit(to_format(X)).neighbors_, expected)
    reverse = reference.compute_dissimilarities(X, Q, centroids)
    expected, _ = reference.query_mutual_ranks(distances, forward, reverse, 5, 40)
    assert_array_equal(
        get_column_indices(builder.transform(to_format(Q))), np.sort(expected)
    )


def test_contextual_search_ranks_a_duplicate_first():
    X = make_features("real", 80)
    X[70] = X[3]
    neighbors = ContextDistance(5, n_context=10).fit(X).neighbors_
    assert (neighbors[3, 0], neighbors[70, 0]) == (70, 3)


@pytest.mark.parametrize("builder", [KNNGraph, RankKNNGraph])
def test_precomputed_equals_features(builder):
    X, Q = make_features("real", 90), make_features("real", 20, 1)
    from_features = builder(4).fit(X)
    precomputed = builder(4, metric="precomputed").fit(
        pairwise_distances(X, metric="l1")
    )
    assert_array_equal(precomputed.neighbors_, from_features.neighbors_)
    rows = precomputed.transform(pairwise_distances(Q, X, metric="l1"))
    assert_array_equal(rows.toarray(), from_features.transform(Q).toarray())


def test_asymmetric_precomputed_distances():
    distances = np.random.default_rng(0).random((50, 50))
    builder = RankKNNGraph(4, metric="precomputed", depth=20).fit(distances)
    assert_array_equal(
        builder.neighbors_, reference.fit_mutual_ranks(distances, 4, 20)[0]
    )


def test_sparse_precomputed_distances():
    X = make_features("real", 90)
    distances = kneighbors_graph(X, 8, mode="distance", metric="l1")
    builder = KNNGraph(5, metric="precomputed").fit(distances)
    assert_array_equal(builder.neighbors_, KNNGraph(5).fit(X).neighbors_)
    with pytest.raises(ValueError, match="stores 8 neighbours, fewer than k=9"):
        KNNGraph(9, metric="precomputed").fit(distances)


@pytest.mark.parametrize("metric", ["manhattan", "cityblock", "euclidean", "minkowski"])
def test_scikit_learn_metric_aliases(metric):
    X = make_features("real", 60)
    graph = KNNGraph(4, metric=metric, connect=False).fit_transform(X)
    assert_array_equal(graph.toarray(), kneighbors_graph(X, 4, metric=metric).toarray())


@pytest.mark.parametrize("metric", ["l1", "l2", "chi2"])
@pytest.mark.parametrize("kind", ["uniform", "ties", "close", "tiny", "huge"])
def test_float32_matches_float64(metric, kind):
    rng = np.random.default_rng(0)
    X = rng.random((900, 30), np.float32)
    if kind == "ties":
        X = X[:, :5].round()
    elif kind == "close":  # Distances that only float64 resolves.
        X[:, 0] = 1e9 * np.arange(900).clip(max=1)
    else:
        X *= np.float32({"uniform": 1, "tiny": 1e-40, "huge": 3e38}[kind])
    neighbors32, neighbors64 = (
        KNNGraph(4, metric=metric, algorithm="exact").fit(X.astype(dtype)).neighbors_
        for dtype in (np.float32, np.float64)
    )
    assert_array_equal(neighbors32, neighbors64)
