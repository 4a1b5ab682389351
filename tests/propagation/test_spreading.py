"""Reachability, convergence and confidence of propagation on ill-conditioned graphs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel

from sklearn_ssgraph import (
    DRClassifier,
    GFHFClassifier,
    KNNGraph,
    LGCClassifier,
    QCClassifier,
    RankKNNGraph,
)
from sklearn_ssgraph.model_selection import mask_labels

from .graphs import make_column, make_endpoint_labels, make_graph, make_path_graph


@pytest.mark.parametrize("n_nodes", [200, 3000])
@pytest.mark.parametrize(
    "model",
    [
        LGCClassifier(),
        LGCClassifier(0.5),
        LGCClassifier(0.01),
        GFHFClassifier(),
        QCClassifier(),
    ],
    ids=repr,
)
def test_long_chain(model, n_nodes):
    model.fit(make_path_graph(n_nodes), make_endpoint_labels(n_nodes))
    assert_array_equal(model.transduction_, np.arange(n_nodes) >= n_nodes // 2)
    assert model.reached_.all()
    assert (np.diff(model.confidence_[: n_nodes // 2]) < 0).all()


def test_long_chain_is_not_dominated_by_teleportation():
    labels = DRClassifier().fit_predict(
        make_path_graph(3000), make_endpoint_labels(3000)
    )
    assert_array_equal(labels, np.arange(3000) >= 1500)


@pytest.mark.parametrize("method", [LGCClassifier, GFHFClassifier, QCClassifier])
def test_long_directed_chains(method):
    W = sparse.block_diag([sparse.eye_array(400, k=1)] * 2, format="csr")
    y = np.full(800, -1)
    y[[399, 799]] = 5, 2
    model = method(symmetric=False).fit(W, y)
    assert_array_equal(model.transduction_, np.repeat([5, 2], 400))


@pytest.mark.parametrize("symmetric", [True, False])
def test_early_stopping_warns_and_labels_every_sample(classifier, symmetric):
    W = make_path_graph(200).tolil()
    W[0, 2] = 1
    model = classifier(max_iter=2, symmetric=symmetric)
    with pytest.warns(ConvergenceWarning, match="max_iter=2 steps"):
        model.fit(W, make_endpoint_labels(200))
    assert_array_equal(model.transduction_[[5, 90, 110, 195]], [0, 0, 1, 1])


def test_unreached_features(classifier):
    X, y = make_column(0, 1, 10, 11, 20, 21), [0, -1, 1, -1, -1, -1]
    predicted = classifier(graph=KNNGraph(1)).fit_predict(X, y)
    assert_array_equal(predicted, [0, 0, 1, 1, 1, 1])
    with pytest.warns(UserWarning, match="No label can reach 2 of the 6"):
        model = classifier(graph=KNNGraph(1, connect=False)).fit(X, y)
    with pytest.warns(UserWarning, match="No label can reach 1 of the 2"):
        assert_allclose(model.predict_proba(make_column(-1e3, 20.2))[1], 0.5)


def test_unreached_precomputed(classifier):
    with pytest.warns(UserWarning, match="label prior") as records:
        model = classifier().fit(
            make_graph(6, (0, 1), (2, 3), (4, 5)), [0, -1, 1, 1, -1, -1]
        )
    assert len(records) == 1
    assert_allclose(model.label_distributions_[4:], [[1 / 3, 2 / 3]] * 2)
    assert_array_equal(model.reached_, [1, 1, 1, 1, 0, 0])
    assert_array_equal(model.confidence_[4:], 0)


def test_graph_without_edges(classifier):
    with pytest.warns(UserWarning, match="reach 1 of the 3"):
        model = classifier(graph="precomputed").fit(np.zeros((3, 3)), [1, 0, -1])
    assert_array_equal(model.transduction_[:2], [1, 0])


@pytest.mark.parametrize("method", [LGCClassifier, GFHFClassifier, QCClassifier])
def test_directed_graph(method):
    W = sparse.csr_array(([1.0, 1.0], ([0, 2], [1, 3])), shape=(4, 4))
    assert_array_equal(method().fit_predict(W, [0, -1, 1, -1]), [0, 0, 1, 1])
    directed = method(symmetric=False)
    assert_array_equal(directed.fit_predict(W, [-1, 0, -1, 1]), [0, 0, 1, 1])
    with pytest.warns(UserWarning, match="label prior"):
        assert_array_equal(directed.fit(W, [0, -1, 1, -1]).reached_, [1, 0, 1, 0])


def test_distant_query(classifier):
    model = classifier(graph=KNNGraph(1, weights="gaussian"))
    model.fit(make_column(0, 1, 10, 11), [0, 0, 1, 1])
    assert_array_equal(model.predict([[1e6]]), [1])
    assert_allclose(model.predict_proba([[1e6]]).sum(), 1)


def test_predict_matches_transduction(classifier):
    X, y = load_digits(return_X_y=True)
    y = mask_labels(y, 0.05, random_state=0)
    model = classifier().fit(X, y)
    graph = model.graph_.transform(X).toarray()
    _, inverse, counts = np.unique(
        graph, axis=0, return_inverse=True, return_counts=True
    )
    is_unique = counts[inverse] == 1
    assert is_unique.mean() > 0.9
    assert_array_equal(model.predict(X)[is_unique], model.transduction_[is_unique])
    assert_array_equal(
        model.predict_proba(X)[is_unique], model.label_distributions_[is_unique]
    )


@pytest.mark.parametrize("cluster_size", [20, 2000])
def test_bridged_cluster(classifier, cluster_size):
    X, cluster = make_blobs(
        [cluster_size] * 3, centers=[[0, 0], [50, 0], [120, 0]], random_state=0
    )
    y = mask_labels(np.where(cluster < 2, cluster, -1), per_class=2, random_state=0)
    model = classifier().fit(X, y)
    assert model.confidence_[cluster == 2].max() < model.confidence_[cluster < 2].min()
    if classifier is not DRClassifier:  # Teleportation outweighs a bridge.
        assert (model.transduction_[cluster == 2] == 1).all()


def test_duplicate_rows(classifier):
    X = np.vstack([np.random.default_rng(0).random((30, 3)), np.ones((30, 3))])
    y = np.r_[0, [-1] * 58, 1]
    model = classifier(graph=RankKNNGraph(weights="gaussian")).fit(X, y)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_class_mass_normalization():
    y = [0, 0, 0, -1, -1, 1]
    for class_prior, expected in [
        (None, [0, 1]),
        ("labels", [0, 0]),
        ("uniform", [0, 1]),
        ([0.1, 0.9], [1, 1]),
        ({1: 1, 0: 9}, [0, 0]),
    ]:
        labels = GFHFClassifier(class_prior=class_prior).fit_predict(
            make_path_graph(6), y
        )
        assert_array_equal(labels, [0, 0, 0, *expected, 1])


def test_result_is_independent_of_n_jobs(classifier):
    X, y = make_blobs(3000, 5, centers=20, cluster_std=3, random_state=0)
    W, y = KNNGraph().fit_transform(X), mask_labels(y, per_class=2, random_state=0)
    serial, threaded = (classifier(n_jobs=n_jobs).fit(W, y) for n_jobs in (1, 3))
    assert_array_equal(serial.label_distributions_, threaded.label_distributions_)


@pytest.mark.parametrize("scale", [1e-200, 1e-12, 1e12, 1e200])
@pytest.mark.parametrize("method", [LGCClassifier, GFHFClassifier, DRClassifier])
def test_result_is_invariant_to_weight_scale(method, scale):
    model = method(graph="precomputed")
    expected = model.fit(
        make_path_graph(12), make_endpoint_labels(12)
    ).label_distributions_
    model.fit(make_path_graph(12) * scale, make_endpoint_labels(12))
    assert_allclose(model.label_distributions_, expected, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-10, 1e-30])
@pytest.mark.parametrize("symmetric", [True, False])
def test_almost_disconnected_cluster(scale, symmetric):
    W = np.zeros((9, 9))
    W[4:, 4:] = W[0, 2] = W[1, 3] = 1
    W[2, 4], W[3, 5] = 3 * scale, scale
    W = np.maximum(W, W.T)
    W[0, 2] = 2
    model = GFHFClassifier(graph="precomputed", symmetric=symmetric)
    model.fit(W, [0, 1] + [-1] * 7)
    assert_allclose(model.label_distributions_[4:], [[0.75, 0.25]] * 5, atol=1e-5)


@pytest.mark.parametrize("gamma", [0.05, 0.3])
def test_narrow_rbf_kernel(gamma):
    X, y = (part[:400] for part in load_digits(return_X_y=True))
    model = GFHFClassifier(graph="precomputed")
    predicted = model.fit_predict(rbf_kernel(X, gamma=gamma), np.r_[y[:30], [-1] * 370])
    assert (predicted == y).mean() > 0.875
