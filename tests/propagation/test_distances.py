"""Shortest-path distances from the labels, against networkx."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from sklearn_ssgraph.propagation._system import compute_label_distances


@pytest.mark.parametrize("weights", [[1], [1, 1, 1, 0.01], np.geomspace(0.001, 9)])
@pytest.mark.parametrize("density", [0, 0.004, 0.05, 1])
@pytest.mark.parametrize("labeled", [[0], [5, 77, 299]])
def test_matches_networkx(weights, density, labeled):
    rng = np.random.default_rng(0)
    has_edge = rng.random((300, 300)) < density
    graph = sparse.csr_array(rng.choice(weights, (300, 300)) * has_edge)
    lengths = nx.DiGraph(graph.power(-1.0) * graph.sum() / max(graph.nnz, 1))
    distances = nx.multi_source_dijkstra_path_length(lengths, labeled)
    expected = [distances.get(node, np.inf) for node in range(300)]
    assert_allclose(compute_label_distances(graph, np.array(labeled)), expected)


@pytest.mark.parametrize("index_dtype", [np.int32, np.int64])
def test_lengths_are_clipped_on_read_only_input(index_dtype):
    indices = np.array([1, 2], index_dtype)
    indptr = np.array([0, 1, 2, 2, 2], index_dtype)
    graph = sparse.csr_array(([1e200, 1e-200], indices, indptr), (4, 4))
    for array in graph.data, graph.indices, graph.indptr:
        array.flags.writeable = False
    distances = compute_label_distances(graph, np.array([0]))
    assert_allclose(distances, [0, 0.5, 0.5 + 1e6, np.inf], rtol=1e-12)
