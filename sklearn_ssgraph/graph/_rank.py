"""The mutual-rank k-nearest-neighbour graph, which reduces hubness."""

import numpy as np
from scipy import sparse

from .._neighbors import METRICS, MutualRankIndex, NeighborIndex
from .._utils.parallel import Workers
from .._utils.typing import FloatArray, IntArray, Matrix, Seed
from .._utils.validation import check_integer
from ._base import NeighborLists
from ._limits import MAX_LIST_ENTRIES, MAX_RANK_ENTRIES, check_list_size
from ._metric_graph import MetricGraph, NeighborSearch


class RankKNNGraph(MetricGraph):
    """Connect each sample to the `k` samples with the lowest sum of mutual ranks.

    Let τ_i(j) be the rank of j in the list of i's neighbours by distance, from 1.
    Among its `depth` nearest, sample i keeps those with the lowest
    ``τ_i(j) + min(τ_j(i), depth)``, with ties broken by distance. A hub, which is near
    many samples but has nearer ones of its own, is thus selected by few. A new sample
    gets the ranks that it would have in the training samples' lists, and does not
    enter them. Read more in :doc:`/graphs`.

    Parameters
    ----------
    k : int, default=10
        Neighbours of each sample. If it is not below the number of samples, all the
        others are used, with a warning.
    metric : str, default="l1"
        One of "l1", "l2", "sqeuclidean", "chi2", "cosine", "precomputed" and "context"
        (see :class:`ContextDistance`), or scikit-learn's alias of one.
    depth : int, default=800
        Length of the lists. It is raised to `k`, and lowered to the number of other
        samples, where necessary.
    weights : {"uniform", "gaussian"}, default="uniform"
        Unit weights, or a Gaussian kernel of the rank sum from 1 for the best
        neighbour to at least 0.135.
    connect : bool, default=True
        Add the shortest bridges that connect the graph, in both directions
        and with weight 0.01, so that a label can reach every sample.
    algorithm : {"auto", "exact", "nndescent"}, default="auto"
        "auto" approximates large searches by scalar quantization and an IVF index,
        calibrated to keep at least 95% of the exact graph's edges, and about 90% for
        out-of-distribution queries.
        "nndescent" uses pynndescent, and accepts its metrics as well; it is slow
        unless `depth` is small.
    n_context : int, default=100
        Size of a sample's context, for ``metric="context"``.
    n_jobs : int, default=None
        Number of threads. By default all usable cores, and one inside a joblib worker.
    verbose : bool, default=False
        Show progress bars.
    random_state : int, Generator or None, default=0
        Seed of the approximate searches.

    Attributes
    ----------
    neighbors_ : ndarray of shape (n_samples, k)
        The neighbours of each training sample, best first.
    costs_ : CSR matrix of shape (n_samples, n_samples)
        The rank sum of each edge. A bridge has the higher cost ``2 * depth_ + 1``.
    bridges_ : ndarray of shape (n_bridges, 2)
        The endpoints of each bridge.
    k_ : int
        The number of neighbours used.
    depth_ : int
        The length of the lists used.
    metric_ : str
        The standard name of the metric.
    n_features_in_ : int
        Number of columns given to `fit`.
    n_samples_fit_ : int
        Number of rows given to `fit`.

    References
    ----------
    S. Ebert, D. Larlus and B. Schiele, "Extracting Structures in Image Collections for
    Object Recognition", ECCV 2010.

    Examples
    --------
    The sample at 2.5 is nearest to the one at 1, which has three nearer neighbours. So
    it goes to the one at 4.1, which ranks it first.

    >>> from sklearn_ssgraph import RankKNNGraph
    >>> X = [[0.1], [0.3], [0.6], [1], [2.5], [4.1]]
    >>> RankKNNGraph(k=1).fit(X).neighbors_.ravel()
    array([1, 0, 1, 2, 5, 4])
    """

    def __init__(
        self,
        k: int = 10,
        *,
        metric: str = "l1",
        depth: int = 800,
        weights: str = "uniform",
        connect: bool = True,
        algorithm: str = "auto",
        n_context: int = 100,
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Seed = 0,
    ) -> None:
        self.k = k
        self.metric = metric
        self.depth = depth
        self.weights = weights
        self.connect = connect
        self.algorithm = algorithm
        self.n_context = n_context
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("depth", self.depth)

    def _resolve_depth(self, features: Matrix) -> int:
        self.depth_ = min(max(int(self.depth), self.k_), self.n_samples_fit_ - 1)
        is_approximate = self.algorithm == "auto" and self.metric_ in METRICS
        stores_all_ranks = sparse.issparse(features) or not is_approximate
        limit = MAX_LIST_ENTRIES if stores_all_ranks else MAX_RANK_ENTRIES
        check_list_size("depth", self.depth_, self.n_samples_fit_, limit)
        return self.depth_

    def _is_prefix_stable(self, k: int) -> bool:
        return k <= self.depth  # A larger k would have raised the depth.

    def _query_training_samples(
        self, index: NeighborIndex, workers: Workers
    ) -> NeighborSearch:
        rank_index = MutualRankIndex(index, self.k_, self.depth_)
        return NeighborSearch(index, rank_index.fit_query(workers), rank_index)

    def _find_bridges(
        self, lists: NeighborLists, rng: np.random.Generator, workers: Workers
    ) -> tuple[IntArray, FloatArray]:
        edges, _ = super()._find_bridges(lists, rng, workers)
        return edges, np.full(len(edges), 2.0 * self.depth_ + 1)
