"""The base class of the classifiers that solve a linear system on one graph."""

from abc import abstractmethod
from dataclasses import replace
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.validation import validate_data

from .._neighbors import RowHashIndex
from .._utils.fit_cache import FitCache, fit_transform_cached
from .._utils.parallel import Workers
from .._utils.typing import CSRArray, FloatArray, IntArray, SamplesLike
from .._utils.validation import (
    UNLABELED,
    check_flag,
    check_indices,
    check_integer,
    check_real,
    check_workers,
    copy_if_shared,
)
from .._utils.warnings import warn
from ..graph import GraphState, get_bridges
from ._input import check_built_graph, check_weights, prepare_adjacency, select_builder
from ._prior import ClassPrior, check_class_prior, compute_class_factors
from ._solvers import Solution, Solver
from ._state import Labels, LabelState
from ._system import LinearSystem, compute_label_distances, solve_system
from ._transductive import BaseTransductive


class BasePropagation(BaseTransductive[LabelState]):
    """Label propagation on one graph. A subclass defines its `LinearSystem`."""

    symmetric: bool
    # Whether labels also propagate against the direction of an edge.
    _ignores_direction = False

    def __init__(
        self,
        graph: str | BaseEstimator,
        class_prior: ClassPrior,
        max_iter: int | None,
        tol: float,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.graph = graph
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.tol = tol
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_method_parameters(self) -> None:
        """Check the parameters that the subclass adds."""

    @abstractmethod
    def _build_system(
        self, W: CSRArray, Y: CSRArray, symmetric: bool, solver: Solver
    ) -> LinearSystem:
        """Return the system for the adjacency matrix `W` and the one-hot labels `Y`."""

    def _solve(
        self, system: LinearSystem, Y: CSRArray, distances: FloatArray, solver: Solver
    ) -> Solution:
        """Solve the system. A subclass may add the terms that it leaves out."""
        return solve_system(system, distances, solver)

    def check_parameters(self, labels: Labels) -> None:
        self._check_method_parameters()
        check_flag("symmetric", self.symmetric)
        check_class_prior(self.class_prior, labels)
        self._make_solver()

    def _make_solver(self) -> Solver:
        check_real("tol", self.tol, 0, 1)
        max_iter = self.max_iter
        if max_iter is not None:
            max_iter = check_integer("max_iter", max_iter, reason=", or None")
        return Solver(float(self.tol), max_iter, check_workers(self))

    def _build_graph(self, X: SamplesLike, cache: FitCache) -> GraphState:
        X = check_indices(X)
        self.graph_ = select_builder(self, X)
        if self.graph_ is None:
            matrix = self._check_graph(X, reset=True)
        else:
            self.graph_, X = fit_transform_cached(self.graph_, X, None, cache)
            check_built_graph(X, self.graph_)
            matrix = check_weights(X)
            self._copy_input_attributes(self.graph_)
        W = prepare_adjacency(matrix)
        workers = self._make_solver().get_workers(matrix)
        self._symmetrized, self._row_hashes = workers.run_concurrently(
            lambda: W.maximum(W.T), lambda: RowHashIndex(matrix, Workers())
        )
        self._is_unique_row = np.bincount(self._row_hashes.inverse_indices) == 1
        if builder_state := getattr(self.graph_, "graph_state_", None):
            return replace(builder_state, adjacency=W)
        return GraphState(copy_if_shared(W, X), get_bridges(X), np.arange(W.shape[0]))

    def share_graph(self, other: Self) -> Self:
        """Take the result of `fit_graph` from `other`, without copying it."""
        self.graph, self.graph_ = other.graph, other.graph_
        self.graph_state_, self._symmetrized = other.graph_state_, other._symmetrized
        self._row_hashes, self._is_unique_row = other._row_hashes, other._is_unique_row
        self._copy_input_attributes(other)
        return self

    def _copy_input_attributes(self, source: BaseEstimator) -> None:
        for name in "n_features_in_", "feature_names_in_":
            if hasattr(source, name):
                setattr(self, name, getattr(source, name))
            elif hasattr(self, name):
                delattr(self, name)

    def _check_graph(self, X: SamplesLike, *, reset: bool) -> CSRArray:
        matrix = check_array(X, "csr", ensure_all_finite=False, estimator=self)
        graph = check_weights(matrix.astype(np.float64, copy=False))
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset and graph.shape[0] != graph.shape[1]:
            raise ValueError(
                f"graph='precomputed' needs a square matrix, but X has shape "
                f"{graph.shape}. For features, leave graph='auto'."
            )
        return graph

    def propagate_labels(
        self, labels: Labels, tuned_state: LabelState | None = None
    ) -> LabelState:
        Y, solver = labels.to_one_hot(), self._make_solver()
        system, distances = self._prepare_system(Y, labels, solver)
        solution = self._solve(system, Y, distances, solver)
        self._warn_if_unconverged(solution)
        scores, scale = solution.values, system.output_scale
        if (proportions := check_class_prior(self.class_prior, labels)) is not None:
            weights = np.where(labels.codes == UNLABELED, scale, 0)
            scores *= compute_class_factors(scores, weights, proportions)
        return LabelState.from_scores(
            labels, scores, distances, solution.n_iter, output_scale=scale
        )

    def _prepare_system(
        self, Y: CSRArray, labels: Labels, solver: Solver
    ) -> tuple[LinearSystem, FloatArray]:
        """Return the system, and each sample's geodesic distance to a label."""
        W, undirected = self.graph_state_.adjacency, self._symmetrized
        symmetric = self.symmetric or (
            undirected.nnz == W.nnz and np.array_equal(undirected.data, W.data)
        )
        is_directed = not (symmetric or self._ignores_direction)
        adjacency = undirected if symmetric else W
        outgoing = W.T.tocsr() if is_directed else undirected
        return solver.get_workers(W).run_concurrently(
            lambda: self._build_system(adjacency, Y, symmetric, solver),
            lambda: compute_label_distances(outgoing, labels.labeled_indices),
        )

    def _warn_if_unconverged(self, solution: Solution) -> None:
        if solution.converged:
            return
        hint = (
            ". The edge weights may span too many orders of magnitude: widen the "
            "kernel, or use a builder such as RankKNNGraph()."
        )
        if self.max_iter:
            hint = f" in max_iter={self.max_iter} steps. Raise it, or leave it at None."
        message = f"The solver did not reach tol={float(self.tol):g}{hint}"
        warn(message, ConvergenceWarning)

    def compute_class_scores(
        self, X: SamplesLike, state: LabelState
    ) -> tuple[FloatArray, IntArray]:
        if self.graph_ is None:
            rows = self._check_graph(check_indices(X), reset=False)
        else:
            rows = check_weights(self.graph_.transform(X))
        weights = rows.data * state.row_sums[rows.indices]
        weighted = sparse.csr_array((weights, rows.indices, rows.indptr), rows.shape)
        # A graph row identifies a training sample only if no other sample has it.
        groups = self._row_hashes.find(rows, check_workers(self))
        is_training = (groups >= 0) & self._is_unique_row[groups]
        indices = np.where(is_training, self._row_hashes.first_indices[groups], -1)
        return weighted @ state.distributions, indices

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.graph, BaseEstimator):
            tags.input_tags = get_tags(self.graph).input_tags
        elif isinstance(self.graph, str) and self.graph == "precomputed":
            inputs = tags.input_tags
            inputs.pairwise = inputs.sparse = inputs.positive_only = True
        return tags
