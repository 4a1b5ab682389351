"""Bridges: the minimum spanning tree between the components of a neighbour graph."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._neighbors import NeighborIndex
from .._utils.parallel import Workers
from .._utils.sparse import find_spanning_forest, lists_to_csr, rank_within_groups
from .._utils.typing import FloatArray, IntArray

# With an approximate index, a round computes about this many distances.
_MAX_PAIRS = 50_000_000
_MIN_QUERIES_PER_COMPONENT = 4


def find_bridges(
    index: NeighborIndex,
    neighbors: IntArray,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[IntArray, FloatArray]:
    """Return the endpoints, (n_bridges, 2), and the lengths of the bridges.

    This is Borůvka's algorithm: in each round, every component but the largest finds
    its shortest outgoing edge, which about halves the number of components.
    """
    n_components, components = _label_components(neighbors)
    bridges: list[IntArray] = [np.empty((0, 2), np.int64)]
    bridge_lengths: list[FloatArray] = [np.empty(0)]
    while n_components > 1:
        edges, lengths = _find_candidates(index, components, rng, workers)
        if not len(edges):  # Sparse precomputed distances may store no such edge.
            break
        order = np.lexsort((edges[:, 1], lengths))
        pairs = components[edges[order]].T
        selected, forest = find_spanning_forest(pairs, n_components)
        bridges.append(edges[order[selected]])
        bridge_lengths.append(lengths[order[selected]])
        n_components, merged = connected_components(forest, directed=False)
        components = merged[components]
    return np.concatenate(bridges), np.concatenate(bridge_lengths)


def select_bridges(neighbors: IntArray, edges: IntArray, costs: FloatArray) -> IntArray:
    """Return the indices of the lowest-cost `edges` that connect the components."""
    n_components, components = _label_components(neighbors)
    pairs = np.sort(components[edges], axis=1)
    crossing = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
    crossing = crossing[np.argsort(costs[crossing], kind="stable")]
    best = crossing[np.unique(pairs[crossing], axis=0, return_index=True)[1]]
    best = best[np.argsort(costs[best], kind="stable")]
    return best[find_spanning_forest(pairs[best].T, n_components)[0]]


def _label_components(neighbors: IntArray) -> tuple[int, IntArray]:
    adjacency = lists_to_csr(np.ones(neighbors.shape), neighbors, len(neighbors))
    return connected_components(adjacency, directed=False)


def _find_candidates(
    index: NeighborIndex,
    components: IntArray,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[IntArray, FloatArray]:
    """Find a short outgoing edge for each component but the largest."""

    def find_shortest_edges(rows: IntArray) -> tuple[IntArray, FloatArray]:
        result = index.query_other_groups(rows, components, workers, "Bridges")
        lengths, targets = result.distances[:, 0], result.indices[:, 0]
        order = np.lexsort((rows, targets, lengths))
        best = order[np.unique(components[rows[order]], return_index=True)[1]]
        best = best[targets[best] >= 0]
        return np.column_stack([rows[best], targets[best]]), lengths[best]

    sizes = np.bincount(components)
    rows = index.order[components[index.order] != sizes.argmax()]
    max_queries = _MAX_PAIRS // len(components)
    if index.is_exact or len(rows) <= max_queries:
        return find_shortest_edges(rows)
    # Query from a sample of each component, and then twice from the endpoints found.
    # This alternating search usually ends at the shortest edge.
    quota = max(max_queries // len(sizes), _MIN_QUERIES_PER_COMPONENT)
    rows = rng.permutation(rows)
    rows = rows[rank_within_groups(components[rows]) <= quota]
    rows = rows[np.argsort(components[rows], kind="stable")]
    edges, lengths = find_shortest_edges(rows)
    endpoints = np.empty(0, edges.dtype)
    for _ in range(2):
        endpoints = np.union1d(endpoints, edges)
        edges, lengths = find_shortest_edges(endpoints)
    return edges, lengths
