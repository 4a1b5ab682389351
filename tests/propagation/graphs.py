"""Builders of small graphs, labels and features."""

import numpy as np
from scipy import sparse


def make_graph(n_nodes, *edges, weights=1.0):
    """Return the symmetric adjacency matrix of an edge list."""
    data = np.ones(len(edges)) * weights
    directed = sparse.csr_array((data, np.array(edges).T), (n_nodes, n_nodes))
    return directed + directed.T


def make_path_graph(n_nodes):
    return make_graph(n_nodes, *((i, i + 1) for i in range(n_nodes - 1)))


def make_endpoint_labels(n_nodes):
    return np.r_[0, [-1] * (n_nodes - 2), 1]


def make_column(*values):
    return np.array(values, float)[:, None]
