"""Each classifier against its closed form, and against other libraries."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.semi_supervised import LabelSpreading

from sklearn_ssgraph import (
    DRClassifier,
    GFHFClassifier,
    KNNGraph,
    LGCClassifier,
    QCClassifier,
)
from sklearn_ssgraph.model_selection import mask_labels

N_SAMPLES = 300


@pytest.fixture(scope="module", params=["uniform", "gaussian"])
def problem(request):
    """A directed graph, rows for new samples, and labels of ten classes."""
    X, y = load_digits(return_X_y=True)
    builder = KNNGraph(8, weights=request.param)
    W = builder.fit_transform(X[:N_SAMPLES]).toarray()
    y = mask_labels(y[:N_SAMPLES], per_class=3, random_state=0)
    y[np.flatnonzero(y == 4)[0]] = -1
    return W, builder.transform(X[N_SAMPLES : N_SAMPLES + 40] + 0.3).toarray(), y


def encode_one_hot(y):
    return (y[:, None] == np.arange(y.max() + 1)).astype(float)


def normalize_rows(F):
    return F / F.sum(axis=1, keepdims=True)


def solve_lgc(W, y, alpha):
    scales = np.sqrt(W.sum(axis=1))
    S = W / np.outer(scales, scales)
    return np.linalg.solve(
        np.eye(len(W)) - alpha * S, (1 - alpha) * encode_one_hot(y)
    ), scales


def solve_gfhf(W, y):
    F, u = encode_one_hot(y), y < 0
    F[u] = np.linalg.solve((np.diag(W.sum(axis=1)) - W)[u][:, u], W[u] @ F)
    return F, 1


def solve_qc(W, y, mu, epsilon):
    A = np.diag((y >= 0) + mu * epsilon + mu * W.sum(axis=1)) - mu * W
    return np.linalg.solve(A, encode_one_hot(y)), 1


def solve_dr(W, y, alpha, teleport):
    n = len(W)
    P = (1 - teleport) * normalize_rows(
        np.where(W.any(axis=1)[:, None], W, 1)
    ) + teleport / n
    scales = np.sqrt(np.linalg.matrix_power(P, 2**14)[0])
    M = scales[:, None] * P / scales
    return np.linalg.solve(np.eye(n) - alpha * (M + M.T) / 2, encode_one_hot(y)), scales


METHODS = [
    (LGCClassifier, solve_lgc, {"alpha": 0.5}),
    (LGCClassifier, solve_lgc, {"alpha": 0.99}),
    (GFHFClassifier, solve_gfhf, {}),
    (QCClassifier, solve_qc, {"mu": 1.0, "epsilon": 1e-6}),
    (QCClassifier, solve_qc, {"mu": 0.2, "epsilon": 0.5}),
    (DRClassifier, solve_dr, {"alpha": 0.5, "teleport": 0.01}),
    (DRClassifier, solve_dr, {"alpha": 0.95, "teleport": 0.2}),
]


@pytest.mark.parametrize("class_prior", [None, "labels"])
@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize(("method", "closed_form", "params"), METHODS)
def test_matches_closed_form(
    problem, method, closed_form, params, symmetric, class_prior
):
    W, query_rows, y = problem
    F, scales = closed_form(np.maximum(W, W.T) if symmetric else W, y, **params)
    if class_prior:
        F = F * (encode_one_hot(y).sum(axis=0) + 1) / F[y < 0].sum(axis=0)
    model = method(
        graph="precomputed", symmetric=symmetric, class_prior=class_prior, **params
    ).fit(W, y)
    assert_allclose(model.label_distributions_, normalize_rows(F), atol=1e-6)
    assert_array_equal(model.transduction_, F.argmax(axis=1))
    assert_allclose(
        model.predict_proba(query_rows),
        normalize_rows(query_rows / scales @ F),
        atol=1e-6,
    )


def test_dr_with_empty_rows(problem):
    W, _, y = problem
    W = W * (np.arange(N_SAMPLES) % 7 > 0)[:, None]
    W[1, ::7] = 1
    W[1, 1] = 0
    model = DRClassifier(0.8, graph="precomputed").fit(W, y)
    expected = normalize_rows(solve_dr(W, y, 0.8, 0.01)[0])
    assert_allclose(model.label_distributions_, expected, atol=1e-6)


def test_small_scores_have_small_relative_error():
    """On a ladder graph, the central scores are 20 orders of magnitude smaller."""
    W = nx.to_numpy_array(nx.ladder_graph(50))
    y = np.full(100, -1)
    y[[0, 50, 49]] = 0, 1, 2
    scales = np.sqrt(W.sum(axis=1))
    F = encode_one_hot(y)
    for _ in range(400):  # Sums of positive terms have no cancellation.
        F = 0.5 * (W / np.outer(scales, scales)) @ F + encode_one_hot(y)
    model = LGCClassifier(0.5, graph="precomputed").fit(W, y)
    assert F.sum(axis=1).min() < 1e-15
    assert_allclose(model.label_distributions_, normalize_rows(F), atol=1e-4)


def test_matches_label_spreading(problem):
    W, _, y = problem
    reference = LabelSpreading(
        kernel=lambda *_: np.maximum(W, W.T), alpha=0.8, max_iter=1000, tol=1e-13
    ).fit(W, y)
    model = LGCClassifier(0.8, graph="precomputed").fit(W, y)
    assert_allclose(
        model.label_distributions_, reference.label_distributions_, atol=1e-7
    )


@pytest.mark.filterwarnings("ignore")
def test_matches_graphlearning(problem):
    from graphlearning import ssl

    W, _, y = problem
    symmetrized, labeled = sparse.csr_matrix(np.maximum(W, W.T)), np.flatnonzero(y >= 0)
    F = ssl.laplace(symmetrized, tol=1e-10).fit(labeled, y[labeled])
    model = GFHFClassifier(graph="precomputed").fit(W, y)
    assert_allclose(model.label_distributions_, F, atol=1e-7)
    F = ssl.randomwalk(symmetrized, alpha=0.95).fit(labeled, y[labeled])
    model = LGCClassifier(0.95, graph="precomputed").fit(W, y)
    assert_allclose(model.label_distributions_, normalize_rows(F), atol=1e-4)


def test_matches_networkx(problem):
    W, _, y = problem
    laplacian = nx.directed_laplacian_matrix(
        nx.DiGraph(W), nodelist=range(N_SAMPLES), walk_type="pagerank", alpha=0.99
    )
    F = np.linalg.solve(0.5 * np.eye(N_SAMPLES) + 0.5 * laplacian, encode_one_hot(y))
    model = DRClassifier(0.5, graph="precomputed").fit(W, y)
    assert_allclose(model.label_distributions_, normalize_rows(F), atol=1e-6)
