"""Graph clustering without a cluster count, in the two phases of Chameleon.

Karypis, Han and Kumar (1999) partition a neighbour graph finely, and merge the parts by
their *relative interconnectivity*: the weight of the cut between two, over that of
their own bisections. It is about 1 within a uniform structure, such as the ring of one
object's views, which modularity alone would split. Here the parts are Louvain
communities, and the threshold grows with the dissimilarity across the cut.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._kernels import get_csr_arrays
from .._kernels.communities import move_nodes
from .._utils.parallel import raise_if_cancelled
from .._utils.sparse import build_indicator, split_by_group
from .._utils.typing import CSRArray, FloatArray, IntArray
from ._affinities import ClusteringGraph
from ._eigenmap import compute_eigenmap

# The modularity's resolution in a first pass, and the factor on the estimate from that.
PILOT_RESOLUTION, RESOLUTION_FACTOR = 1.5, 0.6
# That of the last refinement is low, so that a small group takes no part of a large.
REFINEMENT_RESOLUTION = 0.5
# The least relative interconnectivity for a merge, at two dissimilarities of the cut.
# Near-equal samples are merged across uneven sampling, which would chain classes.
DISSIMILARITIES, THRESHOLDS = (0.13, 0.3), (0.35, 1.4)
# High-dimensional noise splits into parts with a higher normalised cut than this. Such
# a part is no community, and joins the best of its neighbours.
MAX_NORMALIZED_CUT = 0.45
# The lower bound on a bisection's weight, which is 0 for a single node.
MIN_BISECTION = 0.01


def find_groups(graph: ClusteringGraph, resolution: float) -> IntArray:
    """Label each node with its group, from 0; every group is connected."""
    affinities = graph.affinities
    if not affinities.nnz:
        return np.arange(affinities.shape[0])
    normalized = affinities / affinities.sum()
    estimate = _estimate_resolution(normalized)
    labels = run_louvain(normalized, RESOLUTION_FACTOR * estimate * resolution)
    labels = _split_disconnected(affinities, labels)
    # Higher thresholds keep the splits of a higher resolution; lower ones would chain.
    groups = _merge_communities(graph, labels, max(resolution, 1))
    # A node whose edges were divided between merged parts may now belong with them.
    groups = _move_until_stable(normalized, groups, REFINEMENT_RESOLUTION * resolution)
    return _split_disconnected(affinities, groups)


def _estimate_resolution(graph: CSRArray) -> float:
    """Return the resolution of a planted partition model (Newman, 2016).

    It is the logarithmic mean of the edge densities within and between communities,
    so it is higher for many communities, and for connected ones.
    """
    quotient = _aggregate_graph(graph, run_louvain(graph, PILOT_RESOLUTION))
    # The weight within communities, and its expectation in a random graph.
    internal, expected = quotient.trace(), np.sum(quotient.sum(axis=1) ** 2)
    if not expected < internal < 1 - 1e-9:  # No communities, or disconnected ones.
        return 1.0
    within, between = internal / expected, (1 - internal) / (1 - expected)
    return float((within - between) / np.log(within / between))


def _split_disconnected(affinities: CSRArray, labels: IntArray) -> IntArray:
    internal = affinities.tocoo(copy=True)
    internal.data[labels[internal.row] != labels[internal.col]] = 0
    internal.eliminate_zeros()
    return connected_components(internal, directed=False)[1].astype(np.intp)


def run_louvain(graph: CSRArray, resolution: float) -> IntArray:
    """Maximise the modularity of weights that sum to 1, with multilevel refinement."""
    labels = _move_until_stable(graph, np.arange(graph.shape[0]), resolution)
    if labels.max() + 1 == len(labels):
        return labels
    labels = run_louvain(_aggregate_graph(graph, labels), resolution)[labels]
    return _move_until_stable(graph, labels, resolution)


def _move_until_stable(
    graph: CSRArray, labels: IntArray, resolution: float
) -> IntArray:
    # The null model is a product of two degrees, so each takes a root of the factor.
    degrees, n_nodes = graph.sum(axis=1) * resolution**0.5, len(labels)
    matrix = get_csr_arrays(graph)
    volumes = np.bincount(labels, degrees, n_nodes).astype(float)
    while move_nodes(matrix, degrees, labels, volumes, np.zeros(n_nodes)):
        raise_if_cancelled()
    return np.unique(labels, return_inverse=True)[1]


def _aggregate_graph(graph: CSRArray, labels: IntArray) -> CSRArray:
    """Return the quotient graph: the total edge weight between each two `labels`."""
    indicator = build_indicator(labels)
    return indicator.T.tocsr() @ (graph @ indicator)


def _weigh_bisection(affinities: CSRArray, nodes: IntArray) -> float:
    """Return the mean weight of 7 cuts near the median of the Fiedler vector."""
    subgraph = affinities[nodes][:, nodes]
    quantiles = compute_eigenmap(subgraph, 1)[:, 0].argsort().argsort() / len(nodes)
    is_below = quantiles[:, None] < np.linspace(0.35, 0.65, 7)
    weight = ((subgraph @ is_below) * ~is_below).sum(axis=0).mean()
    return max(float(weight), MIN_BISECTION)


def _merge_communities(
    graph: ClusteringGraph, labels: IntArray, threshold_factor: float
) -> IntArray:
    """Merge greedily, the pair furthest above its threshold first."""
    weights, products = (_aggregate_graph(matrix, labels) for matrix in graph)
    groups = np.arange(labels.max() + 1)
    members = split_by_group(labels)
    bisections = np.array([_weigh_bisection(graph.affinities, m) for m in members])
    while True:
        quotient = _aggregate_graph(weights, groups)
        cuts = sparse.triu(quotient, 1).tocoo()
        if not cuts.nnz:
            break
        pairs = np.array([cuts.row, cuts.col])
        dissimilarities = _aggregate_graph(products, groups)[*pairs] / cuts.data
        thresholds = np.interp(dissimilarities, DISSIMILARITIES, THRESHOLDS)
        scores = cuts.data / np.sqrt(bisections[pairs].prod(axis=0)) / thresholds
        if scores.max() < threshold_factor:
            normalized_cuts = _compute_normalized_cuts(quotient)
            if normalized_cuts.max() <= MAX_NORMALIZED_CUT * threshold_factor:
                break
            scores *= (pairs == normalized_cuts.argmax()).any(axis=0)
        target, source = pairs[:, scores.argmax()]
        groups[groups == source] = target
        nodes = np.flatnonzero(groups[labels] == target)
        bisections[target] = _weigh_bisection(graph.affinities, nodes)
    return groups[labels]


def _compute_normalized_cuts(quotient: CSRArray) -> FloatArray:
    """Return each group's outgoing weight, over its expectation in a random graph."""
    volumes = quotient.sum(axis=1)
    expected = volumes * (1 - volumes / volumes.sum())
    return np.asarray((volumes - quotient.diagonal()) / expected.clip(1e-300))
