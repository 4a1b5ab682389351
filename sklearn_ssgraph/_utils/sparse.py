"""Conversions between sparse matrices, neighbour lists and groups."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from .typing import Array, CSRArray, IntArray, Matrix


def to_dense(matrix: Matrix) -> Array:
    """Return a dense array, which is a copy only if `matrix` is sparse."""
    return matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)


def lists_to_csr(values: Array, columns: IntArray, n_columns: int) -> CSRArray:
    """Return a CSR array whose row i has ``values[i]`` at ``columns[i]``, unsorted.

    The result is a view of `values`.
    """
    n_rows, width = columns.shape
    # The dtype must also index the sum of a graph, its transpose and its bridges.
    index_dtype = np.int32 if 4 * columns.size < 2**31 else np.int64
    indptr = np.arange(n_rows + 1, dtype=index_dtype) * width
    indices = columns.astype(index_dtype).ravel()
    return sparse.csr_array((values.ravel(), indices, indptr), (n_rows, n_columns))


def lists_to_edges(neighbors: IntArray) -> tuple[IntArray, IntArray]:
    """Return the source and the target of each edge in an array of neighbour lists."""
    n_rows, width = neighbors.shape
    return np.arange(n_rows).repeat(width), neighbors.ravel()


def edges_to_symmetric_csr(
    edges: IntArray, values: Array | float, n_nodes: int
) -> CSRArray:
    """Return the matrix that has `values` on `edges`, (n_edges, 2), both ways."""
    entries = np.full(len(edges), values, float), tuple(edges.T.astype(np.int32))
    directed = sparse.csr_array(entries, (n_nodes, n_nodes))
    return directed + directed.T


def build_indicator(groups: IntArray) -> CSRArray:
    """Return the one-hot matrix of `groups`, of shape (n_samples, n_groups)."""
    n_samples = len(groups)
    return sparse.csr_array((np.ones(n_samples), groups, np.arange(n_samples + 1)))


def get_row_indices(matrix: CSRArray) -> IntArray:
    """Return the row index of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def rank_within_groups(groups: IntArray, *sort_keys: Array) -> IntArray:
    """Return the 1-based rank of each entry in its group, ordered by `sort_keys`."""
    order = np.lexsort((*sort_keys[::-1], groups))
    starts = groups[order].searchsorted(groups[order])
    ranks = np.empty(len(groups), np.int32)
    ranks[order] = np.arange(1, len(groups) + 1) - starts
    return ranks


def split_by_group(groups: IntArray, *sort_keys: Array) -> list[IntArray]:
    """Return the sample indices of each group, ordered by `sort_keys`."""
    order = np.lexsort((*sort_keys[::-1], groups))
    return np.split(order, np.bincount(groups).cumsum()[:-1])


def list_repeated_groups(groups: IntArray) -> list[IntArray]:
    """Return the indices of each group of two or more, the largest group first."""
    sets = (members for members in split_by_group(groups) if len(members) > 1)
    return sorted(sets, key=lambda members: (-len(members), members[0]))


def find_spanning_forest(edges: IntArray, n_nodes: int) -> tuple[IntArray, CSRArray]:
    """Run Kruskal's algorithm on distinct `edges`, (2, n_edges), in the given order.

    Return the indices of the selected edges, and a matrix that stores them in order.
    """
    # Ranks as weights make ties deterministic. SciPy 1.13 requires int32 indices.
    ranks = np.arange(1, edges.shape[1] + 1)
    graph = sparse.csr_array((ranks, tuple(edges.astype(np.int32))), (n_nodes,) * 2)
    forest = minimum_spanning_tree(graph)
    return forest.data.astype(np.intp) - 1, forest
