"""Distances between a few samples of a fitted graph, denoised by their neighbours."""

from functools import partial
from itertools import accumulate, pairwise

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from .._utils.parallel import Workers, split_range
from .._utils.typing import FloatArray, IntArray, Matrix
from ..graph import FeatureView, GraphState
from ..propagation import GroupGraph

# A graph without features is embedded by diffusing random signals on it.
N_SIGNALS, N_DIFFUSION_STEPS = 64, 10


def compute_squared_distances(
    graph: GraphState, workers: Workers, samples: IntArray, *reference_sets: IntArray
) -> tuple[FloatArray, ...]:
    """Return the squares between `samples`, and to the nearest in each other set."""
    indices, n_samples = np.concatenate([samples, *reference_sets]), len(samples)
    views = [_smooth_view(graph, view, indices) for view in graph.views]
    views = views or [_embed_graph(graph)[graph.duplicate_groups[indices]]]
    if any(map(sparse.issparse, views)):
        points = sparse.hstack(list(map(sparse.csr_array, views)), "csr")
    else:
        points = np.hstack(views)
    queries, norms = -2 * points[:n_samples], row_norms(points, squared=True)

    def compute_block(start: int, stop: int) -> FloatArray:
        squares = safe_sparse_dot(queries, points[start:stop].T, dense_output=True)
        squares += norms[:n_samples, None]
        squares += norms[start:stop]
        return squares.clip(0, out=squares)

    def compute_nearest(start: int, stop: int) -> FloatArray:
        nearest = np.full(n_samples, np.inf, np.float32)
        for block in split_range(stop - start, 2**22 // n_samples):
            squares = compute_block(start + block.start, start + block.stop)
            np.minimum(nearest, squares.min(axis=1), out=nearest)
        return nearest

    bounds = accumulate(map(len, reference_sets), initial=n_samples)
    return workers.run_concurrently(
        partial(compute_block, 0, n_samples),
        *(partial(compute_nearest, *pair) for pair in pairwise(bounds)),
    )


def _smooth_view(graph: GraphState, view: FeatureView, indices: IntArray) -> Matrix:
    """Move the samples 2/3 of the way to their neighbours, and scale them to RMS 1."""
    groups = graph.duplicate_groups
    edges = graph.adjacency[groups[indices] if graph.is_contracted else indices]
    neighbors = edges.indices
    if graph.is_contracted:
        neighbors = np.unique(groups, return_index=True)[1][neighbors]
    # Only the rows in use are read, since the features may be a memory map.
    rows, columns = np.unique(np.append(indices, neighbors), return_inverse=True)
    own_columns, columns = np.split(columns, [len(indices)])
    features = view.features[rows]
    features = features.astype(np.result_type(features.dtype, np.float32), copy=False)
    if view.metric == "cosine":
        features = normalize(features)
    shape = len(indices), len(rows)
    edges = sparse.csr_array((edges.data, columns, edges.indptr), shape)
    weights = (2 * normalize(edges, "l1")).astype(features.dtype)
    points = features[own_columns] + weights @ features
    if not sparse.issparse(points):
        points -= points.mean(axis=0)
    points = (points / (abs(points).max() or 1)).astype(np.float32)
    return points / (np.sqrt(row_norms(points, squared=True).mean()) or 1)


def _embed_graph(graph: GraphState) -> FloatArray:
    """Return a random projection of each node's diffusion distribution."""
    group_graph, rng = GroupGraph(graph), np.random.default_rng(0)
    signals = rng.standard_normal((len(group_graph.degrees), N_SIGNALS))
    return normalize(group_graph.diffuse(signals, N_DIFFUSION_STEPS)).astype(np.float32)
