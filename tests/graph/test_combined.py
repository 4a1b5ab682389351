"""`CombinedGraph`, against the definitions in plain NumPy."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_ssgraph as ssg
from sklearn_ssgraph import CombinedGraph, KNNGraph, RankKNNGraph
from sklearn_ssgraph._neighbors._averaged import AveragedIndex
from sklearn_ssgraph.datasets import load_photo_patches
from sklearn_ssgraph.model_selection import LabeledKFold

VIEWS = [slice(0, 3), slice(3, 7), slice(7, 9)]
X, X_NEW = np.split(
    np.random.default_rng(0).random((140, 9)) * np.logspace(0, 4, 9), [120]
)
METHODS = [
    (RankKNNGraph, "union"),
    (KNNGraph, "union"),
    (RankKNNGraph, "scores"),
    (KNNGraph, "scores"),
]


def compute_edge_recall(graph, exact_graph):
    return graph.multiply(exact_graph).nnz / exact_graph.nnz


@pytest.mark.parametrize("builder_class", [KNNGraph, RankKNNGraph])
def test_union_is_elementwise_maximum(builder_class):
    builder = builder_class(4, weights="gaussian", connect=False)
    union = CombinedGraph(VIEWS, builder).fit(X)
    for queries in X, X_NEW:
        view_graphs = [
            clone(builder).fit(X[:, v]).transform(queries[:, v]) for v in VIEWS
        ]
        expected = np.max([graph.toarray() for graph in view_graphs], axis=0)
        assert_allclose(union.transform(queries).toarray(), expected)
    assert union.neighbors_.shape == (120, 4)
    assert_array_equal(union.costs_.indices, union.transform(X).indices)


@pytest.mark.parametrize("algorithm", ["auto", "exact"])
@pytest.mark.parametrize("metric", ["cityblock", "euclidean", "cosine"])
def test_averaged_distances_match_reference(metric, algorithm):
    builder = KNNGraph(5, metric=metric, connect=False, algorithm=algorithm)
    combined = CombinedGraph(VIEWS, builder, "scores").fit(X)
    view_distances = [
        cdist(np.vstack([X, X_NEW])[:, v], X[:, v], metric) for v in VIEWS
    ]
    mean_distances = np.mean(
        [D / (D[:120].sum() / (120 * 119)) for D in view_distances], axis=0
    )
    np.fill_diagonal(mean_distances, np.inf)
    assert_array_equal(combined.neighbors_, mean_distances[:120].argsort()[:, :5])
    assert_allclose(
        combined.costs_.sum(), np.sort(mean_distances[:120])[:, :5].sum(), rtol=1e-6
    )
    actual = combined.transform(X_NEW).indices.reshape(20, 5)
    assert_array_equal(actual, np.sort(mean_distances[120:].argsort()[:, :5]))


@pytest.mark.parametrize("depth", [5, 20, 119])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_rank_sums_match_reference(depth, container):
    builder = RankKNNGraph(5, depth=depth, connect=False)
    combined = CombinedGraph(VIEWS, builder, "scores").fit(container(X))
    forward_ranks, reverse_ranks, is_candidate = 0, 0, False
    for view in VIEWS:
        distances = cdist(np.vstack([X, X_NEW])[:, view], X[:, view], "cityblock")
        np.fill_diagonal(distances, np.inf)
        ranks = distances.argsort().argsort() + 1
        is_nearer = distances[None, :120] <= distances[120:, :, None]
        query_ranks = 1 + is_nearer.sum(axis=2)
        forward_ranks += ranks.clip(max=depth)
        reverse_ranks += np.vstack([ranks[:120].T, query_ranks]).clip(max=depth)
        is_candidate |= ranks <= depth
    scores = np.where(is_candidate, forward_ranks + reverse_ranks, np.inf)
    expected = np.lexsort((forward_ranks, scores))[:, :5]
    assert_array_equal(combined.neighbors_, expected[:120])
    assert combined.costs_.sum() == np.sort(scores[:120])[:, :5].sum()
    actual = combined.transform(container(X_NEW)).indices.reshape(20, 5)
    assert_array_equal(actual, np.sort(expected[120:]))


@pytest.mark.parametrize("metric", ["l1", "context"])
def test_rank_sum_of_single_view_matches_builder(metric):
    builder = RankKNNGraph(5, metric=metric, n_context=10, depth=30)
    combined = CombinedGraph([slice(None)], builder, "scores")
    assert_array_equal(combined.fit(X).neighbors_, builder.fit(X).neighbors_)


@pytest.mark.parametrize(("builder_class", "method"), METHODS)
def test_approximate_graph_recall_and_connectivity(builder_class, method):
    X, _ = make_blobs(2000, 60, centers=6, random_state=0)
    views = [slice(0, 20), slice(20, 60)]
    builders = builder_class(algorithm="auto"), builder_class(algorithm="exact")
    auto, exact = (
        CombinedGraph(views, builder, method).fit_transform(X) for builder in builders
    )
    assert compute_edge_recall(auto == 1, exact == 1) > 0.95
    assert connected_components(auto, directed=False)[0] == 1
    assert (auto.data < 1).sum() == 2 * 5


@pytest.mark.parametrize("metric", ["l1", "l2", "sqeuclidean", "cosine", "chi2"])
def test_averaged_distances_avoid_brute_force_on_heterogeneous_views(
    metric, monkeypatch
):
    rng = np.random.default_rng(0)
    X = rng.random((2200, 40)) * np.repeat([1e3, 1, 1e-3], [2, 30, 8])
    X[::5, 2:32] = 0
    X, X_new = X[:2000], X[2000:]
    views = [slice(0, 2), slice(2, 32), slice(32, 40)]
    exact = CombinedGraph(views, KNNGraph(metric=metric, algorithm="exact"), "scores")
    expected = exact.fit_transform(X), exact.transform(X_new)

    query_counts, original_method = [], AveragedIndex.compute_distance_matrix

    def count_queries(self, queries):
        query_counts.append(queries.n_rows)
        return original_method(self, queries)

    monkeypatch.setattr(AveragedIndex, "compute_distance_matrix", count_queries)
    auto = CombinedGraph(views, KNNGraph(metric=metric), "scores").fit(X)
    assert sum(query_counts) < len(X) / 10
    auto = pickle.loads(pickle.dumps(auto))
    for queries, exact_graph in zip((X, X_new), expected, strict=True):
        assert compute_edge_recall(auto.transform(queries), exact_graph) > 0.97


def make_averaged_graph(metric, **options):
    views = [slice(0, 10), slice(10, 20)]
    return CombinedGraph(views, KNNGraph(metric=metric, **options), "scores")


@pytest.mark.parametrize("metric", ["l1", "l2"])
@pytest.mark.parametrize(
    "scenario", ["heavy tails", "shifted queries", "offset", "huge queries"]
)
def test_averaged_distances_recall_on_badly_scaled_views(metric, scenario):
    rng = np.random.default_rng(0)
    X, is_first_view = rng.random((3100, 20)), np.repeat([1, 0], 10)
    match scenario:
        case "heavy tails":
            X = rng.lognormal(0, 3, X.shape)
        case "shifted queries":
            X[3000:] += 3 * is_first_view
        case "offset":
            X = 10 * X + 1e6 * is_first_view
        case "huge queries":
            X *= np.repeat([1e-6, 1e36], [3000, 100])[:, None]
    X, X_new = np.split(X.astype(np.float32), [3000])
    auto, exact = (
        make_averaged_graph(metric, algorithm=algorithm).fit(X)
        for algorithm in ("auto", "exact")
    )
    for queries, min_recall in (X, 0.98), (X_new, 0.93):
        recall = compute_edge_recall(auto.transform(queries), exact.transform(queries))
        assert recall > min_recall


def test_averaged_distances_sample_order_invariance_with_ties():
    rng = np.random.default_rng(0)
    X, permutation = rng.lognormal(0, 2, (2000, 20)), rng.permutation(2000)
    X[:, :10] = rng.integers(2, size=(2000, 1))
    shuffled = make_averaged_graph("l1").fit(X[permutation]).neighbors_
    original = make_averaged_graph("l1").fit(X).neighbors_
    assert_array_equal(permutation[shuffled], original[permutation])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_averaged_cosine_ignores_collinear_view(dtype):
    X = np.random.default_rng(0).random((200, 20))
    X = np.hstack([np.outer(X[:, 0], X[0, :10]), X[:, 10:]]).astype(dtype)
    expected = KNNGraph(metric="cosine").fit(X[:, 10:])
    actual = make_averaged_graph("cosine").fit(X)
    assert_array_equal(actual.neighbors_, expected.neighbors_)


def test_views_accept_column_names():
    frame = pd.DataFrame(X, columns=list("abcdefghi"))
    named = CombinedGraph([["a", "b", "c"], ("rest", slice("d", "i"))]).fit(frame)
    expected = CombinedGraph([[0, 1, 2], range(3, 9)]).fit(X)
    assert_array_equal(named.neighbors_, expected.neighbors_)


@pytest.fixture
def image_files(tmp_path):
    patches = load_photo_patches()
    paths = [tmp_path / f"{i}.png" for i in range(len(patches.images[::12]))]
    for image, path in zip(patches.images[::12], paths, strict=True):
        Image.fromarray(image).save(path)
    return paths, patches.target[::12]


def test_views_share_decoding_and_match_separate_fits(image_files, monkeypatch):
    paths, _ = image_files
    opened_paths, original_open = [], Image.open
    views = [
        ssg.HOGTransformer(size=32),
        ssg.DenseSIFTBoF(20, size=48),
        ssg.KeypointBoF("harris", "csift", n_words=1200, size=64),
        make_pipeline(ssg.ColorHistogram(), PCA(5, random_state=0)),
    ]
    view_graphs = [
        RankKNNGraph(3, connect=False).fit_transform(clone(v).fit_transform(paths))
        for v in views
    ]
    monkeypatch.setattr(
        Image, "open", lambda f: opened_paths.append(f.name) or original_open(f)
    )
    union = CombinedGraph(views, RankKNNGraph(3, connect=False))
    graph = union.fit_transform(iter(paths))
    assert sorted(opened_paths) == sorted(map(str, paths))
    assert_array_equal(graph.toarray(), sum(view_graphs).toarray() > 0)
    new_rows = pickle.loads(pickle.dumps(union)).transform(paths[:4])
    assert len(opened_paths) == len(paths) + 4
    assert new_rows.shape == (4, len(paths))
    assert not hasattr(views[1], "vocabulary_")


def test_grid_search_sets_view_parameters(image_files):
    views = [ssg.HOGTransformer(size=32), ("color", ssg.ColorHistogram())]
    model = ssg.Pipeline([CombinedGraph(views, RankKNNGraph(3)), ssg.LGCClassifier()])
    grid = {
        "combinedgraph__hogtransformer__cell_size": [4, 16],
        "combinedgraph__color": [ssg.ColorHistogram(3)],
        "combinedgraph__graph__k": [2],
    }
    search = GridSearchCV(model, grid, cv=LabeledKFold(2)).fit(*image_files)
    best = search.best_estimator_[0]
    assert best.views_.hogtransformer.cell_size in (4, 16)
    assert (best.views_.color.n_bins, best.k_) == (3, 2)
    assert views[0].cell_size == 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"views": None}, "must be a list of transformers"),
        ({"views": ssg.HOGTransformer()}, "must be a list of transformers"),
        ({"views": [3]}, "must be a transformer"),
        ({"views": [slice(5, 12)]}, "X has 9 feature"),
        ({"views": [[20]]}, "X has 9 feature"),
        ({"views": [("graph", slice(2))]}, "may not be named"),
        ({"graph": "rank"}, "must be a RankKNNGraph"),
        ({"graph": KNNGraph(metric="precomputed")}, "Views are features"),
        ({"method": "sum"}, "method='sum'"),
    ],
)
def test_invalid_parameter_raises(options, message):
    with pytest.raises(ValueError, match=message):
        CombinedGraph(**{"views": VIEWS} | options).fit(X)
