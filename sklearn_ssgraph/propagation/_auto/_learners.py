"""The candidate learners, fitted to one set of labels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..._utils.parallel import Workers
from ..._utils.typing import Array, CSRArray, FloatArray
from .._lgc import build_lgc_system
from .._solvers import Solver
from .._state import Labels
from ._graph import MAX_CUT_RATIO, AdaptiveGraph
from ._linear import LinearModel, fit_logistic, fit_mixtures, fit_ridge, split_scores
from ._representation import Inputs, Representation

# LGC's restart probability, 1 - alpha, is half the label rate, or at least this.
MIN_RESTART = 0.002
# The probability that LGC gives every class, which bounds its logits.
MIN_PROBABILITY = 0.004
# EM starts from LGC's logits plus offsets, sharpened by the first factor. The offsets
# are the ridge scores of the contexts, times the second.
SHARPNESS, OFFSET_WEIGHT = 4.4, 2
# EM runs on the labeled nodes and this many others, or this many per class.
MIN_EM_NODES, EM_NODES_PER_CLASS = 10_000, 100


class LinearModels(NamedTuple):
    """The linear candidates, under their keys in `blend_`."""

    taught: LinearModel
    given: LinearModel
    mixture: LinearModel
    linear: LinearModel


LEARNER_NAMES = "graph", *LinearModels._fields


class Learners(NamedTuple):
    """The fitted candidates: LGC on the nodes, and linear models."""

    graph_probabilities: FloatArray
    linear_models: LinearModels
    class_sizes: tuple[Array, Array]  # Up to a factor, by "mixture" and by "linear".
    class_balance: FloatArray
    n_iter: int

    def score(self, inputs: Inputs, graph_probabilities: FloatArray) -> FloatArray:
        """Return scores of shape (n_learners, n_samples, n_classes), LGC's first."""
        linear_scores = (model.score(inputs) for model in self.linear_models)
        return np.array([compute_graph_logits(graph_probabilities), *linear_scores])


def compute_graph_logits(probabilities: FloatArray) -> FloatArray:
    """Return the logits of LGC, which are equal where no label reaches."""
    logits = probabilities + np.float32(MIN_PROBABILITY)
    return np.log(logits, out=logits)


def select_alpha(graph: AdaptiveGraph, labels: Labels) -> float:
    """Return LGC's `alpha`: the sparser the labels, the longer the walks.

    Labels that are each other's neighbours, as the views of one object, count as few.
    """
    labeled_nodes = np.unique(graph.node_indices[labels.labeled_indices])
    is_unlabeled = np.ones(len(graph.points))
    is_unlabeled[labeled_nodes] = 0
    exit_mass = (graph.transition[labeled_nodes] @ is_unlabeled).sum()
    label_rate = min(exit_mass / max(is_unlabeled.sum(), 1), 1)
    return float(1 - max(label_rate / 2, MIN_RESTART))


def fit_learners(
    representation: Representation,
    Y: CSRArray,
    alpha: float,
    workers: Workers,
    tol_factor: float = 1,
) -> Learners:
    """Fit every candidate to `Y`, the one-hot labels of the samples.

    `tol_factor` multiplies the tolerance of LGC's solver.
    """
    graph, nodes, n_classes = representation.graph, representation.nodes, Y.shape[1]
    Y_nodes = graph.sum_by_node(Y)
    Y_nodes.data /= Y_nodes.sum(axis=1).repeat(np.diff(Y_nodes.indptr))
    probabilities, balance, n_iter = _propagate_labels(
        representation, Y_nodes, alpha, workers, tol_factor
    )

    labeled, unlabeled = representation.split_nodes(Y_nodes)
    targets, variances = Y_nodes[labeled], representation.variances
    given = fit_ridge(nodes.contexts[labeled], targets, variances)

    # This learner alone ignores the graph, and tells the samples of a node apart.
    samples = np.flatnonzero(np.diff(Y.indptr))
    scales = representation.whitening.inverse_sqrt_gains**2  # These undo the whitening.
    linear = fit_logistic(
        representation.samples.points[samples], Y[samples], scales, variances
    )

    n_unlabeled = max(MIN_EM_NODES, EM_NODES_PER_CLASS * n_classes)
    rows = np.concatenate([labeled, unlabeled[:n_unlabeled]])
    points = representation.samples.points[representation.node_samples[rows]]
    predicted = (points @ linear.point_coef + linear.intercept).argmax(axis=1)
    offsets = nodes.contexts[rows] @ (OFFSET_WEIGHT * given)
    logits = compute_graph_logits(probabilities[rows])
    logits += offsets
    logits *= SHARPNESS
    # The more labels, the more they constrain the mixture.
    offsets *= (len(labeled) / n_classes) ** 0.5
    first, *_, last = fit_mixtures(
        nodes.points[rows], logits, offsets, targets, workers
    )

    zeros = np.zeros_like(given)
    linear_models = LinearModels(
        taught=LinearModel(first.coef / 2, first.coef / 2, zeros[0]),
        given=LinearModel(zeros, given, zeros[0]),
        mixture=LinearModel(last.coef, zeros, zeros[0]),
        linear=linear,
    )
    sizes = last.sizes, np.bincount(predicted, minlength=n_classes)
    return Learners(probabilities, linear_models, sizes, balance, n_iter)


def _propagate_labels(
    representation: Representation,
    Y: CSRArray,
    alpha: float,
    workers: Workers,
    tol_factor: float,
) -> tuple[FloatArray, FloatArray, int]:
    """Return LGC's probabilities, the class mass normalisation factors, and n_iter."""
    counts = Y.sum(axis=0)
    Y = Y @ sparse.diags_array(counts**-0.5, format="csr")
    graph, order = representation.graph, representation.node_order
    W = representation.ordered_weights
    system = build_lgc_system(W, graph.degrees[order], Y[order], alpha, True)
    # Longer walks leave the farthest nodes smaller scores, which need a smaller error.
    tol = min(5 * (1 - alpha), 0.1) ** 2
    F, _, n_iter, _ = Solver(tol * tol_factor, None, workers, np.float32).solve(
        system.off_diagonal, system.diagonal, system.rhs, symmetric=True
    )
    F = F.take(representation.node_ranks, axis=0)
    masses = np.einsum("ij->i", F)
    # Where the mass is as small as the solver's error, the probabilities tend to 0.
    min_mass = tol * masses.mean()
    balance = _select_class_balance(graph, F, counts, (1 / (masses + min_mass)) @ F)
    F *= balance
    F /= np.einsum("ij->i", F)[:, None] + min_mass
    return F, balance, n_iter


def _select_class_balance(
    graph: AdaptiveGraph, F: FloatArray, counts: FloatArray, masses: FloatArray
) -> FloatArray:
    """Return factors on `F` that make the class `masses` like the `counts`, or equal.

    Labels drawn at random have the proportions of the classes; chosen ones need not.
    """
    proportional, equal = (
        (factors / np.median(factors)).astype(np.float32)
        for factors in (counts / masses, 1 / masses)
    )

    def compute_cut(factors: FloatArray) -> float:
        blocks = split_scores(*F.shape)
        codes = np.concatenate([(F[rows] * factors).argmax(axis=1) for rows in blocks])
        return graph.compute_normalized_cut(codes, len(counts))

    if not np.ptp(counts):
        return equal
    is_lower = compute_cut(equal) < MAX_CUT_RATIO * compute_cut(proportional)
    return equal if is_lower else proportional
