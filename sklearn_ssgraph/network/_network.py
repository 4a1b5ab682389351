"""The spanning tree, the groups and the coordinates of a collection."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, dijkstra
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, _safe_indexing, get_tags
from sklearn.utils.validation import check_is_fitted

from .._neighbors import METRICS
from .._utils.composition import get_active_steps
from .._utils.sparse import edges_to_symmetric_csr, find_spanning_forest
from .._utils.typing import FloatArray, IntArray, SamplesLike, StrPath
from .._utils.validation import (
    check_flag,
    check_indices,
    check_integer,
    check_option,
    check_real,
    check_workers,
    clone_component,
    count_samples,
    materialize,
    raise_invalid_parameter,
    to_sparse_interface,
)
from ..graph import BaseGraph, FeatureView, StructuralSimilarityGraph, clip_n_neighbors
from ._affinities import compute_borda_points
from ._attributes import find_attributes


class SimilarityNetwork(BaseEstimator):
    """Find the structure of an unlabeled collection: groups, coordinates and paths.

    The groups are Louvain communities, merged as in Chameleon; the coordinates are a
    Laplacian eigenmap; and paths follow the graph. Read more in :doc:`/networks`.

    Parameters
    ----------
    graph : graph builder or pipeline that ends in one, default=None
        What connects the samples; by default a :class:`StructuralSimilarityGraph`,
        whose `k` is lowered to a third of a tiny collection.
    resolution : float, default=1.0
        The granularity of `groups_`: higher values give more and smaller groups. Useful
        values are from about 0.1 to 10.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.

    Attributes
    ----------
    graph_ : graph builder or pipeline
        The fitted copy of `graph`.
    tree_ : CSR matrix of shape (n_samples, n_samples)
        The minimum spanning tree of the builder's `costs_`, each edge stored once. It
        is a forest if the builder leaves the graph disconnected.
    path_costs_ : CSR matrix of shape (n_samples, n_samples)
        The symmetric, integral edge costs whose sum `path` minimises by default.
    groups_ : ndarray of shape (n_samples,)
        A discrete attribute, such as the class or the object: 0 for the largest group,
        1 for the next, and so on.
    coordinates_ : ndarray of shape (n_samples, 2)
        The two continuous attributes that vary most slowly within each sample's group,
        with mean 0 and variance 1 there. Views of a full turn lie on a circle.

    References
    ----------
    F. Shokrollahi Yancheshmeh, J.-K. Kämäräinen and K. Chen, "Discovering
    Multi-Relational Latent Attributes by Visual Similarity Networks".

    Examples
    --------
    >>> from sklearn_ssgraph import KNNGraph, SimilarityNetwork
    >>> X = [[0], [3], [1], [20], [23], [21]]
    >>> network = SimilarityNetwork(KNNGraph(k=2)).fit(X)
    >>> network.groups_
    array([0, 0, 0, 1, 1, 1])
    >>> network.path(0, 4)
    array([0, 2, 1, 3, 5, 4])
    """

    def __init__(
        self,
        graph: BaseEstimator | None = None,
        *,
        resolution: float = 1.0,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.graph = graph
        self.resolution = resolution
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_template(self) -> BaseEstimator:
        return StructuralSimilarityGraph() if self.graph is None else self.graph

    def fit(self, X: SamplesLike, y: object = None) -> Self:
        """Build the graph, and find its tree, its groups and their coordinates.

        Parameters
        ----------
        X : images or features of n_samples samples
            What `graph` takes.
        y : None
            Ignored.

        Returns
        -------
        self : object
            The fitted network.
        """
        workers = check_workers(self)
        check_real("resolution", self.resolution, 0)
        if not isinstance(get_active_steps(self._get_template())[-1], BaseGraph):
            hint = " A pipeline that ends in one is accepted too."
            expected = "a graph builder, such as RankKNNGraph()"
            raise_invalid_parameter("graph", self.graph, expected, hint)
        X = materialize(X)
        graph = clone_component(self._get_template(), self)
        if self.graph is None:
            graph.k = clip_n_neighbors(count_samples(X) or 0)
        if hasattr(self, "coordinates_"):  # A failed fit leaves the network unfitted.
            del self.coordinates_
        self.graph_ = graph.fit(X)
        if hasattr(graph, "n_features_in_"):
            self.n_features_in_ = graph.n_features_in_
        builder = get_active_steps(graph)[-1]
        n_samples = builder.n_samples_fit_
        self._edges, self._costs, rank_sums = _sort_edges(builder)
        # A convex cost makes two small steps cheaper than one that spans both.
        path_costs = edges_to_symmetric_csr(self._edges.T, rank_sums**2, n_samples)
        self.path_costs_ = to_sparse_interface(path_costs)
        self._indices, self._indptr = _group_by_node(self._edges, n_samples)
        selected, tree = find_spanning_forest(self._edges, n_samples)
        tree.data = self._costs[selected]
        self.tree_ = to_sparse_interface(tree)
        node_indices, neighbors = _deduplicate_neighbors(graph, X)
        views = _select_node_views(builder, node_indices)
        resolution = float(self.resolution)
        attributes = find_attributes(
            node_indices, neighbors, views, resolution, workers
        )
        self.groups_: IntArray = attributes[0]
        self.coordinates_: FloatArray = attributes[1]
        return self

    def neighbors(self, i: int, n: int = 5) -> IntArray:
        """Return the neighbours of a sample, by incoming and outgoing edges.

        Parameters
        ----------
        i : int
            The index of a training sample.
        n : int, default=5
            Maximum number. A sample has at least the builder's `k`.

        Returns
        -------
        neighbors : ndarray of at most n indices
            By ascending cost.
        """
        i = self._check_index("i", i)
        n = check_integer("n", n)
        return self._indices[self._indptr[i] : self._indptr[i + 1]][:n].copy()

    def path(self, source: int, sink: int, method: str = "shortest") -> IntArray:
        """Return a sequence of small steps from one sample to another.

        Parameters
        ----------
        source, sink : int
            The indices of two training samples.
        method : {"shortest", "tree"}, default="shortest"
            "shortest" is Dijkstra's path in the neighbour graph, where an edge costs
            the squared sum of the ranks that its endpoints give each other. "tree" is
            the paper's path in `tree_`, which may take the long way round a ring.

        Returns
        -------
        path : ndarray of indices
            From `source` to `sink`, inclusive.
        """
        source = self._check_index("source", source)
        sink = self._check_index("sink", sink)
        check_option("method", method, ("shortest", "tree"))
        if method == "tree":
            _, predecessors = breadth_first_order(self.tree_, sink, directed=False)
        else:
            _, predecessors = dijkstra(
                self.path_costs_, indices=sink, return_predecessors=True
            )
        path = [source]
        while path[-1] != sink:
            if predecessors[path[-1]] < 0:
                raise ValueError(
                    f"No path leads from {source} to {sink}, since the graph is "
                    "disconnected. Build it with connect=True."
                )
            path.append(predecessors[path[-1]])
        return np.array(path, np.intp)

    def to_networkx(
        self, *, tree: bool = True, names: Iterable[object] | None = None
    ) -> Any:
        """Return the network as an undirected networkx graph.

        Parameters
        ----------
        tree : bool, default=True
            Only the edges of the tree, or else all edges.
        names : sequence of n_samples, default=None
            A name for each sample, such as its path.

        Returns
        -------
        graph : networkx.Graph
            Node i is sample i, with `group`, `x`, `y` and, if given, `name`. An edge
            has a `cost`.
        """
        import networkx

        check_is_fitted(self, "coordinates_")
        check_flag("tree", tree)
        columns = {
            "group": self.groups_,
            "x": self.coordinates_[:, 0],
            "y": self.coordinates_[:, 1],
        }
        n = len(self.groups_)
        if names is not None:
            strings = list(map(str, names)) if isinstance(names, Iterable) else []
            if len(strings) != n:
                expected = f"None, or one name for each of {n} samples"
                raise_invalid_parameter("names", names, expected)
            columns["name"] = np.array(strings)
        rows = zip(*(values.tolist() for values in columns.values()), strict=True)
        graph = networkx.Graph()
        graph.add_nodes_from(range(n))
        for (_, attributes), row in zip(graph.nodes(data=True), rows, strict=True):
            attributes.update(zip(columns, row, strict=True))
        edges = self.tree_.tocoo()
        parts = edges.row, edges.col, edges.data
        if not tree:
            parts = self._edges[0], self._edges[1], self._costs
        triples = zip(*(part.tolist() for part in parts), strict=True)
        graph.add_weighted_edges_from(triples, "cost")
        return graph

    def to_graphml(
        self, path: StrPath, *, tree: bool = True, names: Iterable[object] | None = None
    ) -> None:
        """Write `to_networkx` as GraphML, which Gephi and Cytoscape read.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        tree : bool, default=True
            Only the edges of the tree, or else all edges.
        names : sequence of n_samples, default=None
            A name for each sample.
        """
        import networkx

        networkx.write_graphml(self.to_networkx(tree=tree, names=names), path)

    def _check_index(self, name: str, index: int) -> int:
        check_is_fitted(self, "coordinates_")
        if check_integer(name, index, 0) >= len(self.groups_):
            expected = f"below {len(self.groups_)}, the sample count"
            raise_invalid_parameter(name, index, expected)
        return int(index)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        first = get_active_steps(self._get_template())[0]
        if isinstance(first, BaseEstimator):
            tags.input_tags = get_tags(first).input_tags
        return tags


def _deduplicate_neighbors(
    graph: BaseEstimator, X: SamplesLike
) -> tuple[IntArray, IntArray]:
    """Return each sample's index among the distinct ones, and the lists of these."""
    builder = get_active_steps(graph)[-1]
    groups = builder.graph_state_.duplicate_groups
    first_indices = np.unique(groups, return_index=True)[1]
    distinct = np.sort(first_indices)
    node_indices = np.searchsorted(distinct, first_indices[groups])
    neighbors = node_indices[builder.neighbors_[distinct]]
    n_repeats = (np.diff(np.sort(neighbors, axis=1)) == 0).sum()
    if n_repeats <= 0.1 * neighbors.size or len(distinct) <= 2 * builder.k_:
        return node_indices, neighbors
    # Duplicates dominate the lists, so the graph is rebuilt without them.
    X = _safe_indexing(check_indices(X), distinct)
    if get_tags(graph).input_tags.pairwise:
        X = _safe_indexing(X if hasattr(X, "shape") else np.array(X), distinct, axis=1)
    return node_indices, get_active_steps(clone(graph).fit(X))[-1].neighbors_


def _select_node_views(builder: BaseGraph, node_indices: IntArray) -> list[FeatureView]:
    """Return the features of the distinct samples, if their metric is built in."""
    if getattr(builder, "metric_", "l2") not in (*METRICS, "context"):
        return []
    views, rows = (
        builder.graph_state_.views,
        np.unique(node_indices, return_index=True)[1],
    )
    if len(rows) == len(node_indices):
        return list(views)
    return [FeatureView(view.features[rows], view.metric) for view in views]


def _sort_edges(builder: BaseGraph) -> tuple[IntArray, FloatArray, FloatArray]:
    """Return the undirected edges, (2, n_edges), their lower costs and their rank sums.

    They are sorted by cost, then by the sum of the ranks that the endpoints give each
    other, which is k + 1 for one that is absent from the other's list.
    """
    directed = builder.costs_.tocoo()
    edges = np.sort([directed.row, directed.col], axis=0).astype(np.int64)
    order = np.argsort(directed.data, kind="stable")
    edge_ids = builder.n_samples_fit_ * edges[0] + edges[1]
    unique = order[np.unique(edge_ids[order], return_index=True)[1]]
    edges, costs = edges[:, unique], directed.data[unique]
    points = compute_borda_points(builder.neighbors_)
    max_rank = builder.neighbors_.shape[1] + 1
    rank_sums = 2 * max_rank - (points + points.T)[edges[0], edges[1]]
    order = np.lexsort((rank_sums, costs))
    return edges[:, order], costs[order], rank_sums[order]


def _group_by_node(edges: IntArray, n_nodes: int) -> tuple[IntArray, IntArray]:
    """Return CSR adjacency lists, `indices` and `indptr`, in the order of `edges`."""
    sources, targets = edges.T.ravel(), edges[::-1].T.ravel()
    positions = sources, np.arange(len(sources))
    lists = sparse.csr_array((targets, positions), (n_nodes, len(sources)))
    return lists.data, lists.indptr
