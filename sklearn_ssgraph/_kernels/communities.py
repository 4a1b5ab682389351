"""Community detection: the Louvain method's local moving, and triangle counting."""

from .._utils.typing import FloatArray, IntArray
from . import jit_kernel


@jit_kernel
def move_nodes(
    graph: tuple[IntArray, IntArray, FloatArray],
    degrees: FloatArray,
    labels: IntArray,
    volumes: FloatArray,
    weight_to: FloatArray,
) -> int:
    """Move each node to the neighbouring community with the largest modularity gain.

    This is one pass of the Louvain method (Blondel et al., 2008). The weights sum to 1,
    as do the nodes' `degrees` and the communities' `volumes`. `weight_to` is
    zeroed scratch, indexed by community. Return the number of moves.
    """
    indptr, indices, data = graph
    n_moves = 0
    for i in range(len(labels)):
        old = best = labels[i]
        volumes[old] -= degrees[i]
        for entry in range(indptr[i], indptr[i + 1]):
            weight_to[labels[indices[entry]]] += data[entry] * (indices[entry] != i)
        max_gain = weight_to[old] - degrees[i] * volumes[old] + 1e-9 * degrees[i]
        for entry in range(indptr[i], indptr[i + 1]):
            candidate = labels[indices[entry]]
            gain = weight_to[candidate] - degrees[i] * volumes[candidate]
            if gain > max_gain:
                max_gain, best = gain, candidate
        for entry in range(indptr[i], indptr[i + 1]):
            weight_to[labels[indices[entry]]] = 0
        labels[i] = best
        volumes[best] += degrees[i]
        n_moves += best != old
    return n_moves


@jit_kernel
def count_triangles(
    indptr: IntArray, indices: IntArray, marks: IntArray, out: FloatArray
) -> None:
    """Count the common neighbours of each edge's endpoints, in a symmetric graph.

    An edge is counted only at its endpoint of higher degree, so that a hub's adjacency
    list is read once. `out` must be zeroed, and the scratch `marks` filled with -1.
    """
    for i in range(len(marks)):
        for entry in range(indptr[i], indptr[i + 1]):
            marks[indices[entry]] = i
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            if (indptr[i + 1] - indptr[i], i) > (indptr[j + 1] - indptr[j], j):
                for neighbor_entry in range(indptr[j], indptr[j + 1]):
                    out[entry] += marks[indices[neighbor_entry]] == i
