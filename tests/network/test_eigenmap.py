"""The Laplacian eigenmap, against a dense solver and closed forms."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, sparse

from sklearn_ssgraph.network._eigenmap import compute_eigenmap

GENERATORS = [nx.star_graph, nx.path_graph, nx.wheel_graph, nx.complete_graph]


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("n_nodes", [3, 4, 33, 700])
@pytest.mark.parametrize("log_range", [0, 5])
def test_leading_eigenvectors_are_reproducible(generator, n_nodes, log_range):
    W = sparse.triu(
        nx.to_scipy_sparse_array(generator(n_nodes), dtype=float), format="csr"
    )
    W.data = 0.1 ** np.random.default_rng(0).uniform(0, log_range, W.nnz)
    W += W.T
    degrees, embedding = W.sum(axis=1), compute_eigenmap(W, 2)
    values = linalg.eigvalsh(W.toarray(), np.diag(degrees))[[-2, -3]]
    vectors = (embedding - degrees @ embedding / degrees.sum()) * degrees[
        :, None
    ] ** 0.5
    vectors /= linalg.norm(vectors, axis=0)
    normalized = W.toarray() / np.sqrt(np.outer(degrees, degrees))
    assert_allclose(normalized @ vectors, vectors * values, atol=1e-6)
    assert abs(vectors[:, 0] @ vectors[:, 1]) < 1e-9
    assert_array_equal(compute_eigenmap(W, 2), embedding)


def test_long_cycle_embeds_as_circle():
    embedding = compute_eigenmap(
        nx.to_scipy_sparse_array(nx.cycle_graph(3000), dtype=float), 2
    )
    assert_allclose(linalg.norm(embedding, axis=1), 2**0.5, atol=1e-3)


def test_two_nodes_have_one_component():
    embedding = compute_eigenmap(sparse.csr_array([[0, 2.0], [2.0, 0]]), 2)
    assert_allclose(abs(embedding), [[1, 0], [1, 0]])


def test_single_node_embeds_at_origin():
    assert_array_equal(compute_eigenmap(sparse.csr_array((1, 1)), 2), [[0, 0]])
