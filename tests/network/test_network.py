"""`SimilarityNetwork` on features whose structure is known."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import StandardScaler

from sklearn_ssgraph import (
    CombinedGraph,
    KNNGraph,
    Pipeline,
    RankKNNGraph,
    SimilarityNetwork,
)
from sklearn_ssgraph.network._communities import run_louvain

X, _ = make_blobs(300, 8, centers=4, random_state=0)


@pytest.fixture(scope="module")
def network():
    return SimilarityNetwork(KNNGraph(metric="l2", algorithm="exact")).fit(X)


def make_ring(positions):
    """Return points on a closed curve in 3-D, at `positions` in [0, 1)."""
    z = np.exp(2j * np.pi * positions)
    return np.c_[z.real, 0.5 * z.imag, 0.3 * (z**3).real]


def fit_groups(X, **params):
    return SimilarityNetwork(RankKNNGraph(**params)).fit(X).groups_


def test_tree_matches_the_dense_minimum_spanning_tree(network):
    expected = minimum_spanning_tree(cdist(X, X))
    assert network.tree_.nnz == len(X) - 1
    assert_allclose(np.sort(network.tree_.data), np.sort(expected.data), rtol=1e-7)


def test_neighbors(network):
    assert_array_equal(network.neighbors(7, 4), cdist(X, X)[7].argsort()[1:5])


def test_tree_path(network):
    tree = network.to_networkx()
    assert nx.is_tree(tree)
    for source, sink in (0, 0), (0, 1), (17, 250):
        expected = nx.shortest_path(tree, source, sink)
        assert network.path(source, sink, "tree").tolist() == expected


def test_shortest_path_minimizes_the_squared_rank_sums(network):
    ranks = cdist(X, X).argsort().argsort().clip(max=11)  # Beyond k=10, all are equal.
    graph = network.to_networkx(tree=False)
    for i, j, attributes in graph.edges(data=True):
        attributes["cost"] = (ranks[i, j] + ranks[j, i]) ** 2
    for source, sink in (0, 0), (0, 1), (17, 250):
        path = network.path(source, sink).tolist()
        assert (path[0], path[-1]) == (source, sink)
        expected = nx.shortest_path_length(graph, source, sink, "cost")
        assert nx.path_weight(graph, path, "cost") == expected


def test_shortest_path_crosses_the_edge_that_the_tree_omits():
    jitter = 0.3 * np.random.default_rng(0).random(72)
    network = SimilarityNetwork(KNNGraph()).fit(
        make_ring((np.arange(72) + jitter) / 72)
    )
    pairs = [(i, (i + 1) % 72) for i in range(72)]
    assert max(len(network.path(*pair)) for pair in pairs) == 2
    assert max(len(network.path(*pair, method="tree")) for pair in pairs) == 72


def test_graphml(network, tmp_path):
    names = [f"<é&{i}>" for i in range(len(X))]
    network.to_graphml(tmp_path / "network.graphml", tree=False, names=names)
    loaded = nx.read_graphml(tmp_path / "network.graphml", node_type=int)
    costs = network.graph_.costs_
    assert loaded.number_of_edges() == (costs + costs.T).nnz // 2
    assert loaded.nodes[5]["name"] == names[5]
    assert loaded.nodes[5]["group"] == network.groups_[5]
    nearest = network.neighbors(5, 1)[0]
    distance = np.linalg.norm(X[5] - X[nearest])
    assert loaded.edges[5, nearest]["cost"] == pytest.approx(distance)


@pytest.mark.parametrize("n_blobs", [2, 4, 15])
def test_groups_of_blobs(n_blobs):
    X, y = make_blobs(70 * n_blobs, 8, centers=n_blobs, random_state=0)
    graph = Pipeline([StandardScaler(), RankKNNGraph()])
    assert adjusted_rand_score(y, SimilarityNetwork(graph).fit(X).groups_) > 0.9


@pytest.mark.parametrize("n_samples", [36, 72, 700, 1500])
def test_ring_is_one_group_whose_coordinates_recover_the_angle(n_samples):
    jitter = 0.3 * np.random.default_rng(0).random(n_samples)
    positions = (np.arange(n_samples) + jitter) / n_samples
    network = SimilarityNetwork(RankKNNGraph(metric="l2")).fit(make_ring(positions))
    assert not network.groups_.any()
    actual, expected = network.coordinates_ @ [1, 1j], np.exp(2j * np.pi * positions)
    # The mean phase difference, up to rotation and reflection.
    coherences = [abs((z / abs(z) / expected).mean()) for z in (actual, actual.conj())]
    assert max(coherences) > np.cos(np.radians(15))


@pytest.mark.parametrize("X", [[[0], [1]], [[0], [1], [5]], [[0], [5], [1]]], ids=str)
def test_tiny_input(X):
    network = SimilarityNetwork(KNNGraph(1)).fit(X)
    order = np.argsort(np.ravel(X))  # On a line, the spanning tree is the sorted order.
    assert_array_equal(network.path(order[0], order[-1]), order)
    assert_array_equal(network.groups_, 0)
    assert np.isfinite(network.coordinates_).all()
    assert len(set(np.sign(np.diff(network.coordinates_[order, 0])))) == 1
    assert_allclose(network.coordinates_[:, 0].std(), 1)


def test_identical_samples():
    network = SimilarityNetwork(KNNGraph(1)).fit(np.zeros((40, 2)))
    assert_array_equal(network.groups_, 0)
    assert_array_equal(network.coordinates_, np.zeros((40, 2)))
    edges = network.tree_.tocoo()
    tree = nx.Graph(zip(edges.row, edges.col, strict=True))
    assert len(tree) == 40
    assert nx.is_tree(tree)
    for source in 0, 20:
        expected = nx.shortest_path(tree, source, 39)
        assert_array_equal(network.path(source, 39, "tree"), expected)
        assert network.path(source, 39)[[0, -1]].tolist() == [source, 39]


def test_pipeline_with_passthrough_step(network):
    graph = Pipeline([("skipped", "passthrough"), network.graph])
    actual = SimilarityNetwork(graph).fit(X).neighbors(np.uint64(3))
    assert_array_equal(actual, network.neighbors(3), strict=True)


def test_errors(network):
    with pytest.raises(ValueError, match="sink=300 must be below 300"):
        network.path(0, 300)
    with pytest.raises(ValueError, match="i=-1"):
        network.neighbors(-1)
    with pytest.raises(ValueError, match="one name for each"):
        network.to_networkx(names=["a"])
    for graph in "auto", StandardScaler():
        with pytest.raises(ValueError, match="must be a graph builder"):
            SimilarityNetwork(graph).fit(X)
    forest = SimilarityNetwork(KNNGraph(1, connect=False)).fit([[0], [1], [8], [9]])
    for method in "shortest", "tree":
        with pytest.raises(ValueError, match="connect=True"):
            forest.path(0, 3, method)
    with pytest.raises(ValueError, match="method='mst' must be one of"):
        network.path(0, 1, "mst")
    for resolution in 0, -1, np.inf, np.nan, "1":
        with pytest.raises(ValueError, match="resolution="):
            SimilarityNetwork(KNNGraph(), resolution=resolution).fit(X)


@pytest.mark.parametrize("seed", range(4))
def test_randomly_sampled_ring_has_at_most_two_groups(seed):
    X = make_ring(np.random.default_rng(seed).random(120))
    assert fit_groups(X, metric="l2").max() < 2


def test_adjacent_blobs_are_separate_groups():
    X, y = make_blobs(600, centers=[[0, 0], [5, 0], [0, 5]], random_state=2)
    counts = contingency_matrix(y, fit_groups(X))
    assert len(set(counts.argmax(axis=1))) == 3
    # Merging any two blobs would lower the purity to 2 / 3.
    assert counts.max(axis=0).sum() > 0.85 * len(y)


@pytest.mark.parametrize("n_features", [3, 5, 10, 100])
def test_large_cluster_is_one_group(n_features):
    X, y = make_blobs(3000, centers=40 * np.eye(3, n_features), random_state=0)
    assert adjusted_rand_score(y, fit_groups(X)) == 1


def test_fragments_do_not_merge_classes():
    X, y = make_blobs(500, centers=4.6 * np.eye(5, 50), random_state=4)
    assert adjusted_rand_score(y, fit_groups(X)) > 0.6


def test_small_class_is_not_merged_as_fragment():
    centers = np.outer([0, 7], np.eye(50)[0])
    X, y = make_blobs([300, 20], centers=centers, random_state=0)
    assert adjusted_rand_score(y, fit_groups(X)) > 0.8


def test_classes_stay_separate_in_small_collection():
    X, y = (part[:500] for part in load_digits(return_X_y=True))
    groups = fit_groups(X)
    assert contingency_matrix(y, groups).max(axis=0).sum() > 0.9 * len(y)
    assert groups.max() < 20


def test_resolution_sets_the_granularity():
    X = load_digits().data[:600]
    counts = [
        SimilarityNetwork(RankKNNGraph(), resolution=resolution).fit(X).groups_.max()
        + 1
        for resolution in (1e-30, 0.1, 1, 4, 1e6)
    ]
    assert counts[0] == 1
    assert counts == sorted(set(counts))
    assert counts[-1] > len(X) / 2


def test_objects_of_one_kind_are_one_group():
    # Each object has more views than k, so only bridges connect it to another one.
    rng = np.random.default_rng(0)
    kinds = rng.normal(size=(8, 64)).repeat(10, axis=0)
    objects = (kinds + 0.3 * rng.normal(size=kinds.shape)).repeat(15, axis=0)
    X = objects + 0.1 * rng.normal(size=objects.shape)
    network = SimilarityNetwork(RankKNNGraph()).fit(X)
    assert adjusted_rand_score(np.arange(8).repeat(150), network.groups_) == 1
    assert_allclose(network.coordinates_[:150].std(axis=0), 1)


@pytest.mark.parametrize(
    ("graph", "convert"),
    [
        (CombinedGraph([slice(4), slice(4, 8)]), np.asarray),
        (KNNGraph(metric="precomputed"), lambda X: cdist(X, X)),
        (KNNGraph(metric="context"), np.asarray),
        (KNNGraph(metric="chi2"), lambda X: sparse.csr_array(X - X.min())),
        (KNNGraph(metric="l2"), lambda X: 1e15 * X),
    ],
    ids=["views", "precomputed", "context", "sparse", "huge"],
)
def test_groups_for_each_kind_of_input(graph, convert):
    X, y = make_blobs(200, 8, centers=4, random_state=0)
    assert adjusted_rand_score(y, SimilarityNetwork(graph).fit(convert(X)).groups_) == 1


def test_louvain_reaches_the_modularity_of_networkx():
    graph = nx.les_miserables_graph()
    weights = nx.to_scipy_sparse_array(graph, dtype=float)
    for resolution in 0.5, 1.5:
        labels = run_louvain(weights / weights.sum(), resolution)
        actual, expected = (
            nx.community.modularity(graph, parts, resolution=resolution)
            for parts in (
                [set(np.array(graph)[labels == label]) for label in set(labels)],
                nx.community.louvain_communities(graph, resolution=resolution, seed=0),
            )
        )
        assert actual > expected - 0.01


def test_planar_blobs():
    X, y = make_blobs(300, centers=[[0, 0], [9, 0], [4, 9]], random_state=1)
    assert adjusted_rand_score(y, fit_groups(X)) == 1


@pytest.mark.parametrize(("k", "n_copies"), [(3, 1), (10, 2), (10, 12)])
def test_few_neighbors_and_exact_duplicates(k, n_copies):
    X = np.tile(make_ring(np.arange(72) / 72), (n_copies, 1))
    network = SimilarityNetwork(RankKNNGraph(k, metric="l2")).fit(X)
    assert not network.groups_.any()
    assert_array_equal(network.coordinates_[:72], network.coordinates_[-72:])


def test_tiny_collection_emits_no_warning():
    images = np.random.default_rng(0).random((2, 64, 64)).repeat(3, axis=0)
    assert SimilarityNetwork().fit(images).groups_.tolist() == [0, 0, 0, 1, 1, 1]


def test_index_at_the_maximum_of_its_dtype(network):
    assert_array_equal(network.neighbors(np.uint8(255)), network.neighbors(255))
