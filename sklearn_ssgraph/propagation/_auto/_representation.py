"""The label-independent part of the model: whitened features, and their graph."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._neighbors import PartialWhitening, compute_column_moments
from ..._utils.parallel import Workers, split_range
from ..._utils.sampling import shuffle_by_content
from ..._utils.sparse import build_indicator
from ..._utils.typing import CSRArray, FloatArray, IntArray, Matrix
from ..._utils.validation import UNLABELED
from ...graph import FeatureView
from ._graph import AdaptiveGraph

# Standardised columns are a candidate if the mean of the columns' variances is this
# many times their lower quartile. Whitening evens out smaller differences.
MAX_VARIANCE_RATIO = 30
# In comparing representations, the weight of the cut beside Pillai's trace.
LOG_CUT_WEIGHT = 0.25


class Inputs(NamedTuple):
    """What the linear learners see of some samples, centred and in float32."""

    points: FloatArray
    contexts: FloatArray  # The weighted mean of the neighbours' points.

    def take(self, rows: IntArray | slice) -> "Inputs":
        return Inputs(self.points[rows], self.contexts[rows])


class Representation:
    """One whitening of the features, with its graph and the learners' inputs."""

    def __init__(
        self, X: Matrix, seed: int, workers: Workers, *, standardize: bool
    ) -> None:
        rng = np.random.default_rng(seed)
        whitening = PartialWhitening(X, rng, workers, standardize=standardize)
        view = FeatureView(whitening.transform(X, workers), "l2", whitening)
        graph = AdaptiveGraph(view, whitening, seed, workers)
        self.whitening, self.graph = whitening, graph
        self.metric = "standardized " * standardize + whitening.scaling.metric
        # The inverse participation ratio of each row of the transition matrix.
        self.k = round(float(np.median(1 / graph.transition.power(2).sum(axis=1))), 1)
        self.graph_state = replace(
            graph.builder.graph_state_,
            duplicate_groups=graph.node_indices,
            views=(view,),
            is_contracted=True,
        )
        # Folds, subsamples and the solver follow this order, which is invariant to the
        # row order. So is the choice of the one sample that stands for each node.
        order = shuffle_by_content(view.features, rng)
        first_positions = np.unique(graph.node_indices[order], return_index=True)[1]
        self.node_samples = order[first_positions]
        self.node_order = first_positions.argsort()
        self.node_ranks = self.node_order.argsort()
        self.ordered_weights = graph.W[self.node_order][:, self.node_order]
        self.ordered_weights.sort_indices()

        self._origin = graph.points.mean(axis=0, dtype=float)
        points = self._center_points(graph.points)
        transition = graph.transition.astype(np.float32)
        blocks = workers.split_batches(len(points), len(points))
        contexts = workers.stack(lambda rows: transition[rows] @ points, blocks)
        self.nodes = self.samples = Inputs(points, contexts)
        if len(points) < len(view.features):
            own_points = self._center_points(view.features)
            self.samples = Inputs(own_points, contexts[graph.node_indices])
        self.variances = np.einsum("ij,ij->j", points, points) / len(points) + 1e-30

    def split_nodes(self, Y: CSRArray) -> tuple[IntArray, IntArray]:
        """Return the nodes with a label in `Y`, and the others, in `node_order`."""
        is_labeled = np.diff(Y.indptr)[self.node_order] > 0
        return self.node_order[is_labeled], self.node_order[~is_labeled]

    def sample_unlabeled(self, codes: IntArray, n_samples: int = 500) -> IntArray:
        """Return unlabeled `node_samples` in `node_order`; any, if all have labels."""
        samples = self.node_samples[self.node_order]
        is_unlabeled = codes[samples] == UNLABELED
        return (samples[is_unlabeled] if is_unlabeled.any() else samples)[:n_samples]

    def query(self, X: Matrix, workers: Workers) -> tuple[Inputs, CSRArray]:
        """Return the inputs of new samples, and their transitions to the nodes."""
        points = self.whitening.transform(X, workers)
        transition = self.graph.query_transition(points, workers).astype(np.float32)
        contexts = transition @ self.nodes.points
        return Inputs(self._center_points(points), contexts), transition

    def measure_separation(self, codes: IntArray, n_classes: int) -> float:
        """Score a class for each sample by how far apart and disconnected they are.

        Pillai's trace, the sum of the squared canonical correlations, is invariant to
        the scales of the columns, so it compares representations. It rewards any linear
        split, even of noise, which the normalised cut does not.
        """
        indicator = build_indicator(codes).astype(np.float32)
        sums = indicator.T @ self.samples.points
        between = (sums**2).T @ (1 / np.maximum(indicator.sum(axis=0), 1))
        total = np.einsum("ij,ij->j", self.samples.points, self.samples.points)
        trace = (between[total > 0] / total[total > 0]).sum()
        cut = self.graph.compute_normalized_cut(codes[self.node_samples], n_classes)
        return float(trace / (n_classes - 1) - LOG_CUT_WEIGHT * np.log(cut))

    def _center_points(self, points: FloatArray) -> FloatArray:
        return np.subtract(points, self._origin, out=np.empty(points.shape, np.float32))


def build_representations(
    X: Matrix, seed: int, workers: Workers
) -> list[Representation]:
    """Represent the columns as given and, if their scales differ, standardised."""
    options = [False, True] if _has_unequal_scales(X) else [False]
    return [Representation(X, seed, workers, standardize=each) for each in options]


def _has_unequal_scales(X: Matrix) -> bool:
    if sparse.issparse(X):  # Counts have one unit.
        return False
    blocks = split_range(X.shape[1], 2**22 // X.shape[0])
    stds = np.concatenate([compute_column_moments(X[:, b])[1] for b in blocks])
    if not stds.any():
        return False
    variances = (stds[stds > 0] / stds.max()) ** 2
    quartile = np.quantile(variances, 0.25, method="lower")
    return bool(variances.mean() > MAX_VARIANCE_RATIO * quartile)
