"""The base class of graph builders: from neighbour lists to a connected graph."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._neighbors import RowHashIndex
from .._utils.fit_cache import NO_CACHE, FitCache
from .._utils.parallel import Workers
from .._utils.sparse import edges_to_symmetric_csr, lists_to_csr
from .._utils.typing import CSRArray, FloatArray, IntArray, Matrix, SamplesLike, Seed
from .._utils.validation import (
    check_flag,
    check_generator,
    check_integer,
    check_option,
    check_workers,
    to_sparse_interface,
)
from .._utils.warnings import warn
from ._limits import check_list_size, check_size
from ._state import FeatureView, GraphState, record_bridges

BRIDGE_WEIGHT = 0.01


class NeighborLists(NamedTuple):
    """Each sample's edges, best first, in arrays of one shape; weight 0 is padding."""

    neighbors: IntArray
    costs: FloatArray
    weights: FloatArray

    def to_csr(self, values: FloatArray, n_columns: int) -> CSRArray:
        """Return the matrix that stores `values` on the edges."""
        matrix = lists_to_csr(values * (self.weights > 0), self.neighbors, n_columns)
        matrix.eliminate_zeros()
        matrix.sort_indices()
        return matrix


def clip_n_neighbors(n_samples: int, k: int = 10) -> int:
    """Limit `k` to a third of `n_samples`, so that a tiny graph is not complete."""
    return min(k, max(n_samples // 3, 1))


def check_edge_parameters(builder: BaseEstimator) -> None:
    """Check the parameters that all builders have."""
    check_integer("k", builder.k)
    check_option("weights", builder.weights, ("uniform", "gaussian"))
    check_flag("connect", builder.connect)


class BaseGraph(TransformerMixin, BaseEstimator, ABC, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """A transformer from samples to a sparse k-nearest-neighbour graph.

    `fit_graph` calls the four abstract methods in order, and assembles the graph.
    """

    k: int
    weights: str
    connect: bool
    random_state: Seed

    @abstractmethod
    def _validate_samples(
        self, X: SamplesLike, workers: Workers, cache: FitCache, *, reset: bool
    ) -> tuple[Any, Matrix]:
        """Return the samples in `X`, and a matrix whose rows identify them."""

    def _copy_samples(self, samples: Any, X: SamplesLike, cache: FitCache) -> Any:
        """Return `samples`, copied if the builder keeps memory that is part of `X`."""
        return samples

    @abstractmethod
    def _fit_index(
        self, samples: Any, rng: np.random.Generator, workers: Workers, cache: FitCache
    ) -> tuple[FeatureView, ...]:
        """Index and search the training samples; return their features, if any."""

    @abstractmethod
    def _find_neighbors(self, samples: Any, workers: Workers) -> NeighborLists:
        """Return the edges of new samples or, for None, of the training samples."""

    @abstractmethod
    def _find_bridges(
        self, lists: NeighborLists, rng: np.random.Generator, workers: Workers
    ) -> tuple[IntArray, FloatArray]:
        """Return the endpoints and the costs of edges that connect the components."""

    def fit(self, X: SamplesLike, y: object = None) -> Self:
        """Find the neighbours of each sample.

        Parameters
        ----------
        X : {array-like, sparse matrix} of n_samples rows
            Features; square distances, with ``metric="precomputed"``; or images, for a
            builder that takes them. Features are copied, unless they are a read-only
            memory map, whose file must then stay unchanged.
        y : ignored
            A graph never depends on labels.

        Returns
        -------
        self : object
            The fitted builder.
        """
        return self.fit_graph(X, NO_CACHE)

    def fit_graph(self, X: SamplesLike, cache: FitCache, *, copy: bool = True) -> Self:
        """Implement `fit`, reusing the descriptors and the searches in `cache`.

        With ``copy=False``, the builder may keep `X`, which must then never change.
        """
        check_edge_parameters(self)
        workers = check_workers(self)
        rng = check_generator(self.random_state)
        check_size(X)
        # A failed fit leaves the builder unfitted, rather than with a mix of two fits.
        if self.__sklearn_is_fitted__():
            del self.graph_state_
        samples, rows = self._validate_samples(X, workers, cache, reset=True)
        n_samples = self.n_samples_fit_ = rows.shape[0]
        self.k_ = min(int(self.k), n_samples - 1)
        check_list_size("k", self.k_, n_samples)
        if self.k >= n_samples:
            warn(
                f"k={self.k} is not below the number of samples, {n_samples}, so each "
                f"sample gets all {self.k_} others as neighbours. Choose a smaller k."
            )
        self._row_hashes = RowHashIndex(rows, workers)
        if copy:
            samples = self._copy_samples(samples, X, cache)
        views = self._fit_index(samples, rng, workers, cache)
        lists = self._find_neighbors(None, workers)
        self.neighbors_ = np.ascontiguousarray(lists.neighbors[:, : self.k_])

        # A stored 0 means no edge, so costs are raised to a tiny positive number.
        is_tiny = 0 < lists.costs.max() < 1e-20
        min_cost = float(np.finfo(np.float64 if is_tiny else np.float32).tiny)
        costs = lists.to_csr(np.maximum(lists.costs, min_cost), n_samples)
        adjacency = lists.to_csr(lists.weights, n_samples)
        self.bridges_: IntArray = np.empty((0, 2), np.int64)
        if self.connect:
            self.bridges_, bridge_costs = self._find_bridges(lists, rng, workers)
        if len(bridges := self.bridges_):
            adjacency += edges_to_symmetric_csr(bridges, BRIDGE_WEIGHT, n_samples)
            bridge_costs = np.maximum(bridge_costs, min_cost)
            costs += edges_to_symmetric_csr(bridges, bridge_costs, n_samples)
        self.costs_ = to_sparse_interface(costs)
        groups = self._row_hashes.inverse_indices
        self.graph_state_: GraphState = GraphState(adjacency, bridges, groups, views)
        return self

    def fit_transform(self, X: SamplesLike, y: object = None) -> CSRArray:
        """Find the neighbours of each sample, and return the graph.

        Parameters
        ----------
        X : {array-like, sparse matrix} of n_samples rows
            As in `fit`.
        y : ignored
            A graph never depends on labels.

        Returns
        -------
        graph : CSR matrix of shape (n_samples, n_samples)
            Row i holds the weights of the neighbours of sample i, and of its bridges.
            Larger means closer.
        """
        return self.fit(X).graph_state_.to_matrix()

    def transform(self, X: SamplesLike) -> CSRArray:
        """Connect each sample to its neighbours among the training samples.

        A training sample gets its own row of the graph, and a duplicate the row of its
        first occurrence. No row depends on the others in the call.

        Parameters
        ----------
        X : {array-like, sparse matrix} of n_queries rows
            As in `fit` or, with ``metric="precomputed"``, distances to the training
            samples.

        Returns
        -------
        graph : CSR matrix of shape (n_queries, n_samples_fit)
            The weights of each sample's neighbours. Larger means closer.
        """
        check_is_fitted(self)
        state, n_samples = self.graph_state_, self.n_samples_fit_
        state.check_unchanged()
        workers = check_workers(self)
        check_size(X)
        samples, rows = self._validate_samples(X, workers, NO_CACHE, reset=False)
        check_list_size("k", self.k_, rows.shape[0])
        groups = self._row_hashes.find(rows, workers)
        is_new = groups < 0
        training_indices = self._row_hashes.first_indices[groups[~is_new]]
        if np.array_equal(groups, state.duplicate_groups):
            # X is the training set, so the result records bridges, as in fit_transform.
            bridges = state.bridges
            if len(bridges) and len(self._row_hashes.first_indices) < n_samples:
                is_bridge = edges_to_symmetric_csr(bridges, 1, n_samples)
                bridges = np.column_stack(is_bridge[training_indices].nonzero())
            return record_bridges(state.adjacency[training_indices], bridges)
        if not is_new.any():
            return to_sparse_interface(state.adjacency[training_indices])
        queries = samples if is_new.all() else samples[is_new]
        lists = self._find_neighbors(queries, workers)
        graph = lists.to_csr(lists.weights, n_samples)
        if not is_new.all():
            graph = sparse.vstack([state.adjacency[training_indices], graph], "csr")
            graph = graph[np.argsort(np.argsort(is_new, kind="stable"))]
        return to_sparse_interface(graph)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's output setting. A graph stays a sparse matrix.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, default=None
            Ignored.

        Returns
        -------
        self : object
            The builder.
        """
        return self

    def _weight_lists(self, neighbors: IntArray, costs: FloatArray) -> NeighborLists:
        """Add uniform weights, or a Gaussian kernel scaled by each row's last cost."""
        if self.weights == "uniform":
            return NeighborLists(neighbors, costs, np.ones(costs.shape))
        # From 1 for the first to at least e⁻² for the last, far above a bridge.
        squares = (costs / np.where(costs[:, -1:] > 0, costs[:, -1:], 1)) ** 2
        return NeighborLists(neighbors, costs, np.exp(-2 * (squares - squares[:, :1])))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "graph_state_")
