"""The edge recall of the default, approximate search, on many kinds of data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs

from sklearn_ssgraph import KNNGraph, RankKNNGraph
from sklearn_ssgraph._neighbors import _ivf, _self_join
from sklearn_ssgraph._neighbors._contextual import ContextualIndex

N_TRAIN, N_QUERIES = 5000, 200


def make_features(kind, n_samples=N_TRAIN + N_QUERIES):
    rng = np.random.default_rng(0)
    latent = make_blobs(n_samples, 5, centers=12, cluster_std=2, random_state=0)[0]
    X = latent @ rng.normal(size=(5, 40)) + rng.normal(size=(n_samples, 40))
    match kind:
        case "noise":
            return rng.normal(size=(n_samples, 40))
        case "pixels":
            return (X + 100).clip(0, 255).astype(np.uint8)
        case "unequal_scales":
            return X * np.geomspace(1e-3, 1e4, 40)
        case "outliers":
            X[rng.integers(n_samples, size=5)] *= 1e5
        case "heavy_tails":
            return np.exp(X / 6)
        case "duplicates":
            return X[rng.integers(n_samples // 20, size=n_samples)]
        case "offset":
            return X + 1e7
        case "tight_cluster":
            X[: n_samples // 4] = X[0] + X[: n_samples // 4] * 1e-4
            return rng.permutation(X)
    return X.astype(np.float32)


KINDS = [
    "blobs",
    "noise",
    "pixels",
    "unequal_scales",
    "outliers",
    "heavy_tails",
    "duplicates",
    "offset",
    "tight_cluster",
]
CASES = [
    *((kind, metric) for kind in KINDS for metric in ("l1", "l2")),
    ("blobs", "cosine"),
    ("offset", "cosine"),
    ("heavy_tails", "chi2"),
    ("blobs", "context"),
]


def compute_recall(actual, exact):
    actual, exact = actual == 1, exact == 1
    return actual.multiply(exact).sum() / exact.sum()


@pytest.mark.parametrize("builder", [KNNGraph(), RankKNNGraph()], ids=repr)
@pytest.mark.parametrize(("kind", "metric"), CASES)
def test_recall(builder, kind, metric):
    X, queries = np.split(make_features(kind), [N_TRAIN])
    graphs = []
    for algorithm in ("auto", "exact"):
        builder.set_params(metric=metric, algorithm=algorithm, connect=False)
        graphs.append((builder.fit_transform(X), builder.transform(queries)))
    assert compute_recall(graphs[0][0], graphs[1][0]) >= 0.95
    assert compute_recall(graphs[0][1], graphs[1][1]) >= 0.95


@pytest.mark.parametrize("metric", ["l1", "l2"])
def test_queries_outside_the_training_range(metric):
    X = make_features("blobs")
    queries = np.vstack([X[:50] * 3, X[:50] + 1e4])
    actual = KNNGraph(metric=metric).fit(X).transform(queries)
    exact = KNNGraph(metric=metric, algorithm="exact").fit(X).transform(queries)
    assert compute_recall(actual, exact) >= 0.95


@pytest.mark.parametrize("builder", [KNNGraph, RankKNNGraph])
def test_result_is_independent_of_threads_and_batches(builder):
    X, queries = np.split(make_features("blobs", 12_000), [11_900])
    serial, threaded = (builder(n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    assert_array_equal(serial.neighbors_, threaded.neighbors_)
    rows = threaded.transform(queries)
    for i in range(0, 100, 9):
        assert_array_equal(serial.transform(queries[[i]]).indices, rows[[i]].indices)


def test_result_is_independent_of_row_order_with_constant_features():
    X = np.kron(np.random.default_rng(0).random((5000, 48)), [0, 1])
    order = np.random.default_rng(1).permutation(len(X))
    shuffled = order[KNNGraph().fit(X[order]).neighbors_]
    assert (shuffled != KNNGraph().fit(X).neighbors_[order]).mean() < 1e-3


def measure_edge_recall(builder, X, queries=None):
    graphs = [
        fitted.fit(X).transform(X if queries is None else queries)
        for fitted in (
            clone(builder).set_params(algorithm=algorithm, connect=False)
            for algorithm in ("exact", "auto")
        )
    ]
    return graphs[0].multiply(graphs[1]).nnz / graphs[0].nnz


def get_shifted_recall_target(builder):
    """Return the documented recall for queries unlike all the training samples.

    Their reverse ranks are deep, where interpolation is the least accurate.
    """
    return 0.9 if isinstance(builder, RankKNNGraph) else 0.95


BUILDERS = [
    RankKNNGraph(),
    KNNGraph(),
    KNNGraph(metric="l2"),
    KNNGraph(metric="cosine"),
]


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
@pytest.mark.parametrize("outlier", [1e4, 1e8, 3e38, -3e38])
def test_one_huge_outlier(builder, outlier):
    X, _ = load_digits(return_X_y=True)
    X[7] = outlier
    assert measure_edge_recall(builder, X) > 0.95


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
@pytest.mark.parametrize("size", [30, 200, 500])
def test_cluster_smaller_than_the_quantization_step(builder, size):
    X = np.random.default_rng(0).normal(size=(5000, 16))
    X[:size] = X[0] + 1e-3 * X[:size]
    assert measure_edge_recall(builder, X, X[:size]) > 0.95


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_queries_off_the_grid_of_the_training_samples(builder):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(5000, 30))
    recall = measure_edge_recall(builder, X, rng.random((200, 30)))
    assert recall >= get_shifted_recall_target(builder)


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
def test_queries_far_from_the_training_samples(builder):
    X, _ = make_blobs(12_000, 20, centers=100, random_state=0)
    recall = measure_edge_recall(builder, X, X[:200] + 5)
    assert recall >= get_shifted_recall_target(builder)


@pytest.mark.parametrize("builder_class", [KNNGraph, RankKNNGraph])
def test_contextual_search_in_two_dimensions(builder_class):
    X = np.random.default_rng(0).normal(size=(4000, 2))
    assert measure_edge_recall(builder_class(metric="context"), X) > 0.95


@pytest.mark.parametrize("builder_class", [KNNGraph, RankKNNGraph])
@pytest.mark.parametrize("n_duplicates", [0, 150])
def test_contextual_search_in_high_dimensions_avoids_brute_force(
    builder_class, n_duplicates, monkeypatch
):
    X = np.random.default_rng(0).normal(size=(2101, 300)) * np.geomspace(1, 0.1, 300)
    X[:n_duplicates] = X[0]
    X, queries = X[:2000], np.vstack([X[2000:], 30 * X[-5:]])
    exact = builder_class(metric="context", algorithm="exact").fit(X)
    expected = exact.transform(X), exact.transform(queries)

    row_counts, compute = [], ContextualIndex.compute_distance_matrix

    def count_rows(self, block):
        row_counts.append(block.n_rows)
        return compute(self, block)

    monkeypatch.setattr(ContextualIndex, "compute_distance_matrix", count_rows)
    actual = builder_class(metric="context").fit(X)
    assert sum(row_counts) < len(X) / 4
    assert compute_recall(actual.transform(X), expected[0]) > 0.98
    assert compute_recall(actual.transform(queries), expected[1]) > 0.95


@pytest.mark.parametrize("builder_class", [KNNGraph, RankKNNGraph])
@pytest.mark.parametrize("n_unique", [3, 12, 300])
def test_duplicates_give_the_exact_graph(builder_class, n_unique):
    rng = np.random.default_rng(0)
    rows = rng.integers(0, 50, (n_unique + 20, 40))
    X = rows[rng.zipf(1.3, 3000) % n_unique]
    auto, exact = (
        builder_class(algorithm=algorithm).fit(X) for algorithm in ("auto", "exact")
    )
    assert (auto.neighbors_ == exact.neighbors_).mean() > 0.99
    assert connected_components(auto.costs_, directed=False)[0] == 1
    assert (
        compute_recall(auto.transform(rows[-20:]), exact.transform(rows[-20:])) > 0.95
    )


@pytest.mark.parametrize("margin", [2.5, -1])
def test_self_join_is_independent_of_threshold_estimates(margin, monkeypatch):
    X = np.random.default_rng(0).random((1500, 60))
    monkeypatch.setattr(_self_join, "THRESHOLD_MARGIN", margin)
    actual = RankKNNGraph(depth=400).fit(X)
    monkeypatch.setattr(_ivf, "MAX_SELF_JOIN_ENTRIES", 0)
    expected = RankKNNGraph(depth=400).fit(X)
    assert (actual.costs_ != expected.costs_).nnz == 0
    assert (actual.transform(X + 0.1) != expected.transform(X + 0.1)).nnz == 0


def test_queries_that_vary_in_dropped_features():
    X, queries = np.split(make_features("unequal_scales"), [N_TRAIN])
    X[:, 15] *= 10
    queries[:, 15] *= 1e7
    assert measure_edge_recall(KNNGraph(metric="l2"), X, queries) > 0.95
