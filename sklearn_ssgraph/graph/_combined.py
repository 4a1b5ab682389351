"""One graph from several views: by edge union, rank sums or averaged distances."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._neighbors import METRICS, NeighborIndex, RankSumIndex, build_averaged_index
from .._utils.fit_cache import FitCache, fit_transform_cached
from .._utils.parallel import Workers
from .._utils.sparse import lists_to_edges, rank_within_groups
from .._utils.typing import FloatArray, IntArray, Matrix, SamplesLike
from .._utils.validation import (
    check_option,
    clone_component,
    copy_if_shared,
    raise_invalid_parameter,
)
from ._base import BaseGraph, NeighborLists
from ._bridges import find_bridges, select_bridges
from ._metric_graph import MetricGraph
from ._rank import RankKNNGraph
from ._state import FeatureView
from ._views import BaseMultiView, hash_views


class _ViewFeatures(list[Matrix]):
    """The features of each view. Indexing by a mask selects those rows of all views."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, np.ndarray):
            return _ViewFeatures(X[key] for X in self)
        return super().__getitem__(key)


def _forward_to_template(name: str) -> Any:
    return property(lambda self: getattr(_get_template(self.graph), name))


def _get_template(graph: object) -> MetricGraph:
    if not isinstance(graph, MetricGraph | None):
        raise_invalid_parameter("graph", graph, "a RankKNNGraph or a KNNGraph, or None")
    return graph or RankKNNGraph()


class CombinedGraph(BaseMultiView, BaseGraph):
    """Connect each sample to its neighbours under several descriptors at once.

    These are the combinations #1 and #2 of Ebert et al.; #3, which is often the most
    accurate, is :class:`MultiGraphClassifier`. Each image is decoded once. Read more in
    :doc:`/combining`.

    Parameters
    ----------
    views : list, default=None
        Transformers, or slices or lists of columns of precomputed features; each alone
        or as ``(name, view)``. An unnamed transformer takes its lower-case class name,
        and its parameters are ``name__parameter``. At least one is required. A view
        that is set to "drop" is left out.
    graph : KNNGraph or RankKNNGraph, default=None
        The rule for neighbours, with its `k`, `metric`, `weights` and `connect`. By
        default ``RankKNNGraph()``.
    method : {"union", "scores"}, default="union"
        "union" keeps every edge of each view's graph. "scores" keeps the k best by
        all views together: by the sum of their rank scores under `RankKNNGraph`, and
        under `KNNGraph` by the mean of their distances, each divided by its own mean.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    views_ : :class:`~sklearn.utils.Bunch`
        The fitted views, by name.
    neighbors_ : ndarray of shape (n_samples, k)
        The neighbours of each training sample, best first. In a union, which has more,
        these are the k with the highest Borda count over all views.
    costs_ : CSR matrix of shape (n_samples, n_samples)
        The score of each edge and bridge; in a union, the minimum over the views.
    bridges_ : ndarray of shape (n_bridges, 2)
        The endpoints of each bridge.

    References
    ----------
    S. Ebert, D. Larlus and B. Schiele, "Extracting Structures in Image Collections for
    Object Recognition", ECCV 2010.

    Examples
    --------
    >>> from sklearn_ssgraph import CombinedGraph, KNNGraph
    >>> X = [[0, 0], [1, 9], [3, 1], [9, 7]]
    >>> union = CombinedGraph([slice(0, 1), slice(1, 2)], KNNGraph(k=1))
    >>> union.fit_transform(X).toarray()[0]  # 1 by the first column, 2 by the second
    array([0., 1., 1., 0.])
    """

    k = _forward_to_template("k")
    weights = _forward_to_template("weights")
    connect = _forward_to_template("connect")
    random_state = _forward_to_template("random_state")

    def __init__(
        self,
        views: Sequence[object] | None = None,
        graph: MetricGraph | None = None,
        method: str = "union",
        *,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.views = views
        self.graph = graph
        self.method = method
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _validate_samples(
        self, X: SamplesLike, workers: Workers, cache: FitCache, *, reset: bool
    ) -> tuple[_ViewFeatures, Matrix]:
        template = _get_template(self.graph)
        if reset:
            check_option("method", self.method, ("union", "scores"))
            if template.metric == "precomputed":
                expected = "a builder without metric='precomputed'"
                hint = " Views are features. Pass averaged distances to one builder."
                raise_invalid_parameter("graph", self.graph, expected, hint)
        views = self._transform_views(X, workers, cache, reset=reset)
        if reset:
            self._builders = [clone_component(template, self) for _ in views]
        # The builders are fitted on arrays, so column names are dropped.
        arrays = (np.asarray(X) if hasattr(X, "columns") else X for X in views)
        features = _ViewFeatures(
            builder.validate_features(array, reset=reset)
            for builder, array in zip(self._builders, arrays, strict=True)
        )
        return features, hash_views(features, workers)

    def _fit_index(
        self,
        samples: _ViewFeatures,
        rng: np.random.Generator,
        workers: Workers,
        cache: FitCache,
    ) -> tuple[FeatureView, ...]:
        first = self._builders[0]
        # The index of all views together, for method="scores".
        self._joint_index: NeighborIndex | RankSumIndex | None = None
        if self.method == "scores" and not isinstance(first, RankKNNGraph):
            check_option("metric", first.metric_, (*METRICS, "context"))
            features = [copy_if_shared(X, X) for X in samples]
            self._joint_index = build_averaged_index(
                features,
                first.metric_,
                first.algorithm,
                k=self.k_,
                n_context=int(first.n_context),
                rng=rng,
                workers=workers,
            )
            return tuple(FeatureView(X, first.metric_) for X in features)
        self._builders = [
            fit_transform_cached(builder.set_params(k=self.k_), X, None, cache)[0]
            for builder, X in zip(self._builders, samples, strict=True)
        ]
        rank_indexes = [
            b.search_.rank_index for b in self._builders if b.search_.rank_index
        ]
        # Distances, unlike ranks, have a different scale in each view.
        self._scales = [
            1.0 if rank_indexes else b.costs_.data.mean() for b in self._builders
        ]
        if self.method == "scores":
            self._joint_index = RankSumIndex(rank_indexes, self.k_)
        return tuple(builder.graph_state_.views[0] for builder in self._builders)

    def _find_neighbors(
        self, samples: _ViewFeatures | None, workers: Workers
    ) -> NeighborLists:
        if self._joint_index is not None:
            costs, neighbors = self._joint_index.query(samples, self.k_, workers)
            return self._weight_lists(neighbors, costs)
        view_lists = []
        for i, builder in enumerate(self._builders):
            X = None if samples is None else samples[i]
            costs, neighbors = builder.search_.query(X, self.k_, workers)
            lists = self._weight_lists(neighbors, costs)
            view_lists.append(lists._replace(costs=costs / self._scales[i]))
        return _merge_lists(view_lists)

    def _find_bridges(
        self, lists: NeighborLists, rng: np.random.Generator, workers: Workers
    ) -> tuple[IntArray, FloatArray]:
        if isinstance(self._joint_index, NeighborIndex):
            return find_bridges(self._joint_index, lists.neighbors, rng, workers)
        # Select among the edges of the views' graphs, each of which is connected.
        graphs = [builder.costs_.tocoo() for builder in self._builders]
        edges = np.vstack([np.column_stack([graph.row, graph.col]) for graph in graphs])
        pairs = zip(graphs, self._scales, strict=True)
        costs = np.hstack([graph.data / scale for graph, scale in pairs])
        selected = select_bridges(lists.neighbors, edges, costs)
        if self._joint_index is not None:  # A bridge costs more than any sum of ranks.
            costs[:] = sum(2.0 * builder.depth_ for builder in self._builders) + 1
        return edges[selected].astype(np.int64), costs[selected]


def _merge_lists(view_lists: list[NeighborLists]) -> NeighborLists:
    """List each edge of any view once, ordered by its Borda count over all views.

    An edge gets its minimum cost and its maximum weight.
    """
    neighbors, costs, weights = map(np.hstack, zip(*view_lists, strict=True))
    n_rows, k = view_lists[0].neighbors.shape
    rows, columns = lists_to_edges(neighbors)
    edges, inverse = np.unique(rows << 32 | columns, return_inverse=True)
    rows, columns = edges >> 32, edges & (2**32 - 1)

    points = np.tile(np.arange(k, 0, -1), n_rows * len(view_lists))
    max_weights = np.zeros(len(edges))
    np.maximum.at(max_weights, inverse, weights.ravel())
    min_costs = np.full(len(edges), np.inf)
    np.minimum.at(min_costs, inverse, costs.ravel())
    ranks = rank_within_groups(rows, -np.bincount(inverse, points), min_costs) - 1

    # Each row is padded with its first neighbour, at weight 0.
    padding = columns[ranks == 0, None].repeat(neighbors.shape[1], axis=1)
    max_costs = np.full(costs.shape, costs.max())
    merged = NeighborLists(padding, max_costs, np.zeros(costs.shape))
    for array, values in zip(merged, (columns, min_costs, max_weights), strict=True):
        array[rows, ranks] = values
    return merged
