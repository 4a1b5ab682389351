"""Latent attributes: communities, and a Laplacian eigenmap within each."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._utils.parallel import Workers
from .._utils.sparse import split_by_group
from .._utils.typing import FloatArray, IntArray
from ..graph import FeatureView
from ._affinities import apply_kernel, build_clustering_graph, compute_rank_sums
from ._communities import find_groups
from ._eigenmap import compute_eigenmap

EIGENMAP_BANDWIDTH = 5


def find_attributes(
    node_indices: IntArray,
    neighbors: IntArray,
    views: list[FeatureView],
    resolution: float,
    workers: Workers,
) -> tuple[IntArray, FloatArray]:
    """Return each sample's group and coordinates, from the nodes' lists and `views`."""
    graph = build_clustering_graph(neighbors, views, workers)
    groups = find_groups(graph, resolution)
    affinities = apply_kernel(compute_rank_sums(neighbors), EIGENMAP_BANDWIDTH)
    coordinates = np.empty((len(neighbors), 2))

    def embed_group(members: IntArray) -> None:
        subgraph = affinities[members][:, members]
        # Only the longer lists connect a group of several objects.
        if connected_components(subgraph, directed=False)[0] > 1:
            subgraph = graph.affinities[members][:, members]
        coordinates[members] = compute_eigenmap(subgraph, 2)

    workers.run(embed_group, sorted(split_by_group(groups), key=len, reverse=True))
    groups = groups[node_indices]
    size_ranks = np.argsort(-np.bincount(groups), kind="stable").argsort()
    return size_ranks[groups], coordinates[node_indices]
