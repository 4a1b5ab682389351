"""Poisson learning, against the pseudo-inverse and GraphLearning."""

import pickle

import graphlearning
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse
from sklearn.datasets import load_digits, make_blobs
from sklearn.pipeline import make_pipeline

from sklearn_ssgraph import KNNGraph, PoissonClassifier
from sklearn_ssgraph.model_selection import mask_labels

X, Y_TRUE = (array[:600] for array in load_digits(return_X_y=True))
Y = mask_labels(Y_TRUE, per_class=1, random_state=0)
LABELED_INDICES = np.flatnonzero(Y >= 0)
W = KNNGraph(15, connect=False).fit_transform(X)
W = sparse.csr_matrix(W.maximum(W.T))


def test_potentials_match_closed_form():
    degrees, rhs = np.ravel(W.sum(axis=1)), np.zeros((600, 10))
    rhs[LABELED_INDICES] = np.eye(10)[Y[LABELED_INDICES]] - 0.1
    expected = linalg.pinvh(np.diag(degrees) - W.toarray()) @ rhs
    expected -= degrees @ expected / degrees.sum()
    model = PoissonClassifier().fit(W, Y)
    assert_allclose(model.potentials_, expected, atol=1e-7)
    assert_array_equal(model.transduction_, expected.argmax(axis=1))
    reference_labels = graphlearning.ssl.poisson(W, tol=1e-10).fit_predict(
        LABELED_INDICES, Y[LABELED_INDICES]
    )
    assert_array_equal(model.transduction_, reference_labels)


def test_mbo_agrees_with_graphlearning_and_improves_accuracy():
    class_prior = np.bincount(Y_TRUE) / 600
    labels = PoissonClassifier(mbo=True, class_prior=class_prior).fit_predict(W, Y)
    reference_labels = graphlearning.ssl.poisson_mbo(W, class_prior).fit_predict(
        LABELED_INDICES, Y[LABELED_INDICES]
    )
    assert (labels == reference_labels).mean() > 0.93
    labels_without_mbo = PoissonClassifier().fit_predict(W, Y)
    assert (labels == Y_TRUE).mean() > (labels_without_mbo == Y_TRUE).mean()


@pytest.mark.parametrize("mbo", [False, True])
def test_class_fractions_match_class_prior(mbo):
    class_prior = np.arange(5, 15) / 95
    labels = PoissonClassifier(mbo=mbo, class_prior=class_prior).fit_predict(W, Y)
    assert_allclose(np.bincount(labels) / 600, class_prior, atol=0.01)


@pytest.mark.parametrize("mbo", [False, True])
def test_connected_components_are_solved_separately(mbo):
    path = np.eye(4, k=1)
    model = PoissonClassifier(mbo=mbo, graph="precomputed")
    y = [0, -1, -1, -1, 1, -1, -1, -1, 1, -1, -1, 2, -1, 0, -1]
    with pytest.warns(UserWarning, match="No label can reach 2"):
        model.fit(sparse.block_diag([path] * 3 + [[[0]]] * 3), y)
    if not mbo:
        assert model.transduction_[8:12].tolist() == [1, 1, 2, 2]
    assert model.transduction_[:8].tolist() == [0] * 4 + [1] * 4
    assert model.transduction_[13] == 0


def test_bridges_only_label_unlabeled_components():
    X, blob_ids = make_blobs(
        [60] * 3, centers=[[0, 0], [50, 0], [80, 0]], random_state=0
    )
    y_true, y = np.where(blob_ids == 0, X[:, 0] > 0, 2), np.full(180, -1)
    # Blob 0 has a label at each end, blob 1 has one label, and blob 2 has none.
    y[X[:, 0].argmin()] = 0
    y[np.where(blob_ids == 0, X[:, 0], 0).argmax()] = 1
    y[blob_ids.tolist().index(1)] = 2
    model = PoissonClassifier(graph=KNNGraph()).fit(X, y)
    assert (model.transduction_ == y_true).mean() > 0.9
    assert (
        model.confidence_[blob_ids == 2].max() < model.confidence_[blob_ids == 1].min()
    )


def test_edge_with_weight_of_bridge_is_ordinary_edge():
    weights = np.array([1, 1, 1, 0.01, 1, 1, 1])
    W = sparse.diags_array([weights, weights], offsets=[-1, 1]).tocsr()
    y = np.array([0, -1, -1, 1, -1, -1, -1, 1])
    model = PoissonClassifier(graph="precomputed").fit(W, y)
    sources = np.where(y[:, None] < 0, 0, np.eye(2)[y] - [1 / 3, 2 / 3])
    degrees = W.sum(axis=1)
    expected = linalg.pinv(np.diag(degrees) - W.toarray()) @ sources
    expected -= degrees @ expected / degrees.sum()
    assert_allclose(model.potentials_, expected, atol=1e-6)


@pytest.mark.parametrize("n_duplicates", [0, 90])
def test_bridges_are_recorded_on_builder_output(n_duplicates):
    X, blob_ids = make_blobs(90, centers=[[0, 0], [50, 0], [80, 0]], random_state=0)
    X = np.vstack([X, X[:n_duplicates]])
    y = np.full(len(X), -1)
    y[:9] = np.where(blob_ids[:9] == 0, np.arange(9) % 2, 2)
    expected = PoissonClassifier(graph=KNNGraph()).fit(X, y)
    assert len(expected.graph_state_.bridges) >= 2

    pipeline = make_pipeline(KNNGraph(), PoissonClassifier()).fit(X, y)
    assert_array_equal(pipeline[-1].potentials_, expected.potentials_)
    graph = pickle.loads(pickle.dumps(KNNGraph().fit_transform(X)))
    model = PoissonClassifier(graph="precomputed")
    assert_array_equal(model.fit(graph, y).potentials_, expected.potentials_)
    # Across an unrecorded weak edge, the potential drops by about 1 / 0.01.
    max_potential = abs(expected.potentials_).max()
    assert abs(model.fit(graph.copy(), y).potentials_).max() > 10 * max_potential
    assert (
        abs(model.fit(pipeline[0].transform(X), y).potentials_).max()
        < 2 * max_potential
    )
