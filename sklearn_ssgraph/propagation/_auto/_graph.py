"""A mutual-rank graph with a self-tuning Gaussian kernel (Zelnik-Manor and Perona)."""

from typing import Any

import numpy as np
from scipy import sparse

from ..._neighbors import PartialWhitening
from ..._utils.fit_cache import NO_CACHE
from ..._utils.parallel import Workers
from ..._utils.sparse import build_indicator, lists_to_csr
from ..._utils.typing import CSRArray, FloatArray, IntArray
from ...graph import FeatureView, RankKNNGraph, clip_n_neighbors, group_for_contraction

N_NEIGHBORS = 20
DEPTH = 100
# An edge has the weight exp(-gamma d² / (σ_i σ_j)), where σ is a local bandwidth. Where
# distances vary, as on a pose manifold, only the nearest neighbours then count; where
# they concentrate, as in clutter, many do.
KERNEL_GAMMA = 11
# In few dimensions, such a narrow kernel would disconnect the graph.
LOW_DIMENSION_GAMMA = 4
MIN_WEIGHT = 1e-7
# Contraction costs a second search, so it must remove this fraction of the nodes.
MIN_CONTRACTED_FRACTION = 0.005
# An alternative replaces a default if it has less than this times its normalised cut.
MAX_CUT_RATIO = 0.8


class AdaptiveGraph:
    """Symmetric weights `W` between nodes at `points`, with duplicates contracted."""

    def __init__(
        self,
        view: FeatureView,
        whitening: PartialWhitening,
        seed: int,
        workers: Workers,
    ) -> None:
        self.gamma = KERNEL_GAMMA if whitening.is_angular else LOW_DIMENSION_GAMMA
        points = self.points = view.features
        self.builder = _fit_builder(points, seed, workers)
        self.node_indices: IntArray = np.arange(len(points))
        groups = group_for_contraction(view, self.builder.neighbors_, workers)
        n_groups = groups.max() + 1
        max_groups = (1 - MIN_CONTRACTED_FRACTION) * len(points)
        # With fewer groups, `clip_n_neighbors` would lower k.
        if 3 * N_NEIGHBORS < n_groups < max_groups + 1:
            self.node_indices = groups
            centroids = self.sum_by_node(points) / np.bincount(groups)[:, None]
            self.points = centroids.astype(points.dtype)
            self.builder = _fit_builder(self.points, seed, workers)

        neighbors, bridges = self.builder.neighbors_, self.builder.bridges_
        index = self.builder.search_.index
        distances = index.compute_distances(self.points, neighbors, workers)
        self.local_bandwidths = _compute_bandwidths(distances)
        W = self._apply_kernel(neighbors, distances)
        endpoints = bridges.T.astype(W.indices.dtype)  # int64 would double the indices.
        W += sparse.csr_array((np.full(len(bridges), MIN_WEIGHT), endpoints), W.shape)
        self.W = (W + W.T) / 2
        self.degrees = self.W.sum(axis=1)
        self.transition = sparse.diags_array(1 / self.degrees, format="csr") @ self.W

    def sum_by_node(self, rows: Any) -> Any:
        """Sum the `rows`, one per sample, over the samples of each node."""
        return build_indicator(self.node_indices).T.tocsr() @ rows

    def query_transition(self, points: FloatArray, workers: Workers) -> CSRArray:
        """Return the transition probabilities from new `points` to the nodes."""
        search = self.builder.search_
        neighbors = search.query(points, self.builder.k_, workers).indices
        distances = search.index.compute_distances(points, neighbors, workers)
        W = self._apply_kernel(neighbors, distances)
        W.data /= W.sum(axis=1).repeat(neighbors.shape[1])
        return W

    def compute_heterophily(self, codes: IntArray) -> FloatArray:
        """Return each node's probability of a step to a node with another code."""
        indptr, indices = self.transition.indptr, self.transition.indices
        codes = codes.astype(np.min_scalar_type(codes.max()))  # For a faster gather.
        is_cut = codes.repeat(np.diff(indptr)) != codes.take(indices)
        return np.add.reduceat(self.transition.data * is_cut, indptr[:-1])

    def compute_normalized_cut(self, codes: IntArray, n_classes: int) -> float:
        """Return the mean probability that a step leaves a class, or 1 if empty."""
        cuts = np.bincount(codes, self.compute_heterophily(codes), n_classes)
        return float(np.mean((cuts + 1) / (np.bincount(codes, None, n_classes) + 1)))

    def _apply_kernel(self, neighbors: IntArray, distances: FloatArray) -> CSRArray:
        bandwidths = _compute_bandwidths(distances)
        scales = bandwidths[:, None] * self.local_bandwidths[neighbors]
        exponents = distances**2 / scales
        # The shift preserves the order of an outlier's edges, which would be clipped.
        exponents -= (exponents.min(axis=1, keepdims=True) - 1).clip(0)
        weights = np.exp(-self.gamma * exponents).clip(MIN_WEIGHT)
        W = lists_to_csr(weights, neighbors, len(self.points))
        W.sort_indices()
        return W


def _fit_builder(points: FloatArray, seed: int, workers: Workers) -> RankKNNGraph:
    return RankKNNGraph(
        clip_n_neighbors(len(points), N_NEIGHBORS),
        metric="l2",
        depth=DEPTH,
        n_jobs=workers.n_jobs,
        verbose=workers.verbose,
        random_state=seed,
    ).fit_graph(points, NO_CACHE, copy=False)


def _compute_bandwidths(distances: FloatArray) -> FloatArray:
    """Return the lower median of each row."""
    middle = (distances.shape[1] - 1) // 2
    return np.maximum(np.partition(distances, middle)[:, middle], 1e-12)
