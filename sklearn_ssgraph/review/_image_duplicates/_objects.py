"""Sets of views of one object: embedding neighbours whose colours agree.

No threshold on pairs both joins the views of one toy and separates two tomatoes, so
verified pairs are merged by average linkage, up to a maximum size.
"""

import heapq
from collections import defaultdict

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from sklearn.preprocessing import normalize

from ..._neighbors import build_index
from ..._utils.parallel import Workers
from ..._utils.typing import FloatArray, IntArray

N_CANDIDATES = 50
# Limits on the embeddings' cosine distance plus the foregrounds' Hellinger distance:
MAX_DISTANCE = 0.375
# and for frames of one sequence, which are joined whatever the size of their set.
MAX_FRAME_DISTANCE = 0.05
MAX_SCENE_DISTANCE = 0.3
AFFINITY_POWER = 3  # One close pair outweighs several distant ones.
MAX_SET_SIZE = 100  # An image and its copies count once.


def group_objects(
    embeddings: FloatArray, histograms: FloatArray, copies: IntArray, workers: Workers
) -> IntArray:
    """Return a group index per image. Images with equal `copies` stay together."""
    X, rng = normalize(embeddings), np.random.default_rng(0)
    k = min(N_CANDIDATES, len(X) - 1)
    index = build_index(X, "l2", "exact", k=k, rng=rng, workers=workers)

    def find_pairs(groups: IntArray, limit: float) -> list[tuple[int, int, float]]:
        """Return the pairs from different `groups` that are within `limit`."""
        euclidean, neighbors = index.query_excluding(X, k, groups, groups, workers)
        pairs = {}
        for i, cosine in enumerate(euclidean**2 / 2):
            others = neighbors[i, cosine < limit]
            colors = np.einsum(
                "ijk,jk->ji", histograms[others], histograms[i], dtype="f4"
            )
            distances = cosine[cosine < limit] + 1 - colors[0]
            is_match = (distances < limit) & (1 - colors[1] < MAX_SCENE_DISTANCE)
            for j, distance in zip(others[is_match], distances[is_match], strict=True):
                pairs[min(i, j), max(i, j)] = float(distance)
        return [(i, j, distance) for (i, j), distance in pairs.items()]

    _, first_indices, copies = np.unique(copies, return_index=True, return_inverse=True)
    # Frames are joined first, or they would fill each other's neighbour lists.
    sequences = DisjointSet(range(len(first_indices)))
    for i, j, _ in find_pairs(copies, MAX_FRAME_DISTANCE):
        sequences.merge(copies[i], copies[j])
    groups = np.unique([sequences[i] for i in copies], return_inverse=True)[1]
    edges = [
        (groups[i], groups[j], (1 - distance / MAX_DISTANCE) ** AFFINITY_POWER)
        for i, j, distance in find_pairs(groups, MAX_DISTANCE)
    ]
    sizes = np.bincount(groups[first_indices])
    sizes[sizes > MAX_SET_SIZE] = MAX_SET_SIZE // 2  # A long sequence can still grow.
    return merge_by_average_linkage(edges, sizes.tolist(), MAX_SET_SIZE)[groups]


def merge_by_average_linkage(
    edges: list[tuple[int, int, float]], sizes: list[int], max_size: int
) -> IntArray:
    """Agglomerate nodes of the given `sizes` along `edges`, (node, node, affinity).

    Each step merges the two adjacent clusters with the highest mean affinity, of those
    whose union is within `max_size`. Return a cluster index per node.
    """
    sizes, clusters = list(sizes), DisjointSet(range(len(sizes)))
    totals: list[dict[int, float]] = [defaultdict(float) for _ in sizes]
    for a, b, affinity in edges:
        totals[a][b] = totals[b][a] = totals[a][b] + affinity

    def make_entry(a: int, b: int) -> tuple[float, int, int]:
        return -totals[a][b] / (sizes[a] * sizes[b]), a, b

    heap = [make_entry(a, b) for a, row in enumerate(totals) for b in row if a < b]
    heapq.heapify(heap)
    while heap:
        _, a, b = entry = heapq.heappop(heap)
        is_current = b in totals[a] and entry == make_entry(a, b)
        if is_current and sizes[a] + sizes[b] <= max_size:
            clusters.merge(a, b)
            sizes[a] += sizes[b]
            del totals[a][b], totals[b][a]
            for c in totals[b]:
                totals[a][c] = totals[c][a] = totals[a][c] + totals[c].pop(b)
            totals[b].clear()
            for c in totals[a]:
                heapq.heappush(heap, make_entry(a, c))
    return np.array([clusters[node] for node in range(len(sizes))])
