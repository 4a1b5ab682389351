"""Poisson learning, and its refinement by the Merriman-Bence-Osher (MBO) scheme."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax
from sklearn.base import BaseEstimator

from .._utils.parallel import raise_if_cancelled
from .._utils.sparse import build_indicator, get_row_indices
from .._utils.typing import CSRArray, FloatArray, IntArray
from .._utils.validation import check_flag
from ._base import BasePropagation
from ._prior import ClassPrior, check_class_prior
from ._solvers import Solution, Solver
from ._state import Labels, LabelState, forward_to_state
from ._system import LinearSystem, solve_system

MBO_ROUNDS = 20
MBO_STEPS = 40
MAX_OFFSET_UPDATES = 1000


@dataclass(frozen=True, eq=False)
class _PoissonState(LabelState):
    potentials: FloatArray


class PoissonClassifier(BasePropagation):
    """Propagate labels by Poisson learning, which suits very few labels.

    The scores solve ``L F = Y - mean(Y)``, where L is the graph's Laplacian. That has a
    solution only within one component, so each is solved by itself, among the classes
    that are labeled in it. The bridges that a builder records serve only to reach
    components without a label. A given label may be overruled. Read more in
    :doc:`/propagation`.

    Parameters
    ----------
    mbo : bool, default=False
        Refine the result by rounds of diffusion and thresholding, which keep each class
        at its proportion: that in `class_prior`, or else that of the labels.
    graph : {"auto", "precomputed"} or graph builder, default="auto"
        How to read `X`, as in :class:`LGCClassifier`. Edges count in both directions.
    class_prior : {"labels", "uniform"}, array-like or dict, default=None
        Give each class this fraction of the samples.
    max_iter : int, default=None
        Stop the solver early, with a warning. By default it runs until `tol`.
    tol : float, default=1e-10
        The residual at which the solver stops, relative to the first.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    potentials_ : ndarray of shape (n_samples, n_classes)
        The signed scores F.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        A softmax of the scores.
    classes_, transduction_, confidence_, reached_, n_iter_
        As in :class:`LGCClassifier`.

    References
    ----------
    J. Calder, B. Cook, M. Thorpe and D. Slepčev, "Poisson learning: graph based
    semi-supervised learning at very low label rates", ICML 2020.

    Examples
    --------
    >>> from sklearn_ssgraph import PoissonClassifier
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> PoissonClassifier().fit(X, [0, -1, -1, -1, -1, 1]).transduction_
    array([0, 0, 0, 1, 1, 1])
    """

    symmetric = True
    potentials_ = forward_to_state("potentials")

    def __init__(
        self,
        *,
        mbo: bool = False,
        graph: str | BaseEstimator = "auto",
        class_prior: ClassPrior = None,
        max_iter: int | None = None,
        tol: float = 1e-10,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.mbo = mbo
        super().__init__(graph, class_prior, max_iter, tol, n_jobs, verbose)

    def _check_method_parameters(self) -> None:
        check_flag("mbo", self.mbo)

    def _build_system(
        self, W: CSRArray, Y: CSRArray, symmetric: bool, solver: Solver
    ) -> LinearSystem:
        return LinearSystem(W, W.sum(axis=1), Y, symmetric)

    def propagate_labels(
        self, labels: Labels, tuned_state: LabelState | None = None
    ) -> LabelState:
        Y, solver = labels.to_one_hot(), self._make_solver()
        system, distances = self._prepare_system(Y, labels, solver)
        W, components = _split_components(self._symmetrized, self.graph_state_.bridges)
        counts = (build_indicator(components).T @ Y).toarray()
        means = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))[components]
        is_solved = means.any(axis=1)
        solution = _solve_potentials(W, Y, components, means, solver)
        self._warn_if_unconverged(solution)

        logits = 4 * _standardize(solution.values, components)
        rows = np.flatnonzero(is_solved)
        logits = np.where(means > 0, logits, -np.inf)[rows]
        prior = "labels" if self.mbo and self.class_prior is None else self.class_prior
        proportions = check_class_prior(prior, labels)
        if proportions is not None and self.mbo:
            sources = Y.toarray() - means * Y.sum(axis=1)[:, None]
            logits = _run_mbo(W[rows][:, rows], sources[rows], logits, proportions)
        elif proportions is not None:
            logits += _fit_offsets(logits, proportions, np.zeros(len(proportions)))
        scores = np.zeros(Y.shape)
        scores[rows] = softmax(logits, axis=1)

        # Components without a label get the harmonic extension over the bridges.
        if (np.isfinite(distances) & ~is_solved).any():
            diagonal = np.where(is_solved, np.inf, system.diagonal)
            inflow = sparse.csr_array(system.off_diagonal @ scores)
            extension = system._replace(diagonal=diagonal, rhs=inflow)
            scores += solve_system(extension, distances, solver).values
        return _PoissonState.from_scores(
            labels, scores, distances, solution.n_iter, potentials=solution.values
        )


def _split_components(W: CSRArray, bridges: IntArray) -> tuple[CSRArray, IntArray]:
    """Return the graph without its recorded `bridges`, and its connected components."""
    unbridged, n_nodes = W, W.shape[0]
    if len(bridges) and W.nnz:
        unbridged = W.copy()
        bridge_ids = (bridges @ np.array([[n_nodes, 1], [1, n_nodes]])).ravel()
        edge_ids = get_row_indices(W) * n_nodes + W.indices  # These are sorted.
        positions = edge_ids.searchsorted(bridge_ids).clip(max=W.nnz - 1)
        unbridged.data[positions[edge_ids[positions] == bridge_ids]] = 0
        unbridged.eliminate_zeros()
    n_components, components = connected_components(unbridged, directed=False)
    return (W if n_components == 1 else unbridged), components


def _solve_potentials(
    W: CSRArray, Y: CSRArray, components: IntArray, means: FloatArray, solver: Solver
) -> Solution:
    """Solve ``L F = Y - means`` in each component, with F centred there."""
    degrees = W.sum(axis=1)
    # Grounding one node of each component makes the system non-singular. The currents
    # into that node cancel when the mean over the classes is subtracted.
    diagonal = np.where(means.any(axis=1), degrees, np.inf)
    diagonal[np.unique(components, return_index=True)[1]] = np.inf
    solution = solver.solve(W, diagonal, Y, symmetric=True)
    F = solution.values - means * solution.values.sum(axis=1, keepdims=True)
    indicator = build_indicator(components).T
    volumes = np.maximum(indicator @ degrees, 1e-300)[:, None]
    F -= (indicator @ (degrees[:, None] * F) / volumes)[components]
    return solution._replace(values=F)


def _standardize(F: FloatArray, components: IntArray) -> FloatArray:
    """Scale the rows of each component to a mean square length of 1."""
    # Potentials scale as 1 / weight, so their squares could overflow or underflow.
    F = np.ldexp(F, -np.frexp(max(F.max(), -F.min()))[1])
    sums = np.bincount(components, (F * F).sum(axis=1))
    rms_norms = np.sqrt(sums / np.bincount(components))
    return F / np.maximum(rms_norms, 1e-300)[components, None]


def _fit_offsets(
    logits: FloatArray, proportions: FloatArray, offsets: FloatArray
) -> FloatArray:
    """Fit class offsets, by Rprop-like steps, so that argmax meets `proportions`."""
    targets = proportions / proportions.sum()
    tolerance = max(1e-3, 1 / len(logits))
    steps = np.ones(len(proportions))
    previous_excess = np.zeros(len(proportions))
    for _ in range(MAX_OFFSET_UPDATES):
        raise_if_cancelled()
        counts = np.bincount((logits + offsets).argmax(axis=1), minlength=len(steps))
        excess = counts / len(logits) - targets
        if abs(excess).max() <= tolerance or steps.max() < 1e-6:
            break
        steps = np.minimum(steps * np.where(excess * previous_excess < 0, 0.5, 1.2), 50)
        offsets = offsets - steps * excess
        previous_excess = excess
    return offsets


def _run_mbo(
    W: CSRArray, sources: FloatArray, logits: FloatArray, proportions: FloatArray
) -> FloatArray:
    """Alternate diffusion and thresholding; a logit of -inf stays -inf."""
    degrees = W.sum(axis=1)
    offsets: FloatArray = np.zeros(len(proportions))
    step = 1 / (degrees.max() or 1)
    diffusion = (sparse.diags_array(1 - step * degrees) + step * W).tocsr()
    is_possible = np.isfinite(logits)
    forcing = step * sources
    for _ in range(MBO_ROUNDS):
        F = np.eye(len(proportions))[logits.argmax(axis=1)]
        for _ in range(MBO_STEPS):
            F = diffusion @ F + forcing
        logits = np.where(is_possible, 4 * F, -np.inf)
        offsets = _fit_offsets(logits, proportions, offsets)
        logits += offsets
    return logits
